"""The GAN's stage: its recipe from the config, and its frozen data."""

from dataclasses import replace
from functools import partial

import numpy as np
import optax
from ml_collections import ConfigDict

from eeg2img_jax.data.records import ImageSet
from eeg2img_jax.decoders import ExtraLoss
from eeg2img_jax.decoders.gan import views
from eeg2img_jax.decoders.gan.discriminators import DISCRIMINATORS
from eeg2img_jax.decoders.gan.generators import GENERATORS
from eeg2img_jax.decoders.gan.pictures import feature_anchors, image_anchors, with_mirror_images
from eeg2img_jax.decoders.gan.recipe import GanData, GanRecipe, draw_batch
from eeg2img_jax.decoders.gan.step import gan_init, gan_update
from eeg2img_jax.decoders.gan.validation import Conditions, against_classes, against_own_pictures, validator
from eeg2img_jax.models.classifiers import ImageClassifier
from eeg2img_jax.models.sharding import training_dtype
from eeg2img_jax.runtime import devices
from eeg2img_jax.training.classifier import frozen
from eeg2img_jax.training.loop import Source, Stage, Variables
from eeg2img_jax.vision.weights import RESNET, find_weights


def _adam(rate: float, beta1: float, beta2: float) -> optax.GradientTransformation:
    if beta1:
        return optax.adam(rate, beta1, beta2)
    return optax.rmsprop(rate, beta2, eps_in_sqrt=False, bias_correction=True)  # the same, with less to store


def gan_recipe(config: ConfigDict, classes: int, extra_loss: ExtraLoss | None = None) -> GanRecipe:
    gan, dtype = config.gan, training_dtype(config.dtype)
    adam = partial(_adam, beta1=gan.beta1, beta2=gan.beta2)
    return GanRecipe(
        generator=GENERATORS[gan.generator](gan.width, config.data.image_size, dtype),
        discriminator=DISCRIMINATORS[gan.discriminator](gan.width, classes, dtype),
        classifier=ImageClassifier(classes, dtype),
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
        backbone=gan.discriminator == "features",
        dtype=dtype,
    )


def gan_stage(
    config: ConfigDict,
    training: Conditions,
    validation: Conditions,
    images: ImageSet,
    classifier: Variables | None = None,
    extra_loss: ExtraLoss | None = None,
) -> Stage:
    """Each window is paired with its `picture`, or else with random images of its class.

    Without `classifier`, the losses that need it are left out.
    """
    recipe = replace(gan_recipe(config, len(images.classes), extra_loss), paired=training.picture is not None)
    if not classifier:
        recipe = replace(
            recipe, class_weight=0.0, perceptual_weight=recipe.perceptual_weight * recipe.backbone
        )
    if not recipe.paired:
        images = with_mirror_images(images) if config.gan.mirror else images
        images = images.take(np.argsort(images.label, kind="stable"))
    counts = np.bincount(images.label, minlength=len(images.classes)).astype(np.int32)
    classify = frozen(recipe.classifier, classifier) if classifier else None

    backbone, stages = None, views.NO_VIEWS
    if recipe.backbone:
        backbone = views.load_backbone(find_weights(config.eval.weights, network=RESNET), images.pixels)
        # Augmented images differ at every step, so theirs cannot be kept.
        stages = views.NO_VIEWS if recipe.augment else views.stages_that_fit(backbone, images.pixels)
        describe = views.describer(backbone)
    else:
        describe = lambda pixels: classify(pixels)[0] if classify else np.zeros((len(pixels), 0), np.float32)  # noqa: E731
    features = anchors = np.zeros((len(images), 0), np.float32)
    if recipe.paired:
        rate = against_own_pictures(images)
        features = features if recipe.backbone else describe(images.pixels)
    elif recipe.backbone:
        summaries = views.summary(stages) if stages else describe(images.pixels)
        rate = against_classes(images, summaries, describe, classify)
        anchors = feature_anchors(images, summaries, recipe.noise_dim, config.seed)
    else:
        features, anchors = describe(images.pixels), image_anchors(images, recipe.noise_dim, config.seed)
        rate = against_classes(images, features, describe, classify)

    data = GanData(
        training.values,
        training.labels.astype(np.int32),
        images.pixels,
        features,
        anchors,
        np.cumsum(counts, dtype=np.int32) - counts,
        counts,
        classifier or {},
        backbone,
        stages,
        training.picture,
    )
    return Stage(
        name="gan",
        steps=config.gan.steps,
        init=partial(gan_init, recipe=recipe, condition_size=training.values.shape[1]),
        step=partial(gan_update, recipe=recipe),
        source=Source(data, partial(draw_batch, recipe=recipe)),
        memory_keys="gan.batch_size, gan.width or data.image_size",
        metrics=("discriminator", *recipe.weights),
        weights=lambda state: state.average or state.generator.variables,
        evaluate=validator(recipe, validation, rate, config.seed),
        evaluate_every=config.gan.validate_every,
    )
