"""Generators. Each takes a condition and noise, which may have no columns, and gives images in [-1, 1]."""

import flax.linen as nn
import jax.numpy as jnp
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from eeg2img_jax.models.convolution import Images
from eeg2img_jax.models.fusion import stored
from eeg2img_jax.models.layers import (
    BatchNorm,
    ConvTranspose,
    UpsampleConv,
    dense,
    doubling,
    leaky_relu,
    mix_places,
)

Condition = Float[Array, "batch condition"]
Noise = Float[Array, "batch noise"]


def level_widths(width: int, image_size: int) -> list[int]:
    """Channels at 4×4, 8×8 and so on up to half the image's size, where there are `width`."""
    levels = image_size.bit_length() - 3
    return [width * min(2**level, 8) for level in reversed(range(levels))]


def styled_widths(width: int, image_size: int) -> list[int]:
    return [min(features, max(6 * width, 256)) for features in level_widths(width, image_size)]


class _Generator(nn.Module):
    width: int = 64
    image_size: int = 64
    dtype: DTypeLike = jnp.float32

    @nn.nowrap
    def first_grid(self, x: Array, features: int) -> Images:
        return dense(16 * features, use_bias=False, dtype=self.dtype)(x).reshape(len(x), 4, 4, features)

    @nn.nowrap
    def modulate(self, x: Images, style: Array, strength: float, train: bool) -> Images:
        gains = dense(2 * x.shape[-1], gain=strength, dtype=self.dtype)(style)
        gain, shift = jnp.split(gains[:, None, None], 2, -1)
        return leaky_relu(BatchNorm(affine=False)(x, train) * (1 + gain) + shift)


class PaperGenerator(_Generator):
    """A dense layer to 4×4, then upsampling and a 3×3 convolution until the image has its size."""

    @nn.compact
    def __call__(self, condition: Condition, noise: Noise, train: bool = False) -> Images:
        first, *later = level_widths(self.width, self.image_size)
        x = nn.relu(BatchNorm()(self.first_grid(jnp.concatenate([condition, noise], -1), first), train))
        for features in later:
            x = nn.relu(
                BatchNorm()(UpsampleConv(features, use_bias=False, gain=0.6, dtype=self.dtype)(x), train)
            )
        return jnp.tanh(UpsampleConv(3, gain=0.6, dtype=self.dtype)(x).astype(jnp.float32))


class ThoughtVizGenerator(_Generator):
    """Noise with learned means and deviations is multiplied by the code, then 5×5 transposed convolutions."""

    @nn.compact
    def __call__(self, condition: Condition, noise: Noise, train: bool = False) -> Images:
        x = condition
        if noise.shape[-1]:
            mean = self.param("noise_mean", nn.initializers.normal(1.0), noise.shape[-1:])
            deviation = self.param("noise_deviation", nn.initializers.constant(0.5), noise.shape[-1:])
            x *= jnp.tanh(dense(condition.shape[-1], dtype=self.dtype)(mean + deviation * noise))
        first, *later = level_widths(self.width, self.image_size)
        x = nn.relu(BatchNorm()(self.first_grid(x, first), train))
        for features in later:
            x = nn.relu(
                BatchNorm()(
                    ConvTranspose(features, 5, 2, use_bias=False, gain=0.6, dtype=self.dtype)(x), train
                )
            )
        return jnp.tanh(ConvTranspose(3, 5, 2, dtype=self.dtype)(x).astype(jnp.float32))


class ModulatedGenerator(_Generator):
    """The demo's: the condition and the noise also set the gain and shift of every normalisation."""

    @nn.compact
    def __call__(self, condition: Condition, noise: Noise, train: bool = False) -> Images:
        style = jnp.concatenate([leaky_relu(dense(64, dtype=self.dtype)(condition)), noise], -1)
        first, *later = level_widths(self.width, self.image_size)
        x = self.modulate(self.first_grid(style, first), style, 0.2, train)
        for features in later:
            x = self.modulate(UpsampleConv(features, use_bias=False, dtype=self.dtype)(x), style, 0.2, train)
        # The factor slows Adam's steps on the last layer, which would drive tanh into saturation.
        return jnp.tanh(0.25 * UpsampleConv(3, dtype=self.dtype)(x).astype(jnp.float32))


class StyledGenerator(_Generator):
    """Ours: `modulated` behind a small network, with a direct path from the noise to every level."""

    @nn.compact
    def __call__(self, condition: Condition, noise: Noise, train: bool = False) -> Images:
        # Dividing by the length slows Adam's steps, under which the condition would drown the noise.
        batch, length = len(condition), condition.shape[-1] ** 0.5
        style = jnp.concatenate(
            [dense(64, gain=0.3 * length, dtype=self.dtype)(condition / length), noise], -1
        )
        for _ in range(2):
            style = leaky_relu(dense(256, dtype=self.dtype)(style))

        def add_grain(x: Images) -> Images:
            side, maps = x.shape[1], 4 if x.shape[1] < 32 else 1
            grain = dense(side * side * maps, use_bias=False, dtype=self.dtype)(noise).reshape(-1, maps)
            return x + dense(x.shape[-1], gain=0.15, use_bias=False, dtype=self.dtype)(grain).reshape(x.shape)

        first, *later = styled_widths(self.width, self.image_size)
        x = self.modulate(self.first_grid(style, first), style, 0.5, train)
        for features in later:
            x = UpsampleConv(features, use_bias=False, gain=0.6, dtype=self.dtype)(x)
            x = self.modulate(add_grain(x) if noise.shape[-1] else x, style, 0.5, train)
        # A smooth image at half the size, and 2×2 pixels of detail for each of its own.
        side = x.shape[1]
        outputs = dense(15, gain=0.6, dtype=self.dtype)(x.reshape(-1, x.shape[-1])).astype(jnp.float32)
        smooth = mix_places(doubling(side), stored(outputs[:, :3]).reshape(batch, side, side, 3))
        detail = stored(stored(outputs[:, 3:]).reshape(batch, side, side, 2, 6).swapaxes(2, 3))
        return jnp.tanh(smooth + 0.3 * detail.reshape(smooth.shape))


GENERATORS = {
    "styled": StyledGenerator,
    "modulated": ModulatedGenerator,
    "paper": PaperGenerator,
    "thoughtviz": ThoughtVizGenerator,
}
