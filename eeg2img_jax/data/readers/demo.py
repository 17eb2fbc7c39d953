"""Real EEG and real digits from installed packages."""

import importlib.util
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from eeg2img_jax.runtime.errors import UserError

CYCLE_SAMPLES = 504  # The response is locked to the flicker's cycle, so a window is one cycle.
CHANNELS = ("Fpz", "T7", "O1", "POz", "Oz", "Iz", "O2", "T8")
_BLOCK_TRIALS = 20


def _package_folder(name: str) -> Path | None:
    """Found without importing the package, which takes seconds."""
    spec = importlib.util.find_spec(name)
    return Path(spec.origin).parent if spec and spec.origin else None


def thielen_files() -> list[Path]:
    """The Thielen recordings (doi:10.1088/1741-2552/abecef), one file a person."""
    package = _package_folder("pyntbci")
    paths = sorted(package.glob("data/thielen2021_sub-*.npz")) if package else []
    if not paths:
        raise UserError(
            "data.eeg=demo needs the recordings in pyntbci 1.8.3, which the `demo` extra installs. "
            "Run: pip install pyntbci==1.8.3"
        )
    return paths


def demo_trials() -> dict[str, Any]:
    """Keys 0 to 9 of the Thielen recordings, with the keys of an .npz."""
    parts = []
    for path in thielen_files():
        with np.load(path) as file:
            keys, rate_hz = file["y"], file["fs"]
            trials = np.flatnonzero(keys < 10)
            people = np.full(len(trials), path.stem.partition("_")[2])
            parts.append((file["X"][trials], keys[trials], people, trials // _BLOCK_TRIALS + 1))
    x, y, person, block = map(np.concatenate, zip(*parts, strict=True))
    about = {"rate_hz": rate_hz, "channels": CHANNELS, "unit": "V"}
    return {"x": x, "y": y, "person": person, "recording": block} | about


def demo_digits(size: int) -> tuple[np.ndarray, list[str]]:
    """scikit-learn's 1,797 handwritten digits, white on black, and their classes."""
    from sklearn.datasets import load_digits

    digits, margin = load_digits(), size // 16
    pixels = np.zeros((len(digits.images), size, size, 3), np.uint8)
    inside, side = slice(margin, size - margin), size - 2 * margin
    for place, ink in enumerate(digits.images.astype(np.float32) / 16):
        smooth = np.asarray(Image.fromarray(ink).resize((side, side), Image.Resampling.BICUBIC))
        # More contrast turns the blur of 8×8 pixels back into strokes.
        pixels[place, inside, inside] = (255 * np.clip(1.6 * smooth - 0.3, 0, 1)).round()[..., None]
    return pixels, [str(digit) for digit in digits.target]
