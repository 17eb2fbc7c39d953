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
    """Noise and a faint response for each class, with the keys of an `.npz` of trials."""
    random, index = np.random.default_rng(0), np.arange(trials)
    label = random.permutation(index % shape.classes)
    x = random.standard_normal((trials, *shape[:2]), np.float32)
    x += (0.2 * random.standard_normal((shape.classes, *shape[:2]), np.float32))[label]
    return {"x": x, "y": label, "rate_hz": 128.0, "recording": index * 5 // trials}


def random_pixels(count: int, size: int) -> np.ndarray:
    return np.random.default_rng(0).integers(0, 256, (count, size, size, 3), np.uint8)
