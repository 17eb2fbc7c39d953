"""How much a drawing is like the picture that was seen. Pixels run from 0 to 255."""

import numpy as np
from jaxtyping import Float, Shaped

from eeg2img_jax.metrics.retrieval import retrieval_ranks, two_way, unit_length

Pictures = Shaped[np.ndarray, "pictures height width 3"]
PerPicture = Float[np.ndarray, " pictures"]

_LUMA = np.array([0.2125, 0.7154, 0.0721])
_SIGMA, _RADIUS = 1.5, 5


def _centred(values: np.ndarray) -> np.ndarray:
    rows = values.reshape(len(values), -1).astype(np.float32)
    return rows - rows.mean(1, keepdims=True)


def pixel_correlation(drawn: Pictures, seen: Pictures) -> PerPicture:
    """Pearson's r over each pair's pixels and colours; 0 if either is blank."""
    return (unit_length(_centred(drawn)) * unit_length(_centred(seen))).sum(1)


def ssim(drawn: Pictures, seen: Pictures) -> PerPicture:
    """Structural similarity in grey, with the Gaussian window of Wang et al. (2004)."""
    from scipy.ndimage import gaussian_filter

    def local_mean(values: np.ndarray) -> np.ndarray:
        smooth = gaussian_filter(values, _SIGMA, radius=_RADIUS, axes=(1, 2))
        return smooth[:, _RADIUS:-_RADIUS, _RADIUS:-_RADIUS]

    x, y = drawn @ _LUMA / 255, seen @ _LUMA / 255
    mean_x, mean_y = local_mean(x), local_mean(y)
    squares, product = mean_x**2 + mean_y**2, mean_x * mean_y
    brightness = (2 * product + 0.01**2) / (squares + 0.01**2)
    structure = (2 * (local_mean(x * y) - product) + 0.03**2) / (local_mean(x**2 + y**2) - squares + 0.03**2)
    return (brightness * structure).mean((1, 2))


def two_way_identification(
    drawn: np.ndarray, seen: np.ndarray, truth: np.ndarray | None = None
) -> PerPicture:
    """For each drawing, the share of other pictures that correlate less with it than its own does.

    Both are features or pixels, a row a picture. `truth` is each drawing's row of `seen`; by default, i.
    """
    return two_way(retrieval_ranks(_centred(drawn), _centred(seen), truth), len(seen))
