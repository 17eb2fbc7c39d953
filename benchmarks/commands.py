"""Times whole commands on simulated data, with an empty cache and then with a warm one."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.shapes import KUMAR, LARGE, random_pixels, random_trials

_SHORT = (
    "encoder.steps=20",
    "classifier.steps=20",
    "gan.steps=20",
    "gan.width=8",
    "eval.samples=100",
    "eval.pretrained=false",
)
_COMMANDS = {
    "Help": "--help",
    "Read and window 1,000 trials of 14 × 32": "inspect small.npz",
    "Read and window 1,000 trials of 64 × 500": "inspect large.npz",
    "Train, 20 steps a stage": "train {run}",
    "Write 1,000 images": "generate model small.npz --out out",
    "Score 100 images against 100": "score pictures --reference pictures",
    "Audit 1,000 trials of 14 × 32, 20 steps a fit": "audit {run}",
    "Ablate two variants, 20 steps a stage": "ablate --config noise --seeds 1 --config.data.step=32 {run}",
}


@contextmanager
def _data_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        np.savez(folder / "small.npz", **random_trials(KUMAR, 1000))
        np.savez(folder / "large.npz", **random_trials(LARGE, 1000))
        for index, pixels in enumerate(random_pixels(100, 32)):
            (folder / "pictures" / str(index % 10)).mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels).save(folder / "pictures" / str(index % 10) / f"{index}.png")
        yield folder


def _seconds(folder: Path, cache: str, words: str, settings: tuple[str, ...]) -> float:
    settings = ("data.eeg=small.npz", "data.images=pictures", *settings)
    run = " ".join(["--workdir out", *(f"--config.{setting}" for setting in settings)])
    command = [sys.executable, Path(__file__).parents[1] / "main.py", *words.format(run=run).split()]
    env = os.environ | {"EEG2IMG_CACHE": str(folder / "caches" / cache)}
    shutil.rmtree(folder / "out", ignore_errors=True)
    started = time.perf_counter()
    result = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    if result.returncode:
        sys.exit(result.stderr)
    return time.perf_counter() - started


def time_commands() -> None:
    print("\n| Command | Empty cache, s | Warm, s |\n|---|--:|--:|")
    with _data_folder() as folder:
        for name, words in _COMMANDS.items():
            cold, warm = (_seconds(folder, name, words, ("data.image_size=32", *_SHORT)) for _ in range(2))
            if words.startswith("train"):
                shutil.move(folder / "out" / "model", folder / "model")
            print(f"| {name} | {cold:.1f} | {warm:.1f} |", flush=True)


def time_whole_run(settings: tuple[str, ...], gan_steps: int) -> float:
    """Seconds of `train --config paper` with a warm cache, which a run of one GAN step fills."""
    with _data_folder() as folder:
        run = partial(_seconds, folder, "whole", "train --config paper {run}")
        run((*settings, "gan.steps=1"))
        return run((*settings, f"gan.steps={gan_steps}"))
