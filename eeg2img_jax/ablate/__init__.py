"""Variants × seeds, in one table."""

from eeg2img_jax.ablate.run import run_ablation

__all__ = ["run_ablation"]
