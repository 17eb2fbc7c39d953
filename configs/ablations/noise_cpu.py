"""`noise` at a size that ends in half an hour on 2 cores."""

from dataclasses import replace

from eeg2img_jax.config import override
from eeg2img_jax.config.ablation import Ablation, load_ablation

SMALL = {
    "data.image_size": 32,
    "gan.width": 32,
    "gan.batch_size": 32,
    "gan.steps": 3000,
    "gan.learning_rate": 5e-4,
    "gan.validate_every": 500,
    "eval.samples": 1000,
    "eval.samples_all": 120,
}


def get_config() -> Ablation:
    noise = load_ablation("ablations/noise")
    return replace(noise, base=override(noise.base, SMALL))
