"""Scores as pure functions of arrays. Those that return JAX arrays work under `jit`."""

from eeg2img_jax.metrics.classes import class_diversity, confusion_matrix, variety, variety_by_class
from eeg2img_jax.metrics.distances import kid, nearest_neighbour, precision_recall
from eeg2img_jax.metrics.frechet import Moments, fid, frechet_distance, merge_moments, moments
from eeg2img_jax.metrics.inception import assign_splits, inception_score, split_scores, split_sums
from eeg2img_jax.metrics.likeness import pixel_correlation, ssim, two_way_identification
from eeg2img_jax.metrics.retrieval import best_matches, pool_repeats, retrieval_ranks, top_k

__all__ = [
    "Moments",
    "assign_splits",
    "best_matches",
    "class_diversity",
    "confusion_matrix",
    "fid",
    "frechet_distance",
    "inception_score",
    "kid",
    "merge_moments",
    "moments",
    "nearest_neighbour",
    "pixel_correlation",
    "pool_repeats",
    "precision_recall",
    "retrieval_ranks",
    "split_scores",
    "split_sums",
    "ssim",
    "top_k",
    "two_way_identification",
    "variety",
    "variety_by_class",
]
