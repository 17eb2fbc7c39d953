"""Responses of any phase: the covariance of rhythms, and flicker at frequencies found in the data."""

import numpy as np

from eeg2img_jax.encoders.stacked.arrays import (
    Tensor,
    Weights,
    class_means,
    each_matrix,
    leading_axes,
    matrix_power,
    namespace,
    pieces,
)
from eeg2img_jax.encoders.stacked.front import Views, band_covariances

_MOST_AXES = 48  # of a discriminant, however many classes there are
_MOST_TONES, _TONE_SOURCES, TONE_WINDOWS = 48, 8, 2000
_LOWEST_TONE_HZ, _TONE_WIDTH_HZ = 3.0, 1.0
_FINER = 3  # frequencies tried, for each that the window resolves


def fit_discriminant(features: np.ndarray, label: np.ndarray, classes: int) -> Weights:
    """Fisher's, with a ridge that grows with the features for each window."""
    from scipy.linalg import cho_factor, cho_solve

    means, count = class_means(features, label, classes)
    centre = means[count > 0].mean(0)
    noise, means = features - means[label], (means - centre).astype(float)
    within = (noise.T @ noise).astype(float) / len(noise)
    ridge = features.var(0).mean() * (3 * features.shape[1] / len(features) + 0.02) + 1e-9
    weights = cho_solve(cho_factor(within + ridge * np.eye(len(within))), means.T)
    mixing = np.eye(classes)
    if classes > _MOST_AXES:
        from sklearn.utils.extmath import randomized_svd

        mixing = randomized_svd(weights, min(_MOST_AXES, len(weights)), random_state=0)[2]
    axes = weights @ mixing.T
    bias = -((means / 2 + centre) @ axes * mixing.T).sum(1)
    return {"axes": axes, "mixing": mixing, "bias": bias}


def discriminant_scores(weights: Weights, features: Tensor) -> Tensor:
    return features @ weights["axes"] @ weights["mixing"] + weights["bias"]


def covariances(z: Tensor, sources: Tensor, bands: Tensor) -> Tensor:
    """[windows, bands, sources, sources]. The ridge stands in for what few samples miss."""
    xp = namespace(z)
    return band_covariances(sources @ z, bands) + 0.05 * xp.eye(len(sources), dtype=z.dtype)


def tangent(covariance: Tensor, whitener: Tensor) -> Tensor:
    """[windows, bands, entries]: 2(C - 1)/(C + 1), which is log C near the centre, yet bounded."""
    xp, size = namespace(covariance), covariance.shape[-1]
    identity = xp.eye(size, dtype=covariance.dtype)
    mapped = 2 * identity - 4 * each_matrix(xp.linalg.inv, whitener @ covariance @ whitener + identity)
    row, column = np.triu_indices(size)
    return mapped[..., row, column] * np.where(row == column, 1, 2**0.5).astype(np.float32)


def centring(covariance: np.ndarray) -> np.ndarray:
    """Whitens the mean covariance of each band, in which a loud window counts as a usual one."""
    loudness = np.trace(covariance, axis1=2, axis2=3)[..., None, None]
    return matrix_power((covariance / np.maximum(loudness / np.median(loudness, 0), 1)).mean(0), -0.5)


def _spectra(z: np.ndarray) -> np.ndarray:
    from scipy.fft import idct, rfft

    return rfft(idct(z, norm="ortho"), _FINER * z.shape[-1]) / z.shape[-1] ** 0.5


def _peaks(
    z: np.ndarray, label: np.ndarray, classes: int, step_hz: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Where one class has more power than the rest: places in `_spectra`, those classes, and t-values."""
    power = np.concatenate(
        [np.square(np.abs(_spectra(z[rows]))).sum(1) for rows in pieces(len(z), z[0].size)]
    )
    level = np.log(power / (power.mean(0) + 1e-9) + 0.5)
    means, count = class_means(level, label, classes)
    error = np.sqrt(np.maximum(1 / np.maximum(count, 1) - 1 / len(z), 1e-9))[:, None]
    t = (means - level.mean(0)) / (level.std(0) + 1e-6) / error
    t[:, : min(int(_LOWEST_TONE_HZ / step_hz * _FINER / 2), t.shape[1] - 1)] = -1
    chance, places = np.sqrt(2 * np.log(4 * classes * z.shape[-1])), list[int]()
    for _ in range(min(4 * classes, _MOST_TONES)):
        # A class that has no frequency yet needs less evidence for its first.
        lacking = ~np.isin(np.arange(classes), t[:, places].argmax(0))
        margin = (t + 0.7 * lacking[:, None] * (classes <= _MOST_TONES)).max(0) - chance
        for place in places:
            margin[max(place - _FINER, 0) : place + _FINER + 1] = -np.inf
        if places and margin.max() < 0:
            break
        places.append(int(margin.argmax()))
    return np.array(places), t[:, places].argmax(0), np.maximum(t[:, places].max(0), 1e-3)


def _waves_at(places: np.ndarray, size: int) -> np.ndarray:
    """[frequencies, 2 × tones]: cosine coefficients of each tone's cosine, and then of its sine."""
    from scipy.fft import dct

    angle = 2 * np.pi * np.outer(places, np.arange(size)) / (_FINER * size)
    return dct(np.concatenate([np.cos(angle), np.sin(angle)]), norm="ortho").T.astype(np.float32) / size**0.5


def find_tones(z: np.ndarray, label: np.ndarray, classes: int, step_hz: float) -> Weights:
    """The frequencies that tell classes apart and the sources that carry them, each found with the other."""
    size = z.shape[-1]
    sources, gains = np.eye(z.shape[1], dtype=np.float32), np.ones((z.shape[1], 1), np.float32)
    for _ in range(2):
        places, owners, t = _peaks(gains * sources @ z, label, classes, step_hz)
        own = label[:, None] == owners
        contrast = (own / np.maximum(own.sum(0), 1) - ~own / np.maximum((~own).sum(0), 1)) * t
        parts = z @ _waves_at(places, size)
        excess = (parts * np.tile(contrast, 2).astype(z.dtype)[:, None] @ parts.mT).sum(0)
        values, axes = leading_axes(excess, _TONE_SOURCES)
        sources, gains = axes.T, np.maximum(values / (values[0] + 1e-9), 0.02)[:, None] ** 0.7
    width = max(_TONE_WIDTH_HZ / step_hz, 1.5)
    bands = np.exp(-np.square((np.arange(size) - places[:, None] * 2 / _FINER) / width) / 2)
    bands[bands < 1e-3] = 0  # subnormal numbers are slow
    return {
        "sources": sources,
        "gains": gains / np.linalg.norm(gains),
        "waves": _waves_at(places, size),
        "bands": bands / bands.sum(1, keepdims=True),
        "strength": t / t.max(),
    }


def _tone_power(tones: Weights, white: Tensor) -> Tensor:
    parts = tones["gains"] * tones["sources"] @ white @ tones["waves"]
    return namespace(white).log((parts * parts).reshape(len(white), -1, len(tones["bands"])).sum(1) + 2)


def power_measures(front: Weights, tones: Weights, views: Views) -> list[Tensor]:
    """The tones' power, their covariances, and the rhythms' covariances."""
    return [
        _tone_power(tones, views.white),
        covariances(views.plain, tones["sources"], tones["bands"]),
        covariances(views.plain, front["sources"], front["rhythms"]),
    ]


def _features(weights: Weights, tones: Weights, measures: list[Tensor]) -> list[Tensor]:
    power, narrow, wide = measures
    narrow = tangent(narrow, weights["tone_centres"]) * tones["strength"][:, None]
    return [power, narrow.reshape(len(narrow), -1), *tangent(wide, weights["rhythm_centres"]).swapaxes(0, 1)]


def fit_power(tones: Weights, measures: list[np.ndarray], label: np.ndarray, classes: int) -> Weights:
    """A discriminant for each of the tones' two measures, and one for each rhythm."""
    weights = {"tone_centres": centring(measures[1]), "rhythm_centres": centring(measures[2])}
    parts = [
        _features(weights, tones, [measure[rows] for measure in measures])
        for rows in pieces(len(label), sum(measure[0].size for measure in measures))
    ]
    features = map(np.concatenate, zip(*parts, strict=True))
    return weights | {f"reader{n}": fit_discriminant(part, label, classes) for n, part in enumerate(features)}


def power_scores(weights: Weights, tones: Weights, measures: list[Tensor]) -> list[Tensor]:
    features = _features(weights, tones, measures)
    return [discriminant_scores(weights[f"reader{n}"], part) for n, part in enumerate(features)]
