"""AC-GAN on the class that the encoder predicts, in place of the code."""

from ml_collections import ConfigDict

from eeg2img_jax.config import load_config


def get_config() -> ConfigDict:
    config = load_config("acgan")
    config.gan.condition = "predicted"
    return config
