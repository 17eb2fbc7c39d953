"""Several trials of one class as one piece of evidence."""

import numpy as np
from jaxtyping import Float, Int

_COUNTS = (1, 2, 3, 5, 10, 20, 40, 80)
_DRAWS = 20
_LEAST_GROUPS = 2  # of each class, within a draw


def trial_means(values: Float[np.ndarray, "windows width"], trial: Int[np.ndarray, " windows"]) -> np.ndarray:
    """In the order of the trials' numbers."""
    order = np.argsort(trial, kind="stable")
    _, first, sizes = np.unique(trial[order], return_index=True, return_counts=True)
    return np.add.reduceat(values[order], first) / sizes[:, None].astype(values.dtype)


def pooled_logits(
    logits: Float[np.ndarray, "windows classes"], trial: Int[np.ndarray, " windows"]
) -> Float[np.ndarray, " classes"]:
    """Evidence adds over trials. Windows of one trial are not independent, so they count as one."""
    return trial_means(logits, trial).sum(0)


def accuracy_by_trials(
    logits: Float[np.ndarray, "windows classes"],
    label: Int[np.ndarray, " windows"],
    person: Int[np.ndarray, " windows"],
    trial: Int[np.ndarray, " windows"],
    seed: int,
) -> dict[str, float]:
    """Balanced accuracy of random groups of one person's trials of a class, by the size of the group."""
    evidence, first = trial_means(logits, trial), np.unique(trial, return_index=True)[1]
    label = label[first]
    cell = np.unique(np.stack([label, person[first]]), axis=1, return_inverse=True)[1]
    sizes, random, found = np.bincount(cell), np.random.default_rng(seed), {}
    rank = np.arange(len(cell)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    tested = np.unique(label)
    for count in _COUNTS:
        whole = rank < np.repeat(sizes // count * count, sizes)
        truth = np.sort(label)[whole][::count]
        groups = np.bincount(truth, minlength=tested[-1] + 1)[tested]
        if count > 1 and groups.min() < _LEAST_GROUPS:
            break
        shares = []
        for _ in range(_DRAWS if count > 1 else 1):
            rows = np.lexsort((random.random(len(cell)), cell))[whole].reshape(-1, count)
            right = evidence[rows].sum(1).argmax(-1) == truth
            shares.append(np.mean(np.bincount(truth, right)[tested] / groups))
        found[str(count)] = float(np.mean(shares))
    return found
