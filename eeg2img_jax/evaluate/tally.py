"""What is kept of images that pass by in chunks. Its size has a bound, however many they are."""

import numpy as np
from jaxtyping import Float, Int

from eeg2img_jax import metrics

MOST_KEPT = 10_000
SPLITS = RESAMPLES = 10
_MOST_UNITS = 200


def random_half(unit: Int[np.ndarray, " images"], rng: np.random.Generator) -> Int[np.ndarray, " half"]:
    """Half of the images, in whole units but for the last."""
    number = np.unique(unit, return_inverse=True)[1]
    return np.argsort(rng.permutation(number.max() + 1)[number], kind="stable")[: len(unit) // 2]


class FeatureTally:
    """The moments of all features, and the first `MOST_KEPT` of them. Add images in random order."""

    def __init__(self, *chunks: Float[np.ndarray, "images width"]) -> None:
        self.images = 0
        self._kept: list[np.ndarray] = []
        self._waiting: list[np.ndarray] = []
        self._moments: metrics.Moments | None = None
        for chunk in chunks:
            self.add(chunk)

    def add(self, features: Float[np.ndarray, "images width"]) -> None:
        if not len(features):
            return
        if self.images < MOST_KEPT:
            self._kept.append(features[: MOST_KEPT - self.images])
        self.images += len(features)
        self._waiting.append(features)
        # A merge costs much the same whatever it adds, so chunks wait for company.
        if sum(map(len, self._waiting)) >= MOST_KEPT:
            self.moments()

    def kept(self) -> Float[np.ndarray, "kept width"]:
        return np.concatenate(self._kept)

    def moments(self) -> metrics.Moments:
        if self._waiting:
            new, self._waiting = metrics.moments(np.concatenate(self._waiting)), []
            self._moments = metrics.merge_moments(self._moments, new) if self._moments else new
        assert self._moments, "no features were added"
        return self._moments


class LogitTally:
    """The Inception Score by split of the first `images` that are added. `trial` is each one's."""

    def __init__(self, images: int, seed: int, trial: Int[np.ndarray, " images"] | None = None) -> None:
        self.images, self.splits, self._seed = images, min(SPLITS, images), seed
        number = np.arange(images) if trial is None else np.unique(trial, return_inverse=True)[1]
        self._repeats = number.max() + 1 < images
        self._next = np.stack([metrics.assign_splits(images, self.splits, seed), number % _MOST_UNITS])
        self._sums: np.ndarray | float = 0.0
        self._by_unit: np.ndarray | float = 0.0

    def add(self, logits: Float[np.ndarray, "images classes"]) -> None:
        (split, unit), self._next = np.split(self._next, [len(logits)], axis=1)
        if len(split):
            self._sums += np.asarray(metrics.split_sums(logits[: len(split)], split, self.splits), np.float64)
        if len(split) and self._repeats:
            self._by_unit += np.asarray(
                metrics.split_sums(logits[: len(split)], unit, _MOST_UNITS), np.float64
            )

    def spread_over_trials(self) -> float:
        """0 if each image has a trial of its own. Otherwise the splits share trials, and agree too well."""
        if not self._repeats:
            return 0.0
        sums, rng = np.asarray(self._by_unit), np.random.default_rng(self._seed)
        sums = sums[sums.any(1)]
        halves = [rng.permutation(sums)[: max(len(sums) // 2, 1)].sum(0) for _ in range(RESAMPLES)]
        return float(np.std(np.asarray(metrics.split_scores(np.stack(halves))), ddof=1))

    def scores(self) -> Float[np.ndarray, " splits"]:
        return np.asarray(metrics.split_scores(self._sums), np.float64)
