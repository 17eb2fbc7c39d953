"""`losses` at 32×32, for a CPU."""

from dataclasses import replace

from eeg2img_jax.config import override
from eeg2img_jax.config.ablation import Ablation, load_ablation

SHORTER = {"gan.steps": 2000, "gan.validate_every": 1000, "eval.samples": 400, "eval.real_images": 1000}


def get_config() -> Ablation:
    base = override(load_ablation("ablations/noise_cpu").base, SHORTER)
    return replace(load_ablation("ablations/losses"), base=base)
