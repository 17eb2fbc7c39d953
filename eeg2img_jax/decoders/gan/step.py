"""One step of the GAN, for the paper, its baselines and our recipe alike."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, Int, PRNGKeyArray

from eeg2img_jax import losses
from eeg2img_jax.decoders.gan.discriminators import Opinion
from eeg2img_jax.decoders.gan.recipe import GanBatch, GanData, GanRecipe, draw_batch
from eeg2img_jax.decoders.gan.views import Views, blank_views, stage_distance, views
from eeg2img_jax.models.augment.images import differentiable_augment, nudge
from eeg2img_jax.models.convolution import Images
from eeg2img_jax.models.sharding import device_mean
from eeg2img_jax.training.loop import Variables
from eeg2img_jax.training.supervised import Network, update


class GanState(NamedTuple):
    generator: Network
    discriminator: Network
    average: Variables  # of the generator's variables; empty if the recipe keeps none
    updates: Int[Array, ""]


def gan_init(key: PRNGKeyArray, *, recipe: GanRecipe, condition_size: int) -> GanState:
    generator_key, discriminator_key = jax.random.split(key)
    inputs = jnp.zeros((1, condition_size)), jnp.zeros((1, recipe.noise_dim))
    images, generator = recipe.generator.init_with_output(generator_key, *inputs)
    seen = blank_views(images) if recipe.backbone else images
    discriminator = recipe.discriminator.init(discriminator_key, seen, jnp.zeros(1, jnp.int32))
    return GanState(
        Network(dict(generator), recipe.generator_optimizer.init(generator["params"])),
        Network(dict(discriminator), recipe.discriminator_optimizer.init(discriminator["params"])),
        jax.tree.map(jnp.copy, dict(generator)) if recipe.average_decay else {},
        jnp.int32(0),
    )


def gan_step(
    state: GanState, data: GanData, key: PRNGKeyArray, *, recipe: GanRecipe
) -> tuple[GanState, dict[str, Float[Array, ""]]]:
    """`gan_update` on a batch that is drawn on the device."""
    return gan_update(state, draw_batch(data, key, recipe=recipe), key, recipe=recipe)


def _discriminator_loss(on_real: Opinion, on_fake: Opinion, labels: Array) -> Float[Array, " batch"]:
    if on_real.places:
        return jnp.stack(list(map(losses.hinge_loss, on_real.places, on_fake.places))).sum(0)
    loss = losses.discriminator_loss(on_real.real, on_fake.real)
    for opinion in (on_real, on_fake):
        if opinion.class_logits is not None:
            loss += losses.class_loss(opinion.class_logits, labels)
    return loss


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

    def augment(images: Images, key: PRNGKeyArray) -> Images:
        augment_key = jax.random.split(key)[0]
        return differentiable_augment(augment_key, images, recipe.augment) if recipe.augment else images

    def view(images: Images) -> Views:
        # Without the nudge, the generator finds a pattern that suits the backbone's grid.
        images = jnp.where(batch.anchored[:, None, None, None], images, nudge(fake_key, images))
        return views(batch.backbone, augment(images, real_key), dtype=recipe.dtype)

    def judge(variables: Variables, seen: Any, key: PRNGKeyArray) -> tuple[Opinion, Variables]:
        rngs = {"dropout": jax.random.split(key)[1]}
        judged: Any = recipe.discriminator.apply(
            variables, seen, batch.labels, rngs=rngs, mutable=["spectral"]
        )
        return judged

    def discriminator_objective(params: Any) -> tuple[Array, Variables]:
        variables = {**state.discriminator.variables, "params": params}
        (on_real, changed), (on_fake, _) = judge(variables, real, real_key), judge(variables, seen, fake_key)
        return _discriminator_loss(on_real, on_fake, batch.labels).mean(), changed

    def generator_objective(images: Images, seen: Any) -> tuple[Array, dict[str, Array]]:
        # Augmentation also makes the frozen classifier harder to fool with a pattern.
        augmented = augment(images, generator_key)
        opinion = judge(discriminator.variables, seen if recipe.backbone else augmented, generator_key)[0]
        share = batch.anchored * (1 if recipe.paired else 2)
        terms = {
            "adversarial": -opinion.real if opinion.places else losses.adversarial_loss(opinion.real),
            "anchor": share * losses.anchor_loss(batch.real, images),
        }
        # XLA drops whatever no weighted term uses.
        if batch.classifier:
            classified: Any = recipe.classifier.apply(batch.classifier, augmented)
            features, logits = classified
            terms["classification"] = losses.class_loss(logits, batch.labels)
            if not recipe.backbone:
                terms["perceptual"] = losses.perceptual_loss(batch.real_features, features)
        if recipe.class_head:
            assert opinion.class_logits is not None, "class_head needs a discriminator that has one"
            terms["classification"] = losses.class_loss(opinion.class_logits, batch.labels)
        if recipe.backbone:
            terms["perceptual"] = share * stage_distance(tuple(real), seen)
        if recipe.extra_loss:
            terms["extra"] = recipe.extra_loss(images, batch.real, batch.labels)
        means = {name: terms[name].mean() for name in recipe.weights}
        return sum((weight * means[name] for name, weight in recipe.weights.items()), jnp.zeros(())), means

    fake, backward, statistics = jax.vjp(generate, state.generator.variables["params"], has_aux=True)
    real: Views | Images
    seen: Any
    if recipe.backbone:  # It is most of the step's cost, so it too runs forward once.
        real = views(batch.backbone, augment(batch.real, real_key), batch.real_stages, recipe.dtype)
        seen, view_backward = jax.vjp(view, fake)
    else:
        real, seen = augment(batch.real, real_key), augment(fake, fake_key)
    (loss, changed), gradients = jax.value_and_grad(discriminator_objective, has_aux=True)(
        state.discriminator.variables["params"]
    )
    discriminator = update(state.discriminator, recipe.discriminator_optimizer, gradients, changed)
    (image_gradients, view_gradients), metrics = jax.grad(generator_objective, (0, 1), has_aux=True)(
        fake, seen
    )
    if recipe.backbone:
        image_gradients += view_backward(view_gradients)[0]
    generator = update(state.generator, recipe.generator_optimizer, backward(image_gradients)[0], statistics)

    average, updates = state.average, state.updates + 1
    if recipe.average_decay:
        # Spans about a tenth of the steps so far, so a short run's average does not lag.
        decay = jnp.minimum(recipe.average_decay, updates / (updates + 20))
        average = optax.incremental_update(generator.variables, average, 1 - decay)
    return GanState(generator, discriminator, average, updates), device_mean(
        {"discriminator": loss, **metrics}
    )
