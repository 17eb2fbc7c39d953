"""Ridge regression from EEG to the features of pictures: what an encoder of pairs has to beat."""

from collections.abc import Iterator

import numpy as np
from jaxtyping import Float

from eeg2img_jax.data.design import Indices
from eeg2img_jax.data.pairs import pictures_of
from eeg2img_jax.data.records import Split, Windows
from eeg2img_jax.encoders.contrastive.network import band_limit, fit_front, whiten
from eeg2img_jax.metrics.retrieval import retrieval_ranks

_MOST_INPUTS = 2048  # past this, only the strongest combinations of channels are kept
_MOST_TRAINING, _MOST_VALIDATION = 100_000, 2000  # windows for one model
_PENALTIES = 10.0 ** np.arange(-2, 3)  # for each window, on inputs of power 1
_BLOCK = 4096


def _ridge(
    windows: Windows, split: Split, embeddings: np.ndarray, basis: np.ndarray, whitening: np.ndarray
) -> np.ndarray:
    """The penalty is the one that ranks validation pictures best."""
    _, gains, axes = np.linalg.svd(whitening)
    whitening = (gains[:, None] * axes)[-max(_MOST_INPUTS // basis.shape[1], 1) :]
    picture = pictures_of(windows)

    def blocks(rows: Indices) -> Iterator[tuple[np.ndarray, Indices]]:
        for block in np.array_split(rows, -(-len(rows) // _BLOCK)):
            yield whiten(whitening, band_limit(basis, windows.x[block])).reshape(len(block), -1), block

    count, size = len(split.train), len(whitening) * basis.shape[1]
    offset = (
        np.bincount(picture[split.train], minlength=len(embeddings)).astype(np.float32) @ embeddings / count
    )
    mean, gram, cross = np.zeros(size), np.zeros((size, size)), np.zeros((size, embeddings.shape[1]))
    for x, rows in blocks(split.train):
        mean += x.sum(0) / count
        gram += x.T @ x / count
        cross += x.T @ (embeddings[picture[rows]] - offset) / count
    powers, axes = np.linalg.eigh(gram - np.outer(mean, mean))
    rotated = axes.T @ cross

    def weights(penalty: float) -> np.ndarray:
        return axes.astype(np.float32) @ (rotated / (powers + penalty)[:, None]).astype(np.float32)

    centre, penalty = mean.astype(np.float32), float(np.median(_PENALTIES))
    if len(split.validation):
        held = np.concatenate([x for x, _ in blocks(split.validation)]) - centre
        candidates, truth = np.unique(picture[split.validation], return_inverse=True)
        ranks = [retrieval_ranks(held @ weights(p), embeddings[candidates], truth).mean() for p in _PENALTIES]
        penalty = _PENALTIES[np.argmin(ranks)]
    best = weights(penalty)
    return np.concatenate([(x - centre) @ best for x, _ in blocks(split.test)])


def ridge_codes(
    windows: Windows, split: Split, embeddings: Float[np.ndarray, "pictures code"], band: tuple[float, float]
) -> Float[np.ndarray, "test code"]:
    """Predictions for `split.test`: by a model for each person, and a common one for people new to it."""
    front = fit_front(windows.x, windows.person, split.train, len(windows.people), windows.rate_hz, band)
    slot, codes = front["slot"][windows.person], np.empty((len(split.test), embeddings.shape[1]), np.float32)
    for own in np.unique(slot[split.test]):
        train, validation = (
            part if own == len(windows.people) else part[slot[part] == own]
            for part in (split.train, split.validation)
        )
        tested = slot[split.test] == own
        parts = (
            train[:: len(train) // _MOST_TRAINING + 1],
            validation[:: len(validation) // _MOST_VALIDATION + 1],
        )
        of_person = Split(split.kind, *parts, split.test[tested], split.mixed, split.description)
        codes[tested] = _ridge(windows, of_person, embeddings, front["basis"], front["whitening"][own])
    return codes
