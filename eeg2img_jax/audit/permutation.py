"""Would the true classes get as much support if the labels meant nothing?"""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from eeg2img_jax.audit.evidence import Evidence
from eeg2img_jax.audit.exchange import shuffles


class Significance(NamedTuple):
    p: float
    least_p: float
    model: int
    by_person: dict[int, float]  # less those whose labels cannot be swapped


def p_value(statistics: Float[np.ndarray, " labellings"], observed: float) -> float:
    """`statistics` include the true labelling's."""
    return float((statistics >= observed - 1e-6).mean())


def _standardised(values: np.ndarray) -> np.ndarray:
    spread = values.std(0)
    return (values - values.mean(0)) / np.where(spread > 1e-9, spread, np.inf)


def permutation_test(folds: Sequence[Evidence], count: int, seed: int) -> Significance:
    """The best model and the best person are chosen anew for each labelling, so choosing costs nothing."""
    rng, (_, classes, models) = np.random.default_rng(seed), folds[0].support.shape
    people = np.unique(np.concatenate([fold.person for fold in folds]))
    # Each class adds the same variance, so that a rare one can be found.
    weight = np.bincount(np.concatenate([fold.label for fold in folds]), minlength=classes).clip(1) ** -0.5
    overall, personal = np.zeros((count + 1, models)), np.zeros((count + 1, len(people), models))
    unchanged, swappable = np.ones(count + 1, bool), np.zeros(len(people), bool)
    for fold in folds:
        units, members, done = np.arange(len(fold.label)), fold.person == people[:, None], 0
        for labels in chain([fold.label[None]], shuffles(fold.label, fold.group, count, rng)):
            rows, same = slice(done, done := done + len(labels)), labels == fold.label
            sums = members.astype(float) @ (fold.support[units, labels] * weight[labels, None])
            overall[rows] += fold.weight * sums.sum(1)
            personal[rows] += (fold.weight or 1) * sums
            unchanged[rows] &= same.all(1) | (not fold.weight)
            swappable |= members @ ~same.all(0)

    overall, personal = _standardised(overall), _standardised(personal).max(2)
    statistics, own = _standardised(overall.max(1)), personal[0]
    if len(people) > 1:  # a signal in one of many people is a signal
        best = personal.max(1)
        statistics = np.maximum(statistics, _standardised(best))
        own = (own - best.mean()) / (best.std() or np.inf)
    else:
        own = statistics[:1]
    by_person = {int(people[i]): p_value(statistics, own[i]) for i in np.flatnonzero(swappable)}
    p = p_value(statistics, statistics[0])
    return Significance(p, float(unchanged.mean()), int(overall[0].argmax()), by_person)
