"""The GAN's stage: its recipe from the config, its frozen data, and the choice of the best generator."""

from functools import partial
from typing import NamedTuple

import flax.linen as nn
import numpy as np
import optax
from jaxtyping import Float, Int
from ml_collections import ConfigDict
from scipy.spatial.distance import cdist, pdist

from eeg2img_jax.data.records import ImageSet
from eeg2img_jax.decoders import ExtraLoss
from eeg2img_jax.decoders.gan.discriminators import DISCRIMINATORS
from eeg2img_jax.decoders.gan.generators import GENERATORS
from eeg2img_jax.decoders.gan.step import GanData, GanRecipe, draw_batch, gan_init, gan_update
from eeg2img_jax.models.classifiers import ImageClassifier
from eeg2img_jax.models.layers import to_pixels
from eeg2img_jax.runtime import devices
from eeg2img_jax.training.classifier import frozen
from eeg2img_jax.training.loop import Source, Stage, Variables

_VALIDATION_IMAGES = 512


class Conditions(NamedTuple):
    """For some windows: what the generator gets, and the class that it should draw."""

    values: Float[np.ndarray, "windows condition"]
    labels: Int[np.ndarray, " windows"]


def gan_recipe(config: ConfigDict, classes: int, extra_loss: ExtraLoss | None = None) -> GanRecipe:
    gan = config.gan
    adam = partial(optax.adam, b1=gan.beta1, b2=gan.beta2)
    return GanRecipe(
        generator=GENERATORS[gan.generator](gan.width, config.data.image_size),
        discriminator=DISCRIMINATORS[gan.discriminator](gan.width, classes),
        classifier=ImageClassifier(classes),
        generator_optimizer=adam(gan.learning_rate),
        discriminator_optimizer=adam(gan.learning_rate * gan.discriminator_rate_ratio),
        batch_size=devices.whole_batch(gan.batch_size),
        noise_dim=gan.noise_dim,
        adversarial_weight=gan.adversarial_weight,
        class_weight=gan.class_weight,
        perceptual_weight=gan.perceptual_weight,
        anchor_weight=gan.anchor_weight,
        class_head=gan.discriminator == "acgan",
        augment=gan.augment,
        average_decay=gan.average_decay,
        extra_loss=extra_loss,
    )


def _thumbnails(pixels: np.ndarray, side: int = 4) -> Float[np.ndarray, "images values"]:
    cell = pixels.shape[1] // side
    return (
        pixels.reshape(-1, side, cell, side, cell, 3).mean((2, 4), dtype=np.float32).reshape(len(pixels), -1)
    )


def image_anchors(images: ImageSet, noise_dim: int, seed: int) -> Float[np.ndarray, "images noise"]:
    """Each image's own place in the noise: its whitened principal components within its class.

    Half of a batch is drawn from anchors and must resemble their images. That teaches shapes far sooner than
    a discriminator does, and leaves no kind of image out. Noise fills in for components that a class lacks.
    """
    anchors = np.random.default_rng(seed).standard_normal((len(images), noise_dim), np.float32)
    for label in np.unique(images.label) if noise_dim else ():
        rows = np.flatnonzero(images.label == label)
        thumbnails = _thumbnails(images.pixels[rows], side=16).astype(np.float64)
        places, spreads, _ = np.linalg.svd(thumbnails - thumbnails.mean(0), full_matrices=False)
        places = places[:, spreads > 1e-3][:, :noise_dim]
        # The sign of a component is arbitrary, and must not change when a run moves to another machine.
        signs = np.sign(np.sum(places**3, axis=0) + 1e-9)
        anchors[rows, : places.shape[1]] = places * signs * np.sqrt(len(rows))
    return anchors


def _energy_distance(generated: np.ndarray, real: np.ndarray) -> float:
    """0 only for equal distributions, so a wrong class and a lack of variety both raise it."""
    within = sum(pdist(part).mean() for part in (generated, real) if len(part) > 1)
    return 2 * cdist(generated, real).mean() - within


def gan_stage(
    config: ConfigDict,
    training: Conditions,
    validation: Conditions,
    images: ImageSet,
    classifier: Variables,
    extra_loss: ExtraLoss | None = None,
) -> Stage:
    recipe = gan_recipe(config, len(images.classes), extra_loss)
    images = images.take(np.argsort(images.label, kind="stable"))
    counts = np.bincount(images.label, minlength=len(images.classes)).astype(np.int32)
    classify = frozen(recipe.classifier, classifier)
    features = classify(images.pixels)[0]

    random = np.random.default_rng(config.seed)
    chosen = np.resize(random.permutation(len(validation.labels)), _VALIDATION_IMAGES)
    conditions, labels = validation.values[chosen], validation.labels[chosen]
    noise = random.standard_normal((len(chosen), recipe.noise_dim), np.float32)
    # The classifier's features ignore much that varies within a class; thumbnails keep it.
    real_parts = features, _thumbnails(images.pixels)
    scales = [max(np.sqrt(part.var(0).sum()), 1e-6) for part in real_parts]

    def describe(*parts: np.ndarray) -> np.ndarray:
        return np.hstack([part / scale for part, scale in zip(parts, scales, strict=True)])

    def draw(variables: Variables, *inputs: np.ndarray, generator: nn.Module = recipe.generator) -> object:
        return to_pixels(generator.apply(variables, *inputs))  # type: ignore[arg-type]

    def evaluate(variables: Variables) -> dict[str, float]:
        pixels = devices.map_batches(draw, variables, conditions, noise, batch_size=64)
        drawn_features, logits = classify(pixels)
        generated, real = describe(drawn_features, _thumbnails(pixels)), describe(*real_parts)
        distances = [
            _energy_distance(generated[labels == label], real[images.label == label][:_VALIDATION_IMAGES])
            for label in np.unique(labels)
        ]
        return {"class_accuracy": (logits.argmax(-1) == labels).mean(), "score": -float(np.mean(distances))}

    return Stage(
        name="gan",
        steps=config.gan.steps,
        init=partial(gan_init, recipe=recipe, condition_size=training.values.shape[1]),
        step=partial(gan_update, recipe=recipe),
        source=Source(
            GanData(
                training.values,
                training.labels.astype(np.int32),
                images.pixels,
                features,
                image_anchors(images, recipe.noise_dim, config.seed),
                np.cumsum(counts, dtype=np.int32) - counts,
                counts,
                classifier,
            ),
            partial(draw_batch, recipe=recipe),
        ),
        memory_keys="gan.batch_size, gan.width or data.image_size",
        metrics=("discriminator", *recipe.weights),
        weights=lambda state: state.average or state.generator.variables,
        evaluate=evaluate,
        evaluate_every=config.gan.validate_every,
    )
