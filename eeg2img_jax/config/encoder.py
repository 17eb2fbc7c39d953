"""Keys under `encoder`."""

from eeg2img_jax.config.key import Key

KEYS = {
    "model": Key("cformer", "The network.", ("cformer",)),
    "steps": Key(1000, "Training steps.", least=1),
    "batch_size": Key(64, "Windows in a step, over all devices.", least=2),
    "learning_rate": Key(2e-3, "Peak of AdamW's rate, which warms up and then falls as a cosine."),
    "weight_decay": Key(0.01, "AdamW's weight decay."),
    "code_size": Key(100, "Length of the code that the generator gets.", least=1),
}
