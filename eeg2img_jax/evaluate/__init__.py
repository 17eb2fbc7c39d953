"""Scores of a run's generator, and of any folder of images."""

from eeg2img_jax.evaluate.folders import score_folders
from eeg2img_jax.evaluate.images import ImageEvidence, check_available, evaluate_images

__all__ = ["ImageEvidence", "check_available", "evaluate_images", "score_folders"]
