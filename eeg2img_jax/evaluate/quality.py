"""The scores that need a pretrained network, each with its spread, figure for real images and method."""

from typing import Any

import numpy as np

from eeg2img_jax import metrics
from eeg2img_jax.evaluate.results import Measure
from eeg2img_jax.evaluate.tally import MOST_KEPT, RESAMPLES, FeatureTally, LogitTally, random_half
from eeg2img_jax.vision.pretrained import Extractor

Method = dict[str, Any]


def network_method(network: Extractor, seed: int) -> Method:
    return {"network": network.release.repository, "resize": network.method, "seed": seed}


def _real_method(samples: int, real: int) -> dict[str, Any]:
    note = {"real_note": "There are too few real images for real against real at the same count."}
    return {"real_samples": real} | (note if real < samples else {})


def inception_score(tally: LogitTally, real: LogitTally, method: Method) -> Measure:
    scores, over_trials = tally.scores(), tally.spread_over_trials()
    spread = "splits" if scores.std() >= over_trials else "random halves of the trials"
    method = method | {
        "samples": tally.images,
        "splits": tally.splits,
        "spread": f"standard deviation over {spread}",
    }
    return Measure(
        float(scores.mean()),
        max(float(scores.std()), over_trials),
        float(real.scores().mean()),
        method | _real_method(tally.images, real.images),
    )


def _distances(samples: FeatureTally, reference: FeatureTally, names: tuple[str, ...]) -> dict[str, float]:
    if min(samples.images, reference.images) < 2:
        return {}
    x, y = samples.kept(), reference.kept()
    found = {"kid": float(metrics.kid(x, y))}
    if "fid" in names:
        found["fid"] = metrics.frechet_distance(samples.moments(), reference.moments())
    if "recall" in names:
        found["precision"], found["recall"] = map(float, metrics.precision_recall(x, y))
    return found


def _spread(
    samples: FeatureTally,
    reference: FeatureTally,
    names: tuple[str, ...],
    trial: np.ndarray | None,
    seed: int,
) -> dict[str, float]:
    """Between random halves, a mean varies as much as it does between whole sets drawn afresh."""
    rng, x, y = np.random.default_rng(seed), samples.kept(), reference.kept()
    if min(len(x), len(y)) < 4:
        return {}
    units = np.arange(len(x)) if trial is None else trial[: len(x)], np.arange(len(y))
    draws = [
        _distances(
            FeatureTally(x[random_half(units[0], rng)]), FeatureTally(y[random_half(units[1], rng)]), names
        )
        for _ in range(RESAMPLES)
    ]
    return {name: float(np.std([draw[name] for draw in draws], ddof=1)) for name in names}


def distance_scores(
    samples: FeatureTally,
    reference: FeatureTally,
    real_pair: tuple[FeatureTally, FeatureTally],
    method: Method,
    names: tuple[str, ...] = ("fid", "kid", "precision", "recall"),
    trial: np.ndarray | None = None,
) -> dict[str, Measure]:
    """`trial` is each sample's, if samples from one trial resemble each other."""
    value, of_real = _distances(samples, reference, names), _distances(*real_pair, names)
    spread, scores = _spread(samples, reference, names, trial, method["seed"]), {}
    for name in names:
        used, against, real, real_against = (
            tally.images if name == "fid" else min(tally.images, MOST_KEPT)
            for tally in (samples, reference, *real_pair)
        )
        own = {
            "samples": used,
            "reference": against,
            "resamples": RESAMPLES,
            "spread": "standard deviation over random halves of both sets",
            **_real_method(used, real),
            "real_reference": real_against,
        }
        scores[name] = Measure(value.get(name), spread.get(name), of_real.get(name), method | own)
    return scores
