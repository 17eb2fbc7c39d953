"""A saved model's answers for new recordings, and how right they are where the files tell."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float, Int

from eeg2img_jax.data.records import Windows


@dataclass(frozen=True)
class Answers:
    """One for each window, or for each pooled group."""

    files: list[str]  # empty if the model draws no pictures
    recordings: list[str]
    starts: Int[np.ndarray, " answers"]
    labels: list[str]  # as the file names them; empty if it does not
    truth: Int[np.ndarray, " answers"]  # into the model's classes; -1 if the label is none of them
    probabilities: Float[np.ndarray, "answers classes"]
    in_training: Bool[np.ndarray, " answers"]

    @property
    def predicted(self) -> Int[np.ndarray, " answers"]:
        return self.probabilities.argmax(-1)

    @property
    def missed(self) -> Bool[np.ndarray, " answers"]:
        return (self.truth >= 0) & (self.truth != self.predicted)

    def accuracy(self, chosen: Bool[np.ndarray, " answers"]) -> tuple[int, float, float] | None:
        """How many of `chosen` have a known class, their balanced accuracy, and their plain one."""
        rows = chosen & (self.truth >= 0)
        truth, right = self.truth[rows], ~self.missed[rows]
        by_class = [right[truth == one].mean() for one in np.unique(truth)]
        return (len(truth), float(np.mean(by_class)), float(right.mean())) if by_class else None


def pooled_groups(windows: Windows, whole_recordings: bool, trials: int) -> list[Int[np.ndarray, " members"]]:
    """The windows behind each answer. Windows of different classes or people are never pooled."""
    if not (whole_recordings or trials):
        return list(np.arange(len(windows))[:, None])
    # Without labels, nothing says that two recordings show the same thing.
    apart = np.where(whole_recordings | (windows.label < 0), windows.recording, -1)
    cell = np.unique(np.stack([windows.person, apart, windows.label]), axis=1, return_inverse=True)[1]
    groups = []
    for members in np.split(np.argsort(cell, kind="stable"), np.cumsum(np.bincount(cell))[:-1]):
        rank = np.unique(windows.trial[members], return_inverse=True)[1]
        groups += np.split(members, np.flatnonzero(np.diff(rank // trials)) + 1) if trials else [members]
    return sorted(groups, key=lambda members: members[0])
