"""Telling from a window's background which known person it is from, if any."""

import numpy as np

from eeg2img_jax.encoders.stacked.arrays import Tensor, Weights, class_means, namespace
from eeg2img_jax.encoders.stacked.power import centring, discriminant_scores, fit_discriminant, tangent


def _features(whitener: Tensor, covariance: Tensor) -> Tensor:
    return tangent(covariance, whitener).reshape(len(covariance), -1)


def fit_recogniser(covariance: np.ndarray, person: np.ndarray, people: int) -> Weights:
    """`covariance` is [windows, bands, sources, sources], and `person` runs from 0 to `people` - 1."""
    whitener = centring(covariance)
    features = _features(whitener, covariance)
    centres, reach = class_means(features, person, people)[0], np.zeros(people)
    distance = np.square(features).sum(1)[:, None] - 2 * features @ centres.T + np.square(centres).sum(1)
    present = np.unique(person)
    typical = np.stack([np.median(distance[person == who], 0) for who in present])
    for place, who in enumerate(present):
        halfway = (typical[place, who] + np.delete(typical[:, who], place).min(initial=1e30)) / 2
        reach[who] = max(halfway, np.quantile(distance[person == who, who], 0.95))
    reader = fit_discriminant(features, person, people)
    return {"whitener": whitener, "reader": reader, "centres": centres, "reach": reach}


def recognise(weights: Weights, covariance: Tensor) -> Tensor:
    """The likeliest person, or -1 where the window is about as far from them as other people are."""
    features = _features(weights["whitener"], covariance)
    who = discriminant_scores(weights["reader"], features).argmax(-1)
    near = ((features - weights["centres"][who]) ** 2).sum(1) <= weights["reach"][who]
    return namespace(covariance).where(near, who, -1)
