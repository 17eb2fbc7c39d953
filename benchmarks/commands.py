"""Time and peak memory of whole commands, on simulated data."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil
from PIL import Image

from benchmarks.shapes import KUMAR, LARGE, Shape, random_pixels, random_trials

_SHORT = (
    *(
        "data.image_size=32",
        "data.images=pictures",
        "gan.width=8",
        "eval.samples=100",
        "eval.pretrained=false",
    ),
    *(f"{stage}.steps=20" for stage in ("encoder", "classifier", "gan")),
)
_COMMANDS = {
    "`inspect`: 1,000 trials of 14 × 32": "inspect small.npz",
    "`inspect`: 1,000 trials of 64 × 500": "inspect large.npz",
    "`train`: those of 14 × 32, 50 pictures, 20 steps a stage": "train {run}",
    "`generate`: 1,000 images": "generate model small.npz --out out",
    "`score`: 50 images against 50": "score pictures --reference pictures --weights={weights}",
    "`audit`: 1,000 trials of 14 × 32": "audit {run}",
    "`ablate`: two variants of that `train`": "ablate --config noise --seeds 1 --config.data.step=32 {run}",
}


class Cost(NamedTuple):
    seconds: float
    gigabytes: float


@contextmanager
def _data_folder(scale: int = 1) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        np.savez(folder / "small.npz", **random_trials(KUMAR, 1000 * scale))
        np.savez(folder / "large.npz", **random_trials(LARGE, 1000 * scale))
        for index, pixels in enumerate(random_pixels(50 * scale, 32)):
            (folder / "pictures" / str(index % 10)).mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels).save(folder / "pictures" / str(index % 10) / f"{index}.png")
        yield folder


def _cost(folder: Path, cache: Path, words: str, settings: tuple[str, ...] = (), weights: str = "") -> Cost:
    run = " ".join(["--workdir out", *(f"--config.{key}" for key in ("data.eeg=small.npz", *settings))])
    arguments = (word.format(weights=weights) for word in words.replace("{run}", run).split())
    command = [sys.executable, Path(__file__).parents[1] / "main.py", *arguments]
    shutil.rmtree(folder / "out", ignore_errors=True)
    env, peak, started = os.environ | {"EEG2IMG_CACHE": str(cache)}, 0, time.perf_counter()
    with (folder / "log").open("w") as log:
        process = psutil.Popen(command, cwd=folder, env=env, stdout=subprocess.DEVNULL, stderr=log)
        # The system's own peak would count this process, from which that one was forked.
        while process.poll() is None:
            time.sleep(0.02)
            with suppress(psutil.Error):
                peak = max(peak, process.memory_info().rss)
    if process.returncode:
        sys.exit((folder / "log").read_text())
    return Cost(time.perf_counter() - started, peak / 1e9)


def time_commands(weights: str) -> None:
    print("\n| Command | Empty cache, s | Warm, s | GB | Ten times the size, s | GB |\n|---|" + "--:|" * 5)
    with _data_folder() as usual, _data_folder(10) as tenfold:
        for number, (name, words) in enumerate(_COMMANDS.items()):
            cache = usual / f"cache-{number}"
            cold, *costs = (
                _cost(folder, cache, words, _SHORT, weights) for folder in (usual, usual, tenfold)
            )
            for folder in (usual, tenfold) if words.startswith("train") else ():
                shutil.move(folder / "out" / "model", folder / "model")
            cells = (f"{cost.seconds:.0f} | {cost.gigabytes:.1f}" for cost in costs)
            print(f"| {name} | {cold.seconds:.0f} | {' | '.join(cells)} |", flush=True)


def time_large_studies() -> None:
    print("\n| Large study, empty cache | s | GB |\n|---|--:|--:|")
    for command, shape, trials, rate_hz in (
        ("train", Shape(63, 250, 10), 16_000, 250),
        ("audit", Shape(17, 100, 1654), 16_540, 100),
    ):
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            np.savez(folder / "small.npz", **random_trials(shape, trials) | {"rate_hz": rate_hz})
            cost = _cost(folder, folder / "cache", command + " {run}")
        size = f"{trials:,} trials of {shape.channels} × {shape.samples}, {shape.classes:,} classes"
        print(f"| `{command}`: {size} | {cost.seconds:.0f} | {cost.gigabytes:.1f} |", flush=True)


def time_whole_run(settings: tuple[str, ...], gan_steps: int) -> float:
    """Seconds of `train --config paper` with a warm cache, which a run of one GAN step fills."""
    with _data_folder() as folder:
        costs = [
            _cost(folder, folder / "cache", "train --config paper {run}", (*settings, f"gan.steps={steps}"))
            for steps in (1, gan_steps)
        ]
    return costs[-1].seconds
