"""From raw windows to cosine coefficients with even noise. It sees one window at a time, and no class."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import jax.scipy.fft
import numpy as np

from eeg2img_jax.encoders.stacked.arrays import (
    Tensor,
    Weights,
    each_matrix,
    leading_axes,
    matrix_power,
    namespace,
    overlapping_bands,
)

TOP_HZ = 64.0  # above the usual flicker and its first harmonics
_LEAST_COEFFICIENTS = 16
_MAINS_HZ = (50.0, 60.0)
_NOISE_BANDS_HZ = (0, 8, 16, 32, 64)
_RHYTHMS_HZ, _MOTOR_HZ = (2, 6, 10.5, 20, 40), (8, 30)
_MOST_SOURCES = 32  # a covariance of more has too many entries to learn from
_LOUD = 5.0  # times a channel's usual deviation


class Views(NamedTuple):
    """Each is [windows, channels, frequencies]."""

    white: Tensor  # whitened by the window's own noise: for waveforms
    plain: Tensor  # whitened by the training part's noise, so power keeps its meaning

    def take(self, rows: np.ndarray | slice) -> "Views":
        return Views(self.white[rows], self.plain[rows])


def passband(samples: int, rate_hz: float, low_hz: float, high_hz: float) -> tuple[np.ndarray, np.ndarray]:
    """The frequencies of a window's first cosines, and which of them pass. `high_hz` of 0 chooses."""
    from scipy.fft import next_fast_len

    hz = np.arange(samples) * rate_hz / (2 * samples)
    high_hz = high_hz or max(TOP_HZ, hz[:_LEAST_COEFFICIENTS][-1])
    hz = hz[: next_fast_len(int((hz <= high_hz).sum()), real=True)]
    return hz, (hz >= low_hz) & (hz <= high_hz)


def _cosines(x: Tensor) -> Tensor:
    """The transform mirrors the window at its edges, so it needs no sample from outside."""
    if isinstance(x, np.ndarray):
        from scipy.fft import dct  # slow to import, and a saved model never needs it

        return dct(x, norm="ortho")
    return jax.scipy.fft.dct(x, norm="ortho")


def _without(x: Tensor, basis: Tensor) -> Tensor:
    x = x - x[..., :1]  # exact, where the mean of a large offset is not
    rows = x.reshape(-1, x.shape[-1])
    return (rows - rows @ basis @ basis.T).reshape(x.shape)


def _nuisance(x: np.ndarray, rate_hz: float) -> np.ndarray:
    """[samples, shapes], orthonormal: offset, drift, and the mains if it stands out."""
    samples = x.shape[-1]
    ramp, seconds = np.linspace(-1, 1, samples), np.arange(samples) / rate_hz

    def line(hz: float) -> list[np.ndarray]:
        return [wave(2 * np.pi * hz * seconds) * ramp**order for wave in (np.sin, np.cos) for order in (0, 1)]

    def basis(shapes: list[np.ndarray]) -> np.ndarray:
        return np.linalg.qr(np.transpose(shapes))[0].astype(np.float32)

    shapes, x = [np.ones(samples), ramp], x - x[..., :1]
    for hz in _MAINS_HZ:
        # A line takes 4 cosines' worth of spectrum, which a short window cannot spare.
        if hz < 0.49 * rate_hz and samples >= 0.2 * rate_hz:
            power = np.square(x @ basis(shapes + line(hz) + line(hz - 5))[:, -8:]).mean(1)
            if np.median(power[:, :4].sum(1)) > 3 * np.median(power[:, 4:].sum(1)):
                shapes += line(hz)
    return basis(shapes)


def _channel_scale(z: np.ndarray) -> np.ndarray:
    """A channel that is flat in training must not be blown up later."""
    scale = np.sqrt(np.median(np.square(z).mean(2), 0))
    return np.maximum(scale, np.median(scale) / 100 or scale.max() / 100 or 1)


def _unit_channels(z: Tensor) -> Tensor:
    return z / namespace(z).sqrt((z * z).mean(-1, keepdims=True) + 1e-4)


def fit_front(x: np.ndarray, rate_hz: float, low_hz: float, high_hz: float) -> Weights:
    """`x` is [windows, channels, samples]. Medians keep artefacts from setting any scale."""
    from scipy.ndimage import gaussian_filter1d

    (hz, passed), nuisance = passband(x.shape[-1], rate_hz, low_hz, high_hz), _nuisance(x, rate_hz)
    z = _cosines(_without(x, nuisance))[..., : len(hz)]
    gain = passed.astype(np.float32)
    for _ in range(2):
        scaled = z * gain / _channel_scale(z * gain)[:, None]
        power = np.square(scaled[..., passed]).mean(1)
        loudness = power.mean(1, keepdims=True)
        spectrum = (power / np.maximum(loudness, np.median(loudness) or 1)).mean(0)
        spectrum = gaussian_filter1d(spectrum, max(0.5 / hz[1], 0.5))
        # The floor leaves down what an amplifier's or the user's filter has removed.
        gain[passed] /= np.sqrt(spectrum + (np.quantile(spectrum, 0.75) / 100 or 1))
    scale = _channel_scale(z * gain)
    unit = _unit_channels(z * gain / scale[:, None])
    usual = (unit @ unit.mT).mean(0) / len(hz) + 0.005 * np.eye(len(scale))
    # Evening the spectrum hides where mu and beta peak, so their band is also taken at its natural power.
    motor = ((hz >= _MOTOR_HZ[0]) & (hz <= _MOTOR_HZ[1])) / np.where(passed, gain, 1) ** 2
    rhythms = np.vstack([overlapping_bands(hz, _RHYTHMS_HZ), motor]) * passed
    rhythms = rhythms[rhythms.sum(1) > 0]
    return {
        "nuisance": nuisance,
        "gain": gain / scale[:, None],
        "usual": usual,
        "whitener": matrix_power(usual, -0.5),
        "noise_bands": overlapping_bands(hz, _NOISE_BANDS_HZ),
        "rhythms": rhythms / rhythms.sum(1, keepdims=True),
        "sources": leading_axes(usual, _MOST_SOURCES)[1].T,
    }


@jax.custom_jvp
def _inverse_root(matrix: Tensor) -> Tensor:
    return matrix_power(matrix, -0.5)


@_inverse_root.defjvp
def _inverse_root_slope(primals: tuple[Tensor], tangents: tuple[Tensor]) -> tuple[Tensor, Tensor]:
    """Finite where two eigenvalues meet, as they do for flat channels. The slope of eigh is not."""
    values, vectors = each_matrix(jnp.linalg.eigh, primals[0])
    left, right = jnp.sqrt(values)[..., None], jnp.sqrt(values)[..., None, :]
    slope = -(vectors.mT @ tangents[0] @ vectors) / (left * right * (left + right))
    return (vectors / right) @ vectors.mT, vectors @ slope @ vectors.mT


def _coefficients(front: Weights, x: Tensor) -> Tensor:
    return _cosines(_without(x, front["nuisance"]))[..., : front["gain"].shape[1]] * front["gain"]


def band_covariances(z: Tensor, bands: Tensor) -> Tensor:
    """[windows, bands, channels, channels]: sums over frequency, weighted by [bands, frequencies]."""
    return (z[:, None] * bands[:, None]) @ z[:, None].mT


def _evened(z: Tensor, bands: Tensor) -> Tensor:
    """A step towards whitening each band. Near the identity, 2 / (1 + C) is the inverse root of C."""
    xp, channels = namespace(z), z.shape[1]
    identity = xp.eye(channels, dtype=z.dtype)
    own = (band_covariances(z, bands) + channels * identity) / (bands.sum(1) + channels)[:, None, None]
    return (2 * each_matrix(xp.linalg.inv, identity + own) @ z[:, None] * bands[:, None]).sum(1)


def views_of(front: Weights, x: Tensor) -> Views:
    """Blinks, loose electrodes and alpha rhythm vary by the second, so each window cancels its own."""
    xp, z = namespace(x), _coefficients(front, x)
    channels, count = z.shape[1:]
    identity, unit = xp.eye(channels, dtype=z.dtype), _unit_channels(z)
    own = (unit @ unit.mT + channels * front["usual"]) / (count + channels) + 0.005 * identity
    white = (matrix_power(own, -0.5) if xp is np else _inverse_root(own)) @ unit
    # With fewer cosines, a band's covariance is mostly chance.
    for _ in range(2 if count >= 3 * channels else 0):
        white = _evened(white, front["noise_bands"])
    capped = z / xp.sqrt(xp.maximum((z * z).mean(-1, keepdims=True) / _LOUD**2, 1))
    return Views(white, front["whitener"] @ capped)


def usual_swing(front: Weights, x: np.ndarray) -> np.ndarray:
    """Each channel's median range within a window."""
    return np.median(np.ptp(_without(x, front["nuisance"]), axis=-1), 0)


def faults(front: Weights, x: np.ndarray, usual: np.ndarray) -> dict[str, np.ndarray]:
    """For each kind of fault, which windows have it."""
    # Rounding leaves the odd sample at a channel's extreme; a rail or a dead lead leaves many.
    stuck = np.maximum(*((x == edge).mean(-1) for edge in (x.max(-1)[..., None], x.min(-1)[..., None])))
    swing = np.ptp(_without(x, front["nuisance"]), axis=-1)
    loud = (np.square(_coefficients(front, x)).mean(-1) > _LOUD**2).any(1)
    railed = (stuck >= max(0.1, 8 / x.shape[-1])).any(1)
    return {
        "training windows with a flat or railed channel": railed,
        "training windows with a channel 5 times as loud as usual": loud & ~railed,
        "training windows with a blink or another brief swing": (swing > 3 * usual).any(1) & ~loud & ~railed,
    }
