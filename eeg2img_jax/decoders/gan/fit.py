"""Fitting the GAN as a decoder: from codes to conditions and targets, and what that costs."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from ml_collections import ConfigDict

from eeg2img_jax.config import given_keys, override
from eeg2img_jax.config.gan import FROM_SCRATCH, KEYS
from eeg2img_jax.data.records import Split
from eeg2img_jax.decoders import DecoderFit, Material
from eeg2img_jax.decoders.gan import views
from eeg2img_jax.decoders.gan.condition import decisive, fit_code_statistics, make_condition
from eeg2img_jax.decoders.gan.stage import gan_recipe, gan_stage
from eeg2img_jax.decoders.gan.validation import Conditions
from eeg2img_jax.runtime import console
from eeg2img_jax.runtime.errors import UserError
from eeg2img_jax.training.classifier import paper_classifier
from eeg2img_jax.training.cost import forward_flops
from eeg2img_jax.training.fit import Spec
from eeg2img_jax.training.trainer import Trainer
from eeg2img_jax.vision.weights import RESNET, find_weights, has_weights

_FEW_PIXELS = 5e7  # in all of a run's batches; counting its arithmetic would take a share of so short a run


def _shuffled_within_parts(split: Split, windows: int, seed: int) -> np.ndarray:
    """For each window, a random window of the same part of the split."""
    random, partner = np.random.default_rng(seed), np.arange(windows)
    for part in (split.train, split.validation, split.test):
        partner[part] = random.permutation(part)
    return partner


def fit_gan(trainer: Trainer, material: Material) -> DecoderFit:
    config, codes, split, kind = trainer.config, material.codes, material.split, trainer.config.gan.condition
    classifier = paper_classifier(trainer, material.images).params
    statistics = fit_code_statistics(codes[split.train], material.logits[split.train])
    if config.gan.decisive and kind == "code_and_class":
        statistics = decisive(statistics, material.logits[split.train])
    code_of = _shuffled_within_parts(split, len(codes), config.seed) if kind == "shuffled" else None
    given = codes if code_of is None else codes[code_of]
    conditions = np.asarray(jax.jit(partial(make_condition, kind))(statistics, given, material.label))
    # Under `true` and `shuffled`, the encoder's answer for a window is not what the generator is given.
    control = kind if kind in ("true", "shuffled") else ""
    targets = material.label if config.gan.target == "label" or control else material.logits.argmax(-1)
    training, validation = (
        Conditions(conditions[part], targets[part])
        for part in (split.train, split.validation if len(split.validation) else split.train)
    )
    fit = trainer.run(
        gan_stage(config, training, validation, material.images, classifier, material.extra_loss)
    )
    params = {"condition": statistics._asdict(), "generator": fit.params}
    return DecoderFit(params, fit.parameters, fit.steps, fit.kept_step, control, code_of)


def check_gan(spec: Spec) -> None:
    recipe = gan_recipe(ConfigDict(spec.config), len(spec.classes) or 1)
    if not recipe.weights:
        raise UserError("Every loss of the generator has weight 0. Raise gan.adversarial_weight.")
    if spec.paired and spec.config["gan"]["condition"] not in ("code", "code_and_class"):
        raise UserError(
            "With data.paired, gan.condition must be code. For a control, set pairs.shuffle=True."
        )
    if recipe.backbone:
        find_weights(spec.config["eval"]["weights"], network=RESNET)


def settle_gan(config: ConfigDict) -> ConfigDict:
    """Without ResNet's weights, the demo's recipe takes the place of each key that was left alone."""
    folder = config.eval.weights
    if config.gan.discriminator != "features" or (
        has_weights(folder, RESNET) if folder else config.eval.pretrained
    ):
        return config
    cause = f"eval.weights has no {RESNET.subfolder}/" if folder else "eval.pretrained is False"
    # A recipe that was given whole, with its discriminator, is replaced whole.
    kept = set() if "gan.discriminator" in given_keys(config) else given_keys(config)
    changes = {
        f"gan.{name}": value
        for name, value in FROM_SCRATCH.items()
        if config.gan[name] == KEYS[name].default and f"gan.{name}" not in kept
    }
    console.say(
        f"As {cause}, the GAN trains without ResNet-18, on the demo's recipe. Photographs come out blurred. "
        f"That sets {', '.join(f'{name}={value}' for name, value in changes.items())}."
    )
    return override(config, changes)


def gan_flops(spec: Spec) -> float:
    config = ConfigDict(spec.config)
    if config.gan.steps * config.gan.batch_size * config.data.image_size**2 < _FEW_PIXELS:
        return 0.0
    return config.gan.steps * gan_step_flops(config, len(spec.classes) or 1)


def gan_step_flops(config: ConfigDict, classes: int) -> float:
    """A backward pass costs a forward pass for the inputs' gradient, and another for the weights'."""
    recipe, size = gan_recipe(config, classes), config.data.image_size
    rows = recipe.batch_size // jax.device_count()  # a layer's form can depend on its batch
    image = np.zeros((rows, size, size, 3), np.float32)
    code = np.zeros((rows, config.encoder.code_size), np.float32)
    flops = 3 * forward_flops(recipe.generator, code, np.zeros((rows, recipe.noise_dim), np.float32))
    if recipe.backbone:
        seen: Any = views.blank_views(jnp.asarray(image))
        flops += 6 * forward_flops(recipe.discriminator, seen, np.zeros(rows, np.int32))
        flops += 2 * rows * views.flops(size)
    else:
        flops += 8 * forward_flops(recipe.discriminator, image, np.zeros(rows, np.int32))
    if (recipe.perceptual_weight and not recipe.backbone) or (recipe.class_weight and not recipe.class_head):
        flops += 2 * forward_flops(recipe.classifier, image)
    return flops * jax.device_count()
