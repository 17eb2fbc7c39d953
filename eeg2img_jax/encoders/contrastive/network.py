"""From a raw window to the predicted features of its picture."""

from collections.abc import Mapping
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from eeg2img_jax.encoders.contrastive.targets import target_names
from eeg2img_jax.models.layers import scaled_normal
from eeg2img_jax.runtime.errors import UserError

Signal = Float[Array, "batch channels samples"]

_TAPS = 25  # of each person's filter in time: about a quarter of a second at the usual band
_ARTEFACT = 1000.0  # usual deviations at which a sample is clipped, so that it fits float16
_FITTED_ON = 1000  # windows of each person


def _band_basis(sample: np.ndarray, rate_hz: float, low_hz: float, high_hz: float) -> np.ndarray:
    """A matrix that keeps a band, tames its strongest frequencies, and resamples to twice its upper edge."""
    from scipy import fft

    length = sample.shape[-1]
    hz = np.arange(length) * rate_hz / (2 * length)
    kept = int((hz <= high_hz).sum())
    passed = (hz[:kept] >= low_hz) & (hz[:kept] > 0)
    if passed.sum() < 2:
        raise UserError(
            f"Windows of {length} samples at {rate_hz:g} Hz hold next to nothing between encoder.low_hz and "
            "encoder.high_hz. Widen that band, or raise data.trial_seconds."
        )
    spread = np.median(np.abs(fft.dct(sample - sample[..., :1], norm="ortho")[..., :kept]), (0, 1)) + 1e-12
    usual = np.median(spread[passed])
    # Drift can be a hundred times as strong as the rest, and would set every window's scale.
    gain = passed / np.maximum(np.sqrt(spread * usual), spread / 3)
    cosines = fft.idct(np.eye(kept, length), norm="ortho").T
    return fft.idct(cosines * gain, norm="ortho").astype(np.float32)


def band_limit(basis: Any, eeg_uv: Any) -> Any:
    """For NumPy and JAX arrays alike. Taking off the first sample is exact, where a large mean is not."""
    return ((eeg_uv - eeg_uv[..., :1]) @ basis).clip(-_ARTEFACT, _ARTEFACT)


def _whitening(sample: np.ndarray) -> np.ndarray:
    """Decorrelates the channels. Each window weighs the same, so artefacts do not set the result."""
    scale = np.median(np.abs(sample), (0, 2))
    scale = np.maximum(scale, max(scale.mean() / 100, 1e-12))
    sample = sample / scale[:, None]
    sample /= np.sqrt(np.square(sample).mean((1, 2), keepdims=True)) + 1e-12
    rows = sample.swapaxes(0, 1).reshape(len(scale), -1).astype(float)
    powers, axes = np.linalg.eigh(rows @ rows.T / rows.shape[1])
    return ((axes / np.sqrt(powers + 0.01)) @ axes.T / scale).astype(np.float32)


def fit_front(
    x: Float[np.ndarray, "windows channels samples"],
    person: Int[np.ndarray, " windows"],
    training: Int[np.ndarray, " chosen"],
    people: int,
    rate_hz: float,
    band: tuple[float, float],
) -> dict[str, np.ndarray]:
    """The collection `fitted`, from training windows. Its last person is the stranger."""

    def some(rows: np.ndarray) -> np.ndarray:
        return x[rows[:: -(-len(rows) // _FITTED_ON)]]

    basis = _band_basis(some(training), rate_hz, *band)
    known = np.isin(np.arange(people + 1), person[training])
    rows = [training[person[training] == index] if known[index] else training for index in range(people + 1)]
    return {
        "basis": basis,
        "whitening": np.stack([_whitening(band_limit(basis, some(own))) for own in rows]),
        "slot": np.where(known, np.arange(people + 1), people).astype(np.int32),
    }


def whiten(whitening: Any, x: Any) -> Any:
    """Every window then has a power of 1, so a noisy one counts for less among pooled repeats."""
    x = whitening @ x
    return x / ((x**2).mean((-2, -1), keepdims=True) + 1e-6) ** 0.5


def filter_in_time(x: Signal, taps: Float[Array, "batch channels taps"]) -> Signal:
    """Convolves each row with its own taps, centred. Matrix products beat an FFT at this size."""
    samples, count = x.shape[-1], taps.shape[-1]
    size, kept = samples + count, slice(count // 2, count // 2 + samples)
    forward = np.fft.rfft(np.eye(size, dtype=np.float32))
    units = np.eye(forward.shape[1], dtype=np.complex64)
    (a, b), (c, d) = ([v @ part[: v.shape[-1]] for part in (forward.real, forward.imag)] for v in (x, taps))
    back_real, back_imaginary = (np.fft.irfft(phase * units, size)[:, kept] for phase in (1, 1j))
    return (a * c - b * d) @ back_real + (a * d + b * c) @ back_imaginary


class Contrastive(nn.Module):
    """Each person's own filters in space and time, then layers that all people share.

    It takes windows from `band_limit`. `person` counts through `people`, and is -1 for a stranger.
    """

    people: int
    sources: int
    depth: int  # residual blocks after the linear map
    targets: int
    components: int

    @nn.compact
    def __call__(
        self, x: Signal, person: Int[Array, " batch"], keep: Signal | float = 1.0
    ) -> Float[Array, "batch targets components"]:
        """`keep` multiplies the sources: training's dropout."""
        (channels, samples), slots, zeros = x.shape[1:], self.people + 1, nn.initializers.zeros
        slot = jnp.asarray(self.variable("fitted", "slot", jnp.arange, slots).value)[person]
        whitening = self.variable("fitted", "whitening", jnp.zeros, (slots, channels, channels)).value
        x = whiten(jnp.asarray(whitening)[slot], x.astype(jnp.float32))

        def own(name: str, size: int) -> Array:
            return jnp.asarray(self.param(name, zeros, (slots, self.sources, size)))[slot]

        x = (
            self.param("space", scaled_normal(), (channels, self.sources)).T + own("own_space", channels)
        ) @ x
        x = (x + filter_in_time(x, own("own_time", _TAPS))) * keep
        # Adam moves every weight by about the same step, which must not add up with the number of inputs.
        x = x.reshape(len(x), -1) * 5 / np.sqrt(self.sources * samples)
        width = self.targets * self.components
        code = nn.Dense(width, kernel_init=scaled_normal(0.3), name="map")(x)
        for _ in range(self.depth):
            hidden = nn.gelu(nn.Dense(self.components, kernel_init=scaled_normal())(nn.LayerNorm()(code)))
            code += nn.Dense(width, kernel_init=zeros)(hidden) / self.components
        return code.reshape(-1, self.targets, self.components)


def build_network(config: Mapping[str, Any], people: int, channels: int) -> Contrastive:
    encoder, pairs = config["encoder"], config["pairs"]
    sources, targets = min(encoder["width"], channels), len(target_names(pairs["targets"]))
    return Contrastive(people, sources, encoder["depth"], targets, pairs["components"])


def normalise(vectors: Float[Array, "*batch width"]) -> Float[Array, "*batch width"]:
    return vectors * jax.lax.rsqrt(jnp.square(vectors).sum(-1, keepdims=True) + 1e-12)
