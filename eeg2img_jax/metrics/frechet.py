"""The Fréchet distance. It needs float64, so it is NumPy and does not work under `jit`."""

from typing import NamedTuple

import numpy as np
from jaxtyping import ArrayLike, Float


class Moments(NamedTuple):
    """The covariance is `root.T @ root / (images - 1)`. `root` never has more rows than columns."""

    images: int
    mean: Float[np.ndarray, " width"]
    root: Float[np.ndarray, "rows width"]


def _compact(root: Float[np.ndarray, "rows width"]) -> Float[np.ndarray, "fewer width"]:
    return np.asarray(np.linalg.qr(root, mode="r")) if len(root) > root.shape[1] else root


def moments(features: Float[ArrayLike, "images width"]) -> Moments:
    x = np.asarray(features, np.float64)
    mean = x.mean(axis=0)
    return Moments(len(x), mean, _compact(x - mean))


def merge_moments(a: Moments, b: Moments) -> Moments:
    """The moments of both sets together, so that a large set can be read in parts."""
    images, shift = a.images + b.images, b.mean - a.mean
    root = np.vstack([a.root, b.root, np.sqrt(a.images * b.images / images) * shift])
    return Moments(images, a.mean + shift * b.images / images, _compact(root))


def frechet_distance(a: Moments, b: Moments) -> float:
    x, y = a.root / np.sqrt(a.images - 1), b.root / np.sqrt(b.images - 1)
    # tr √(XᵀX YᵀY) is the nuclear norm of XYᵀ, which stays exact with fewer images than features.
    shared = np.linalg.norm(x @ y.T, "nuc")
    return max(float(np.square(a.mean - b.mean).sum() + np.vdot(x, x) + np.vdot(y, y) - 2 * shared), 0.0)


def fid(generated: Float[ArrayLike, "generated width"], real: Float[ArrayLike, "real width"]) -> float:
    """Fréchet Inception Distance. It falls as the sets grow, so compare only at equal counts."""
    return frechet_distance(moments(generated), moments(real))
