"""Sizes of data, and random data of those sizes."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

Work = Callable[[], object]


class Shape(NamedTuple):
    channels: int
    samples: int
    classes: int


KUMAR, LARGE = Shape(14, 32, 10), Shape(64, 500, 40)


def random_trials(shape: Shape, trials: int) -> dict[str, object]:
    """Noise, with the keys of an `.npz` of trials."""
    x = np.random.default_rng(0).standard_normal((trials, *shape[:2]), np.float32)
    index = np.arange(trials)
    return {"x": x, "y": index % shape.classes, "rate_hz": 128.0, "recording": index * 5 // trials}


def random_pixels(count: int, size: int) -> np.ndarray:
    return np.random.default_rng(0).integers(0, 256, (count, size, size, 3), np.uint8)
