"""The scores that need only a judge of classes: right class, diversity, variety and copying."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from jaxtyping import Bool, Float, Int

from eeg2img_jax import metrics

# By definition this share of held-out real images counts as copies.
_COPY_QUANTILE = 0.05
_ROUNDING = 1e-5


@dataclass(frozen=True)
class Readings:
    """What the two classifiers make of a set of images."""

    label: Int[np.ndarray, " images"]  # the class that each should show
    judged: Int[np.ndarray, " images"]
    by_paper: Int[np.ndarray, " images"]
    distance: Float[np.ndarray, " images"]  # to the nearest training image
    features: Float[np.ndarray, "first width"]  # the judge's, of the first images


def share_scores(name: str, hits: Bool[np.ndarray, " images"]) -> dict[str, Any]:
    """A share with its binomial spread and its count. A share of no images is None."""
    share = float(hits.mean()) if len(hits) else None
    spread = None if share is None else (share * (1 - share) / len(hits)) ** 0.5
    return {name: share, f"{name}_std": spread, f"{name}_samples": len(hits)}


def _diversity(label: np.ndarray, predicted: np.ndarray, classes: tuple[str, ...]) -> dict[str, float]:
    return {
        classes[one]: float(metrics.class_diversity(predicted[label == one], len(classes)))
        for one in np.unique(label)
    }


def _variety(readings: Readings, classes: tuple[str, ...]) -> tuple[float, dict[str, float]]:
    # Grouped by the class shown: by the EEG's class, the encoder's mistakes would hide a collapse.
    shown = readings.judged[: len(readings.features)]
    by_class = np.asarray(metrics.variety_by_class(readings.features, shown, len(classes)))
    measurable = np.flatnonzero(np.bincount(shown) > 1)
    pooled = float(metrics.variety(readings.features, shown, len(classes)))
    return pooled, {classes[one]: float(by_class[one]) for one in measurable}


def class_scores(samples: Readings, real: Readings, classes: tuple[str, ...]) -> dict[str, Any]:
    """`real` are held-out real images. A class with no images is left out of the figures by class."""
    scores = share_scores("class_accuracy", samples.judged == samples.label)
    scores |= share_scores("judge_accuracy", real.judged == real.label)
    for suffix, readings in (("", samples), ("_real", real)):
        for name, predicted in (("diversity", readings.by_paper), ("diversity_judge", readings.judged)):
            by_class = _diversity(readings.label, predicted, classes)
            scores[name + suffix] = float(np.mean(list(by_class.values())))
            scores[f"{name}{suffix}_by_class"] = by_class
        scores[f"variety{suffix}"], scores[f"variety{suffix}_by_class"] = _variety(readings, classes)
        scores[f"nearest_distance{suffix}"] = float(np.median(readings.distance))
    too_near = max(np.quantile(real.distance, _COPY_QUANTILE), _ROUNDING)
    return scores | {
        "copied": float((samples.distance < too_near).mean()),
        "copied_real": float((real.distance < too_near).mean()),
        "classes": list(classes),
        "confusion": metrics.confusion_matrix(samples.label, samples.judged, len(classes)).tolist(),
    }
