import numpy as np
import pytest
from scipy import special, stats

from eeg2img_jax.evaluate.calibration import calibration_error, fit_temperature
from eeg2img_jax.evaluate.pooling import accuracy_by_trials

RANDOM = np.random.default_rng(0)


def gaussian_classes(counts, distance):
    """Two classes of unit variance. These logits are the true ones where both are equally common."""
    label = RANDOM.permutation(np.repeat([0, 1], counts))
    x = RANDOM.normal(distance * (label - 0.5))
    return np.stack([0 * x, distance * x], 1), label


def test_the_temperature_undoes_overconfidence_whatever_the_classes_shares():
    logits, label = gaussian_classes((17_000, 3_000), 1.0)
    assert fit_temperature(5 * logits, label, len(label)) == pytest.approx(5, rel=0.08)
    assert calibration_error(logits, label) < 0.02 < 0.15 < calibration_error(5 * logits, label)


def test_a_model_at_chance_is_not_sure():
    logits, label = 20 * RANDOM.normal(size=(400, 2)), np.arange(400) % 2
    assert special.softmax(logits / fit_temperature(logits, label, 400), 1).max(1).mean() < 0.56


def test_the_calibration_error_weighs_classes_equally():
    always_first = np.log(np.tile([0.9, 0.1], (100, 1)))
    assert calibration_error(always_first, np.tile([0] * 9 + [1], 10)) == pytest.approx(0.9 - 0.5)


def test_pooled_accuracy_grows_as_theory_says():
    logits, label = gaussian_classes((6000, 2000), 0.6)
    found = accuracy_by_trials(logits, label, np.arange(8000) % 3, np.arange(8000), seed=0)
    for count in (1, 5, 20):
        assert found[str(count)] == pytest.approx(stats.norm.cdf(0.3 * count**0.5), abs=0.03)
