"""Small simulated recordings and pictures, and the settings of a run that ends in seconds."""

import os
import subprocess
import sys
from pathlib import Path

import edfio
import numpy as np
from PIL import Image

from eeg2img_jax.config import load_config

ROOT = Path(__file__).parents[1]
CLASSES = ("Apple", "Car", "Dog")
CHANNELS = ("AF3", "F7", "O1", "O2")
NETWORK = {"encoder.model": "sourceformer"}  # for tests that need the encoder to train in steps
TINY = {
    "data.window": 32,
    "data.step": 32,
    "data.image_size": 32,
    "encoder.steps": 20,
    "encoder.batch_size": 8,
    "classifier.steps": 20,
    "classifier.batch_size": 8,
    "gan.steps": 20,
    "gan.batch_size": 8,
    "gan.width": 4,
    "gan.validate_every": 10,
    "eval.pretrained": False,
    "eval.samples": 30,
    "checkpoint_every": 10,
    "log_every": 5,
}


def write_recordings(folder, people=5, seconds=4):
    """One EDF for each person and class, at 128 Hz. Each class has a rhythm of its own in noise."""
    folder.mkdir(parents=True)
    random, time = np.random.default_rng(0), np.arange(128 * seconds) / 128
    for person in range(people):
        for index, name in enumerate(CLASSES):
            signal = 20 * np.sin(2 * np.pi * 8 * (index + 1) * time) + random.normal(
                0, 5, (len(CHANNELS), len(time))
            )
            signals = [
                edfio.EdfSignal(row, 128, label=label, physical_dimension="uV", physical_range=(-200, 200))
                for row, label in zip(signal, CHANNELS, strict=True)
            ]
            edfio.Edf(signals).write(folder / f"name{person}_{name}.edf")


def write_pictures(folder, classes=CLASSES, count=15):
    """Each class is a colour, with noise."""
    random = np.random.default_rng(0)
    for index, name in enumerate(classes):
        (folder / name).mkdir(parents=True)
        for number in range(count):
            pixels = random.integers(0, 80, (32, 32, 3), np.uint8)
            pixels[..., index % 3] += 170
            Image.fromarray(pixels).save(folder / name / f"{number}.png")


def tiny_changes(data, changes=None):
    return {
        **TINY,
        "data.eeg": str(data / "recordings"),
        "data.images": str(data / "pictures"),
        **(changes or {}),
    }


def tiny_config(data, changes=None, preset="default"):
    return load_config(preset, tiny_changes(data, changes))


def flags(changes):
    return [f"--config.{name}={value}" for name, value in changes.items()]


def start(*words, env=None, **options):
    """`python main.py`, as a user starts it. Its standard error is merged into its output."""
    command = [sys.executable, ROOT / "main.py", *map(str, words)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen(command, env=os.environ | (env or {}), **pipes, **options)


def file_bytes(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def evoked_session(classes, seed, gain=1.0, rhythm=0, lead=77):
    """A table at 128 Hz with a trial each second, marked on its first sample. Each class has a waveform,
    or with `rhythm` a frequency of its own for that many seconds."""
    import pandas as pd

    random, samples = np.random.default_rng(seed), lead + 128 * (len(classes) + 1)
    time = np.arange(128) / 128
    x, marker = random.normal(0, 10, (len(CHANNELS), samples)), np.full(samples, "", object)
    for start, k in zip(range(lead, samples, 128), classes, strict=False):
        wave = np.exp(-np.square((time - 0.2 * (k + 1)) / 0.05))
        wave = (
            np.sin(2 * np.pi * (9 * (k + 1) * time + random.random())) * (time < rhythm) if rhythm else wave
        )
        x[:, start : start + 128] += 12 * gain * wave
        marker[start] = CLASSES[k]
    return pd.DataFrame(
        {"time": np.arange(samples) / 128, **dict(zip(CHANNELS, x.round(2), strict=True)), "marker": marker}
    )


def write_study(folder, counts=(12, 12, 12), **options):
    """Four sessions of the person anna, each with `counts` trials of the classes."""
    folder.mkdir(parents=True)
    for run in range(4):
        order = np.random.default_rng(run).permutation(np.repeat(np.arange(3), counts))
        evoked_session(order, run, **options).to_csv(folder / f"anna_run{run}.csv", index=False)
    return folder
