"""Which classes can be told from which."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float
from scipy import sparse, special, stats

from eeg2img_jax.audit.evidence import Evidence
from eeg2img_jax.evaluate.audit_results import ALPHA, Contrasts, Pair

_MOST_NAMED = 6


def pair_scores(folds: Sequence[Evidence], model: int) -> Float[np.ndarray, "classes classes"]:
    """For each pair, z of the support for one class over the other, under swaps of those two labels.

    A permutation's mean and variance have closed forms, so no pair needs draws of its own.
    """
    classes = folds[0].support.shape[1]
    excess, variance = np.zeros((2, classes, classes), np.float32)
    for fold in folds:
        units, support = np.arange(len(fold.label)), fold.support[..., model].astype(np.float32)
        members = sparse.csr_array((np.ones(len(units), np.float32), (fold.label, units)), support.T.shape)
        lead, size = support[units, fold.label, None] - support, members.sum(1)[:, None]
        sums, squares, both = members @ lead, members @ np.square(lead), (size + size.T).clip(2)
        spread = (squares + squares.T - np.square(sums - sums.T) / both).clip(0)
        excess += fold.weight * (size.T * sums + size * sums.T) / both
        variance += fold.weight**2 * size * size.T * spread / (both * (both - 1))
    return excess / np.sqrt(variance + 1e-6)


def contrast_classes(folds: Sequence[Evidence], classes: Sequence[str]) -> Contrasts | None:
    """Of the pairs called apart, a share of at most α is expected to be alike."""
    tested = np.unique(np.concatenate([fold.label for fold in folds]))
    if len(tested) < 3:
        return None
    first, second = (tested[side] for side in np.triu_indices(len(tested), 1))
    models = folds[0].support.shape[2]
    z = np.max([pair_scores(folds, model)[first, second] for model in range(models)], axis=0)
    apart = stats.false_discovery_control((models * special.ndtr(-z.astype(float))).clip(0, 1)) <= ALPHA

    def named(pairs: np.ndarray) -> tuple[Pair, ...]:
        return tuple((classes[first[i]], classes[second[i]]) for i in pairs[:_MOST_NAMED])

    alike = sparse.coo_array((np.ones((~apart).sum()), (first[~apart], second[~apart])), (len(classes),) * 2)
    group = sparse.csgraph.connected_components(alike, directed=False)[1]
    groups = [tuple(classes[i] for i in tested[group[tested] == each]) for each in np.unique(group[tested])]
    clean = apart.any() and not apart.all() and (apart == (group[first] != group[second])).all()
    told_from, order = np.bincount(np.r_[first[apart], second[apart]], minlength=1), np.argsort(z)
    return Contrasts(
        pairs=len(z),
        pairs_apart=int(apart.sum()),
        apart=named(order[apart[order]][::-1]),
        alike=named(order[~apart[order]]),
        groups=tuple(sorted(groups, key=len)) if clean else (),
        in_every_pair_apart=classes[int(told_from.argmax())] if told_from.max() == apart.sum() > 1 else None,
    )
