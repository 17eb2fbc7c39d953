"""A saved model's matches for new recordings, and how right they are where the files tell."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float, Int

from eeg2img_jax.data.records import Gallery


@dataclass(frozen=True)
class Matches:
    """One for each window, or for each pooled group."""

    files: list[str]
    recordings: list[str]
    starts: Int[np.ndarray, " answers"]
    labels: list[str]  # the picture seen, as the file names it; empty if it does not
    gallery: Gallery
    truth: Int[np.ndarray, " answers"]  # into `gallery`; -1 if the picture seen is not in it
    best: Int[np.ndarray, "answers count"]
    cosines: Float[np.ndarray, "answers count"]
    in_training: Bool[np.ndarray, " answers"]

    def accuracy(self, chosen: Bool[np.ndarray, " answers"]) -> tuple[int, float, float] | None:
        """How many of `chosen` saw a picture of the gallery, and their top-1 and top-5."""
        hits = (self.best == self.truth[:, None])[chosen & (self.truth >= 0)]
        return (len(hits), float(hits[:, 0].mean()), float(hits[:, :5].any(1).mean())) if len(hits) else None
