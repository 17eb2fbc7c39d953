"""Which windows and which real images are scored, and in what chunks."""

from collections.abc import Iterator

import jax
import numpy as np
from jaxtyping import Int

from eeg2img_jax.runtime import console

Indices = Int[np.ndarray, " chosen"]
Labels = Int[np.ndarray, " items"]


def by_device(cpu: int, accelerator: int) -> int:
    return cpu if jax.default_backend() == "cpu" else accelerator


def chunks(name: str, total: int, most: int | None = None) -> Iterator[slice]:
    """Slices that cover `total` images, under a progress bar."""
    size = most or by_device(128, 2048)
    with console.progress(name, total, "image") as bar:
        for start in range(0, total, size):
            yield slice(start, min(start + size, total))
            bar.update(min(size, total - start))


def _rank_in_class(label: Labels, rng: np.random.Generator) -> Labels:
    rank = np.empty(len(label), int)
    for one in np.unique(label):
        rank[label == one] = rng.permutation((label == one).sum())
    return rank


def balanced_order(label: Labels, rng: np.random.Generator) -> Indices:
    """A random order that takes the classes in turn, so that every prefix is as balanced as can be."""
    return np.lexsort((rng.random(len(label)), _rank_in_class(label, rng)))


def match_reference(
    real_label: Labels, sample_label: Labels, rng: np.random.Generator
) -> tuple[Indices, Indices, Indices]:
    """The samples' reference, then two disjoint sets for real against real, all in the samples' shares.

    Where there are real images enough, the first of the two is as large as the samples and the second is
    the samples' own reference, so the two figures have the same bias. Otherwise they are its halves.
    """
    available = np.bincount(real_label, minlength=sample_label.max() + 1)
    wanted = np.bincount(sample_label, minlength=len(available))
    scale = (available[wanted > 0] / wanted[wanted > 0]).min()
    quota = np.ceil(np.round(wanted * scale, 6)).astype(int)
    rank = _rank_in_class(real_label, rng)
    in_pool = rank < quota[real_label]
    stands_in = rank < (wanted if scale >= 2 else quota // 2)[real_label]
    stand_ins, rest, pool = (
        rng.permutation(np.flatnonzero(mask)) for mask in (stands_in, in_pool & ~stands_in, in_pool)
    )
    return rest if scale >= 2 else pool, stand_ins, rest
