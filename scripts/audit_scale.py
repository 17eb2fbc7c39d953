"""Times a whole audit of 16,540 simulated trials of 17 × 100, with as many classes as the first argument.

Further arguments, such as `audit.steps=0`, change the config.
"""

import os
import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from eeg2img_jax.audit import run_audit
from eeg2img_jax.config import load_config

TRIALS, CHANNELS, SAMPLES = 16_540, 17, 100


def main() -> None:
    classes, rng = int(sys.argv[1]), np.random.default_rng(0)
    label = rng.permutation(np.arange(TRIALS) % classes)
    x = 10 * rng.standard_normal((TRIALS, CHANNELS, SAMPLES), np.float32)
    x += 2 * rng.standard_normal((classes, CHANNELS, SAMPLES), np.float32)[label]
    with tempfile.TemporaryDirectory() as name:
        folder, os.environ["EEG2IMG_CACHE"] = Path(name), name
        np.savez(folder / "eeg.npz", x=x, y=label, rate_hz=100)
        del x
        changes = {"data.eeg": folder / "eeg.npz"} | dict(word.split("=", 1) for word in sys.argv[2:])
        wall, cpu = time.perf_counter(), time.process_time()
        audit = run_audit(load_config("default", changes), folder / "audit")
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        size = (folder / "audit" / "audit.json").stat().st_size
    peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(*audit["sentences"], sep="\n")
    print(f"{classes:,} classes: {wall:.0f} s, {cpu:.0f} s of CPU, {peak_gb:.1f} GB; audit.json: {size:,} B")


if __name__ == "__main__":
    main()
