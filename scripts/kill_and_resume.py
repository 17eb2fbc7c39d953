"""Kills runs with SIGKILL at random moments, resumes them, and compares them with an unbroken run.

usage: python scripts/kill_and_resume.py [RUNS] [KEY=VALUE ...]

Without changes it trains a very small version of the demo.
"""

import multiprocessing
import random
import sys
import tempfile
import time
from pathlib import Path

from eeg2img_jax.config import load_config
from eeg2img_jax.pipeline import train_model
from eeg2img_jax.runtime import console

SMALL = {
    f"{stage}.{key}": value
    for stage in ("encoder", "classifier", "gan")
    for key, value in (("steps", 40), ("batch_size", 8))
}
SMALL |= {
    "gan.width": 4,
    "gan.validate_every": 20,
    "eval.samples": 30,
    "checkpoint_every": 10,
    "log_every": 4,
}
COMPARED = ("model/weights.safetensors", "scores.json", "metrics.jsonl", "samples.png")


def quiet_run(changes: dict[str, object], workdir: Path) -> None:
    console.mute()
    train_model(load_config("demo", changes), workdir)


def main(runs: int, changes: dict[str, object]) -> int:
    # Children start with the imports done, so that kills fall on the work.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(
        ["__main__", "matplotlib.figure", "sklearn.linear_model", "sklearn.datasets"]
    )

    def run(workdir: Path, kill_after: float | None = None) -> bool:
        """Whether the run ended by itself."""
        process = context.Process(target=quiet_run, args=(changes, workdir))
        process.start()
        process.join(kill_after)
        process.kill()
        process.join()
        if process.exitcode not in (0, -9):
            sys.exit(f"The run in {workdir} failed.")
        return process.exitcode == 0

    with tempfile.TemporaryDirectory() as temporary:
        folder, moments, same = Path(temporary), random.Random(), 0
        run(folder / "compiling")
        started = time.monotonic()
        run(folder / "unbroken")
        seconds = time.monotonic() - started
        for number in range(runs):
            attempt = 0
            while run(workdir := folder / f"{number}-{attempt}", moment := moments.uniform(0, seconds)):
                attempt += 1  # it ended before the kill
            saved = sorted(f"{path.parent.name}/{path.name}" for path in workdir.glob("checkpoints/*/*"))
            run(workdir)
            equal = all(
                (workdir / name).read_bytes() == (folder / "unbroken" / name).read_bytes()
                for name in COMPARED
            )
            same += equal
            print(
                f"killed at {moment:4.1f} s of {seconds:.1f}: {'same' if equal else 'DIFFERENT'}",
                *saved,
                flush=True,
            )
    print(f"{same} of {runs} killed runs ended with the bytes of the unbroken one.")
    return int(same != runs)


if __name__ == "__main__":
    count, *settings = sys.argv[1:] or ["30"]
    sys.exit(main(int(count), SMALL | dict(setting.split("=", 1) for setting in settings)))
