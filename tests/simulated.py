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
