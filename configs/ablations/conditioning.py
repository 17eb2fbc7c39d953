"""What the generator is given. Every variant has noise: without it, a label could give only one image."""

from dataclasses import replace

from eeg2img_jax.config import override
from eeg2img_jax.config.ablation import Ablation, load_ablation


def get_config() -> Ablation:
    noise = load_ablation("ablations/noise")
    return replace(
        noise,
        question="Does the EEG code carry more than a class label?",
        base=override(noise.base, {"gan.noise_dim": 100}),
        variants={
            "code": {"gan.condition": "code"},
            "predicted_class": {"gan.condition": "predicted"},
            "true_class": {"gan.condition": "true"},
            "shuffled_eeg": {"gan.condition": "shuffled"},
        },
    )
