"""What the way of recording gives away, whatever the EEG holds."""

from typing import Any

import numpy as np
from scipy import stats

from eeg2img_jax.audit.permutation import ALPHA, Exchange, exchange, for_each_trial, p_value, redraw
from eeg2img_jax.audit.smoothers import trial_labels
from eeg2img_jax.data.records import Windows
from eeg2img_jax.data.split import classes_in_runs, one_class_recordings

# Classes that take turns many times differ a little in mean position, but slow drift cannot tell them apart.
_LEAST_SHARE_EXPLAINED = 0.3


def _share_explained(labels: np.ndarray, position: np.ndarray) -> float:
    """η²: how much of the variance of position lies between classes."""
    centred = position - position.mean()
    between = np.square(np.bincount(labels, centred)) / np.maximum(np.bincount(labels), 1)
    return between.sum() / max(np.square(centred).sum(), 1e-12)


def _agreement(labels: np.ndarray, rank: np.ndarray) -> float:
    """The share of pairs at the same place in the order that have the same class."""

    def pairs(values: np.ndarray) -> float:
        return np.square(np.bincount(values)).sum() - len(values)

    return pairs(rank * (int(labels.max()) + 1) + labels) / max(pairs(rank), 1)


def _order(labels: np.ndarray, time: np.ndarray, swaps: Exchange, count: int, seed: int) -> dict[str, Any]:
    """Tests class against position within a group, for units whose time is known and is theirs alone."""
    first = np.unique(swaps.unit, return_index=True)[1]
    groups = [first[swaps.group[first] == group] for group in np.unique(swaps.group)]
    groups = [
        g for g in groups if np.isfinite(time[g]).all() and len(np.unique(time[g])) > max(len(g) / 2, 1)
    ]
    if not groups:
        return {"known": False, "tied": False}
    ranks = [stats.rankdata(time[group], "min").astype(int) - 1 for group in groups]
    rank, position = np.concatenate(ranks), np.concatenate([(r + 0.5) / len(r) for r in ranks])
    units = np.concatenate(groups)
    known = Exchange(np.arange(len(units)), swaps.group[units], swaps.among)
    labellings = [labels[units], *redraw(labels[units], known, count, np.random.default_rng(seed))]
    p = p_value(np.array([_share_explained(each, position) + _agreement(each, rank) for each in labellings]))
    firsts = np.bincount(labels[units][rank == 0])
    return {
        "known": True,
        "tied": p <= ALPHA,
        "p": p,
        "share_explained": float(_share_explained(labels[units], position)),
        "same_for_all": len(groups) > 1 and bool(_agreement(labels[units], rank) == 1),
        "first_class": int(firsts.argmax()),
        "first_share": float(firsts.max() / firsts.sum()),
    }


def check_design(windows: Windows, count: int, seed: int) -> dict[str, Any]:
    """`order` concerns recordings, by their start times, if each holds one class; otherwise trials."""
    one_class, swaps, labels = one_class_recordings(windows), exchange(windows), trial_labels(windows)
    time = (
        for_each_trial(windows, windows.recorded_at[windows.recording])
        if one_class
        else np.arange(len(labels))
    )
    order = _order(labels, time, swaps, count, seed)
    order["of"] = "recordings" if one_class else "trials"
    if order["known"]:
        order["first_class"] = windows.classes[order["first_class"]]
        order["tied"] = order["tied"] and (one_class or order["share_explained"] > _LEAST_SHARE_EXPLAINED)
    return {
        "one_class_recordings": one_class,
        "one_class_people": swaps.among == "people",
        "classes_in_runs": not one_class and classes_in_runs(windows),
        "order": order,
    }
