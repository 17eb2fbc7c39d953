"""The paper's claim. `--vary gan.noise_dim=10,300` adds sizes, and `--recipe default` takes our GAN."""

from eeg2img_jax.config import load_config
from eeg2img_jax.config.ablation import Ablation


def get_config() -> Ablation:
    return Ablation(
        question="Does leaving out the noise help?",
        # A higher rate than the paper's 1e-5, which needs far more steps.
        base=load_config("paper", {"gan.steps": 8000, "gan.learning_rate": 2e-4, "eval.samples": 5000}),
        variants={"noise_100": {"gan.noise_dim": 100}, "no_noise": {"gan.noise_dim": 0}},
        seeds=3,
    )
