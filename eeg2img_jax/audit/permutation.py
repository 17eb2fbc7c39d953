"""Would the cheap models do as well with labels that mean nothing?"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Int

from eeg2img_jax.audit.smoothers import NAMES, Features, Smoother, fit, trial_labels
from eeg2img_jax.data.records import Split, Windows
from eeg2img_jax.data.split import classes_in_runs, folds, one_class_recordings

ALPHA = 0.01
_BLOCK = 4_000_000  # scores in memory at once
_MOST_SHARED_WINDOWS = 3000

Labellings = Int[np.ndarray, "labellings trials"]
Fits = dict[str, list[Smoother]]  # by model, one for each fold


class Exchange(NamedTuple):
    """For each trial, its unit, which keeps one label, and its group, within which units swap labels."""

    unit: Int[np.ndarray, " trials"]
    group: Int[np.ndarray, " trials"]
    among: str


def for_each_trial(windows: Windows, values: np.ndarray) -> np.ndarray:
    result = np.zeros(windows.trial.max() + 1, values.dtype)
    result[windows.trial] = values
    return result


def exchange(windows: Windows) -> Exchange:
    """What could have had another class. Trials are numbered without gaps, by recording and then by time."""
    label = trial_labels(windows)
    person, recording = for_each_trial(windows, windows.person), for_each_trial(windows, windows.recording)
    runs = np.cumsum(np.r_[False, (np.diff(label) != 0) | (np.diff(recording) != 0)])
    if not one_class_recordings(windows):
        if classes_in_runs(windows):
            return Exchange(runs, recording, "the runs of each recording")
        return Exchange(np.arange(len(label)), recording, "the trials of each recording")
    if all(len(np.unique(label[person == each])) == 1 for each in np.unique(person)):
        return Exchange(person, np.zeros_like(person), "people")
    return Exchange(runs, person, "each person's recordings")


def redraw(labels: np.ndarray, swaps: Exchange, count: int, rng: np.random.Generator) -> Labellings:
    _, first, back = np.unique(swaps.unit, return_index=True, return_inverse=True)
    group, labels = swaps.group[first], labels[first].astype(np.int16)
    place = np.argsort(np.argsort(group, kind="stable"))
    return np.stack([labels[np.lexsort((rng.random(len(first)), group))][place][back] for _ in range(count)])


def p_value(statistics: np.ndarray) -> float:
    """The first entry is the true labelling's."""
    return float((statistics >= statistics[0] - 1e-9).mean())


def fit_folds(features: dict[str, Features], windows: Windows, splits: Sequence[Split]) -> Fits:
    return {name: [fit(name, features[name], windows.trial, split) for split in splits] for name in NAMES}


def _balanced_accuracy(
    smoothers: Sequence[Smoother], windows: Windows, splits: Sequence[Split], labellings: Labellings
) -> np.ndarray:
    """After training and testing on each labelling. Balanced, so that a rare class can be found."""
    count, classes = len(labellings), len(windows.classes)
    one_hot = labellings.T[:, :, None] == np.arange(classes)
    share = np.tensordot(np.bincount(windows.trial) / len(windows), one_hot, 1)
    targets = (one_hot / np.maximum(share, 1e-9).astype(np.float32)).reshape(len(one_hot), -1)
    hits, seen = np.zeros((2, count * classes))
    for smoother, split in zip(smoothers, splits, strict=True):
        truth = labellings.T[windows.trial[split.test]]
        right = smoother(targets).reshape(-1, count, classes).argmax(-1) == truth
        cell = (np.arange(count) * classes + truth).ravel()
        hits += np.bincount(cell, right.ravel(), count * classes)
        seen += np.bincount(cell, minlength=count * classes)
    return (hits / np.maximum(seen, 1)).reshape(count, -1).sum(1) / (seen > 0).reshape(count, -1).sum(1)


def permutation_test(
    fits: Fits, windows: Windows, splits: Sequence[Split], swaps: Exchange, count: int, seed: int
) -> dict[str, Any]:
    """Tests the best of the models. The best is chosen anew for each labelling, so choosing costs nothing."""
    labels = trial_labels(windows)
    if splits[0].kind in ("trial", "window"):
        # These folds are balanced by class, and the redrawn ones must be too.
        fold = np.zeros(len(windows), int)
        for number, split in enumerate(splits):
            fold[split.test] = number + 1
        swaps = swaps._replace(group=swaps.group * (len(splits) + 1) + for_each_trial(windows, fold))
    labellings = np.vstack(
        [labels.astype(np.int16), redraw(labels, swaps, count, np.random.default_rng(seed))]
    )
    size = max(_BLOCK // (max(len(labels), len(splits[0].test)) * len(windows.classes)), 1)
    blocks = [labellings[first : first + size] for first in range(0, count + 1, size)]
    scores = np.array(
        [
            np.concatenate([_balanced_accuracy(fits[name], windows, splits, b) for b in blocks])
            for name in NAMES
        ]
    )
    # Labellings that only rename the classes score as the true one does, however strong the signal.
    _, example, back = np.unique(labels, return_index=True, return_inverse=True)
    renamed = (labellings == labellings[:, example[back]]).all(1)
    return {
        "split": splits[0].kind,
        "model": list(NAMES)[scores[:, 0].argmax()],
        "balanced_accuracy": float(scores[:, 0].max()),
        "p": p_value(scores.max(0)),
        "least_p": float(renamed.mean()),
        "permuted_among": swaps.among,
        "null_mean": float(scores.max(0)[1:].mean()),
    }


def take(windows: Windows, rows: Int[np.ndarray, " chosen"]) -> Windows:
    names = ("x", "label", "person", "recording", "trial", "start", "given_test")
    return replace(
        windows, **{n: getattr(windows, n)[rows] for n in names if getattr(windows, n) is not None}
    )


def shared_recordings_test(
    features: dict[str, Features], windows: Windows, count: int, seed: int
) -> dict[str, Any] | None:
    """The same test on random windows. It takes none that overlap, for overlap makes even noise decodable."""
    rows, free_from = [], (-1, 0)
    for row in np.lexsort((windows.start, windows.recording)):
        if (windows.recording[row], windows.start[row]) >= free_from:
            rows.append(row)
            free_from = windows.recording[row], windows.start[row] + windows.x.shape[-1]
    chosen = np.sort(np.random.default_rng(seed).permutation(rows)[:_MOST_SHARED_WINDOWS])
    each = np.arange(len(chosen))
    apart = replace(take(windows, chosen), trial=each)
    if not (splits := folds(apart, "window", seed)):
        return None
    fits = fit_folds({name: values[chosen] for name, values in features.items()}, apart, splits)
    test = permutation_test(fits, apart, splits, Exchange(each, np.zeros_like(each), "windows"), count, seed)
    return test | {"left_out_overlaps": len(rows) < len(windows)}
