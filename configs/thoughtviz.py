"""ThoughtViz (Tirupattur et al., 2018) on the paper's split. Ours never trains on test codes."""

from ml_collections import ConfigDict

from eeg2img_jax.config import load_config


def get_config() -> ConfigDict:
    config = load_config("paper")
    config.encoder.model = "thoughtviz"
    config.gan.generator = "thoughtviz"
    config.gan.discriminator = "thoughtviz"
    config.gan.noise_dim = 100
    config.gan.perceptual_weight = 0.0
    config.gan.learning_rate = 3e-5
    config.gan.discriminator_rate_ratio = 5 / 3
    return config
