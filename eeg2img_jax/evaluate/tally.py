"""What is kept of images that pass by in chunks. Its size has a bound, however many they are."""

import numpy as np
from jaxtyping import Float

from eeg2img_jax import metrics

MOST_KEPT = 10_000
SPLITS = 10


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
    """The Inception Score by split of the first `images` that are added."""

    def __init__(self, images: int, seed: int) -> None:
        self.images, self.splits = images, min(SPLITS, images)
        self._split_of_next = metrics.assign_splits(images, self.splits, seed)
        self._sums: np.ndarray | float = 0.0

    def add(self, logits: Float[np.ndarray, "images classes"]) -> None:
        split, self._split_of_next = np.split(self._split_of_next, [len(logits)])
        if len(split):
            self._sums += np.asarray(metrics.split_sums(logits[: len(split)], split, self.splits), np.float64)

    def scores(self) -> Float[np.ndarray, " splits"]:
        return np.asarray(metrics.split_scores(self._sums), np.float64)
