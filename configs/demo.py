"""A person looks at a flickering key, and the model draws that key's digit.

The EEG is real (Thielen et al., 2021) and tells the key by its flicker. Pairing key 7 with pictures of a 7 is
our choice: nobody saw or imagined those pictures.
"""

from ml_collections import ConfigDict

from eeg2img_jax.config import load_config
from eeg2img_jax.config.gan import FROM_SCRATCH


def get_config() -> ConfigDict:
    config = load_config("default")
    config.data.eeg = "demo"
    config.data.images = "demo"
    config.data.image_size = 32
    config.classifier.steps = 300
    config.classifier.batch_size = 32
    config.gan.update(FROM_SCRATCH)
    config.gan.width = 16
    config.gan.steps = 1000
    config.gan.validate_every = 250
    config.eval.pretrained = False
    return config
