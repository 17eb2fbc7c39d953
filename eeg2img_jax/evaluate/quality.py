"""The scores that need Inception, each with its spread, its real-against-real figure and its method."""

from typing import Any

import numpy as np

from eeg2img_jax import metrics
from eeg2img_jax.evaluate.tally import MOST_KEPT, FeatureTally, LogitTally
from eeg2img_jax.vision.pretrained import RESIZE
from eeg2img_jax.vision.weights import NETWORK

_RESAMPLES = 10
_DISTANCES = ("fid", "kid", "precision", "recall")


def network_method(seed: int) -> dict[str, Any]:
    return {"network": NETWORK, "resize": RESIZE, "seed": seed}


def _real_method(samples: int, real: int) -> dict[str, Any]:
    note = {"real_note": "There are too few real images for real against real at the same count."}
    return {"real_samples": real} | (note if real < samples else {})


def inception_scores(name: str, tally: LogitTally, real: LogitTally, seed: int) -> dict[str, Any]:
    scores = tally.scores()
    method = {"samples": tally.images, "splits": tally.splits, "spread": "standard deviation over splits"}
    return {
        name: float(scores.mean()),
        f"{name}_std": float(scores.std()),
        f"{name}_real": float(real.scores().mean()),
        f"{name}_method": network_method(seed) | method | _real_method(tally.images, real.images),
    }


def _distances(samples: FeatureTally, reference: FeatureTally) -> list[float] | None:
    if min(samples.images, reference.images) < 2:
        return None
    x, y = samples.kept(), reference.kept()
    fid = metrics.frechet_distance(samples.moments(), reference.moments())
    return [fid, float(metrics.kid(x, y)), *map(float, metrics.precision_recall(x, y))]


def _spread(samples: FeatureTally, reference: FeatureTally, seed: int) -> list[float] | None:
    """Between random halves, a mean varies as much as it does between whole sets drawn afresh."""
    rng, sets = np.random.default_rng(seed), (samples.kept(), reference.kept())
    if min(map(len, sets)) < 4:
        return None
    draws = [
        _distances(*(FeatureTally(rng.choice(x, len(x) // 2, replace=False)) for x in sets))
        for _ in range(_RESAMPLES)
    ]
    return np.array(draws).std(axis=0, ddof=1).tolist()


def distance_scores(
    samples: FeatureTally, reference: FeatureTally, real_pair: tuple[FeatureTally, FeatureTally], seed: int
) -> dict[str, Any]:
    """FID, KID, precision and recall. A figure is None where a set has too few images for it."""
    figures = {
        "": _distances(samples, reference),
        "_std": _spread(samples, reference, seed),
        "_real": _distances(*real_pair),
    }
    scores: dict[str, Any] = {}
    for index, name in enumerate(_DISTANCES):
        scores |= {name + suffix: values and values[index] for suffix, values in figures.items()}
        used, against, real, real_against = (
            tally.images if name == "fid" else min(tally.images, MOST_KEPT)
            for tally in (samples, reference, *real_pair)
        )
        scores[f"{name}_method"] = network_method(seed) | {
            "samples": used,
            "reference": against,
            "resamples": _RESAMPLES,
            "spread": "standard deviation over random halves of both sets",
            **_real_method(used, real),
            "real_reference": real_against,
        }
    return scores
