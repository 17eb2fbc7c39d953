"""The scores that need only a judge of classes: right class, diversity, variety and copying."""

import numpy as np
from jaxtyping import Bool, Float, Int

from eeg2img_jax import metrics
from eeg2img_jax.data.records import Windows
from eeg2img_jax.evaluate import intervals
from eeg2img_jax.evaluate.results import BesideReal, ByClass, Hits

Labels = Int[np.ndarray, " images"]
Right = Bool[np.ndarray, " images"]
Distances = Float[np.ndarray, " images"]

# By definition this share of held-out real images counts as copies.
_COPY_QUANTILE = 0.05
_ROUNDING = 1e-5


def independent_hits(right: Right) -> Hits:
    share = float(right.mean())
    return Hits(share, (share * (1 - share) / len(right)) ** 0.5, len(right))


def hits_from_eeg(
    right: Right, windows: Windows, rows: Int[np.ndarray, " images"], balanced: bool = False
) -> Hits:
    """`rows` is each image's window. Windows of one trial, recording or person tend to be right together."""
    if not len(rows):
        return Hits(None, None, 0)
    share = (intervals.balanced_accuracy if balanced else intervals.accuracy)(right, windows, rows)
    return Hits(share.value, share.standard_error, len(rows))


def diversity(drawn: tuple[Labels, Labels], real: tuple[Labels, Labels], classes: tuple[str, ...]) -> ByClass:
    """Each pair is the class that images should show, and the one seen. Absent classes are left out."""
    ours, theirs = (
        {
            classes[one]: float(metrics.class_diversity(seen[label == one], len(classes)))
            for one in np.unique(label)
        }
        for label, seen in (drawn, real)
    )
    return ByClass(float(np.mean([*ours.values()])), float(np.mean([*theirs.values()])), ours, theirs)


def variety(
    drawn: tuple[np.ndarray, Labels], real: tuple[np.ndarray, Labels], classes: tuple[str, ...]
) -> ByClass:
    """Each pair is features and the class seen: by the EEG's class, mistakes would hide a collapse."""

    def measure(features: np.ndarray, seen: Labels) -> tuple[float, dict[str, float]]:
        seen = seen[: len(features)]
        by_class = np.asarray(metrics.variety_by_class(features, seen, len(classes)))
        measurable = np.flatnonzero(np.bincount(seen) > 1)
        pooled = float(metrics.variety(features, seen, len(classes)))
        return pooled, {classes[one]: float(by_class[one]) for one in measurable}

    (value, ours), (of_real, theirs) = measure(*drawn), measure(*real)
    return ByClass(value, of_real, ours, theirs)


def copying(drawn: Distances, real: Distances) -> tuple[BesideReal, BesideReal]:
    """The median distance to the nearest training image, and the share that is suspiciously near."""
    too_near = max(np.quantile(real, _COPY_QUANTILE), _ROUNDING)
    return (
        BesideReal(float(np.median(drawn)), float(np.median(real))),
        BesideReal(float((drawn < too_near).mean()), float((real < too_near).mean())),
    )
