"""What the way of recording gives away. Splits and the audit both rest on these checks."""

import numpy as np
from jaxtyping import Int

from eeg2img_jax.data.records import Windows
from eeg2img_jax.runtime.errors import UserError

Indices = Int[np.ndarray, " windows"]

# Classes that take turns many times differ a little in mean position, but slow drift cannot tell them apart.
LEAST_SHARE_EXPLAINED = 0.3


def one_class_people(windows: Windows) -> bool:
    """Whether there are several people and most have a single class, so that knowing the person gives it."""
    labelled = with_labels(windows)
    person = windows.person[labelled]
    return len(np.unique(person)) > 1 and typical_count(windows.label[labelled], person) < 1.5


def people_differ_in_classes(windows: Windows) -> bool:
    """Whether a model that knows only the person would score clearly above chance, in balanced accuracy."""
    labelled = with_labels(windows)
    person, label = windows.person[labelled], windows.label[labelled]
    size = np.bincount(person)
    distinct = np.unique(pair_ids(person, label), return_index=True)[1]
    person, label = person[distinct], label[distinct]
    # Counted as if each person's classes were equally common, so that the luck of the draw plays no part.
    share_of_class, best = size[person] / np.bincount(label, size[person])[label], np.zeros(len(size))
    np.maximum.at(best, person, share_of_class)
    return bool(best.sum() > max(1.3, 1 + 0.02 * len(np.unique(label))))


def classes_follow_order(windows: Windows) -> bool:
    """Whether a class keeps its place among a person's one-class recordings, or else within recordings."""
    labelled = with_labels(windows)
    by_recording = one_class_recordings(windows)
    unit = windows.recording if by_recording else windows.trial
    first = labelled[np.unique(unit[labelled], return_index=True)[1]]
    group = (windows.person if by_recording else windows.recording)[first]
    time = windows.recorded_at[windows.recording[first]] if by_recording else windows.trial[first]
    order = np.lexsort((time, group))
    group, time, label = group[order], time[order], windows.label[first][order]
    known = (np.diff(time) > 0)[np.diff(group) == 0]
    if not known.size or known.mean() < 0.5 or not np.isfinite(time).all():
        return False
    position = (np.arange(len(group)) - np.searchsorted(group, group) + 0.5) / np.bincount(group)[group]
    explained, freedom = share_explained(label, position), len(np.unique(label)) - 1
    # In a random order, units times the share is about χ², which passes this about once in a thousand.
    return (
        explained > LEAST_SHARE_EXPLAINED and len(label) * explained > freedom + 4 * np.sqrt(2 * freedom) + 5
    )


def share_explained(labels: np.ndarray, position: np.ndarray) -> float:
    """η²: how much of the variance of position lies between classes."""
    centred = position - position.mean()
    between = np.square(np.bincount(labels, centred)) / np.maximum(np.bincount(labels), 1)
    return float(between.sum() / max(np.square(centred).sum(), 1e-12))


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


def person_tells_class(windows: Windows) -> bool:
    return one_class_people(windows) or people_differ_in_classes(windows)


def in_chosen_test(windows: Windows, pool: Indices) -> np.ndarray | None:
    """Which windows of `pool` are in `data.test`; None unless that divides them."""
    chosen = np.isin(windows.recording[pool], windows.test_recordings)
    return chosen if 0 < chosen.sum() < len(pool) else None
