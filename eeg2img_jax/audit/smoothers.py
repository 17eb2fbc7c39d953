"""Three models that take seconds, and that an encoder should beat."""

from collections.abc import Callable
from typing import Any

import numpy as np
from jaxtyping import Float, Int
from scipy import fft, linalg, sparse
from sklearn.neighbors import NearestNeighbors

from eeg2img_jax.data.records import Split, Windows
from eeg2img_jax.data.split import make_split
from eeg2img_jax.runtime.errors import UserError

NAMES = {
    "channel_means": "Channel means, nearest neighbour",
    "band_power": "Band power, linear",
    "time_locked": "Time-locked, linear",
}
_BAND_EDGES_HZ = (1, 4, 6, 8, 10, 12, 14, 17, 20, 25, 30, 37, 45)
_CHUNK = 4_000_000  # samples whose spectra are in memory at once

Features = Float[np.ndarray, "windows features"]
# Targets [trials, k] -> predicted targets [test windows, k]. Every model here is linear in its targets and
# has no setting that depends on them, so training on other labels is one more matrix product.
Smoother = Callable[[np.ndarray], np.ndarray]


def _chunk_features(x: np.ndarray, rate_hz: float, most_terms: int) -> tuple[Features, ...]:
    samples = x.shape[-1]
    means, ramp = x.mean(-1, dtype=np.float64), np.linspace(-1, 1, samples, dtype=np.float32)
    x = (x - means[..., None]).astype(np.float32)
    x -= (x @ ramp)[..., None] * ramp / (ramp @ ramp)

    band = np.digitize(fft.rfftfreq(samples, 1 / rate_hz), _BAND_EDGES_HZ)
    members = (band[:, None] == np.unique(band[band > 0])).astype(np.float32)
    power = np.square(np.abs(fft.rfft(x * np.hanning(samples + 2)[1:-1].astype(np.float32)))) @ members

    terms = min(max(int(2 * samples * _BAND_EDGES_HZ[-1] / rate_hz), 4), most_terms)
    waveform = fft.dct(x)[..., 1 : terms + 1]
    waveform /= np.linalg.norm(waveform, axis=-1, keepdims=True) + 1e-12  # or artefacts would set the fit
    return means, np.log(power + 1e-12).reshape(len(x), -1), waveform.reshape(len(x), -1)


def cheap_features(windows: Windows) -> dict[str, Features]:
    """Each window's own features, so that they can be computed before any split."""
    count, channels, samples = windows.x.shape
    # In large sets the waveform loses its highest frequencies, which bounds the time and the memory.
    most_terms = max(max(2048, 15_000_000 // count) // channels, 1)
    size = max(_CHUNK // (channels * samples), 1)
    chunks = [
        _chunk_features(windows.x[first : first + size], windows.rate_hz, most_terms)
        for first in range(0, count, size)
    ]
    return {name: np.concatenate(parts) for name, *parts in zip(NAMES, *chunks, strict=True)}


def nearest(known: Features, queries: Features) -> Int[np.ndarray, " queries"]:
    centre = known.mean(0)  # an offset of thousands would cost the distances their precision
    search = NearestNeighbors(n_neighbors=1, algorithm="brute").fit(known - centre)
    return search.kneighbors(queries - centre, return_distance=False)[:, 0]


def _ridge(known: Features, queries: Features, members: sparse.csr_array) -> Smoother:
    """`members` is [trials, known windows]. The penalty is the number of standardised features."""
    centre, scale = known.mean(0, dtype=np.float64), known.std(0, dtype=np.float64) + 1e-6
    known, queries = (
        (part - centre.astype(np.float32)) / scale.astype(np.float32) for part in (known, queries)
    )
    wide = known.shape[1] > len(known)
    gram = known @ known.T if wide else known.T @ known
    gram[np.diag_indices_from(gram)] += known.shape[1]
    factor = linalg.cho_factor(gram, overwrite_a=True)
    left = linalg.cho_solve(factor, known @ queries.T if wide else queries.T).T
    right = members.T if wide else (members @ known).T
    if right.shape[1] <= right.shape[0] or wide:
        weights = left @ right
        return lambda targets: weights @ targets
    return lambda targets: left @ (right @ targets)


def fit(name: str, features: Features, trial: Int[np.ndarray, " windows"], split: Split) -> Smoother:
    """There is nothing to validate, so the validation windows train too."""
    rows = np.concatenate([split.train, split.validation])
    if name == "channel_means":
        neighbour = trial[rows[nearest(features[rows], features[split.test])]]
        return lambda targets: targets[neighbour]
    ones = np.ones(len(rows), np.float32)
    members = sparse.csr_array((ones, (trial[rows], np.arange(len(rows)))), (trial.max() + 1, len(rows)))
    return _ridge(features[rows], features[split.test], members)


def trial_labels(windows: Windows) -> Int[np.ndarray, " trials"]:
    labels = np.full(windows.trial.max() + 1, -1)
    labels[windows.trial] = windows.label
    return labels


def predict(name: str, smoother: Smoother, windows: Windows, split: Split) -> Int[np.ndarray, " test"]:
    """The class of each test window, after training on the labels of `windows`."""
    classes = len(windows.classes)
    scores = smoother((trial_labels(windows)[:, None] == np.arange(classes)).astype(np.float32))
    if name != "channel_means":  # the ridge's intercept
        scores = scores + np.bincount(windows.label[split.train], minlength=classes) / len(split.train)
    return scores.argmax(-1)


def baselines(windows: Windows, split: Split, seed: int) -> dict[str, Any]:
    """`names` and `accuracy`, by model. For a mixed split, `honest` has `split`, `description`, `accuracy`.

    Where the data allows no honest split, `honest.split` is None and its description says why.
    """
    features = cheap_features(windows)

    def accuracies(split: Split) -> dict[str, float]:
        fits = ((name, fit(name, features[name], windows.trial, split)) for name in NAMES)
        truth = windows.label[split.test]
        return {name: float((predict(name, each, windows, split) == truth).mean()) for name, each in fits}

    result: dict[str, Any] = {"names": dict(NAMES), "accuracy": accuracies(split), "honest": None}
    if split.mixed:
        honest, description = honest_split(windows, seed)
        kind, figures = (honest.kind, accuracies(honest)) if honest else (None, {})
        result["honest"] = {"split": kind, "description": description, "accuracy": figures}
    return result


def honest_split(windows: Windows, seed: int) -> tuple[Split | None, str]:
    """The split of `auto` and its description, or None and the reason why there is no honest one."""
    try:
        split = make_split(windows, "auto", seed)
    except UserError:
        return None, "There is no honest split: that takes three people, or several recordings of a class."
    if split.kind == "given":
        return None, "There is no honest split: the file does not say where its windows came from."
    if split.mixed:
        return None, "There is no honest split: the classes come in runs, within too few recordings."
    return split, split.description
