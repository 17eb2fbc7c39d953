"""Two encoders from the literature, to compare with."""

import flax.linen as nn
import jax.numpy as jnp
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from eeg2img_jax.encoders.parts import Sequence, TimeConv, in_groups
from eeg2img_jax.encoders.preprocess import Signal
from eeg2img_jax.models.layers import BatchNorm, Dropout, dense, scaled_normal


def _filter_each(x: Sequence, kernel: Float[Array, "taps features"]) -> Sequence:
    """A depthwise convolution that keeps the length. By FFT, as XLA's own is slow on a CPU."""
    size = x.shape[1] + len(kernel)
    spectrum = jnp.fft.rfft(x.astype(jnp.float32), size, 1) * jnp.fft.rfft(kernel, size, 0)
    return jnp.fft.irfft(spectrum, size, 1)[:, len(kernel) // 2 :][:, : x.shape[1]]


class EEGNet(nn.Module):
    """EEGNet-8,2 (Lawhern et al., 2018), with weight decay in place of its max-norm constraints."""

    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, x: Signal, train: bool) -> Float[Array, "batch features"]:
        temporal = self.param("temporal", scaled_normal(), (min(64, x.shape[-1] // 2), 8))
        # Both filters are linear, so the spatial one can go first, and one BatchNorm does the work of two.
        steps = _filter_each(
            dense(16, use_bias=False, dtype=self.dtype)(x.swapaxes(1, 2)), temporal.repeat(2, 1)
        )
        steps = Dropout(0.25)(in_groups(nn.elu(BatchNorm()(steps, train)), 4).mean(2), train)
        steps = dense(16, use_bias=False, dtype=self.dtype)(
            _filter_each(steps, self.param("separable", scaled_normal(), (16, 16)))
        )
        steps = Dropout(0.25)(in_groups(nn.elu(BatchNorm()(steps, train)), 8).mean(2), train)
        return steps.reshape(len(x), -1)


class ThoughtVizCNN(nn.Module):
    """ThoughtViz's EEG classifier (Tirupattur et al., 2018), up to its dense layers."""

    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, x: Signal, train: bool) -> Float[Array, "batch features"]:
        batch, channels, samples = x.shape
        each_channel = BatchNorm()(x.reshape(-1, samples, 1), train)
        steps = nn.relu(TimeConv(32, 4, dtype=self.dtype)(each_channel)).reshape(batch, channels, -1, 32)
        steps = nn.relu(
            TimeConv(25, 1, dtype=self.dtype)(steps.swapaxes(1, 2).reshape(batch, -1, channels * 32))
        )
        steps = nn.relu(TimeConv(50, 4, dtype=self.dtype)(in_groups(steps, 3).max(2)))
        steps = nn.relu(TimeConv(100, 2, dtype=self.dtype)(in_groups(steps, 3).max(2)))
        return BatchNorm()(steps.reshape(batch, -1), train)
