"""Scores of retrieval and of drawings, against formulas and known answers."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import convolve2d
from test_pairs_data import paired, shuffled

from eeg2img_jax.data.split_pictures import split_pictures
from eeg2img_jax.encoders.contrastive.mix import best_mix
from eeg2img_jax.encoders.contrastive.network import filter_in_time
from eeg2img_jax.evaluate.retrieval import Task, identify
from eeg2img_jax.evaluate.ridge import ridge_codes
from eeg2img_jax.metrics import (
    best_matches,
    pixel_correlation,
    pool_repeats,
    retrieval_ranks,
    ssim,
    top_k,
    two_way_identification,
)


def test_atm_embeddings_give_their_published_scores(shared_data):
    with np.load(shared_data / "pairs" / "atm_embeddings.npz") as file:
        ranks = retrieval_ranks(file["eeg"], file["picture"])
    assert (top_k(ranks, 1), top_k(ranks, 5)) == (0.36, 0.725)


def test_each_query_is_ranked_alone_and_ties_count_against_it():
    queries, candidates = np.random.default_rng(0).standard_normal((2, 30, 8))
    order = np.argsort(-queries @ (candidates / np.linalg.norm(candidates, axis=1, keepdims=True)).T)
    ranks = retrieval_ranks(queries, candidates)
    assert ranks.tolist() == [row.tolist().index(own) + 1 for own, row in enumerate(order)]
    assert retrieval_ranks(queries[7:8], candidates, [7]) == ranks[7]
    assert np.array_equal(best_matches(queries, candidates, 3)[0], order[:, :3])
    assert (retrieval_ranks(0 * queries, candidates) == 30).all()
    assert (retrieval_ranks(np.nan * queries, candidates) == 30).all()


def test_pooling_takes_means():
    pooled, first = pool_repeats(np.array([[1.0], [5], [3]]), np.array([9, 2, 9]))
    assert (pooled.ravel().tolist(), first.tolist()) == ([5, 2], [1, 0])


def test_likeness_follows_its_formulas():
    rng = np.random.default_rng(0)
    seen = rng.integers(0, 256, (4, 16, 16, 1)).repeat(3, -1)
    drawn = (seen + rng.integers(0, 256, (4, 16, 16, 1))) // 2
    assert pixel_correlation(drawn, seen)[0] == pytest.approx(
        np.corrcoef(drawn[0].ravel(), seen[0].ravel())[0, 1], abs=1e-5
    )
    bell = np.exp(-(np.arange(-5, 6) ** 2) / (2 * 1.5**2))
    x, y = drawn[0, ..., 0] * 1.0, seen[0, ..., 0] * 1.0
    a, b, aa, bb, ab = (
        convolve2d(v, np.outer(bell, bell) / bell.sum() ** 2, "valid") for v in (x, y, x * x, y * y, x * y)
    )
    low, high = (0.01 * 255) ** 2, (0.03 * 255) ** 2
    wanted = (
        (2 * a * b + low) * (2 * (ab - a * b) + high) / (a**2 + b**2 + low) / (aa - a**2 + bb - b**2 + high)
    )
    assert ssim(drawn, seen)[0] == pytest.approx(wanted.mean())
    assert (two_way_identification(drawn, seen) == 1).all()
    assert (two_way_identification(255 - drawn, seen) == 0).all()


def test_pooled_repeats_beat_single_trials():
    rng = np.random.default_rng(0)
    windows = paired(map(str, range(40)), np.arange(800) % 40, person=np.arange(800) // 400)
    embeddings = rng.standard_normal((40, 16))
    codes = embeddings[windows.picture] * (windows.person == 0)[:, None] + 2 * rng.standard_normal((800, 16))
    found = identify(Task(windows, np.arange(800), embeddings), codes, 0)
    assert found.above_chance and (found.queries, found.queries_pooled) == (800, 80)
    assert {int(count): rates.queries for count, rates in found.by_repeats.items()} == {
        1: 800,
        2: 400,
        4: 160,
        8: 80,
        10: 80,
    }
    assert (
        found.by_repeats["10"].top1 == found.top1_pooled
        and found.by_repeats["1"].top1.value == found.top1.value
    )
    seeing, blind = found.by_person.values()
    assert seeing.top1_pooled.interval[0] > seeing.top1.interval[1]
    assert blind.top1_pooled.interval[0] < 1 / 40 < blind.top1_pooled.interval[1]


@pytest.mark.parametrize("concepts", [2, 10, 60])
def test_drift_within_blocks_is_not_called_decoding(concepts):
    """Each block's EEG points somewhere at random, as do the features of its concept."""
    rng, concept = np.random.default_rng(0), np.arange(60) * concepts // 60
    windows = paired([f"{c}/{index}" for index, c in enumerate(concept)], np.arange(240) // 4)
    called = 0
    for _ in range(40):
        embeddings, drift = rng.standard_normal((2, concepts, 8))[:, concept] + 0.3 * rng.standard_normal(
            (2, 60, 8)
        )
        called += identify(Task(windows, np.arange(240), embeddings), drift[windows.picture], 0).above_chance
    assert called <= 3


def test_ridge_finds_each_persons_own_response():
    rng = np.random.default_rng(0)
    windows = shuffled(30, 4, 6, person=np.arange(720) // 360)
    embeddings, response = rng.standard_normal((120, 5)), rng.standard_normal((5, 4, 10))
    signal = np.tensordot(embeddings[windows.picture], response, 1) * (1 - 2 * windows.person)[:, None, None]
    windows = replace(windows, x=(4000 + signal + rng.standard_normal(signal.shape)).astype(np.float32))
    split = split_pictures(windows, "auto", 0)
    codes = ridge_codes(windows, split, embeddings.astype(np.float32), (0, 45))
    assert identify(Task(windows, split.test, embeddings), codes, 0).two_way.value > 0.95


def test_validation_weighs_down_a_target_that_the_eeg_does_not_tell():
    rng, picture = np.random.default_rng(0), np.arange(400) % 50
    targets = rng.standard_normal((50, 2, 8), np.float32)
    codes = targets[picture] * np.float32([[1], [0]]) + rng.standard_normal((400, 2, 8), np.float32)
    mixed, equal = (best_mix(codes, targets, picture, np.arange(50), may_mix) for may_mix in (True, False))
    assert mixed[1][0] > 0.9 and mixed[0] < equal[0] and equal[1].tolist() == [0.5, 0.5]


def test_the_filter_in_time_is_a_convolution():
    rng = np.random.default_rng(0)
    x, taps = rng.standard_normal((1, 1, 40)), rng.standard_normal((1, 1, 25))
    np.testing.assert_allclose(
        filter_in_time(x, taps)[0, 0], np.convolve(x[0, 0], taps[0, 0], "same"), atol=1e-4
    )
