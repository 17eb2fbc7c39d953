"""The paper's class and perceptual terms, each on and off."""

from dataclasses import replace

from eeg2img_jax.config.ablation import Ablation, load_ablation


def get_config() -> Ablation:
    return replace(
        load_ablation("ablations/noise"),
        question="What do the class loss and the perceptual loss add?",
        variants={
            "both": {"gan.class_weight": 1.0, "gan.perceptual_weight": 1.0},
            "class_only": {"gan.class_weight": 1.0, "gan.perceptual_weight": 0.0},
            "perceptual_only": {"gan.class_weight": 0.0, "gan.perceptual_weight": 1.0},
            "neither": {"gan.class_weight": 0.0, "gan.perceptual_weight": 0.0},
        },
    )
