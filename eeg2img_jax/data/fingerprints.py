"""Telling that a recording was in training, from its samples alone: a saved model holds no names."""

import hashlib

import numpy as np
from jaxtyping import Bool, Int

from eeg2img_jax.data.records import Windows

_SAMPLES, _MOST_A_RECORDING, _MOST = 8, 8, 4000


def _marks(windows: Windows, rows: np.ndarray) -> dict[int, set[str]]:
    """By recording. A window's mark is taken at its peak, so that another cut finds many of the same."""
    found: dict[int, set[str]] = {}
    for row in rows:
        x = windows.x[row]
        peak = int(x[:, : max(x.shape[1] - _SAMPLES, 1)].sum(0).argmax())
        if np.ptp(patch := x[:, peak : peak + _SAMPLES], axis=1).any():
            found.setdefault(int(windows.recording[row]), set()).add(
                hashlib.sha256(patch.tobytes()).hexdigest()[:12]
            )
    return found


def fingerprints(windows: Windows, rows: Int[np.ndarray, " trained"]) -> tuple[str, ...]:
    marks = _marks(windows, rows).values()
    each = min(max(_MOST // max(len(marks), 1), 1), _MOST_A_RECORDING)
    return tuple(sorted(mark for own in marks for mark in sorted(own)[:each]))


def seen_in_training(windows: Windows, known: tuple[str, ...]) -> Bool[np.ndarray, " recordings"]:
    marks, wanted = _marks(windows, np.arange(len(windows) if known else 0)), set(known)
    return np.array([not wanted.isdisjoint(marks.get(index, ())) for index in range(len(windows.recordings))])
