"""The classifiers behind the cheap models. Fitting needs no labels, so other labels cost little more."""

from collections.abc import Callable

import numpy as np
from jaxtyping import Float, Int
from scipy import linalg, sparse

from eeg2img_jax.data.records import Split, Windows
from eeg2img_jax.evaluate.views import Features

Labels = Int[np.ndarray, " windows"]  # -1 keeps a window's class from the model
Scores = Float[np.ndarray, "tested classes"]  # the highest is the answer, with all classes equally likely
Scorer = Callable[[Labels], Scores]

_NEIGHBOURS = 8
_DISTANCES_AT_ONCE = 2_000_000


def nearest(known: Features, queries: Features, count: int = 1) -> Int[np.ndarray, "queries count"]:
    """The nearest first. Importing scikit-learn for this would take longer than most searches."""
    centre = known.mean(0)  # an offset of thousands would cost the distances their precision
    known, count, found = known - centre, min(count, len(known)), []
    squares = np.square(known).sum(1)
    for part in np.array_split(queries - centre, 1 + len(queries) * len(known) // _DISTANCES_AT_ONCE):
        distances = squares - 2 * part @ known.T
        near = np.sort(np.argpartition(distances, count - 1)[:, :count])
        found.append(np.take_along_axis(near, np.take_along_axis(distances, near, 1).argsort(stable=True), 1))
    return np.concatenate(found)


def class_averager(labels: Labels, classes: int) -> sparse.csr_array:
    """[classes, windows]: times features, it gives each class's mean."""
    rows = np.flatnonzero(labels >= 0)
    weights = (1 / np.bincount(labels[rows])[labels[rows]]).astype(np.float32)
    return sparse.csr_array((weights, (labels[rows], rows)), (classes, len(labels)))


def neighbours(known: Features, queries: Features, classes: int) -> Scorer:
    """Each neighbour counts half as much as the one before, so among equal classes the nearest decides."""
    found = nearest(known, queries, _NEIGHBOURS)
    weights = np.tile(0.5 ** np.arange(found.shape[1], dtype=np.float32), len(found))
    starts = np.arange(len(found) + 1) * found.shape[1]
    votes = sparse.csr_array((weights, found.ravel(), starts), (len(found), len(known)))
    return lambda labels: (votes @ class_averager(labels, classes).T).toarray()


def discriminant(known: Features, queries: Features, classes: int) -> Scorer:
    """Linear discriminant analysis as ridge regression, whose penalty is the number of features."""
    centre, scale = known.mean(0, dtype=np.float64), known.std(0, dtype=np.float64) + 1e-6
    known, queries = (
        (part - centre.astype(np.float32)) / scale.astype(np.float32) for part in (known, queries)
    )
    count, width = known.shape
    gram = (known @ known.T if width > count else known.T @ known).astype(np.float64)
    # The second term keeps float32's rounding from making the matrix singular.
    penalty = width + 1e-6 * np.trace(gram) * (width <= count)
    gram[np.diag_indices_from(gram)] += penalty
    root = linalg.lapack.dtrtri(linalg.cholesky(gram, lower=True, check_finite=False), lower=True)[0]
    leverage = (len(gram) - penalty * np.square(root).sum()) / count
    root = root.astype(np.float32)
    # With more features than windows, the same model is solved among the windows.
    whitened = (queries @ known.T if width > count else queries) @ root.T

    def score(labels: Labels) -> Scores:
        average = class_averager(labels, classes)
        share = average.power(2).sum(1)  # one over the class's size
        means = (average if width > count else average @ known) @ root.T
        fitted = np.square(means).sum(1)
        fitted = share - penalty * fitted if width > count else fitted
        # What a class's own windows would score had they been left out. Their plain score would set the
        # threshold against rare classes, whose means hold more noise.
        own = (fitted - leverage * share) / (1 - leverage)
        return count * (whitened @ means.T - own.astype(np.float32) / 2)

    return score


def fit(view: str, features: Features, windows: Windows, split: Split) -> Scorer:
    """Scores the test part, given every window's label. Validation windows train too.

    A person who is also in training gets a linear model of their own, added to everyone's.
    """
    rows, classes = np.concatenate([split.train, split.validation]), len(windows.classes)
    model = neighbours if view == "channel_means" else discriminant
    everyone, own = model(features[rows], features[split.test], classes), []
    if model is discriminant and np.ptp(windows.person[rows]):
        for person in np.intersect1d(windows.person[rows], windows.person[split.test]):
            known, tested = rows[windows.person[rows] == person], windows.person[split.test] == person
            own.append((known, tested, model(features[known], features[split.test[tested]], classes)))

    def score(labels: Labels) -> Scores:
        scores = everyone(labels[rows])
        for known, tested, scorer in own:
            scores[tested] += scorer(labels[known])
        return scores - scores.mean(1, keepdims=True)

    return score
