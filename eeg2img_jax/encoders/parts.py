"""Layers over time and over tokens."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from eeg2img_jax.models.layers import dense, scaled_normal

Sequence = Float[Array, "batch time features"]


def convolve_in_time(x: Sequence, kernel: Float[Array, "taps features outputs"], stride: int = 1) -> Sequence:
    """A convolution without padding, as one matrix product. `stride` divides the number of taps."""
    batch, length, shifts = len(x), x.shape[1] // stride, len(kernel) // stride
    x = x[:, : length * stride].reshape(batch, length, -1)
    patches = jnp.concatenate([x[:, shift : length - shifts + 1 + shift] for shift in range(shifts)], -1)
    rows = patches.reshape(-1, patches.shape[-1]) @ kernel.reshape(-1, kernel.shape[-1]).astype(x.dtype)
    return rows.reshape(batch, -1, kernel.shape[-1])


def in_groups(x: Sequence, size: int) -> Float[Array, "batch groups size features"]:
    """Consecutive steps in groups, to be pooled over axis 2. A remainder is dropped."""
    return x[:, : x.shape[1] // size * size].reshape(len(x), -1, size, x.shape[-1])


class TimeConv(nn.Module):
    features: int
    taps: int
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, x: Sequence) -> Sequence:
        kernel = self.param("kernel", scaled_normal(2**0.5), (self.taps, x.shape[-1], self.features))
        y = convolve_in_time(x.astype(self.dtype), kernel)
        return y + self.param("bias", nn.initializers.zeros, (self.features,)).astype(y.dtype)


class AttentionBlock(nn.Module):
    """Self-attention, then a feed-forward layer. Each is normalised first and added to its input."""

    heads: int
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, tokens: Sequence) -> Sequence:
        batch, count, width = tokens.shape
        x = tokens.reshape(-1, width)
        size = -(-width // self.heads)
        projected = dense(3 * self.heads * size, dtype=self.dtype)(nn.LayerNorm()(x))
        query, key, value = projected.reshape(batch, count, 3, self.heads, size).transpose(2, 0, 3, 1, 4)
        scores = (query @ key.swapaxes(2, 3)).astype(jnp.float32) / size**0.5
        attended = jax.nn.softmax(scores).astype(value.dtype) @ value
        x += dense(width, gain=0.1, dtype=self.dtype)(attended.swapaxes(1, 2).reshape(len(x), -1))
        x += dense(width, gain=0.1, dtype=self.dtype)(
            nn.gelu(dense(2 * width, dtype=self.dtype)(nn.LayerNorm()(x)))
        )
        return x.reshape(tokens.shape)
