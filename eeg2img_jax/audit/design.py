"""Whether class is tied to position in time, whatever the EEG holds."""

from itertools import chain
from typing import Literal

import numpy as np
from scipy import stats

from eeg2img_jax.audit.exchange import exchange, shuffles
from eeg2img_jax.audit.permutation import p_value
from eeg2img_jax.data.design import (
    LEAST_SHARE_EXPLAINED,
    classes_in_runs,
    one_class_people,
    one_class_recordings,
    pair_ids,
    share_explained,
)
from eeg2img_jax.data.records import Windows
from eeg2img_jax.evaluate.audit_results import ALPHA, Design, Order


def _pairs_alike(values: np.ndarray) -> float:
    return float(np.square(np.unique(values, return_counts=True)[1]).sum() - len(values))


def _order(windows: Windows, of: Literal["recordings", "trials"], count: int, seed: int) -> Order:
    """Tests class against position within a group, for units whose time is known and is theirs alone."""
    swaps = exchange(windows)
    time = windows.recorded_at[windows.recording] if of == "recordings" else windows.trial
    first = np.unique(swaps.unit, return_index=True)[1]
    groups = [first[swaps.group[first] == group] for group in np.unique(swaps.group)]
    groups = [
        g for g in groups if np.isfinite(time[g]).all() and len(np.unique(time[g])) > max(len(g) / 2, 1)
    ]
    if not groups:
        return Order(of)
    ranks = [stats.rankdata(time[group], "min").astype(int) - 1 for group in groups]
    rank, position = np.concatenate(ranks), np.concatenate([(r + 0.5) / len(r) for r in ranks])
    units, same_place = np.concatenate(groups), max(_pairs_alike(rank), 1)

    def agreement(labels: np.ndarray) -> float:
        """The share of pairs at the same place in the order that have the same class."""
        return _pairs_alike(pair_ids(rank, labels)) / same_place

    labels = windows.label[units]
    blocks = shuffles(labels, swaps.group[units], count, np.random.default_rng(seed))
    labellings = chain([labels], chain.from_iterable(blocks))
    ties = np.array([share_explained(each, position) + agreement(each) for each in labellings])
    p, share = p_value(ties, ties[0]), share_explained(labels, position)
    off_centre = np.square(np.bincount(labels, position - 0.5)) / np.bincount(labels).clip(1)
    firsts = np.bincount(labels[rank == 0])
    return Order(
        of,
        known=True,
        tied=p <= ALPHA and bool(of == "recordings" or share > LEAST_SHARE_EXPLAINED),
        p=p,
        share_explained=share,
        same_for_all=len(groups) > 1 and agreement(labels) == 1,
        first_class=windows.classes[firsts.argmax()],
        first_share=float(firsts.max() / firsts.sum()),
        most_tied_class=windows.classes[off_centre.argmax()],
    )


def check_design(windows: Windows, count: int, seed: int) -> Design:
    """The order is that of recordings, by their start times, if each holds one class; otherwise of trials."""
    one_class = one_class_recordings(windows)
    order = _order(windows, "recordings" if one_class else "trials", count, seed)
    return Design(one_class, one_class_people(windows), not one_class and classes_in_runs(windows), order)
