"""What a GAN trains on and with, and the batch that each step draws."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.typing import DTypeLike
from jaxtyping import Array, Float, Int, PRNGKeyArray, UInt8

from eeg2img_jax.decoders import ExtraLoss
from eeg2img_jax.decoders.gan.views import Backbone, Views
from eeg2img_jax.models.convolution import Images
from eeg2img_jax.models.fusion import stored
from eeg2img_jax.models.layers import from_pixels
from eeg2img_jax.models.sharding import local_share
from eeg2img_jax.training.loop import Variables


class GanData(NamedTuple):
    """All that is frozen, computed once. Images are sorted by class."""

    conditions: Float[Array | np.ndarray, "windows condition"]
    labels: Int[Array | np.ndarray, " windows"]
    pixels: UInt8[Array | np.ndarray, "images size size 3"]
    features: Float[Array | np.ndarray, "images features"]
    anchors: Float[Array | np.ndarray, "images noise"]  # see `image_anchors`
    class_start: Int[Array | np.ndarray, " classes"]
    class_count: Int[Array | np.ndarray, " classes"]
    classifier: Variables
    backbone: Backbone | None = None
    stages: tuple[Any, ...] = ()  # `stage_views` of every image, where they fit in memory
    pictures: Int[Array | np.ndarray, " windows"] | None = None  # each window's own image, if it has one


@dataclass(frozen=True)
class GanRecipe:
    """What is fixed while a GAN trains. The numbers are the `gan` keys of the same names."""

    generator: nn.Module
    discriminator: nn.Module
    classifier: nn.Module
    generator_optimizer: optax.GradientTransformation
    discriminator_optimizer: optax.GradientTransformation
    batch_size: int
    noise_dim: int = 0
    adversarial_weight: float = 1.0
    class_weight: float = 1.0
    perceptual_weight: float = 1.0
    anchor_weight: float = 0.0
    class_head: bool = False  # the class loss comes from the discriminator, as in AC-GAN
    augment: float = 0.0
    average_decay: float = 0.0
    extra_loss: ExtraLoss | None = None
    backbone: bool = False  # the discriminator and the perceptual loss see through `GanData.backbone`
    paired: bool = False  # every image must resemble its window's own, from `GanData.pictures`
    dtype: DTypeLike = jnp.float32  # of the backbone's views

    @property
    def weights(self) -> dict[str, float]:
        """The generator's losses that are switched on."""
        anchored = bool(self.anchor_weight and (self.noise_dim or self.paired))
        weights = {
            "adversarial": self.adversarial_weight,
            "classification": self.class_weight,
            "perceptual": self.perceptual_weight if anchored or not self.backbone else 0.0,
            "anchor": self.anchor_weight if anchored else 0.0,
            "extra": float(self.extra_loss is not None),
        }
        return {name: weight for name, weight in weights.items() if weight}


class GanBatch(NamedTuple):
    conditions: Array
    noise: Array
    labels: Array
    real: Images
    real_features: Array
    anchored: Array
    classifier: Variables
    backbone: Backbone | None = None
    real_stages: Views = ()


def draw_batch(data: Any, key: PRNGKeyArray, *, recipe: GanRecipe) -> GanBatch:
    """Windows at random, each with a random real image of its class."""
    data = jax.tree.map(jnp.asarray, data)
    window_key, image_key, noise_key = jax.random.split(jax.random.split(key, 4)[0], 3)
    windows = jax.random.randint(window_key, (recipe.batch_size,), 0, len(data.labels))
    labels = data.labels[windows]
    noise = jax.random.normal(noise_key, (recipe.batch_size, recipe.noise_dim))
    if recipe.paired:
        images, anchored = data.pictures[windows], jnp.ones(recipe.batch_size, bool)
    else:
        within_class = jax.random.randint(image_key, labels.shape, 0, data.class_count[labels])
        images = data.class_start[labels] + within_class
        anchored = (jnp.arange(recipe.batch_size) % 2 == 0) & ("anchor" in recipe.weights)
        # Some noise stays, so that the generator learns the space around an anchor and not the point.
        noise = jnp.where(anchored[:, None], 0.954 * data.anchors[images] + 0.3 * noise, noise)
    windows, labels, images, noise, anchored = map(local_share, (windows, labels, images, noise, anchored))
    return GanBatch(
        data.conditions[windows],
        noise,
        labels,
        stored(from_pixels(data.pixels[images])),
        data.features[images],
        anchored,
        data.classifier,
        data.backbone,
        tuple(stage[images].astype(recipe.dtype) for stage in data.stages),
    )
