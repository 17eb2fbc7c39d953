"""`conditioning` at 32×32, for a CPU."""

from dataclasses import replace

from eeg2img_jax.config import override
from eeg2img_jax.config.ablation import Ablation, load_ablation


def get_config() -> Ablation:
    base = override(load_ablation("ablations/losses_cpu").base, {"gan.noise_dim": 100})
    return replace(load_ablation("ablations/conditioning"), base=base)
