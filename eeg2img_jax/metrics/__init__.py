"""Scores as pure functions of arrays. Those that return JAX arrays work under `jit`."""

from eeg2img_jax.metrics.classes import class_diversity, confusion_matrix, variety, variety_by_class
from eeg2img_jax.metrics.distances import kid, nearest_neighbour, precision_recall
from eeg2img_jax.metrics.frechet import Moments, fid, frechet_distance, merge_moments, moments
from eeg2img_jax.metrics.inception import assign_splits, inception_score, split_scores, split_sums

__all__ = [
    "Moments",
    "assign_splits",
    "class_diversity",
    "confusion_matrix",
    "fid",
    "frechet_distance",
    "inception_score",
    "kid",
    "merge_moments",
    "moments",
    "nearest_neighbour",
    "precision_recall",
    "split_scores",
    "split_sums",
    "variety",
    "variety_by_class",
]
