"""One step of the GAN, for the paper, its baselines and our recipe alike."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, Int, PRNGKeyArray, UInt8

from eeg2img_jax import losses
from eeg2img_jax.decoders import ExtraLoss
from eeg2img_jax.decoders.gan.discriminators import Opinion
from eeg2img_jax.models.augment.images import differentiable_augment
from eeg2img_jax.models.convolution import Images
from eeg2img_jax.models.layers import from_pixels
from eeg2img_jax.models.sharding import device_mean, local_share
from eeg2img_jax.training.loop import Variables
from eeg2img_jax.training.supervised import Network, update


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


class GanState(NamedTuple):
    generator: Network
    discriminator: Network
    average: Variables  # of the generator's variables; empty if the recipe keeps none
    updates: Int[Array, ""]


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

    @property
    def weights(self) -> dict[str, float]:
        """The generator's losses that are switched on."""
        weights = {
            "adversarial": self.adversarial_weight,
            "classification": self.class_weight,
            "perceptual": self.perceptual_weight,
            "anchor": self.anchor_weight if self.noise_dim else 0.0,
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


def gan_init(key: PRNGKeyArray, *, recipe: GanRecipe, condition_size: int) -> GanState:
    generator_key, discriminator_key = jax.random.split(key)
    inputs = jnp.zeros((1, condition_size)), jnp.zeros((1, recipe.noise_dim))
    images, generator = recipe.generator.init_with_output(generator_key, *inputs)
    discriminator = recipe.discriminator.init(discriminator_key, images, jnp.zeros(1, jnp.int32))
    return GanState(
        Network(dict(generator), recipe.generator_optimizer.init(generator["params"])),
        Network(dict(discriminator), recipe.discriminator_optimizer.init(discriminator["params"])),
        jax.tree.map(jnp.copy, dict(generator)) if recipe.average_decay else {},
        jnp.int32(0),
    )


def draw_batch(data: Any, key: PRNGKeyArray, *, recipe: GanRecipe) -> GanBatch:
    """Windows at random, each with a random real image of its class."""
    data = jax.tree.map(jnp.asarray, data)
    window_key, image_key, noise_key = jax.random.split(jax.random.split(key, 4)[0], 3)
    windows = jax.random.randint(window_key, (recipe.batch_size,), 0, len(data.labels))
    labels = data.labels[windows]
    images = data.class_start[labels] + jax.random.randint(
        image_key, labels.shape, 0, data.class_count[labels]
    )
    noise = jax.random.normal(noise_key, (recipe.batch_size, recipe.noise_dim))
    anchored = (jnp.arange(recipe.batch_size) % 2 == 0) & ("anchor" in recipe.weights)
    # Some noise stays, so that the generator learns the space around an anchor and not the point.
    noise = jnp.where(anchored[:, None], 0.954 * data.anchors[images] + 0.3 * noise, noise)
    windows, labels, images, noise, anchored = map(local_share, (windows, labels, images, noise, anchored))
    return GanBatch(
        data.conditions[windows],
        noise,
        labels,
        from_pixels(data.pixels[images]),
        data.features[images],
        anchored,
        data.classifier,
    )


def gan_step(
    state: GanState, data: GanData, key: PRNGKeyArray, *, recipe: GanRecipe
) -> tuple[GanState, dict[str, Float[Array, ""]]]:
    """`gan_update` on a batch that is drawn on the device."""
    return gan_update(state, draw_batch(data, key, recipe=recipe), key, recipe=recipe)


def gan_update(
    state: GanState, batch: GanBatch, key: PRNGKeyArray, *, recipe: GanRecipe
) -> tuple[GanState, dict[str, Float[Array, ""]]]:
    """Updates the discriminator, then the generator against the new discriminator.

    The generator runs forward once, and both updates use those images.
    """
    _, real_key, fake_key, generator_key = jax.random.split(key, 4)  # the first drew the batch

    def generate(params: Any) -> Any:
        variables = {**state.generator.variables, "params": params}
        return recipe.generator.apply(variables, batch.conditions, batch.noise, True, mutable=["batch_stats"])

    def judge(params: Any, images: Images, key: PRNGKeyArray) -> tuple[Opinion, Images]:
        augment_key, dropout_key = jax.random.split(key)
        if recipe.augment:
            images = differentiable_augment(augment_key, images, recipe.augment)
        variables = {**state.discriminator.variables, "params": params}
        opinion: Any = recipe.discriminator.apply(
            variables, images, batch.labels, rngs={"dropout": dropout_key}
        )
        return opinion, images

    def discriminator_objective(params: Any) -> Array:
        on_real, on_fake = judge(params, batch.real, real_key)[0], judge(params, fake, fake_key)[0]
        loss = losses.discriminator_loss(on_real.real, on_fake.real)
        for opinion in (on_real, on_fake):
            if opinion.class_logits is not None:
                loss += losses.class_loss(opinion.class_logits, batch.labels)
        return loss.mean()

    def generator_objective(images: Images) -> tuple[Array, dict[str, Array]]:
        # XLA drops whatever no weighted term uses, such as the classifier.
        opinion, seen = judge(discriminator.variables["params"], images, generator_key)
        # Augmentation makes the frozen classifier harder to fool with a pattern.
        classified: Any = recipe.classifier.apply(batch.classifier, seen)
        features, logits = classified[0], opinion.class_logits if recipe.class_head else classified[1]
        assert logits is not None, "class_head needs a discriminator that has one"
        terms = {
            "adversarial": losses.adversarial_loss(opinion.real),
            "classification": losses.class_loss(logits, batch.labels),
            "perceptual": losses.perceptual_loss(batch.real_features, features),
        }
        terms["anchor"] = 2 * batch.anchored * losses.anchor_loss(batch.real, images)
        if recipe.extra_loss:
            terms["extra"] = recipe.extra_loss(images, batch.real, batch.labels)
        means = {name: terms[name].mean() for name in recipe.weights}
        return sum((weight * means[name] for name, weight in recipe.weights.items()), jnp.zeros(())), means

    fake, backward, statistics = jax.vjp(generate, state.generator.variables["params"], has_aux=True)
    loss, gradients = jax.value_and_grad(discriminator_objective)(state.discriminator.variables["params"])
    discriminator = update(state.discriminator, recipe.discriminator_optimizer, gradients, {})
    image_gradients, metrics = jax.grad(generator_objective, has_aux=True)(fake)
    generator = update(state.generator, recipe.generator_optimizer, backward(image_gradients)[0], statistics)

    average, updates = state.average, state.updates + 1
    if recipe.average_decay:
        # Spans about a tenth of the steps so far, so a short run's average does not lag.
        decay = jnp.minimum(recipe.average_decay, updates / (updates + 20))
        average = optax.incremental_update(generator.variables, average, 1 - decay)
    return GanState(generator, discriminator, average, updates), device_mean(
        {"discriminator": loss, **metrics}
    )
