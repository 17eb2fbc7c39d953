"""Putting a log's clock onto a recording's, by markers that both have."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from eeg2img_jax.runtime.errors import UserError

_TOLERANCE_SECONDS = 0.1
_LEAST_SHARE, _LEAST_MATCHES = 0.9, 4
_ANCHORS = 3  # The first markers of the log, of which the recording must have one.


class Alignment(NamedTuple):
    logged: np.ndarray  # seconds on the log's clock
    offsets: np.ndarray  # to the recording's clock, for each

    def apply(self, seconds: np.ndarray) -> np.ndarray:
        return seconds + np.interp(seconds, self.logged, self.offsets)


def align(
    logged: np.ndarray, names: Sequence[str], recorded: np.ndarray, recorded_names: Sequence[str]
) -> Alignment:
    """The one shift at which the log's rising times fall on the recording's, followed as the clocks drift."""
    if not len(recorded):
        raise UserError("has no markers")
    tolerance = min(_TOLERANCE_SECONDS, float(np.median(np.diff(logged))) / 3 if len(logged) > 1 else np.inf)
    first = np.concatenate([recorded - anchor for anchor in logged[:_ANCHORS]])
    matches, agreements = _follow(first, logged, names, recorded, recorded_names, tolerance)
    # Equal names settle what evenly spaced markers leave open.
    merit = matches * (len(logged) + 1) + agreements
    best = int(np.argmax(merit))
    is_complete = matches[best] == len(logged) == len(recorded)
    if not is_complete and matches[best] < max(_LEAST_SHARE * len(logged), _LEAST_MATCHES):
        raise UserError(f"has markers at only {matches[best]:,} of the table's {len(logged):,} times")
    if np.any((merit == merit[best]) & (np.abs(first - first[best]) > 2 * tolerance)):
        raise UserError("has markers that fit the table's times in more than one way")
    offset, found = float(first[best]), []
    for time in logged.tolist():
        error = float(recorded[_nearest(recorded, np.array([time + offset]))[0]]) - time - offset
        if abs(error) < tolerance:
            found.append((time, offset + error))
            offset += error / 4
    return Alignment(*np.array(found).T)


def _follow(
    first: np.ndarray,
    logged: np.ndarray,
    names: Sequence[str],
    recorded: np.ndarray,
    recorded_names: Sequence[str],
    tolerance: float,
) -> tuple[np.ndarray, np.ndarray]:
    """For each first offset, how many logged times meet a marker, and how many meet one of their name."""
    offsets, alive, theirs = first.copy(), np.arange(len(first)), np.array(recorded_names)
    matches, agreements = np.zeros((2, len(first)), int)
    for time, name in zip(logged.tolist(), names, strict=True):
        nearest = _nearest(recorded, time + offsets[alive])
        errors = recorded[nearest] - time - offsets[alive]
        met = np.abs(errors) < tolerance
        offsets[alive] += met * errors / 4
        matches[alive] += met
        agreements[alive] += met & (theirs[nearest] == name)
        alive = alive[matches[alive] > matches.max() - 30]  # keeps the cost of a long log near linear
    return matches, agreements


def _nearest(rising: np.ndarray, times: np.ndarray) -> np.ndarray:
    after = np.searchsorted(rising, times).clip(0, len(rising) - 1)
    before = (after - 1).clip(0)
    return np.where(np.abs(rising[before] - times) < np.abs(rising[after] - times), before, after)
