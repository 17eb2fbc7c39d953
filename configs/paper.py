"""The paper as written, with its split. docs/paper.md lists what the paper leaves open."""

from ml_collections import ConfigDict

from eeg2img_jax.config import load_config
from eeg2img_jax.config.encoder import PAPER


def get_config() -> ConfigDict:
    config = load_config("default", PAPER)

    # Windows of one recording land in both training and test, so the accuracy is not brain decoding.
    config.data.split = "window"
    config.data.window = 32
    config.data.step = 8

    config.gan.generator = "paper"
    config.gan.discriminator = "paper"
    config.gan.condition = "code"
    config.gan.decisive = False
    config.gan.target = "label"
    config.gan.noise_dim = 0
    config.gan.truncation = 1.0
    config.gan.class_weight = 1.0
    config.gan.perceptual_weight = 1.0
    config.gan.anchor_weight = 0.0
    config.gan.steps = 50_000
    config.gan.batch_size = 100
    config.gan.learning_rate = 1e-5
    config.gan.discriminator_rate_ratio = 1.0
    config.gan.beta1 = 0.5
    config.gan.beta2 = 0.999
    config.gan.augment = 0.0
    config.gan.mirror = False
    config.gan.average_decay = 0.0
    return config
