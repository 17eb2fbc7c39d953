"""Attention over learned sources."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from eeg2img_jax.encoders.parts import AttentionBlock, Sequence, convolve_in_time
from eeg2img_jax.encoders.preprocess import Signal
from eeg2img_jax.models.layers import BatchNorm, dense, scaled_normal

_MOST_STEPS = 128  # a source's length, whatever the window's
_WAVEFORM_SOURCES, _POWER_SOURCES, _HEADS = 24, 16, 2


class Sources(nn.Module):
    """Each source is one spatial filter followed by one temporal filter."""

    count: int

    @nn.compact
    def __call__(self, x: Signal) -> Sequence:
        channels, samples = x.shape[1:]
        stride = -(-samples // _MOST_STEPS)
        taps = 8 * stride
        temporal = self.param("temporal", scaled_normal(), (taps, self.count))
        spatial = self.param("spatial", scaled_normal(), (channels, self.count))
        padded = jnp.pad(x.swapaxes(1, 2), ((0, 0), (taps // 2, taps // 2 - stride), (0, 0)))
        return convolve_in_time(padded, temporal[:, None] * spatial, stride).astype(jnp.float32)


class SourceFormer(nn.Module):
    """Reads the waveform of some sources, for evoked responses, and the power of others, for rhythms.

    A token is one source's whole waveform. All tokens meet the same templates, and attention and pooling
    favour the sources that fit this window, so the network adapts to a person without being told who it is.
    """

    width: int
    depth: int
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, views: Float[Array, "batch 2 channels samples"], train: bool) -> Array:
        views = views.astype(self.dtype)
        waveforms = Sources(_WAVEFORM_SOURCES, name="waveform")(views[:, 0]).swapaxes(1, 2)
        waveforms *= jax.lax.rsqrt(jnp.square(waveforms).mean(-1, keepdims=True) + 1e-6)
        tokens = dense(self.width, gain=0.3, name="templates", dtype=self.dtype)(waveforms)
        for _ in range(self.depth):
            tokens = AttentionBlock(_HEADS, dtype=self.dtype)(tokens)
        pooled = (jax.nn.softmax(tokens.astype(jnp.float32), 1) * tokens).sum(1)

        power = jnp.square(Sources(_POWER_SOURCES, name="power")(views[:, 1])).mean(1)
        return jnp.concatenate([pooled, BatchNorm()(jnp.log(power + 1e-4), train)], -1)
