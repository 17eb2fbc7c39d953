"""Random changes to images in [-1, 1]. All are differentiable, so a generator can learn through them."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from eeg2img_jax.models.convolution import Images
from eeg2img_jax.models.devices import local_share, shard_count


def _uniform(key: PRNGKeyArray, images: Images, count: int) -> Float[Array, "count batch"]:
    return local_share(jax.random.uniform(key, (len(images) * shard_count(), count))).T


def flip(key: PRNGKeyArray, images: Images) -> Images:
    """Mirrors half of the images."""
    return jnp.where(_uniform(key, images, 1)[0, :, None, None, None] < 0.5, images[:, :, ::-1], images)


def shift(key: PRNGKeyArray, images: Images) -> Images:
    """Moves each image by up to an eighth of its side, and repeats the edge.

    Rows and columns are picked by matrix products, whose gradient needs no scatter.
    """
    size = images.shape[1]
    offsets = jnp.floor(_uniform(key, images, 2) * (2 * (size // 8) + 1)).astype(jnp.int32) - size // 8
    rows, columns = jax.nn.one_hot(jnp.clip(jnp.arange(size) + offsets[..., None], 0, size - 1), size)
    return jnp.einsum("bjw,biwc->bijc", columns, jnp.einsum("bih,bhwc->biwc", rows, images))


def recolour(key: PRNGKeyArray, images: Images, strength: float = 1.0) -> Images:
    """Changes brightness, saturation and contrast."""
    brightness, saturation, contrast = strength * (_uniform(key, images, 3)[..., None, None, None] - 0.5)
    grey, mean = images.mean(-1, keepdims=True), images.mean((1, 2, 3), keepdims=True)
    saturated = grey + (images - grey) * (1 + 2 * saturation)
    return mean + (saturated - mean) * (1 + contrast) + brightness


def cut_out(key: PRNGKeyArray, images: Images, share: float = 0.5) -> Images:
    """Greys out a square whose side is `share` of the image's."""
    size = images.shape[1]
    rows, columns = jnp.abs(jnp.arange(size) - size * _uniform(key, images, 2)[..., None]) < size * share / 2
    return jnp.where(rows[:, :, None, None] & columns[:, None, :, None], 0, images)


def differentiable_augment(key: PRNGKeyArray, images: Images, strength: float = 1.0) -> Images:
    """DiffAugment (Zhao et al., 2020), for all that the discriminator sees."""
    colour_key, shift_key, cut_key = jax.random.split(key, 3)
    return cut_out(cut_key, shift(shift_key, recolour(colour_key, images, strength)), strength / 2)
