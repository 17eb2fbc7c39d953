"""Each trial is paired with the very picture that was seen. Training never sees the test's pictures."""

from ml_collections import ConfigDict

from eeg2img_jax.config import load_config
from eeg2img_jax.config.gan import FROM_SCRATCH


def get_config() -> ConfigDict:
    config = load_config("default")
    config.data.paired = True
    config.encoder.model = "contrastive"
    config.encoder.width = 16
    config.encoder.depth = 0
    config.encoder.low_hz = 0.0
    config.encoder.high_hz = 45.0
    config.encoder.steps = 1500
    config.encoder.batch_size = 256
    config.encoder.learning_rate = 0.003
    config.encoder.weight_decay = 0.05
    # Sized for a CPU.
    config.gan.update(FROM_SCRATCH)
    config.gan.class_weight = 0.0
    config.gan.width = 16
    config.gan.steps = 2000
    config.gan.validate_every = 250
    return config
