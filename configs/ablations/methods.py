"""Our generator against the paper's and its baselines, all on the paper's split and with its encoder."""

from eeg2img_jax.config import load_config
from eeg2img_jax.config.ablation import Ablation, gan_recipe_of


def get_config() -> Ablation:
    variants = {
        name: gan_recipe_of(name) for name in ("default", "paper", "thoughtviz", "acgan", "acgan_onehot")
    }
    # Their own rates, 1e-5 and 3e-5, need far more steps than these.
    for name in ("paper", "thoughtviz"):
        variants[name]["gan.learning_rate"] = 2e-4
    return Ablation(
        question="Which generator draws the best images from the same EEG codes?",
        base=load_config("paper", {"gan.steps": 12_000}),
        variants=variants,
        seeds=1,
    )
