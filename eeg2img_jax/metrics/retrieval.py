"""Finding a picture among candidates. Each query is ranked alone: no query's rank depends on another."""

import numpy as np
from jaxtyping import Float, Int
from numpy.typing import ArrayLike

Vectors = Float[np.ndarray, "rows width"]
Ranks = Int[np.ndarray, " queries"]

_BLOCK_VALUES = 2**22


def unit_length(vectors: ArrayLike) -> Vectors:
    values = np.asarray(vectors, np.float32)
    return values / np.maximum(np.linalg.norm(values, axis=-1, keepdims=True), 1e-12)


def _blocks(queries: int, candidates: int) -> list[slice]:
    size = max(_BLOCK_VALUES // candidates, 1)
    return [slice(first, first + size) for first in range(0, queries, size)]


def retrieval_ranks(queries: ArrayLike, candidates: ArrayLike, truth: ArrayLike | None = None) -> Ranks:
    """The place of each query's own candidate by cosine, from 1. Ties count against it.

    `truth` is that candidate's row; by default query i belongs to candidate i.
    """
    asked, offered = unit_length(queries), unit_length(candidates)
    own = np.arange(len(asked)) if truth is None else np.asarray(truth)
    ranks = np.empty(len(asked), int)
    for block in _blocks(len(asked), len(offered)):
        cosines = asked[block] @ offered.T
        ranks[block] = len(offered) - (cosines < np.take_along_axis(cosines, own[block, None], 1)).sum(1)
    return ranks


def top_k(ranks: Ranks, k: int) -> float:
    """The share of queries whose picture is among the first `k`."""
    return float(np.mean(ranks <= k))


def two_way(ranks: Ranks, candidates: int | Ranks) -> Float[np.ndarray, " queries"]:
    """For each query, the share of the other candidates that its own picture beats. Chance is a half."""
    return (candidates - ranks) / (candidates - 1)


def best_matches(
    queries: ArrayLike, candidates: ArrayLike, count: int
) -> tuple[Int[np.ndarray, "queries count"], Float[np.ndarray, "queries count"]]:
    """The rows of the nearest candidates, the best first, and their cosines."""
    asked, offered = unit_length(queries), unit_length(candidates)
    rows, values = [], []
    for block in _blocks(len(asked), len(offered)):
        cosines = asked[block] @ offered.T
        best = np.argpartition(-cosines, min(count, len(offered)) - 1)[:, :count]
        rows.append(np.take_along_axis(best, np.argsort(-np.take_along_axis(cosines, best, 1)), 1))
        values.append(np.take_along_axis(cosines, rows[-1], 1))
    return np.concatenate(rows), np.concatenate(values)


def pool_repeats(
    codes: Vectors, group: Int[np.ndarray, " rows"]
) -> tuple[Vectors, Int[np.ndarray, " groups"]]:
    """The mean code of each group, in rising order of `group`, and each group's first row."""
    from scipy import sparse

    _, first, back, sizes = np.unique(group, return_index=True, return_inverse=True, return_counts=True)
    weights = sparse.csr_array((1 / sizes[back].astype(np.float32), (back, np.arange(len(back)))))
    return weights @ codes, first
