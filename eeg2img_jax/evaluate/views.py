"""What the cheap models see of a window. Each view is the window's own, so it can precede any split."""

import numpy as np
from jaxtyping import Complex, Float
from scipy import fft

from eeg2img_jax.data.records import Windows

VIEWS = ("channel_means", "band_power", "narrow_band", "covariance", "time_locked")
_BAND_EDGES_HZ = (1, 4, 6, 8, 10, 12, 14, 17, 20, 25, 30, 37, 45)
_RHYTHMS_HZ = (8, 30)
_MOST_COVARYING = 48  # channels, as the features grow with their square
_CHUNK = 4_000_000  # samples whose spectra are in memory at once

Features = Float[np.ndarray, "windows features"]
Views = dict[str, Features]
Spectra = Complex[np.ndarray, "windows channels frequencies"]


def _log_power(power: np.ndarray, band: np.ndarray) -> np.ndarray:
    """`band` numbers each frequency's band. Band 0 is left out."""
    return np.log(power @ (band[:, None] == np.unique(band[band > 0])).astype(np.float32) + 1e-12)


def _narrow_bands(hz: np.ndarray, most: int) -> np.ndarray:
    """A band for each frequency, or for a few neighbours if that would make more than `most`."""
    wanted = (hz > 0) & (hz <= max(_BAND_EDGES_HZ[-1], hz[1]))
    return np.ceil(np.cumsum(wanted) * min(most / wanted.sum(), 1) - 1e-9).astype(int) * wanted


def _log_covariance(spectra: Spectra, hz: np.ndarray) -> Features:
    """The matrix logarithm, in which a linear model can weigh sources that the channels mix."""
    inside = (hz >= _RHYTHMS_HZ[0]) & (hz <= _RHYTHMS_HZ[1])
    chosen = np.unique(np.linspace(0, spectra.shape[1] - 1, _MOST_COVARYING).round().astype(int))
    spectra = spectra[:, chosen][..., inside if inside.any() else hz > 0]
    parts = np.concatenate([spectra.real, spectra.imag], -1)
    values, vectors = np.linalg.eigh(parts @ parts.swapaxes(1, 2))
    values = values.clip(0) + 1e-3 * values.mean(1, keepdims=True) + 1e-12  # short windows lack the rank
    rows, columns = np.triu_indices(len(chosen))
    return ((vectors * np.log(values)[:, None]) @ vectors.swapaxes(1, 2))[:, rows, columns]


def _chunk_views(x: np.ndarray, rate_hz: float, most_terms: int) -> tuple[Features, ...]:
    samples = x.shape[-1]
    means, ramp = x.mean(-1, dtype=np.float64), np.linspace(-1, 1, samples, dtype=np.float32)
    x = (x - means[..., None]).astype(np.float32)
    x -= (x @ ramp)[..., None] * ramp / (ramp @ ramp)

    padded = max(samples, 2)
    hz = fft.rfftfreq(padded, 1 / rate_hz)
    spectra = fft.rfft(x * np.hanning(samples + 2)[1:-1].astype(np.float32), padded)
    power = np.square(np.abs(spectra))
    bands = _log_power(power, np.digitize(hz, _BAND_EDGES_HZ))
    narrow = _log_power(power, _narrow_bands(hz, most_terms))

    terms = min(max(int(2 * samples * _BAND_EDGES_HZ[-1] / rate_hz), 4), most_terms)
    waveform = fft.dct(x, n=padded)[..., 1 : terms + 1]
    waveform /= np.linalg.norm(waveform, axis=-1, keepdims=True) + 1e-12  # or artefacts would set the fit
    views = means, bands, narrow, _log_covariance(spectra, hz), waveform
    return tuple(view.reshape(len(x), -1) for view in views)


def cheap_views(windows: Windows) -> Views:
    count, channels, samples = windows.x.shape
    # Large sets get a coarser spectrum and a smoother waveform, which bounds the time and the memory.
    most_terms = max(max(2048, 15_000_000 // count) // channels, 1)
    size = max(_CHUNK // (channels * samples), 1)
    chunks = [
        _chunk_views(windows.x[first : first + size], windows.rate_hz, most_terms)
        for first in range(0, count, size)
    ]
    return {name: np.concatenate(parts) for name, *parts in zip(VIEWS, *chunks, strict=True)}
