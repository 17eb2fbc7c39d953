"""Convolution with a border of one pixel by minimal filtering (Lavin and Gray, 2016), for CPUs.

A tile of 4×4 outputs takes 36 products in place of 144 under a 3×3 kernel. A 4×4 kernel of stride 2 is a 2×2
kernel over cells of 2×2 pixels, and takes 25 in place of 64. The gradients are written out, because XLA runs
the derived ones slowly.
"""

import functools
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float

TILE = 4
_POINTS = np.array([0, 1, -1, 2, -0.5])  # small and unlike each other, which keeps rounding low
Transformed = Float[Array, "points tiles features"]


def pays(x: Array, kernel: Array, stride: int) -> bool:
    """Whether this form fits, and saves more than its transforms and its longer compilation cost."""
    (batch, height, width, inputs), side = x.shape, TILE * stride
    if x.dtype != jnp.float32 or stride > 2 or len(kernel) != stride + 2 or height % side or width % side:
        return False
    return inputs * stride >= 32 and batch * height * width // side**2 >= max(inputs // 4, 16)


def evaluation(points: int, coefficients: int) -> np.ndarray:
    """From a polynomial's coefficients to its values. The last point is infinity."""
    return np.vstack([np.vander(_POINTS[: points - 1], coefficients, True), np.eye(coefficients)[-1]])


def interpolation(points: int) -> np.ndarray:
    return np.linalg.inv(evaluation(points, points)).round(12)


def _mix(matrix: np.ndarray, parts: Sequence[Array]) -> list[Array]:
    """`matrix @ parts` as sums, which XLA fuses with the slices around them. `lax` is quick to trace."""

    def times(weight: float, part: Array) -> Array:
        return part if weight == 1 else lax.mul(part, np.float32(weight))

    return [
        functools.reduce(lax.add, (times(*term) for term in zip(row, parts, strict=True) if term[0]))
        for row in matrix
    ]


def _to_tiles(x: Array, matrix: np.ndarray, stride: int) -> Transformed:
    """Applies `matrix` along both axes of each tile of cells. Tiles overlap if it has more than 4 columns."""
    batch, height, width, channels = x.shape
    cells = x.reshape(batch, height // stride, stride, width // stride, stride * channels)
    span = matrix.shape[1]
    rows = jnp.stack(_mix(matrix, [cells[:, i : cells.shape[1] - span + 1 + i : TILE] for i in range(span)]))
    columns = [rows[..., i : cells.shape[3] - span + 1 + i : TILE, :].swapaxes(3, 4) for i in range(span)]
    return jnp.stack(_mix(matrix, columns), 1).reshape(len(matrix) ** 2, -1, stride * stride * channels)


def moved(x: Array, by: int, axis: int) -> Array:
    """Shifted along `axis`, with zeros coming in."""
    return lax.pad(
        x, jnp.zeros((), x.dtype), [(by, -by, 0) if index == axis else (0, 0, 0) for index in range(x.ndim)]
    )


def _from_tiles(y: Transformed, matrix: np.ndarray, stride: int, shape: tuple[int, ...]) -> Array:
    """The adjoint of `_to_tiles`, without the border."""

    def pixels(parts: list[Array], axis: int) -> Array:
        own = _mix(np.kron(matrix.T, np.eye(stride)), parts)
        if len(own) > TILE * stride:
            before, *own, after = own
            own[0], own[-1] = own[0] + moved(after, 1, axis), own[-1] + moved(before, -1, axis)
        return jnp.stack(own, axis + 1)

    points, (batch, height, width, channels) = range(len(matrix)), shape
    side = TILE * stride
    y = y.reshape(len(matrix), len(matrix), batch, height // side, width // side, stride, stride, channels)
    rows = pixels([y[point, ..., row, :, :] for point in points for row in range(stride)], axis=2)
    parts = [rows[point, ..., column, :] for point in points for column in range(stride)]
    return pixels(parts, axis=3).reshape(shape)


def _kernel_matrix(taps: int) -> np.ndarray:
    along_one_axis = evaluation(TILE + taps - 1, taps)
    return np.kron(along_one_axis, along_one_axis).astype(np.float32)


def _forward(x: Array, kernel: Array, stride: int) -> tuple[Array, tuple[Transformed, Array]]:
    (batch, height, width, _), taps, outputs = x.shape, len(kernel) // stride, kernel.shape[-1]
    points = TILE + taps - 1
    by_tap = kernel.reshape(taps, stride, taps, -1).swapaxes(1, 2).reshape(taps * taps, -1)
    weights = (_kernel_matrix(taps) @ by_tap).reshape(points * points, -1, outputs)
    tiles = _to_tiles(jnp.pad(x, [(0, 0), (1, 1), (1, 1), (0, 0)]), interpolation(points).T, stride)
    shape = batch, height // stride, width // stride, outputs
    return _from_tiles(tiles @ weights, evaluation(points, TILE), 1, shape), (tiles, weights)


def _backward(stride: int, saved: tuple[Transformed, Array], gradient: Array) -> tuple[Array, Array]:
    (tiles, weights), (batch, height, width, outputs) = saved, gradient.shape
    points, inputs = round(len(tiles) ** 0.5), tiles.shape[-1] // stride**2
    taps = points - TILE + 1
    products = _to_tiles(gradient, evaluation(points, TILE), 1)
    shape = batch, height * stride, width * stride, inputs
    # The barriers keep each product in the one layout that is fast.
    by_output = lax.optimization_barrier(products.swapaxes(1, 2))
    if 4 * products.shape[1] <= weights.shape[1]:  # XLA repacks the right-hand matrix, so it is the smaller
        to_tiles = lax.optimization_barrier(weights @ by_output).swapaxes(1, 2)
    else:
        to_tiles = jnp.einsum("pto,pio->pti", products, weights)
    to_x = _from_tiles(to_tiles, interpolation(points).T, stride, shape)
    to_weights = lax.optimization_barrier(by_output @ tiles)
    by_tap = np.ascontiguousarray(_kernel_matrix(taps).T) @ to_weights.reshape(len(tiles), -1)
    to_kernel = by_tap.reshape(taps, taps, outputs, stride, -1).transpose(0, 3, 1, 4, 2)
    return to_x, to_kernel.reshape(taps * stride, taps * stride, inputs, outputs)


@functools.partial(jax.custom_vjp, nondiff_argnums=(2,))
def convolve(x: Array, kernel: Array, stride: int) -> Array:
    """The kernel's size is `stride + 2`, for stride 1 or 2, and `TILE` divides the sides of the result."""
    return _forward(x, kernel, stride)[0]


convolve.defvjp(_forward, _backward)
