"""Keys of the run as a whole, and of the image classifier that decoders and evaluators share."""

from eeg2img_jax.config.key import Key

KEYS = {
    "seed": Key(0, "The one source of randomness.", most=2**31 - 1),
    "dtype": Key(
        "auto",
        "Type of the activations in training. `auto` is float32 on a CPU and bfloat16 elsewhere.",
        ("auto", "float32", "bfloat16"),
    ),
    "checkpoint_every": Key(0, "Steps between checkpoints. 0 saves every two minutes."),
    "log_every": Key(50, "Steps between lines of `metrics.jsonl`.", least=1),
    "feed_from_host": Key(
        False, "Keep even data that would fit the devices on the host. The batches are the same."
    ),
}

REPORT_KEYS = {
    "names": Key(False, "Put paths and the names of people and recordings into `report.html` and `model/`."),
}

CLASSIFIER_KEYS = {
    "steps": Key(800, "Training steps, for the local judge too.", least=1),
    "batch_size": Key(64, "Images in a step, over all devices.", least=2),
    "learning_rate": Key(2e-3, "Peak of AdamW's rate, which warms up and then falls as a cosine."),
}
