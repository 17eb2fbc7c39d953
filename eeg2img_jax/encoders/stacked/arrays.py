"""Fitting runs on NumPy arrays, which spares it all compilation. The same scoring code runs under JAX."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
import numpy as np

Tensor = Any  # a NumPy array or a JAX array
Weights = dict[str, Any]  # nested, with tensors as leaves

_VALUES_AT_ONCE = 4_000_000


def namespace(x: Tensor) -> Any:
    return x.__array_namespace__()


def pieces(count: int, values_each: int) -> Iterator[slice]:
    """Consecutive rows, few enough that what is made from them stays small."""
    size = max(_VALUES_AT_ONCE // values_each, 1)
    return (slice(first, first + size) for first in range(0, count, size))


def thinned(count: int, most: int) -> np.ndarray | slice:
    """At most `most` of `count` rows. Random, as a stride could fall in step with the classes."""
    return slice(None) if count <= most else np.sort(np.random.default_rng(0).permutation(count)[:most])


def overlapping_bands(hz: np.ndarray, centres: Sequence[float]) -> np.ndarray:
    """[bands, frequencies] triangles that add up to 1. A band that holds next to nothing is left out."""
    step = max(hz[1], 1e-9)
    apart = [centres[0]]
    for centre in centres[1:]:
        if centre - apart[-1] >= 2 * step and apart[-1] < hz[-1] - step:
            apart.append(centre)
    place = np.interp(hz, apart, np.arange(len(apart)))
    return np.maximum(1 - np.abs(place - np.arange(len(apart))[:, None]), 0).astype(np.float32)


def each_matrix(function: Callable[[Tensor], Any], matrices: Tensor) -> Any:
    """On a CPU, JAX hands a batch for LAPACK to its thread pool, which hangs if devices hold every thread."""
    if isinstance(matrices, np.ndarray) or jax.default_backend() != "cpu":
        return function(matrices)
    results = jax.lax.map(function, matrices.reshape(-1, *matrices.shape[-2:]))
    return jax.tree.map(lambda part: part.reshape(*matrices.shape[:-2], *part.shape[1:]), results)


def matrix_power(matrix: Tensor, power: float) -> Tensor:
    """Of symmetric, positive definite matrices."""
    xp = namespace(matrix)
    values, vectors = each_matrix(xp.linalg.eigh, matrix)
    return (vectors * xp.maximum(values, 1e-8)[..., None, :] ** power) @ vectors.mT


def leading_axes(matrix: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The largest eigenvalues of a symmetric matrix, none below 0, and their vectors as columns."""
    values, vectors = np.linalg.eigh(matrix)
    return np.maximum(values[::-1][:count], 0), vectors[:, ::-1][:, :count]


def class_means(
    x: np.ndarray, label: np.ndarray, classes: int, rows: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Each class's mean and its count. A class with no row gets the mean of all. `label` is for `rows`."""
    from scipy.sparse import csr_array

    count = np.bincount(label, minlength=classes)
    rows = np.arange(len(x)) if rows is None else rows
    members = csr_array((np.ones(len(rows), x.dtype), (label, rows)), (classes, len(x)))
    means = (members @ x.reshape(len(x), -1)) / np.maximum(count, 1).astype(x.dtype)[:, None]
    means[count == 0] = count @ means / len(rows)
    return means.reshape(classes, *x.shape[1:]), count
