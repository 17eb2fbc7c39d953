"""How far to trust each reader, judged on windows that it had not seen."""

import numpy as np

from eeg2img_jax.data.design import pair_ids
from eeg2img_jax.encoders.stacked.arrays import Tensor, Weights

FOLDS = 5
_LEAST_WEIGHT = 2e-3  # so that a model at chance still ranks windows, and does not name one class for all


def stretches(unit: np.ndarray, stratum: np.ndarray) -> np.ndarray:
    """A fold for each window. Units stay whole, and each stratum is cut into runs of consecutive units."""
    _, first, back = np.unique(unit, return_index=True, return_inverse=True)
    _, group, sizes = np.unique(stratum[first], return_inverse=True, return_counts=True)
    rank = np.empty(len(first), int)
    rank[np.argsort(group, kind="stable")] = np.concatenate([np.arange(size) for size in sizes])
    # Strata with few units start at different folds, or the last folds would stay empty.
    start = np.where(sizes < FOLDS, np.arange(len(sizes)), 0)
    return ((rank * FOLDS // sizes[group] + start[group]) % FOLDS)[back]


def folds_within_people(unit: np.ndarray, person: np.ndarray, label: np.ndarray) -> np.ndarray:
    return stretches(unit, pair_ids(person, label))


def folds_of_people(person: np.ndarray, label: np.ndarray) -> np.ndarray:
    """People are dealt in the order of their first class, which spreads groups such as patients evenly."""
    _, first, back = np.unique(person, return_index=True, return_inverse=True)
    return (np.argsort(np.argsort(label[first], kind="stable")) % FOLDS)[back]


def weigh(scores: np.ndarray, label: np.ndarray) -> Weights:
    """Minimises the cross-entropy of [windows, classes, readers] scores, with all classes counting alike.

    That also calibrates. A reader must beat chance by about a standard error to get any weight.
    """
    from scipy.optimize import minimize

    windows, classes, readers = scores.shape
    if not windows:
        return {"readers": np.full(readers, _LEAST_WEIGHT), "bias": np.zeros(classes)}
    share = 1 / np.bincount(label)[label]
    share /= share.sum()
    evidence, every = 1 / np.square(share).sum(), np.arange(windows)
    scores = scores - scores.mean(1, keepdims=True)
    mean = np.tensordot(share.astype(np.float32), scores, 1)
    scores -= mean
    scale = scores.std((0, 1)) + 1e-6
    scores /= scale

    def cost(values: np.ndarray) -> tuple[float, np.ndarray]:
        weight, bias = values[:readers], values[readers:]
        logits = (scores.reshape(-1, readers) @ weight.astype(np.float32)).reshape(windows, -1) + bias
        logits -= logits.max(1, keepdims=True)
        errors = np.exp(logits)
        total = errors.sum(1)
        errors[every, label] -= total
        errors *= (evidence * share / total)[:, None]
        prior = np.log1p(weight * evidence**0.5).sum() + weight @ weight / 50 + bias @ bias / 2
        pull = 1 / (weight + evidence**-0.5) + weight / 25
        slope = np.concatenate(
            [np.tensordot(errors.astype(np.float32), scores, 2) + pull, errors.sum(0) + bias]
        )
        return prior + evidence * share @ (np.log(total) - logits[every, label]), slope

    start = np.concatenate([np.full(readers, 0.2), np.zeros(classes)])
    bounds = [(_LEAST_WEIGHT, None)] * readers + [(None, None)] * classes
    best = minimize(cost, start, jac=True, bounds=bounds, options={"maxiter": 60, "ftol": 1e-7}).x
    weight = best[:readers] / scale * (scale > 1e-5)
    return {"readers": weight, "bias": best[readers:] - mean @ weight}


def weighed(weights: Weights, scores: Tensor) -> Tensor:
    """[windows, classes] logits with a mean of 0."""
    logits = scores @ weights["readers"] + weights["bias"]
    return logits - logits.mean(-1, keepdims=True)
