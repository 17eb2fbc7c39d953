"""Our best recipe, on an honest split. Its values are the defaults in docs/config.md."""

from ml_collections import ConfigDict

from eeg2img_jax.config import default_config


def get_config() -> ConfigDict:
    return default_config()
