"""Responses that are locked to the window's start: evoked potentials, coded and phase-locked flicker.

Everything is [..., frequencies] of cosine coefficients, and `step_hz` lies between two of them.
"""

from typing import NamedTuple

import numpy as np

from eeg2img_jax.encoders.stacked.arrays import (
    Tensor,
    Weights,
    class_means,
    leading_axes,
    matrix_power,
    namespace,
    overlapping_bands,
    thinned,
)
from eeg2img_jax.encoders.stacked.front import band_covariances

_MOST_COMPONENTS, _SHARED_WAVES, _MOST_BLENDS = 8, 3, 12
_NOISE_BANDS_HZ, _WAVE_BANDS_HZ = (0, 4, 8, 16, 32, 64), (0, 12, 25, 64)
_NOISE_WINDOWS = 2000
HEAD_SCORES = 3


class Response(NamedTuple):
    """How the class means of some windows differ."""

    mean: np.ndarray  # [channels, frequencies]
    windows: np.ndarray  # [classes]
    waves: np.ndarray  # [components, classes, frequencies], in standard errors
    patterns: np.ndarray  # [frequencies, channels, components]: from waves to the windows' units
    precision: np.ndarray  # [bands, channels, channels] of the noise
    bands: np.ndarray

    @property
    def freedom(self) -> int:
        return max(int((self.windows > 0).sum()) - 1, 1)


def _smooth(x: np.ndarray, width: float) -> np.ndarray:
    from scipy.ndimage import gaussian_filter1d

    return gaussian_filter1d(x, max(width, 0.5), axis=-1)


def _wiener(energy: np.ndarray, noise: float = 1.0) -> np.ndarray:
    """The share of `energy` that is signal."""
    return np.maximum(1 - noise / np.maximum(energy, 1e-9), 0.01)


def _denoised(waves: np.ndarray, freedom: int, step_hz: float) -> np.ndarray:
    """Keeps the frequencies, and then the moments, at which the classes differ by more than chance."""
    from scipy.fft import dct, idct

    energy = np.square(waves).sum(1, keepdims=True) / freedom
    root = np.sqrt(_wiener(_smooth(energy, 3 / step_hz), 1.1) * _wiener(_smooth(energy, 8 / step_hz)) ** 0.5)
    in_time = idct(waves * root, norm="ortho")
    energy = np.square(in_time).sum(1, keepdims=True) / freedom / np.square(root).mean(-1, keepdims=True)
    moments = _wiener(_smooth(energy, 0.04 * 2 * step_hz * waves.shape[-1]), 1.1)
    return dct(in_time * moments / moments.max(-1, keepdims=True), norm="ortho") * root


def _in_bands(waves: np.ndarray, step_hz: float) -> np.ndarray:
    """An orthonormal basis, in which a head may weigh and delay each band of `waves` in its own way."""
    bands = overlapping_bands(np.arange(waves.shape[-1]) * step_hz, _WAVE_BANDS_HZ)
    split = (waves * bands[:, None, None]).reshape(-1, waves[0].size)
    values, axes = leading_axes((split @ split.T).astype(float), len(split))
    scale = np.where(values > 1e-8 * values[0], 1 / np.sqrt(values + 1e-30), 0)
    return ((axes * scale).T @ split).reshape(-1, *waves.shape[1:]).astype(np.float32)


def measure_response(
    z: np.ndarray, rows: np.ndarray, label: np.ndarray, classes: int, step_hz: float
) -> Response:
    """Of `z[rows]`, which is too large to copy. `label` is theirs."""
    channels, size = z.shape[1:]
    means, count = class_means(z, label, classes, rows)
    mean, present = np.tensordot(count / len(rows), means, 1).astype(z.dtype), int((count > 0).sum())
    some = thinned(len(rows), _NOISE_WINDOWS)
    # With about one window a class nothing is left around the means, and the signal must pass for noise.
    noise = z[rows[some]]
    if len(rows) >= 1.5 * present:
        noise -= means[label[some]]
        noise *= (len(rows) / (len(rows) - present)) ** 0.5
    else:
        noise -= mean
    bands = overlapping_bands(np.arange(size) * step_hz, _NOISE_BANDS_HZ)
    by_frequency = np.ascontiguousarray(noise.transpose(2, 1, 0))
    products = by_frequency @ by_frequency.mT
    sums, seen = np.tensordot(bands, products, 1), len(noise) * bands.sum(1)
    overall = sums.sum(0) / seen.sum() + 1e-3 * np.eye(channels, dtype=z.dtype)
    precision = np.linalg.inv((sums + 20 * channels * overall) / (seen + 20 * channels)[:, None, None])

    whitener = matrix_power(overall, -0.5)
    power = np.tensordot(products, whitener @ whitener) / (len(noise) * channels)
    level = np.sqrt(_smooth(np.maximum(power, 0), 1 / step_hz) + 1e-3)
    errors = whitener @ (means - mean) * np.sqrt(count, dtype=z.dtype)[:, None, None] / level
    freedom = max(present - 1, 1)
    useful = _wiener(_smooth(np.square(errors).mean(1).sum(0) / freedom, 4 / step_hz))
    axes = leading_axes(band_covariances(errors, useful[None]).sum((0, 1)), _MOST_COMPONENTS)[1]
    patterns = np.linalg.solve(whitener, axes) * level[:, None, None]
    return Response(mean, count, (axes.T @ errors).swapaxes(0, 1), patterns, precision, bands)


def shared_waves(responses: list[Response], step_hz: float) -> np.ndarray:
    """[people, waves, classes, frequencies]: each person's part of the waves that people have in common."""
    waves = np.stack([response.waves[:4] for response in responses])
    rows, freedom = waves.reshape(-1, *waves.shape[2:]), max(response.freedom for response in responses)
    energy = np.square(rows).mean(0).sum(0) / freedom
    for _ in range(2):
        useful = _wiener(_smooth(energy, 3 / step_hz)) * _wiener(_smooth(energy, 8 / step_hz)) ** 0.5
        weighted = (rows * np.sqrt(useful)).reshape(len(rows), -1)
        axes = leading_axes(weighted @ weighted.T, _SHARED_WAVES)[1]
        energy = np.square(np.tensordot(axes[:, 0], rows, 1)).sum(0) / freedom
    return np.einsum("prw,prkf->pwkf", axes.reshape(*waves.shape[:2], -1), waves, optimize=True)


def _with_delay(waves: np.ndarray, freedom: int, step_hz: float) -> np.ndarray:
    """Adds the first wave a quarter of a cycle later, so that a blend of the two can take any phase."""
    from scipy.fft import dct, idst

    waves = _denoised(waves, freedom, step_hz)
    sines = np.pad(waves[:1, :, 1:], ((0, 0), (0, 0), (0, 1)))
    return np.concatenate([waves, dct(idst(sines, norm="ortho"), norm="ortho")])


def fit_templates(response: Response, step_hz: float, others: np.ndarray | None = None) -> Weights:
    """Linear discriminants with denoised means. `others` are the shared waves less this person's part."""
    waves, known = response.waves, np.zeros_like(response.waves)
    if others is not None:
        basis = _in_bands(_with_delay(others, response.freedom, step_hz), step_hz)
        overlap = np.tensordot(waves, basis, ((1, 2), (1, 2)))
        known = np.tensordot(overlap * _wiener(np.square(overlap).mean(1, keepdims=True)), basis, 1)
    waves = known + _denoised(waves - known, response.freedom, step_hz)
    waves = waves * (response.windows > 0)[:, None] / np.sqrt(np.maximum(response.windows, 1))[:, None]
    filters = sum(
        band[:, None, None] * (precision @ response.patterns)
        for band, precision in zip(response.bands, response.precision, strict=True)
    )
    by_frequency = waves.transpose(2, 0, 1)
    energy = (response.patterns.mT @ filters @ by_frequency * by_frequency).sum((0, 1))
    offset = np.einsum("cf,fcr,rkf->k", response.mean, filters, waves, optimize=True)
    return {"filters": filters, "waves": waves, "bias": -offset - energy / 2}


def template_scores(weights: Weights, z: Tensor) -> Tensor:
    """[windows, classes] log-likelihoods, up to a constant."""
    xp = namespace(z)
    sources = (z.transpose(2, 0, 1) @ weights["filters"]).transpose(1, 2, 0)
    return xp.tensordot(sources, weights["waves"], ((1, 2), (0, 2))) + weights["bias"]


def fit_heads(responses: list[Response], waves: np.ndarray, step_hz: float) -> Weights:
    """Shared waves, and the pattern with which they show on each person's channels."""
    count = np.sum([response.windows for response in responses], 0)
    waves = _with_delay(waves, max(response.freedom for response in responses), step_hz)
    basis = _in_bands(waves / np.sqrt(np.maximum(count, 1))[:, None], step_hz)
    heads = []
    for response in responses:
        weighted = basis * np.sqrt(response.windows, dtype=np.float32)[:, None]
        gram = np.tensordot(weighted, weighted, ((1, 2), (1, 2)))
        overlap = weighted.transpose(2, 0, 1) @ response.waves.transpose(2, 1, 0)
        ridge = (1e-3 * np.trace(gram) / len(gram) + 1e-9) * np.eye(len(gram))
        heads.append(np.linalg.solve(gram + ridge, (overlap @ response.patterns.mT).sum(0)))
    patterns = np.stack(heads) / len(count) ** 0.5  # [people, waves, channels], for waves of energy 1 a class
    basis *= len(count) ** 0.5
    spread, axes = leading_axes((patterns.mT @ patterns).mean(0), _MOST_COMPONENTS)
    patterns = patterns @ axes
    strength, blends = leading_axes(
        (patterns @ patterns.mT).mean(0) / len(spread), min(len(spread) * len(patterns), _MOST_BLENDS)
    )
    basis = np.tensordot(blends.T, basis, 1)
    return {
        "mean": np.mean([response.mean for response in responses], 0),
        "axes": axes.T,
        "waves": basis,
        "patterns": blends.T @ patterns,
        "share": np.outer(strength / (1 + strength), spread / (1 + spread)),
    }


def head_scores(weights: Weights, z: Tensor) -> list[Tensor]:
    """Three [windows, classes] scores: for the average head, for any known head, and for any head at all."""
    xp, waves, patterns = namespace(z), weights["waves"], weights["patterns"]
    sources = weights["axes"] @ (z - weights["mean"])
    match = xp.tensordot(sources, waves, (2, 2)).transpose(0, 3, 2, 1)  # [windows, classes, waves, axes]
    energy = (waves * waves).sum(-1).T
    each = (xp.tensordot(match, patterns, ((2, 3), (1, 2))) - energy @ (patterns**2).sum(-1).T / 2) / 2
    best = each.max(-1)
    free = (match * match * (weights["share"] / (1 + weights["share"] * (energy[..., None] - 1)))).sum(-1)
    return [each.mean(-1), best + xp.log(xp.exp(each - best[..., None]).sum(-1)), free.sum(-1)]
