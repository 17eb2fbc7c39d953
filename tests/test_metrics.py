import jax
import numpy as np
import pytest
import scipy.linalg
import scipy.special
import scipy.stats
import sklearn.metrics
from scipy.spatial.distance import cdist, pdist

from eeg2img_jax import metrics


@pytest.fixture
def sets():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(60, 6)), 0.5 + rng.normal(size=(45, 6)) @ rng.normal(size=(6, 6)) / 2
    return x.astype(np.float32), y.astype(np.float32)


def test_diversity_is_the_normalised_entropy_of_the_predicted_classes():
    assert metrics.class_diversity(np.array([2, 2, 2, 2]), 4) == 0
    assert metrics.class_diversity(np.arange(4), 4) == pytest.approx(1)
    expected = scipy.stats.entropy([2, 1, 1, 0], base=4)
    assert metrics.class_diversity(np.array([0, 0, 1, 2]), 4) == pytest.approx(expected)


def test_confusion_matrix_has_a_row_for_each_true_class():
    label, predicted = np.random.default_rng(0).integers(3, size=(2, 30))
    expected = sklearn.metrics.confusion_matrix(label, predicted, labels=range(4))
    np.testing.assert_array_equal(metrics.confusion_matrix(label, predicted, 4), expected)


def test_inception_score_is_the_exponent_of_the_mean_divergence(sets):
    logits = 3 * sets[1]
    shuffled = scipy.special.softmax(logits.astype(float), axis=1)[np.random.RandomState(7).permutation(45)]
    parts = [shuffled[i * 45 // 10 : (i + 1) * 45 // 10] for i in range(10)]
    expected = [np.exp(scipy.special.rel_entr(p, p.mean(axis=0)).sum(axis=1).mean()) for p in parts]
    mean, spread = metrics.inception_score(logits, seed=7)
    assert (mean, spread) == pytest.approx((np.mean(expected), np.std(expected)), rel=1e-5)


def test_inception_score_survives_images_sorted_by_class():
    assert metrics.inception_score(200 * np.eye(5).repeat(400, axis=0))[0] == pytest.approx(5, rel=0.03)


def test_fid_follows_the_formula(sets):
    x, y = sets
    a, b = np.cov(x.T), np.cov(y.T)
    expected = np.square(x.mean(0) - y.mean(0)).sum() + np.trace(a + b - 2 * scipy.linalg.sqrtm(a @ b).real)
    assert metrics.fid(x, y) == pytest.approx(expected, rel=1e-6)


def test_fid_is_exact_with_fewer_images_than_features():
    x = np.random.default_rng(0).normal(size=(5, 100))
    assert metrics.fid(x, x + 0.5) == pytest.approx(25, rel=1e-9)


def test_merged_moments_are_those_of_the_whole(sets):
    x = sets[0].astype(float)
    merged = metrics.merge_moments(metrics.moments(x[:4]), metrics.moments(x[4:]))
    assert merged.root.shape == (6, 6)
    np.testing.assert_allclose(merged.mean, x.mean(axis=0))
    np.testing.assert_allclose(merged.root.T @ merged.root / (merged.images - 1), np.cov(x.T))


def test_kid_is_the_unbiased_mmd(sets):
    x, y = sets
    kernel = sklearn.metrics.pairwise.polynomial_kernel
    within = sum(kernel(z)[~np.eye(len(z), dtype=bool)].mean() for z in sets)
    assert metrics.kid(x, y) == pytest.approx(within - 2 * kernel(x, y).mean(), rel=1e-4)


def test_precision_and_recall_follow_the_definition(sets):
    def covered(points, by):
        return (cdist(points, by) <= np.sort(cdist(by, by))[:, 3]).any(axis=1).mean()

    x, y = sets
    assert covered(x, y) != covered(y, x)
    assert metrics.precision_recall(x, y) == pytest.approx((covered(x, y), covered(y, x)))


def test_nearest_neighbour_is_by_cosine(sets):
    index, distance = metrics.nearest_neighbour(*sets)
    np.testing.assert_array_equal(index, cdist(*sets, "cosine").argmin(axis=1))
    np.testing.assert_allclose(distance, cdist(*sets, "cosine").min(axis=1), atol=1e-6)


def test_variety_is_the_spread_within_classes(sets):
    x, label = sets[0], np.array([0] * 40 + [1] * 19 + [2])
    variance = [pdist(x[label == one], "sqeuclidean").mean() / 2 for one in (0, 1)]
    np.testing.assert_allclose(metrics.variety_by_class(x, label, 4), np.sqrt([*variance, 0, 0]), rtol=1e-5)
    pooled = np.sqrt(np.average(variance, weights=[39, 18]))
    assert metrics.variety(x, label, 4) == pytest.approx(pooled, rel=1e-5)
    assert metrics.variety(x[label], label, 4) == pytest.approx(0, abs=1e-5)


def test_scores_work_inside_jit(sets):
    def scores(x, y):
        label = x.argmax(axis=1)
        return metrics.kid(x, y), metrics.inception_score(x)[0], metrics.variety(x, label, 6)

    np.testing.assert_allclose(jax.jit(scores)(*sets), scores(*sets), rtol=1e-5)
