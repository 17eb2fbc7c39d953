"""Keys under `encoder`."""

from eeg2img_jax.config.key import Key

KEYS = {
    "width": Key(16, "Width of the tokens of `sourceformer` and `cformer`.", least=1),
    "depth": Key(1, "Attention blocks of `sourceformer` and `cformer`."),
    "code_size": Key(100, "Length of the code that the generator gets.", least=1),
    "low_hz": Key(1.0, "Lower edge of the band that `stacked`, `sourceformer` and `eegnet` see."),
    "high_hz": Key(0.0, "Upper edge of that band. 0 is 64 Hz for `stacked`, and 45 Hz for the networks."),
    "steps": Key(
        500, "Training steps of a network. `stacked` needs neither this nor the keys below.", least=1
    ),
    "balance": Key(True, "Draws all classes equally often, in training and in validation.", before=False),
    "batch_size": Key(64, "Windows in a step, over all devices.", least=2),
    "optimizer": Key("adamw", "Muon fits a large training set in far fewer steps.", ("adamw", "muon")),
    "learning_rate": Key(0.01, "Peak of the rate, which warms up and then falls as a cosine."),
    "weight_decay": Key(1.0, "Decoupled weight decay, of matrices only."),
    "augment": Key(1.0, "Strength of mixup, channel mixing, jitter and masking. 0 turns them off.", most=1),
    "most_validation": Key(
        0.2,
        "If validation is a larger share of the windows outside the test part, the encoder trains on it too "
        "and keeps its last weights.",
        most=1,
    ),
}

# The paper's encoder. It gives no sizes or optimiser; these were chosen on validation windows.
PAPER = {
    "encoder.model": "cformer",
    "encoder.width": 96,
    "encoder.depth": 2,
    "encoder.steps": 1200,
    "encoder.batch_size": 512,
    "encoder.optimizer": "muon",
    "encoder.learning_rate": 0.03,
    "encoder.weight_decay": 0.05,
    "encoder.augment": 0.0,
    "encoder.balance": False,
}
