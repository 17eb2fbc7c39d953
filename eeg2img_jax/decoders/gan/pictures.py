"""What the GAN works out from the real pictures before it trains: mirror images, and anchors."""

import numpy as np
from jaxtyping import Float, UInt8

from eeg2img_jax.data.records import ImageSet

_LEAST_TO_MIRROR = 30  # fewer cannot show that a class faces both ways
_MOST_MIRRORED_BYTES = 2**30
_ONE_WAY = 0.7  # the share of a class that leans to one side; chance is a half


def thumbnails(
    pixels: UInt8[np.ndarray, "images size size 3"], side: int
) -> Float[np.ndarray, "images values"]:
    cell = pixels.shape[1] // side
    cells = pixels.reshape(-1, side, cell, side, cell, 3)
    return cells.mean((2, 4), dtype=np.float32).reshape(len(pixels), -1)


def _faces_both_ways(pixels: UInt8[np.ndarray, "images size size 3"]) -> bool:
    """False for letters, digits and whatever else has a side, which its mirror image would get wrong."""
    grey = thumbnails(pixels, 16).reshape(-1, 16, 16, 3).mean(-1)
    down, across = np.gradient(grey, axis=(1, 2))
    # The strength and slant of edges are the same for dark on light as for light on dark.
    strength, slant = down**2 + across**2, 2 * down * across
    lean = np.hstack([strength - strength[..., ::-1], slant + slant[..., ::-1]]).reshape(len(pixels), -1)
    lean /= np.linalg.norm(lean, axis=1, keepdims=True) + 1e-6
    return bool(((lean * (lean.sum(0) - lean)).sum(1) > 0).mean() < _ONE_WAY)


def with_mirror_images(images: ImageSet) -> ImageSet:
    """Adds them for each class that faces both ways. A very large set has no need of them."""
    if images.pixels.nbytes > _MOST_MIRRORED_BYTES:
        return images
    counts = np.bincount(images.label)
    classes = [
        label
        for label in np.flatnonzero(counts >= _LEAST_TO_MIRROR)
        if _faces_both_ways(images.pixels[images.label == label])
    ]
    rows = np.concatenate([np.arange(len(images)), np.flatnonzero(np.isin(images.label, classes))])
    extended = images.take(rows)
    extended.pixels[len(images) :] = extended.pixels[len(images) :, :, ::-1]
    return extended


def image_anchors(images: ImageSet, noise_dim: int, seed: int) -> Float[np.ndarray, "images noise"]:
    """Each image's own place in the noise: its whitened principal components within its class.

    Half of a batch is drawn from anchors and must resemble their images. That teaches shapes far sooner than
    a discriminator does, and leaves no kind of image out. Noise fills in for components that a class lacks.
    """
    anchors = np.random.default_rng(seed).standard_normal((len(images), noise_dim), np.float32)
    for label in np.unique(images.label) if noise_dim else ():
        rows = np.flatnonzero(images.label == label)
        values = thumbnails(images.pixels[rows], side=16).astype(np.float64)
        places, spreads, _ = np.linalg.svd(values - values.mean(0), full_matrices=False)
        places = places[:, spreads > 1e-3][:, :noise_dim]
        # The sign of a component is arbitrary, and must not change when a run moves to another machine.
        signs = np.sign(np.sum(places**3, axis=0) + 1e-9)
        anchors[rows, : places.shape[1]] = places * signs * np.sqrt(len(rows))
    return anchors


def balanced(*parts: np.ndarray) -> list[float]:
    """The divisors that give each part the same total variance."""
    return [max(np.sqrt(part.var(0).sum()), 1e-6) for part in parts]


def _components(values: np.ndarray, count: int) -> Float[np.ndarray, "images components"]:
    """Whitened, and without those along which nothing varies."""
    from sklearn.utils.extmath import randomized_svd  # slow to import

    places, spreads, _ = randomized_svd(values, min(count, *values.shape), random_state=0)
    return places[:, spreads > 1e-3] * np.sqrt(len(values))


def feature_anchors(
    images: ImageSet, features: Float[np.ndarray, "images features"], noise_dim: int, seed: int
) -> Float[np.ndarray, "images noise"]:
    """As `image_anchors`, from pixels and features together.

    Each class's components are turned to match those of all classes, so that a direction in the noise means
    much the same in each, and is learned from all their images.
    """
    anchors = np.random.default_rng(seed).standard_normal((len(images), noise_dim), np.float32)
    if not noise_dim:
        return anchors
    parts = thumbnails(images.pixels, side=16), features
    values = np.hstack([part / scale for part, scale in zip(parts, balanced(*parts), strict=True)])
    classes = [np.flatnonzero(images.label == label) for label in np.unique(images.label)]
    for rows in classes:
        values[rows] -= values[rows].mean(0)
    common = _components(values, noise_dim)
    common = np.pad(common, [(0, 0), (0, noise_dim - common.shape[1])])
    for rows in classes:
        own = _components(values[rows], noise_dim)
        left, _, right = np.linalg.svd(own.T @ common[rows], full_matrices=False)
        turn = left @ right
        anchors[rows] += (own - anchors[rows] @ turn.T) @ turn
    return anchors
