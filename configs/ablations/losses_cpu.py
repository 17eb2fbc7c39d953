"""`losses` at 32×32, for a CPU."""

from dataclasses import replace

from eeg2img_jax.config import override
from eeg2img_jax.config.ablation import Ablation, load_ablation

SHORTER = {
    "classifier.steps": 400,
    "classifier.batch_size": 32,
    "gan.steps": 1500,
    "gan.validate_every": 750,
    "eval.samples": 300,
    "eval.samples_all": 60,
    "eval.real_images": 600,
}


def get_config() -> Ablation:
    base = override(load_ablation("ablations/noise_cpu").base, SHORTER)
    return replace(load_ablation("ablations/losses"), base=base)
