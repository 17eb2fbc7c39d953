"""AC-GAN (Odena et al., 2017) on the EEG code, with that paper's Adam settings, on the paper's split."""

from ml_collections import ConfigDict

from eeg2img_jax.config import load_config


def get_config() -> ConfigDict:
    config = load_config("paper")
    config.gan.discriminator = "acgan"  # its class head gives the class loss
    config.gan.noise_dim = 100
    config.gan.perceptual_weight = 0.0
    config.gan.learning_rate = 2e-4
    return config
