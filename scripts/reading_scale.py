"""Time and memory of reading a folder of recordings, and ten times that folder.

Usage: python scripts/reading_scale.py FOLDER

Each figure comes from a fresh process, imports included, with windows of 32 samples and a step of 8.
"""

import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MIB = 2**20


def read(folder: str) -> None:
    from eeg2img_jax.config import load_config
    from eeg2img_jax.data.prepare import load_windows

    windows = load_windows(
        load_config("default", {"data.eeg": folder, "data.window": 32, "data.step": 8}).data
    )
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(len(windows), windows.x.nbytes // MIB, peak // MIB)


def measure(title: str, folder: Path, cache: Path) -> None:
    began, cpu_before = time.monotonic(), sum(os.times()[2:4])
    command = [sys.executable, __file__, "--read", str(folder)]
    done = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | {"EEG2IMG_CACHE": str(cache)}
    )
    if done.returncode:
        sys.exit(done.stderr)
    seconds, cpu_seconds = time.monotonic() - began, sum(os.times()[2:4]) - cpu_before
    windows, prepared, peak = map(int, done.stdout.split())
    print(f"{title:<12}{windows:>9,}{seconds:>9.2f}{cpu_seconds:>9.2f}{prepared:>14,}{peak:>10,}", flush=True)


def main(source: Path) -> None:
    print(f"{'':<12}{'windows':>9}{'seconds':>9}{'CPU s':>9}{'prepared MiB':>14}{'peak MiB':>10}")
    for times in (1, 10):
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch, "recordings")
            folder.mkdir()
            for copy in range(times):
                for path in source.iterdir():
                    shutil.copyfile(path, folder / f"copy{copy}{path.name}")
            measure(f"×{times}", folder, Path(scratch, "cache"))
            measure(f"×{times} cached", folder, Path(scratch, "cache"))


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    if sys.argv[1] == "--read":
        read(sys.argv[2])
    else:
        main(Path(sys.argv[1]))
