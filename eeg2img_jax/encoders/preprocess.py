"""All that precedes an encoder's first weight. It sees one window at a time, in float32.

What depends on the recordings is in the collection `fitted`, which `fit` fills from training windows.
"""

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.fft import dct, idct
from jaxtyping import Array, Float

from eeg2img_jax.runtime.errors import UserError

Signal = Float[Array, "batch channels samples"]
Fitted = dict[str, np.ndarray]

_ARTEFACT = 20.0  # deviations at which a sample is clipped


def check_window(model: str, samples: int, least: int) -> None:
    if samples < least:
        raise UserError(
            f"Windows of {samples} samples are too short for encoder.model={model}. "
            f"Set data.window to at least {least}."
        )


def check_band(passed: np.ndarray, samples: int, rate_hz: float) -> None:
    """`passed` marks the cosines of a window that lie in the band."""
    if passed.sum() < 2:
        raise UserError(
            f"Windows of {samples} samples at {rate_hz:g} Hz hold next to nothing between "
            "encoder.low_hz and encoder.high_hz. Widen that band, or raise data.window."
        )


def _usable_scale(scale: np.ndarray) -> np.ndarray:
    """A channel that is flat in training must not be blown up later."""
    return np.maximum(scale, max(scale.mean() / 100, 1e-12)).astype(np.float32)


class Standardise(nn.Module):
    """One shift and scale for each channel. Offsets stay, and with them the mark of the recording."""

    def fit(self, x: Float[np.ndarray, "windows channels samples"], rate_hz: float) -> Fitted:
        centre = np.median(x, (0, 2))
        return {"centre": centre, "scale": _usable_scale(np.median(np.abs(x - centre[:, None]), (0, 2)))}

    @nn.compact
    def __call__(self, x: Signal) -> Signal:
        centre = self.variable("fitted", "centre", jnp.zeros, x.shape[1]).value
        scale = self.variable("fitted", "scale", jnp.ones, x.shape[1]).value
        # Loose electrodes give values a hundred times the usual, which would set BatchNorm's scale.
        return jnp.arcsinh((x - centre[:, None]) / scale[:, None])


class BandPass(nn.Module):
    """Removes the offset, the linear drift and all outside a band, then scales each channel."""

    low_hz: float = 1.0
    high_hz: float = 45.0

    def fit(self, x: Float[np.ndarray, "windows channels samples"], rate_hz: float) -> Fitted:
        from scipy import fft, signal  # slow to import, and a saved model never needs them

        hz = np.arange(x.shape[-1]) * rate_hz / (2 * x.shape[-1])
        passed = ((hz >= self.low_hz) & (hz <= self.high_hz)).astype(np.float32)
        check_band(passed, x.shape[-1], rate_hz)
        spectrum = fft.dct(signal.detrend(x - x[..., :1]), norm="ortho") * passed
        return {"passed": passed, "scale": _usable_scale(np.median(spectrum.std(-1), 0))}

    @nn.compact
    def __call__(self, x: Signal) -> Signal:
        passed = self.variable("fitted", "passed", jnp.ones, x.shape[-1]).value
        scale = self.variable("fitted", "scale", jnp.ones, x.shape[1]).value
        ramp = jnp.linspace(-1, 1, x.shape[-1])
        x -= x[..., :1]  # exact, where the mean of a large offset is not
        x -= x.mean(-1, keepdims=True) + ramp * (x * ramp).sum(-1, keepdims=True) / jnp.square(ramp).sum()
        # The cosine transform mirrors the window at its edges, so it needs no sample from outside.
        return jnp.clip(
            idct(dct(x, norm="ortho") * passed, norm="ortho") / scale[:, None], -_ARTEFACT, _ARTEFACT
        )


def decorrelate(x: Signal) -> Signal:
    """Makes a window's channels uncorrelated, while changing each as little as possible (ZCA)."""
    channels, samples = x.shape[1:]
    x *= jax.lax.rsqrt(jnp.square(x).mean(-1, keepdims=True) + 1e-4)
    ridge = 0.005 + (channels / samples) ** 2 * 4  # few samples give a poor covariance
    identity, bound = jnp.eye(channels), channels + ridge

    # Newton-Schulz iteration. Unlike eigh, it has a gradient where two eigenvalues meet.
    def refine(_: Array, roots: tuple[Array, Array]) -> tuple[Array, Array]:
        root, inverse = roots
        correction = 1.5 * identity - 0.5 * inverse @ root
        return root @ correction, correction @ inverse

    with jax.default_matmul_precision("highest"):
        covariance = (x @ x.swapaxes(1, 2) / samples + ridge * identity) / bound
        rounds = int(np.log(bound / ridge) / np.log(2.25)) + 3  # a small eigenvalue grows 2.25-fold a round
        start = covariance, jnp.broadcast_to(identity, covariance.shape)
        return jax.lax.fori_loop(0, rounds, refine, start)[1] @ x / bound**0.5


def _level(x: Array, power: Array, span: int, floor: float) -> Array:
    """Divides by the root of `power`, smoothed over `span` entries of the last axis."""
    half = span // 2
    padded = jnp.pad(power, ((0, 0), (0, 0), (half, half)), mode="symmetric")
    smooth = jax.lax.reduce_window(padded, 0.0, jax.lax.add, (1, 1, 2 * half + 1), (1, 1, 1), "VALID")
    return x * jax.lax.rsqrt(smooth / (2 * half + 1) + floor)


def whiten(x: Signal) -> Signal:
    """Evens out a window's own noise over channels, time and frequency.

    Blinks, loose electrodes and alpha rhythm differ between people and sessions. Each window carries enough
    of its noise to cancel it, with no calibration.
    """
    x = decorrelate(x)
    x = decorrelate(_level(x, jnp.square(x).mean(1, keepdims=True), max(x.shape[-1] // 10, 8), 0.3))
    spectrum = dct(x, norm="ortho")
    return decorrelate(idct(_level(spectrum, jnp.square(spectrum), 32, 0.5), norm="ortho"))


class TwoViews(BandPass):
    """The band-passed window twice: whitened, for its waveform, and as it is, for its power."""

    def __call__(self, x: Signal) -> Float[Array, "batch 2 channels samples"]:
        x = super().__call__(x)
        return jnp.stack([whiten(x), x], 1)
