"""Intervals that respect what windows have in common."""

import numpy as np
from jaxtyping import Bool, Int
from scipy import stats

from eeg2img_jax.data.records import Split, Windows

_RESAMPLES = 4000


def _bootstrap(correct: np.ndarray, unit: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    hits, sizes = np.bincount(unit, correct), np.bincount(unit)
    count = len(sizes)
    # Units with the same tally are drawn as one kind, which keeps 50,000 trials quick.
    tallies, repeats = np.unique(np.stack([hits, sizes], 1), axis=0, return_counts=True)
    totals = rng.multinomial(count, repeats / count, _RESAMPLES) @ tallies
    # Plain percentiles are too narrow for a few units; these are Hesterberg's expanded ones.
    tail = stats.norm.cdf(stats.t.ppf(0.025, count - 1) * np.sqrt(count / (count - 1)))
    return np.quantile(totals[:, 0] / totals[:, 1], [tail, 1 - tail])


def interval(
    correct: Bool[np.ndarray, " tested"], windows: Windows, tested: Int[np.ndarray, " tested"], seed: int
) -> tuple[float, float]:
    """95%, by resampling people, recordings and trials in turn and taking the widest bounds."""
    rng = np.random.default_rng(seed)
    levels = (windows.person, windows.recording, windows.trial)
    units = [np.unique(level[tested], return_inverse=True)[1] for level in levels]
    bounds = np.array([_bootstrap(correct, unit, rng) for unit in units if unit.max() > 0])
    if len(bounds) and np.ptp(bounds) > 0:
        return float(bounds.min()), float(bounds.max())
    # All trials agree, so resampling shows no spread at all.
    trials = int(units[-1].max()) + 1
    exact = stats.binomtest(round(float(correct.mean()) * trials), trials).proportion_ci()
    return float(exact.low), float(exact.high)


def accuracy_interval(
    correct: Bool[np.ndarray, " test"], windows: Windows, split: Split, seed: int
) -> tuple[float, float]:
    """`correct` has an entry for each of `split.test`."""
    return interval(np.asarray(correct), windows, split.test, seed)
