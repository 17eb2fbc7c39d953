"""The stages of the image classifier and of the local judge."""

from collections.abc import Callable

import flax.linen as nn
import numpy as np
from jaxtyping import Array, PRNGKeyArray
from ml_collections import ConfigDict

from eeg2img_jax.data.records import ImageSet
from eeg2img_jax.models.augment.images import differentiable_augment
from eeg2img_jax.models.classifiers import ImageClassifier
from eeg2img_jax.models.layers import from_pixels
from eeg2img_jax.models.sharding import training_dtype
from eeg2img_jax.runtime import devices
from eeg2img_jax.training.fit import Fit
from eeg2img_jax.training.loop import Stage, Variables
from eeg2img_jax.training.supervised import Examples, adamw, classification_stage, plain_batch
from eeg2img_jax.training.trainer import Trainer

# Bytes [images, size, size, 3] -> features, logits
Classify = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


def _image_batch(key: PRNGKeyArray, examples: Examples, rows: Array) -> tuple[Array, Array]:
    pixels, labels = plain_batch(key, examples, rows)
    return differentiable_augment(key, from_pixels(pixels), strength=0.3), labels


def classifier_stage(config: ConfigDict, name: str, module: nn.Module, images: ImageSet) -> Stage:
    """Keeps the last weights, so held-out images choose nothing."""
    settings = config.classifier
    return classification_stage(
        name,
        module.clone(dtype=training_dtype(config.dtype)),
        images.pixels,
        images.label,
        train=np.arange(len(images)),
        validation=None,
        steps=settings.steps,
        batch_size=settings.batch_size,
        optimizer=adamw(settings.learning_rate, settings.steps, weight_decay=0.05),
        make_batch=_image_batch,
        memory_keys="classifier.batch_size or data.image_size",
    )


def fit_classifier(trainer: Trainer, name: str, module: nn.Module, images: ImageSet) -> Fit:
    config = trainer.config
    causes = config.classifier.to_dict(), trainer.hashes.get("images"), config.data.image_size
    return trainer.run(classifier_stage(config, name, module, images), causes)


def paper_classifier(trainer: Trainer, images: ImageSet) -> Fit:
    """Trained for whoever asks first: the paper's losses and its diversity score both need it."""
    return fit_classifier(trainer, "classifier", ImageClassifier(len(images.classes)), images)


def frozen(module: nn.Module, variables: Variables) -> Classify:
    return devices.batched(module.apply, variables, batch_size=64)
