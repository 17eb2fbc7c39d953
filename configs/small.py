"""`default` for a CPU: recognisable objects at 64×64."""

from ml_collections import ConfigDict

from eeg2img_jax.config import load_config


def get_config() -> ConfigDict:
    config = load_config("default")
    config.classifier.steps = 400
    config.classifier.batch_size = 32
    config.gan.width = 48
    config.gan.steps = 6500
    # The last weights are kept: late in so short a run, they gain less than validation's own noise.
    config.gan.validate_every = 6500
    config.eval.samples_all = 300
    return config
