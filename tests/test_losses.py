import numpy as np
from scipy.special import expit, softmax

from eeg2img_jax import losses

REAL, FAKE = np.random.default_rng(0).normal(0, 2, (2, 7))
FEATURES = np.random.default_rng(1).normal(0, 2, (2, 7, 5))


def test_discriminator_loss_is_equation_1():
    expected = -np.log(expit(REAL)) - np.log(1 - expit(FAKE))
    np.testing.assert_allclose(losses.discriminator_loss(REAL, FAKE), expected, rtol=1e-5)


def test_adversarial_loss_does_not_saturate():
    np.testing.assert_allclose(losses.adversarial_loss(FAKE), -np.log(expit(FAKE)), rtol=1e-5)
    assert losses.adversarial_loss(np.array([-500.0])) == 500


def test_class_loss_is_cross_entropy():
    labels = np.arange(7) % 5
    expected = -np.log(softmax(FEATURES[0], 1)[np.arange(7), labels])
    np.testing.assert_allclose(losses.class_loss(FEATURES[0], labels), expected, rtol=1e-5)


def test_perceptual_loss_is_equation_3():
    expected = np.abs(FEATURES[0] - FEATURES[1]).sum(1) / 5
    np.testing.assert_allclose(losses.perceptual_loss(*FEATURES), expected, rtol=1e-5)


def test_anchor_loss_is_the_mean_absolute_error():
    real, fake = np.random.default_rng(2).uniform(-1, 1, (2, 7, 4, 4, 3))
    np.testing.assert_allclose(
        losses.anchor_loss(real, fake), np.abs(real - fake).sum((1, 2, 3)) / 48, rtol=1e-5
    )


def test_hinge_loss_stops_at_the_margin():
    real, fake = np.array([[2.0, 1.0], [0.0, -1.0]]), np.array([[-3.0, -1.0], [0.5, -2.0]])
    np.testing.assert_allclose(losses.hinge_loss(real, fake), [0, (1 + 2 + 1.5) / 2])
