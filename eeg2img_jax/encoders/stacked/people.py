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
    for who in np.unique(person):
        distance = np.square(features - centres[who]).sum(1)
        nearest = min((np.median(distance[person == other]) for other in set(person) - {who}), default=np.inf)
        own = distance[person == who]
        reach[who] = max(min((np.median(own) + nearest) / 2, 1e30), np.quantile(own, 0.95))
    reader = fit_discriminant(features, person, people)
    return {"whitener": whitener, "reader": reader, "centres": centres, "reach": reach}


def recognise(weights: Weights, covariance: Tensor) -> Tensor:
    """The likeliest person, or -1 where the window is about as far from them as other people are."""
    features = _features(weights["whitener"], covariance)
    who = discriminant_scores(weights["reader"], features).argmax(-1)
    near = ((features - weights["centres"][who]) ** 2).sum(1) <= weights["reach"][who]
    return namespace(covariance).where(near, who, -1)
