"""The GAN for trials that are paired with pictures: it draws a window's own picture from its code."""

import numpy as np

from eeg2img_jax.data.design import Indices, pair_ids
from eeg2img_jax.decoders import DecoderFit, Material
from eeg2img_jax.decoders.gan.condition import direction_of
from eeg2img_jax.decoders.gan.stage import gan_stage
from eeg2img_jax.decoders.gan.validation import Conditions
from eeg2img_jax.metrics.retrieval import pool_repeats
from eeg2img_jax.training.trainer import Trainer


def _conditions(material: Material, part: Indices, own: Indices, rng: np.random.Generator) -> Conditions:
    """Each person's pooled repeats, and as many single trials: the generator will be given both."""
    assert material.picture is not None and material.person is not None
    pooled, first = pool_repeats(
        material.codes[part], pair_ids(material.person[part], material.picture[part])
    )
    single = rng.permutation(part)[: len(first)]
    values = np.asarray(direction_of(np.concatenate([pooled, material.codes[single]])))
    picture = np.searchsorted(own, material.picture[np.r_[part[first], single]]).astype(np.int32)
    return Conditions(values, np.zeros(len(values), np.int32), picture)


def fit_paired_gan(trainer: Trainer, material: Material) -> DecoderFit:
    assert material.picture is not None
    parts, rng = (material.split.train, material.split.validation), np.random.default_rng(trainer.config.seed)
    own = np.unique(material.picture[np.concatenate(parts)])
    training, validation = (_conditions(material, part, own, rng) for part in parts)
    images = material.images.take(own)
    fit = trainer.run(gan_stage(trainer.config, training, validation, images, None, material.extra_loss))
    return DecoderFit({"generator": fit.params}, fit.parameters, fit.steps, fit.kept_step)
