"""Which labels could as well have been swapped, and random swaps of them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from eeg2img_jax.data.design import (
    classes_in_runs,
    one_class_people,
    one_class_recordings,
    pair_ids,
    with_labels,
)
from eeg2img_jax.data.records import Windows
from eeg2img_jax.evaluate.audit_results import Among

_BLOCK = 1_000_000  # labels in memory at once


class Exchange(NamedTuple):
    """For each window, its unit, which keeps one label, and its group, within which units swap labels."""

    unit: Int[np.ndarray, " windows"]
    group: Int[np.ndarray, " windows"]
    among: Among


def labelled_in_order(windows: Windows) -> Windows:
    """The labelled windows, with their trials numbered from 0 by recording and then by time."""
    if len(labelled := with_labels(windows)) < len(windows):
        windows = windows.take(labelled)
    trial = np.unique(pair_ids(windows.recording, windows.trial), return_inverse=True)[1]
    return replace(windows, trial=trial)


def exchange(windows: Windows) -> Exchange:
    """`windows` come from `labelled_in_order`."""
    first = np.unique(windows.trial, return_index=True)[1]
    changes = (np.diff(windows.label[first]) != 0) | (np.diff(windows.recording[first]) != 0)
    run = np.cumsum(np.r_[False, changes])[windows.trial]
    if one_class_people(windows):
        return Exchange(pair_ids(windows.person, windows.label), np.zeros_like(run), "people")
    if one_class_recordings(windows):
        return Exchange(run, windows.person, "recordings")
    if classes_in_runs(windows):
        return Exchange(run, windows.recording, "runs")
    return Exchange(windows.trial, windows.recording, "trials")


def shuffles(
    labels: Int[np.ndarray, " units"], group: Int[np.ndarray, " units"], count: int, rng: np.random.Generator
) -> Iterator[Int[np.ndarray, "some units"]]:
    """`count` labellings in blocks, each shuffled within groups."""
    place, size = np.argsort(np.argsort(group, kind="stable")), max(_BLOCK // len(labels), 1)
    for done in range(0, count, size):
        order = np.argsort(group + rng.random((min(size, count - done), len(labels))))
        yield labels[order[:, place]]


def redrawn(windows: Windows, seed: int) -> Int[np.ndarray, " windows"]:
    """Labels that mean nothing, and that keep the design."""
    swaps = exchange(windows)
    _, first, back = np.unique(swaps.unit, return_index=True, return_inverse=True)
    return next(shuffles(windows.label[first], swaps.group[first], 1, np.random.default_rng(seed)))[0][back]
