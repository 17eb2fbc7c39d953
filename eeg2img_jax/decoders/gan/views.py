"""What our discriminator sees of an image: the stages of a frozen ResNet-18, and the finest detail."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import DTypeLike
from jaxtyping import Array, Float, UInt8
from safetensors.numpy import load_file

from eeg2img_jax import losses
from eeg2img_jax.models import sharding
from eeg2img_jax.models.convolution import Images
from eeg2img_jax.models.fusion import stored
from eeg2img_jax.models.layers import doubling, from_pixels, mix_places
from eeg2img_jax.runtime import devices
from eeg2img_jax.vision import resnet, resnet_cpu

# Each four places in a row form a square, as do each four such squares, and so on.
Views = tuple[Float[Array, "batch places channels"], ...]
NO_VIEWS: Views = ()
STAGES = len(resnet.WIDTHS)
_LEAST_SIZE = 64  # smaller images are enlarged, or the last stages would see next to nothing
_MOMENT_IMAGES = 256
_MOST_KEPT_BYTES = 2**29


class Backbone(NamedTuple):
    """ResNet-18, with the mean and deviation of each stage's channels over the real images."""

    params: resnet.Params
    means: tuple[Any, ...]
    deviations: tuple[Any, ...]


def _in_squares(maps: Images) -> Float[Array, "batch places channels"]:
    levels = maps.shape[1].bit_length() - 1
    count, channels = len(maps), maps.shape[-1]
    split = maps.reshape(count, *[2] * 2 * levels, channels)
    order = [axis for level in range(1, levels + 1) for axis in (level, levels + level)]
    return split.transpose(0, *order, -1).reshape(count, -1, channels)


def stage_views(backbone: Backbone, images: Images, dtype: DTypeLike = jnp.float32) -> Views:
    size = max(images.shape[1], _LEAST_SIZE)
    images = jax.image.resize(images, (len(images), size, size, 3), "bilinear")
    if sharding.on_cpu():  # Minimal filtering magnifies rounding, so it stays in float32.
        stages = resnet_cpu.resnet_stages(backbone.params, images)
    else:
        stages = resnet.resnet_stages(backbone.params, images, dtype)
    return tuple(
        ((stored(_in_squares(maps)) - mean) / deviation).astype(dtype)
        for maps, mean, deviation in zip(stages, backbone.means, backbone.deviations, strict=True)
    )


def detail_views(images: Images) -> Views:
    """What halving the image would lose, in cells of 4×4. ResNet hardly sees it, so patterns hide there."""
    count, size = images.shape[:2]
    detail = images - mix_places(doubling(size // 2) @ np.kron(np.eye(size // 2), [0.5, 0.5]), images)
    cells = detail.reshape(count, size // 4, 4, size // 4, -1).swapaxes(2, 3)
    return (_in_squares(6 * cells.reshape(count, size // 4, size // 4, -1)),)


def views(backbone: Any, images: Images, stages: Views = NO_VIEWS, dtype: DTypeLike = jnp.float32) -> Views:
    """`stages` are the images' `stage_views`, if those are known."""
    return (stages or stage_views(backbone, images, dtype)) + detail_views(images)


def blank_views(images: Images) -> Views:
    """Zeros in the shapes that `views` gives."""
    places = (max(images.shape[1], _LEAST_SIZE) // 4) ** 2
    stages = [
        jnp.zeros((len(images), places >> 2 * index, width)) for index, width in enumerate(resnet.WIDTHS)
    ]
    return views(None, images, tuple(stages))


def stage_distance(real: Views, fake: Views) -> Float[Array, " batch"]:
    """The perceptual loss, summed over ResNet's stages."""
    rows = ([view.reshape(len(view), -1) for view in side[:STAGES]] for side in (real, fake))
    return jnp.stack(list(map(losses.perceptual_loss, *rows))).sum(0)


def _stages_of_pixels(backbone: Backbone, pixels: Array) -> Views:
    return tuple(view.astype(jnp.float16) for view in stage_views(backbone, from_pixels(pixels)))


def load_backbone(weights: Path, pixels: UInt8[np.ndarray, "images size size 3"]) -> Backbone:
    params = resnet.params_from_torch(load_file(weights))
    if sharding.on_cpu():
        params = resnet_cpu.prepare(params, max(pixels.shape[1], _LEAST_SIZE))
    zeros, ones = (tuple(np.full(width, value, np.float32) for width in resnet.WIDTHS) for value in (0, 1))
    sample = pixels[:: -(-len(pixels) // _MOMENT_IMAGES)]
    stages = devices.map_batches(_stages_of_pixels, Backbone(params, zeros, ones), sample, batch_size=32)
    rows = [stage.reshape(-1, stage.shape[-1]).astype(np.float32) for stage in stages]
    return Backbone(params, tuple(x.mean(0) for x in rows), tuple(x.std(0) + 0.05 for x in rows))


def stages_that_fit(backbone: Backbone, pixels: UInt8[np.ndarray, "images size size 3"]) -> Views:
    """`stage_views` of every image in half precision, which spares a fifth of a step; none if too large."""
    shapes = jax.eval_shape(_stages_of_pixels, backbone, pixels[:1])
    if 2 * len(pixels) * sum(shape.size for shape in shapes) > _MOST_KEPT_BYTES:
        return NO_VIEWS
    return devices.map_batches(_stages_of_pixels, backbone, pixels, batch_size=32)


def summary(stages: tuple[Any, ...]) -> Float[np.ndarray, "images features"]:
    """The third stage's means over the image's quarters, and the last stage's over all of it."""
    third, last = stages[-2:]
    quarters = third.reshape(len(third), 4, -1, third.shape[-1]).mean(2, dtype=np.float32)
    return np.hstack([quarters.reshape(len(third), -1), last.mean(1, dtype=np.float32)])


def describer(backbone: Backbone) -> Callable[[np.ndarray], np.ndarray]:
    """From pixels to their `summary`, in bounded memory."""
    stages = devices.batched(_stages_of_pixels, backbone, batch_size=32)
    return lambda pixels: np.concatenate(
        [summary(stages(pixels[at : at + 32])) for at in range(0, len(pixels), 32)]
    )


def flops(size: int) -> float:
    """Of one image's pass through the backbone on a CPU, roughly."""
    return 1.4e8 * (max(size, _LEAST_SIZE) / _LEAST_SIZE) ** 2
