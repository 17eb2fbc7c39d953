"""Windows' places in time, where the trials of a file were cut from one signal and overlap."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from eeg2img_jax.data.records import Recording, Windows

Seconds = Mapping[int, float]  # where each unbroken segment of a recording lay, by its first sample


def _placed(starts: np.ndarray, seconds: Seconds, rate_hz: float) -> np.ndarray:
    """Seconds on the time line, of samples of the recording."""
    firsts, placed = np.array(list(seconds)), np.array(list(seconds.values()))
    segment = np.searchsorted(firsts, starts, side="right").clip(min=1) - 1
    return placed[segment] + (starts - firsts[segment]) / rate_hz


def in_time_order(recording: Recording, seconds: Seconds) -> Recording:
    """Undoes any shuffling of trials that overlap."""
    starts = np.array([trial.start for trial in recording.events])
    order = np.argsort(_placed(starts, seconds, recording.rate_hz), kind="stable")
    return replace(recording, events=tuple(recording.events[index] for index in order))


def with_places(windows: Windows, lines: Sequence[tuple[Seconds, float]]) -> Windows:
    """`lines` has the segments and the file's own rate for each of the windows' recordings."""
    place = np.empty(len(windows), np.int64)
    bounds = np.searchsorted(windows.recording, np.arange(len(lines) + 1))
    for (seconds, rate_hz), begin, end in zip(lines, bounds, bounds[1:], strict=False):
        # A start was rounded down to the windows' rate, and must not fall into the trial before.
        starts = (windows.start[begin:end] + (rate_hz != windows.rate_hz)) * rate_hz / windows.rate_hz
        place[begin:end] = np.rint(_placed(starts, seconds, rate_hz) * windows.rate_hz)
    return replace(windows, place=place)


def _overlapping_neighbours(windows: Windows) -> tuple[np.ndarray, np.ndarray]:
    """Windows of different trials that follow each other in time and share samples."""
    order = np.argsort(windows.places(), kind="stable")
    touch = (np.diff(windows.places()[order]) < windows.x.shape[-1]) & (np.diff(windows.trial[order]) != 0)
    return order[:-1][touch], order[1:][touch]


def count_overlapping_trials(windows: Windows) -> int:
    return len(np.unique(windows.trial[np.concatenate(_overlapping_neighbours(windows))]))


def with_slid_trials_joined(windows: Windows) -> Windows:
    """Trials that overlap and keep their class were slid over one longer trial, and become that trial again.

    Overlapping responses to a quick series of stimuli change their class as often as chance has it, and stay.
    """
    first, second = _overlapping_neighbours(windows)
    what = windows.label if windows.picture is None else windows.picture
    same = what[first] == what[second]
    by_chance = 1 - np.square(np.unique(what, return_counts=True)[1] / len(what)).sum()
    if not len(first) or (~same).mean() >= by_chance / 2:
        return windows
    continues = np.zeros(windows.trial.max() + 1, bool)
    joined = same & (windows.recording[first] == windows.recording[second])
    continues[windows.trial[second[joined & (windows.trial[second] == windows.trial[first] + 1)]]] = True
    trial = (np.cumsum(~continues) - 1).astype(np.int32)[windows.trial]
    return replace(windows, trial=trial, event_seconds=None)
