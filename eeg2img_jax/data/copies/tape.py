"""A few channels of every recording, laid end to end, in which shared signal is sought."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from eeg2img_jax.data.readers.channels import find_channels
from eeg2img_jax.data.records import Recording

_ROWS = 4  # A copy shows in any channel, so the cost need not grow with their number.


class Tape(NamedTuple):
    """A segment is unbroken in time: a continuous recording, or one trial of a file of trials."""

    x: Float[np.ndarray, "rows samples"]
    bounds: Int[np.ndarray, " recordings+1"]  # where each recording begins, and the last ends
    rate_hz: Float[np.ndarray, " recordings"]
    start: Int[np.ndarray, " segments"]
    stop: Int[np.ndarray, " segments"]
    recording: Int[np.ndarray, " segments"]
    is_trial: Bool[np.ndarray, " segments"]

    def segment_at(self, position: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.start, position, side="right") - 1

    def recording_at(self, position: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.bounds, position, side="right") - 1

    def segments_of(self, recording: int) -> slice:
        return slice(*np.searchsorted(self.recording, [recording, recording + 1]))


class Stretch(NamedTuple):
    """Positions on the tape whose signal comes earlier on it too."""

    recording: int
    start: int
    stop: int
    original: int  # the recording that has it first


def lay_out(
    recordings: Sequence[Recording], samples_of: Callable[[int], np.ndarray], channels: Sequence[str]
) -> Tape:
    """The recordings in the order given. Each has all of `channels`. Missing values become 0."""
    bounds = np.cumsum([0, *(recording.samples for recording in recordings)])
    first = samples_of(0)[find_channels(recordings[0].channels, channels), :10_000]
    lively = [
        name for name, row in zip(channels, first, strict=True) if not (row == row[0]).all()
    ] or channels
    chosen = [lively[int(place)] for place in np.linspace(0, len(lively) - 1, min(_ROWS, len(lively)))]
    x, segments = np.empty((len(chosen), bounds[-1]), np.float32), []
    for index, recording in enumerate(recordings):
        rows = samples_of(index)[find_channels(recording.channels, chosen)]
        x[:, bounds[index] : bounds[index + 1]] = np.nan_to_num(rows, copy=False, posinf=0, neginf=0)
        starts = sorted({0, *(event.start for event in recording.events if recording.in_trials)})
        segments += [(bounds[index] + start, index, recording.in_trials) for start in starts]
    start, owner, is_trial = np.array(segments, np.int64).T
    rates = np.array([recording.rate_hz for recording in recordings])
    return Tape(x, bounds, rates, start, np.r_[start[1:], bounds[-1]], owner, is_trial.astype(bool))
