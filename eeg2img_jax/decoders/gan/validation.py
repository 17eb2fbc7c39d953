"""The figures by which the best generator is chosen."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int, UInt8
from scipy.spatial.distance import cdist, pdist

from eeg2img_jax.data.records import ImageSet
from eeg2img_jax.decoders.gan.pictures import balanced, thumbnails
from eeg2img_jax.decoders.gan.recipe import GanRecipe
from eeg2img_jax.models.layers import to_pixels
from eeg2img_jax.runtime import devices
from eeg2img_jax.training.classifier import Classify
from eeg2img_jax.training.loop import Variables

_IMAGES = 512

Pixels = UInt8[np.ndarray, "images size size 3"]
Features = Float[np.ndarray, "images features"]
# Pixels -> figures; "score" is higher for better images.
Rate = Callable[[Pixels, "Conditions"], dict[str, float]]


class Conditions(NamedTuple):
    """For some windows: what the generator gets, and the class that it should draw."""

    values: Float[np.ndarray, "windows condition"]
    labels: Int[np.ndarray, " windows"]
    picture: Int[np.ndarray, " windows"] | None = None  # the very image to draw, if each window has its own


def _energy_distance(generated: np.ndarray, real: np.ndarray) -> float:
    """0 only for equal distributions, so a wrong class and a lack of variety both raise it."""
    within = sum(pdist(part).mean() for part in (generated, real) if len(part) > 1)
    return 2 * cdist(generated, real).mean() - within


def against_classes(
    images: ImageSet, features: Features, describe: Callable[[Pixels], Features], classify: Classify | None
) -> Rate:
    """Compares images with the real ones of their class. `features` are what `describe` gives for those."""
    # Features ignore much that varies within a class; thumbnails keep it.
    real_parts = features, thumbnails(images.pixels, 4)
    scales = balanced(*real_parts)

    def joined(*parts: np.ndarray) -> np.ndarray:
        return np.hstack([part / scale for part, scale in zip(parts, scales, strict=True)])

    def rate(pixels: Pixels, windows: Conditions) -> dict[str, float]:
        generated, real = joined(describe(pixels), thumbnails(pixels, 4)), joined(*real_parts)
        distances = [
            _energy_distance(generated[windows.labels == label], real[images.label == label][:_IMAGES])
            for label in np.unique(windows.labels)
        ]
        figures = (
            {"class_accuracy": (classify(pixels)[1].argmax(-1) == windows.labels).mean()} if classify else {}
        )
        return figures | {"score": -float(np.mean(distances))}

    return rate


def against_own_pictures(images: ImageSet) -> Rate:
    def rate(pixels: Pixels, windows: Conditions) -> dict[str, float]:
        return {"score": -np.abs(pixels.astype(np.float32) - images.pixels[windows.picture]).mean() / 127.5}

    return rate


def validator(
    recipe: GanRecipe, windows: Conditions, rate: Rate, seed: int
) -> Callable[[Variables], dict[str, float]]:
    """Draws the same windows with the same noise each time."""
    random = np.random.default_rng(seed)
    rows = np.resize(random.permutation(len(windows.labels)), _IMAGES)
    picture = None if windows.picture is None else windows.picture[rows]
    chosen = Conditions(windows.values[rows], windows.labels[rows], picture)
    noise = random.standard_normal((_IMAGES, recipe.noise_dim), np.float32)

    def draw(variables: Variables, *inputs: np.ndarray) -> object:
        return to_pixels(recipe.generator.apply(variables, *inputs))  # type: ignore[arg-type]

    return lambda variables: rate(
        devices.map_batches(draw, variables, chosen.values, noise, batch_size=64), chosen
    )
