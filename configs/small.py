"""`default` for a CPU: recognisable objects at 32×32, well within an hour on 2 cores."""

from ml_collections import ConfigDict

from eeg2img_jax.config import load_config


def get_config() -> ConfigDict:
    config = load_config("default")
    config.data.image_size = 32
    config.gan.width = 32
    config.gan.steps = 6000
    config.eval.samples_all = 300
    return config
