"""`pairs` on real EEG from an installed package, with no download.

Nobody saw these pictures as pictures. Each is 64 frames of the flicker that the person watched (Thielen et
al., 2021), laid out as 8×8 squares. Photographs are far harder to decode.
"""

from ml_collections import ConfigDict

from eeg2img_jax.config import load_config


def get_config() -> ConfigDict:
    config = load_config("pairs")
    config.data.eeg = "demo_pairs"
    config.data.images = "demo_pairs"
    config.data.image_size = 32
    config.pairs.targets = "pixels,edges"
    config.gan.steps = 1000
    config.eval.pretrained = False
    return config
