"""The layers that all networks are made of. A fast form lives here, behind the plain name.

A `dtype` is that of activations. Weights and statistics are float32.
"""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import DTypeLike
from jaxtyping import Array, Float, PRNGKeyArray, UInt8

from eeg2img_jax.models import sharding
from eeg2img_jax.models.convolution import Images, convolve, convolve_transposed, products, upsample_convolve
from eeg2img_jax.models.fusion import apart


def scaled_normal(gain: float = 1.0) -> Any:
    """Normal weights of deviation gain / √fan-in. Drawn flat, which compiles ten times as fast."""

    def init(key: PRNGKeyArray, shape: Sequence[int], dtype: Any = jnp.float32) -> Array:
        flat = jax.random.normal(key, (math.prod(shape),), dtype)
        return flat.reshape(shape) * (gain / math.sqrt(math.prod(shape[:-1])))

    return init


def dense(features: int, gain: float = 1.0, **options: Any) -> nn.Dense:
    return nn.Dense(features, kernel_init=scaled_normal(gain), **options)


class SpectralDense(nn.Module):
    """A dense layer whose kernel is divided by its largest singular value (Miyato et al., 2018).

    Each call with the collection "spectral" mutable takes one step of the power iteration.
    """

    features: int
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, x: Array) -> Array:
        kernel = self.param("kernel", scaled_normal(0.6), (x.shape[-1], self.features))
        bias = self.param("bias", nn.initializers.zeros, (self.features,))
        right = self.variable("spectral", "right", jnp.full, (self.features,), self.features**-0.5)
        fixed = jax.lax.stop_gradient(kernel)
        left = fixed @ right.value
        stretched = left / jnp.linalg.norm(left) @ kernel
        largest = jnp.linalg.norm(stretched)
        if self.is_mutable_collection("spectral"):
            right.value = jax.lax.stop_gradient(stretched / largest)
        [rows] = products(x.reshape(-1, len(kernel)).astype(self.dtype), kernel[None].astype(self.dtype))
        return (rows / largest + bias).astype(self.dtype).reshape(*x.shape[:-1], -1)


class Conv(nn.Module):
    """A square convolution that keeps the size, or divides it by `stride`."""

    features: int
    size: int = 3
    stride: int = 1
    use_bias: bool = True
    gain: float = 1.0
    dtype: DTypeLike = jnp.float32

    def apply_kernel(self, x: Images, kernel: Array) -> Images:
        return convolve(x, kernel.astype(x.dtype), self.stride)

    @nn.compact
    def __call__(self, x: Images) -> Images:
        shape = (self.size, self.size, x.shape[-1], self.features)
        kernel = self.param("kernel", scaled_normal(self.gain), shape)
        y = self.apply_kernel(x.astype(self.dtype), kernel)
        if self.use_bias:
            y += self.param("bias", nn.initializers.zeros, (self.features,)).astype(y.dtype)
        return y


class ConvTranspose(Conv):
    """Multiplies the size by `stride`."""

    def apply_kernel(self, x: Images, kernel: Array) -> Images:
        return convolve_transposed(x, kernel.swapaxes(2, 3).astype(x.dtype), self.stride)


class UpsampleConv(Conv):
    """Doubles the size by repeating pixels, then applies a 3×3 convolution."""

    def apply_kernel(self, x: Images, kernel: Array) -> Images:
        return upsample_convolve(x, kernel)


class PooledConv(Conv):
    """Then 2×2 max-pooling. The bias commutes with it, and is added to a quarter as many values."""

    def apply_kernel(self, x: Images, kernel: Array) -> Images:
        return max_pool(super().apply_kernel(x, kernel))


class BatchNorm(nn.Module):
    """Normalises the last axis by the statistics of the whole batch, over all devices."""

    momentum: float = 0.9  # flax's 0.99 lags in short runs
    affine: bool = True

    @nn.compact
    def __call__(self, x: Array, train: bool) -> Array:
        features = (x.shape[-1],)
        running_mean = self.variable("batch_stats", "mean", jnp.zeros, features)
        running_variance = self.variable("batch_stats", "var", jnp.ones, features)
        mean, variance = running_mean.value, running_variance.value
        if train:
            rows = x.reshape(-1, *features).astype(jnp.float32)
            mean, square = sharding.device_mean(jnp.stack([rows.mean(0), jnp.square(rows).mean(0)]))
            variance = jnp.maximum(square - jnp.square(mean), 0)
            if self.is_mutable_collection("batch_stats") and not self.is_initializing():
                running_mean.value += (1 - self.momentum) * (mean - running_mean.value)
                running_variance.value += (1 - self.momentum) * (variance - running_variance.value)
        scale, shift = jax.lax.rsqrt(variance + 1e-5), jnp.zeros(features)
        if self.affine:
            scale *= self.param("scale", nn.initializers.ones, features)
            shift = self.param("bias", nn.initializers.zeros, features)
        return (x * scale + (shift - mean * scale)).astype(x.dtype)


class Dropout(nn.Module):
    """Dropout whose mask for an example does not depend on the number of devices."""

    rate: float

    @nn.compact
    def __call__(self, x: Array, train: bool) -> Array:
        if not train or self.rate == 0:
            return x
        keys = sharding.example_keys(self.make_rng("dropout"), len(x))
        size = math.prod(x.shape[1:])
        # Four bytes from each 32-bit draw: on a CPU, drawing costs more than the layers around it.
        words = jax.vmap(lambda key: jax.random.bits(key, (-(-size // 4),)))(keys)
        draws = jax.lax.bitcast_convert_type(words, jnp.uint8).reshape(len(x), -1)[:, :size]
        dropped = round(self.rate * 256)
        return jnp.where(draws.reshape(x.shape) >= dropped, x * (256 / (256 - dropped)), 0)


@jax.custom_jvp
def leaky_relu(x: Array) -> Array:
    """With slope 0.2 below zero. Its gradient reads the output, so the input need not be kept."""
    return jnp.maximum(x, 0.2 * x)


leaky_relu.defjvps(lambda tangent, y, x: tangent * (0.2 + 0.8 * (y > 0).astype(y.dtype)))


def _corners(x: Images) -> list[Images]:
    return [x[:, row::2, column::2] for row in (0, 1) for column in (0, 1)]


@jax.custom_vjp
def max_pool(x: Images) -> Images:
    """2×2 max-pooling. Among equal values the first gets the gradient."""
    batch, height, width, channels = x.shape
    return x.reshape(batch, height // 2, 2, width // 2, 2, channels).max((2, 4))


def _max_pool_forward(x: Images) -> tuple[Images, Array]:
    # Keeping only the winner's place spares the backward pass a second read of the large input.
    pooled, (first, second, third, _) = max_pool(x), _corners(x)
    place = jnp.where(first == pooled, 0, jnp.where(second == pooled, 1, jnp.where(third == pooled, 2, 3)))
    return pooled, place.astype(jnp.int8)


def _max_pool_backward(place: Array, gradient: Images) -> tuple[Images]:
    batch, height, width, channels = gradient.shape
    places = jnp.arange(4, dtype=jnp.int8).reshape(2, 1, 2, 1)
    spread = jnp.where(place[:, :, None, :, None] == places, gradient[:, :, None, :, None], 0)
    return (spread.reshape(batch, 2 * height, 2 * width, channels),)


max_pool.defvjp(_max_pool_forward, partial(apart, _max_pool_backward))


def mix_places(matrix: np.ndarray, images: Images) -> Images:
    """Applies `matrix` along the width and the height, as two products that suit few channels."""
    (batch, size, _, channels), matrix = images.shape, matrix.astype(np.float32)
    across = images.reshape(batch * size, -1) @ np.kron(matrix.T, np.eye(channels, dtype=np.float32))
    down = jnp.broadcast_to(matrix, (batch, *matrix.shape)) @ across.reshape(batch, size, -1)
    return down.reshape(batch, len(matrix), len(matrix), channels)


def doubling(size: int) -> Float[np.ndarray, "doubled size"]:
    """Linear interpolation to twice the size, for `mix_places`."""
    return np.stack(
        [np.interp(np.arange(2 * size), np.arange(0.5, 2 * size, 2), row) for row in np.eye(size)], 1
    )


def from_pixels(pixels: UInt8[Array, "*shape"]) -> Float[Array, "*shape"]:
    """Bytes to the range [-1, 1], in which every network takes and gives images."""
    return pixels.astype(jnp.float32) / 127.5 - 1


def to_pixels(images: Float[Array, "*shape"]) -> UInt8[Array, "*shape"]:
    return jnp.round((jnp.clip(images, -1, 1) + 1) * 127.5).astype(jnp.uint8)
