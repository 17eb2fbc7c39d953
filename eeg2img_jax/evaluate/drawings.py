"""How much the drawings from test EEG are like the pictures that were seen."""

from collections.abc import Callable

import numpy as np
from jaxtyping import UInt8

from eeg2img_jax.data.pairs import gallery_of
from eeg2img_jax.evaluate.pair_results import Drawings, Likeness
from eeg2img_jax.evaluate.retrieval import Places, Task
from eeg2img_jax.metrics.likeness import pixel_correlation, ssim, two_way_identification

Pixels = UInt8[np.ndarray, "queries size size 3"]

_MOST_RIVALS = 1000  # pictures beyond the drawings' own that two-way identification sets against them


def _others(truth: np.ndarray, seed: int) -> np.ndarray:
    """For each query, a random one of another picture."""
    order = np.argsort(truth, kind="stable")
    first, count = np.searchsorted(truth[order], truth), np.bincount(truth)[truth]
    place = np.random.default_rng(seed).integers(np.maximum(len(truth) - count, 1))
    return order[(first + count + place) % len(truth)]


def score_drawings(
    task: Task, places: Places, drawn: Pixels, judge: Callable[[Pixels], np.ndarray] | None, seed: int
) -> Drawings:
    """`judge` gives features, from a network that took no part in training."""
    own = task.truth[places]
    rivals, other = np.union1d(own, np.arange(len(task.candidates))[:_MOST_RIVALS]), _others(own, seed)
    truth, seen = np.searchsorted(rivals, own), gallery_of(task.windows).pixels[task.candidates[rivals]]

    def both(score: Callable[..., np.ndarray], ours: np.ndarray, *rest: np.ndarray) -> Likeness:
        return Likeness(float(score(ours, *rest).mean()), float(score(ours[other], *rest).mean()))

    ours, theirs = (judge(drawn), judge(seen)) if judge else (drawn, seen)
    return Drawings(
        count=len(drawn),
        pixel_correlation=both(pixel_correlation, drawn, seen[truth]),
        ssim=both(ssim, drawn, seen[truth]),
        two_way_pixels=both(two_way_identification, drawn, seen, truth),
        two_way=both(two_way_identification, ours, theirs, truth) if judge else None,
        two_way_interval=task.two_way_rate(two_way_identification(ours, theirs, truth), places).interval,
    )
