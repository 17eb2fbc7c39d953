"""Image classifiers. Each takes images in [-1, 1], or bytes, and gives `(features, logits)`."""

import flax.linen as nn
import jax.numpy as jnp
from jax.typing import DTypeLike
from jaxtyping import Array

from eeg2img_jax.models.layers import BatchNorm, Conv, Dropout, PooledConv, dense, from_pixels

_RELU_GAIN = 2**0.5


def _as_images(x: Array) -> Array:
    return from_pixels(x) if x.dtype == jnp.uint8 else x


class ImageClassifier(nn.Module):
    """The paper's classifier. Its 64 features are those of the perceptual loss."""

    classes: int
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, images: Array, train: bool = False) -> tuple[Array, Array]:
        x = _as_images(images)
        for layer, features in enumerate((32, 32, 64)):
            # ReLU and the maximum commute, and after pooling there is a quarter as much to do.
            x = nn.relu(PooledConv(features, gain=_RELU_GAIN, name=f"Conv_{layer}", dtype=self.dtype)(x))
        x = nn.relu(dense(128, _RELU_GAIN, dtype=self.dtype)(x.reshape(len(x), -1)))
        x = nn.relu(dense(64, _RELU_GAIN, dtype=self.dtype)(Dropout(0.25)(x, train)))
        return x.astype(jnp.float32), dense(self.classes, dtype=self.dtype)(x).astype(jnp.float32)


class LocalJudge(nn.Module):
    """A judge for runs without pretrained weights, built unlike the classifier that the GAN must please."""

    classes: int
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, images: Array, train: bool = False) -> tuple[Array, Array]:
        x, features = _as_images(images), 24
        while x.shape[1] > 4:
            x = nn.relu(BatchNorm()(Conv(features, 4, 2, use_bias=False, dtype=self.dtype)(x), train))
            features = min(2 * features, 128)
        x = nn.relu(BatchNorm()(Conv(features, use_bias=False, dtype=self.dtype)(x), train)).mean((1, 2))
        return x.astype(jnp.float32), dense(self.classes, dtype=self.dtype)(x).astype(jnp.float32)
