"""Keys under `audit`."""

from eeg2img_jax.config.key import Key

KEYS = {
    "folds": Key(5, "Folds of cross-validation.", least=2),
    "permutations": Key(999, "Labellings that the permutation tests draw.", least=199),
    "steps": Key(300, "The most steps of each fit of a network. 0 leaves the encoder out."),
    "encoder_folds": Key(1, "On how many of the folds the encoder is fitted.", least=1),
}
