"""Frozen 3×3 convolutions as matrix products alone, which XLA runs fast on a CPU, forward and backward.

Maps have the layout (height, width, batch, channels), so that mixing places is one product. Along each axis
a `_Plan` takes places to points, where each point has its own kernel, and points back to places. That is
minimal filtering (Lavin and Gray, 2016), with the padding left out of the arithmetic.
"""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from eeg2img_jax.models import winograd

Maps = Float[Array, "height width batch channels"]


class _Plan(NamedTuple):
    gather: Float[np.ndarray, "points tiles places"]
    taps: Float[np.ndarray, "points 3"]
    scatter: Float[np.ndarray, "results points tiles"]


def _minimal(tile: int, taps: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The three parts of a plan for one tile of a plain convolution."""
    points = tile + taps - 1
    return (
        winograd.interpolation(points).T,
        winograd.evaluation(points, taps),
        winograd.evaluation(points, tile).T,
    )


def _plan(side: int, stride: int) -> _Plan:
    if side == 2 and stride == 1:
        gather, scatter = np.array([[1, 1], [0, 1], [1, 0]]), np.array([[1, 1, 0], [1, 0, 1]])
        return _Plan(gather[:, None], np.array([[0, 1, 0], [0, -1, 1], [1, -1, 0]]), scatter[..., None])
    if stride == 1:
        gather, taps, scatter = _minimal(winograd.TILE, 3)
    else:  # Even pixels meet the middle tap alone, and odd ones are a convolution with the other two.
        tile = min(winograd.TILE, side // 2)
        gather, taps, scatter = _minimal(tile, 2)
        pixel, tap = np.eye(2 * tile + 1), np.eye(3)
        gather = np.vstack([gather @ pixel[::2], pixel[1::2]])
        taps = np.vstack([taps @ tap[::2], tap[[1] * tile]])
        scatter = np.hstack([scatter, np.eye(tile)])
    padded, step = np.eye(side + 2)[:, 1:-1], len(scatter) * stride
    tiles = [gather @ padded[start : start + gather.shape[1]] for start in range(0, side, step)]
    spread = np.einsum("rp,st->srpt", scatter, np.eye(len(tiles)))
    return _Plan(np.stack(tiles, 1), taps, spread.reshape(-1, len(taps), len(tiles)))


class Kernel(NamedTuple):
    """At the points. The gradient has its own copy, as XLA is slow at products with a transpose."""

    forward: Float[Array | np.ndarray, "points points inputs outputs"]
    backward: Float[Array | np.ndarray, "points points outputs inputs"]


def prepare(kernel: Float[np.ndarray, "3 3 inputs outputs"], side: int, stride: int = 1) -> Kernel:
    """What `convolve` takes for maps of this side."""
    taps = _plan(side, stride).taps
    forward = np.einsum("pi,qj,ijcd->pqcd", taps, taps, kernel, optimize=True)
    return Kernel(*(part.astype(np.float32, order="C") for part in (forward, forward.swapaxes(2, 3))))


def _along_both_axes(matrix: np.ndarray, x: Array) -> Array:
    (new, old), matrix = matrix.shape, matrix.astype(np.float32, order="C")
    if new * old <= 24:  # so small that one pass over `x` beats two
        return jnp.matmul(np.kron(matrix, matrix), x.reshape(old * old, -1))
    return jnp.broadcast_to(matrix, (new, new, old)) @ (matrix @ x.reshape(old, -1)).reshape(new, old, -1)


def _products(x: Float[Array, "points rows inputs"], kernel: Kernel) -> Float[Array, "points rows outputs"]:
    forward, backward = (jnp.reshape(part, (len(x), *part.shape[2:])) for part in kernel)
    if 16 * x.shape[1] > max(forward.shape[1:]):
        return x @ forward
    # XLA repacks the right-hand matrix at every call, so with few rows the kernel goes on the left.
    return jax.lax.optimization_barrier(backward @ jax.lax.optimization_barrier(x.mT)).mT


def _through_points(x: Maps, gather: np.ndarray, kernel: Kernel, scatter: np.ndarray) -> Maps:
    (_, _, batch, inputs), points = x.shape, len(kernel.forward)
    grid = points, len(gather) // points, points, -1
    at_points = _along_both_axes(gather, x).reshape(grid).swapaxes(1, 2).reshape(points * points, -1, inputs)
    products = _products(at_points, kernel).reshape(points, points, grid[1], -1).swapaxes(1, 2)
    return _along_both_axes(scatter, products).reshape(len(scatter), len(scatter), batch, -1)


def _matrices(side: int, stride: int) -> tuple[np.ndarray, np.ndarray]:
    gather, _, scatter = _plan(side, stride)
    return gather.reshape(-1, side), scatter.reshape(len(scatter), -1)


@partial(jax.custom_vjp, nondiff_argnums=(2,))
def convolve(x: Maps, kernel: Kernel, stride: int) -> Maps:
    """With a border of one pixel. The kernel gets no gradient."""
    gather, scatter = _matrices(len(x), stride)
    return _through_points(x, gather, kernel, scatter)


def _backward(stride: int, kernel: Kernel, gradient: Maps) -> tuple[Maps, None]:
    gather, scatter = _matrices(len(gradient) * stride, stride)
    return _through_points(gradient, scatter.T, Kernel(*kernel[::-1]), gather.T), None


convolve.defvjp(lambda x, kernel, stride: (convolve(x, kernel, stride), kernel), _backward)
