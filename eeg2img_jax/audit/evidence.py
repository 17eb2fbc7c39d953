"""What the cheap models make of each fold, having seen only the folds before it.

A fold's labels then had no part in its scores, so they can be shuffled without training again. That
makes a permutation cost the same however many classes there are.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from eeg2img_jax.audit.exchange import Exchange
from eeg2img_jax.data.design import Indices
from eeg2img_jax.data.records import Split, Windows
from eeg2img_jax.data.split import clear_of, folds
from eeg2img_jax.evaluate.simple_models import class_averager, fit
from eeg2img_jax.evaluate.views import Views
from eeg2img_jax.runtime import console


class Evidence(NamedTuple):
    """Of one fold. A unit's support for a class is from -1 to 1, and about 0 on average in its group."""

    support: Float[np.ndarray, "units classes models"]
    label: Int[np.ndarray, " units"]
    group: Int[np.ndarray, " units"]
    person: Int[np.ndarray, " units"]
    weight: float  # 0 for a fold that was scored by later ones, and so speaks only for its own people


def held_out_parts(windows: Windows, kind: str, count: int, seed: int) -> list[Indices]:
    if kind != "trial":
        return [split.test for split in folds(windows, kind, seed, count)]
    # Stretches of each recording, whatever the classes. Cutting each class by itself, as `folds` does,
    # would tie a trial's class to its place in the fold, and so to the drift.
    first = np.unique(windows.trial, return_index=True)[1]
    _, start, back, sizes = np.unique(
        windows.recording[first], return_index=True, return_inverse=True, return_counts=True
    )
    fold = ((np.arange(len(first)) - start[back]) * count // sizes[back])[windows.trial]
    return [np.flatnonzero(fold == number) for number in np.unique(fold)]


def _support(scores: np.ndarray, unit: np.ndarray, group: np.ndarray) -> np.ndarray:
    """Scores are centred in each group, which removes a recording's offset, and bounded against artefacts."""
    scores = class_averager(unit, len(group)) @ scores
    scores -= (class_averager(group, group.max() + 1) @ scores)[group]
    return np.tanh(scores / (2 * scores.std(0) + 1e-6)).astype(np.float16)


def gather(views: Views, windows: Windows, parts: Sequence[Indices], swaps: Exchange) -> list[Evidence]:
    found, everything, unseen = [], np.arange(len(windows)), np.zeros(len(windows), bool)
    unseen[np.concatenate(parts)] = True
    with console.progress("Permutation test", len(parts) * len(views), "fit") as bar:
        for test in parts:
            train = clear_of(windows, everything[~unseen], test)
            weight, unseen[test] = (len(train) / len(windows)) ** 0.5, False
            if not np.isin(windows.person[test], np.delete(windows.person, test)).any() and not weight:
                train = clear_of(windows, np.delete(everything, test), test)
            if len(np.unique(windows.label[train])) < 2:
                bar.update(len(views))
                continue
            _, first, unit = np.unique(swaps.unit[test], return_index=True, return_inverse=True)
            group = np.unique(swaps.group[test[first]], return_inverse=True)[1]
            split, support = Split("", train, train[:0], test, False, ""), []
            for view, features in views.items():
                support.append(_support(fit(view, features, windows, split)(windows.label), unit, group))
                bar.update()
            label, person = windows.label[test[first]], windows.person[test[first]]
            found.append(Evidence(np.stack(support, -1), label, group, person, weight))
    return found
