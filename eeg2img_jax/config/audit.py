"""Keys under `audit`."""

from eeg2img_jax.config.key import Key

KEYS = {
    "folds": Key(5, "Folds of cross-validation.", least=2),
}
