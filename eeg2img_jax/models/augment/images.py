"""Random changes to images in [-1, 1]. All are differentiable, so a generator can learn through them."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from eeg2img_jax.models.convolution import Images
from eeg2img_jax.models.sharding import local_share, shard_count


def _uniform(key: PRNGKeyArray, images: Images, count: int) -> Float[Array, "count batch"]:
    return local_share(jax.random.uniform(key, (len(images) * shard_count(), count))).T


def shift(key: PRNGKeyArray, images: Images) -> Images:
    """Moves each image by up to an eighth of its side, and repeats the edge.

    Rows and columns are picked by matrix products, whose gradient needs no scatter.
    """
    size = images.shape[1]
    offsets = jnp.floor(_uniform(key, images, 2) * (2 * (size // 8) + 1)).astype(jnp.int32) - size // 8
    rows, columns = jax.nn.one_hot(jnp.clip(jnp.arange(size) + offsets[..., None], 0, size - 1), size)
    return jnp.einsum("bjw,biwc->bijc", columns, jnp.einsum("bih,bhwc->biwc", rows, images))


def nudge(key: PRNGKeyArray, images: Images) -> Images:
    """Moves all images alike by up to two pixels, and mirrors the edge."""
    top, left = jax.random.randint(key, (2,), 0, 5)
    padded = jnp.pad(images, [(0, 0), (2, 2), (2, 2), (0, 0)], mode="reflect")
    return jax.lax.dynamic_slice(padded, (0, top, left, 0), images.shape)


def recolour(key: PRNGKeyArray, images: Images, strength: float) -> Images:
    """Changes brightness, saturation and contrast."""
    brightness, saturation, contrast = strength * (_uniform(key, images, 3)[..., None, None, None] - 0.5)
    grey, mean = images.mean(-1, keepdims=True), images.mean((1, 2, 3), keepdims=True)
    saturated = grey + (images - grey) * (1 + 2 * saturation)
    return mean + (saturated - mean) * (1 + contrast) + brightness


def differentiable_augment(key: PRNGKeyArray, images: Images, strength: float) -> Images:
    """The colour and translation parts of DiffAugment (Zhao et al., 2020). `strength` scales the first."""
    colour_key, shift_key = jax.random.split(key)
    return shift(shift_key, recolour(colour_key, images, strength))
