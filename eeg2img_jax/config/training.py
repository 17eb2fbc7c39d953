"""Keys of the image classifier, of the GAN and of the run as a whole."""

from eeg2img_jax.config.key import Key

RUN_KEYS = {"seed": Key(0, "The one source of randomness.", most=2**31 - 1)}
CLASSIFIER_KEYS: dict[str, Key] = {}
GAN_KEYS: dict[str, Key] = {}
