"""What the way of recording gives away. Splits and the audit both rest on these checks."""

import numpy as np
from jaxtyping import Int

from eeg2img_jax.data.records import Windows
from eeg2img_jax.runtime.errors import UserError

Indices = Int[np.ndarray, " windows"]


def one_class_people(windows: Windows) -> bool:
    """Whether there are several people and most have a single class, so that knowing the person gives it."""
    labelled = with_labels(windows)
    person = windows.person[labelled]
    return len(np.unique(person)) > 1 and typical_count(windows.label[labelled], person) < 1.5


def one_class_recordings(windows: Windows) -> bool:
    """Whether most recordings hold a single class, so that knowing the recording gives the class."""
    labelled = with_labels(windows)
    return typical_count(windows.label[labelled], windows.recording[labelled]) < 1.5


def classes_in_runs(windows: Windows) -> bool:
    """Whether the class changes from trial to trial less than half as often as in a shuffled order."""
    labelled = with_labels(windows)
    first = labelled[np.unique(windows.trial[labelled], return_index=True)[1]]
    changes, expected = 0, 0.0
    for recording in np.unique(windows.recording[first]):
        order = windows.label[first[windows.recording[first] == recording]]
        changes += int(np.count_nonzero(np.diff(order)))
        expected += len(order) - np.square(np.bincount(order)).sum() / len(order)
    return bool(expected >= 4 and changes < expected / 2)


def with_labels(windows: Windows) -> Indices:
    labelled = np.flatnonzero(windows.label >= 0)
    if len(np.unique(windows.label[labelled])) < 2:
        raise UserError("data.eeg holds fewer than two classes. `eeg2img inspect` shows what was read.")
    return labelled


def pair_ids(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return first.astype(np.int64) * (int(second.max()) + 1) + second


def typical_count(item: np.ndarray, group: np.ndarray) -> float:
    """The median number of different items in a group."""
    distinct = np.unique(pair_ids(group, item), return_index=True)[1]
    return float(np.median(np.unique(group[distinct], return_counts=True)[1]))
