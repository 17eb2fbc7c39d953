import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler

from eeg2img_jax.audit.contrasts import pair_scores
from eeg2img_jax.audit.design import check_design
from eeg2img_jax.audit.evidence import Evidence
from eeg2img_jax.audit.exchange import labelled_in_order, redrawn
from eeg2img_jax.audit.judgement import Draws, judge
from eeg2img_jax.audit.permutation import permutation_test
from eeg2img_jax.audit.simulate import DESIGNS, simulate
from eeg2img_jax.config import load_config
from eeg2img_jax.data.prepare import load_windows
from eeg2img_jax.data.split import make_split
from eeg2img_jax.evaluate import simple_models
from eeg2img_jax.evaluate.cheap import auc, cheap_models
from eeg2img_jax.evaluate.simple_models import discriminant
from eeg2img_jax.evaluate.views import cheap_views

ONE_CLASS = "one class a recording"


def judged(windows):
    windows = labelled_in_order(windows)
    return judge(windows, cheap_views(windows), Draws(5, 299, 0))


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize(
    ("signal", "verdict"),
    [
        ({"evoked": 0.4}, "decodable"),
        ({"rhythm": 1}, "decodable"),
        ({"rhythm": 1, "rare": True}, "decodable"),
        ({}, "confounded"),
        ({"drift": 0}, "no-signal"),
        ({"drift": 0, "rare": True}, "no-signal"),
    ],
)
def test_verdicts_on_simulated_recordings(design, signal, verdict):
    assert judged(simulate(1, design, **signal)).verdict == verdict


def test_one_order_for_everyone_is_confounded_even_above_chance_on_new_people():
    windows = simulate(1, ONE_CLASS, evoked=0.4)
    times = np.empty(len(windows.recordings))
    times[windows.recording] = 1000 * windows.person + windows.label
    found = judged(replace(windows, recorded_at=times))
    assert found.honest.passed and found.verdict == "confounded" and found.design.order.same_for_all
    assert {person.verdict for person in found.by_person} == {"confounded"}
    unknown = judged(replace(windows, recorded_at=np.nan * times))
    assert unknown.verdict == "decodable" and not unknown.design.order.known


def test_drift_over_runs_of_one_class_is_not_called_decodable():
    windows = simulate(0, "one session")
    found = judged(replace(windows, label=np.sort(windows.label)))
    assert (found.verdict, found.honest, found.no_honest_split) == ("confounded", None, "runs")


@pytest.mark.parametrize(("trials_a_turn", "tied"), [(1, False), (3, True)])
def test_a_fixed_order_of_trials_is_tied_to_position_unless_classes_take_turns(trials_a_turn, tied):
    windows = simulate(0, "shuffled trials")
    windows = replace(windows, label=windows.trial // trials_a_turn % 4)
    assert check_design(windows, 299, 0).order.tied == tied


@pytest.mark.parametrize(
    ("evoked", "verdict", "set_aside"), [(0.5, "decodable", "rest"), (0, "confounded", None)]
)
def test_a_rest_at_the_start_counts_neither_for_the_other_classes_nor_against_them(
    evoked, verdict, set_aside
):
    windows = simulate(1, "one session", evoked=evoked)
    resting = windows.trial < 30
    x, label = np.where(resting[:, None, None], 3, 1) * windows.x, np.where(resting, 4, windows.label)
    found = judged(replace(windows, x=x, label=label, classes=(*windows.classes, "rest")))
    assert (found.verdict, found.set_aside) == (verdict, set_aside)


def test_a_design_too_small_for_the_test_says_so():
    windows = simulate(0, ONE_CLASS, evoked=1)
    found = judged(windows.take(np.flatnonzero((windows.person < 3) & (windows.label < 2))))
    assert found.verdict != "decodable" and found.honest.least_p > 0.1


@pytest.mark.parametrize("groups", [(("0",), ("1", "2", "3")), (("0", "1"), ("2", "3"))])
def test_the_verdict_says_which_classes_can_be_told_apart(groups):
    windows = simulate(2, "one session")
    wave = 5 * np.sin(np.arange(64) / 2, dtype=np.float32)
    found = judged(replace(windows, x=windows.x + (windows.label < len(groups[0]))[:, None, None] * wave))
    assert (found.verdict, found.contrasts.groups) == ("decodable", groups)


@pytest.mark.parametrize(("design", "with_signal"), [("shuffled trials", [1]), (ONE_CLASS, [])])
def test_each_person_gets_a_verdict(design, with_signal):
    signal, noise = (simulate(3, design, evoked=evoked) for evoked in (0.7, 0))
    chosen = np.isin(signal.person, with_signal)[:, None, None]
    found = judged(replace(signal, x=np.where(chosen, signal.x, noise.x)))
    assert [each.person for each in found.by_person] == list(range(len(signal.people)))
    assert [each.person for each in found.by_person if each.verdict == "decodable"] == with_signal


def test_the_tests_p_is_uniform_without_a_signal():
    rng, person = np.random.default_rng(0), np.arange(30) % 3

    def fold():
        return Evidence(rng.uniform(-1, 1, (30, 4, 2)), rng.integers(0, 4, 30), person, person, 1.0)

    p = np.array([permutation_test([fold(), fold()], 99, seed).p for seed in range(300)])
    assert 0.06 < (p <= 0.1).mean() < 0.14 and 0.43 < (p <= 0.5).mean() < 0.57


def test_a_pairs_z_is_that_of_swapping_its_labels():
    rng, label = np.random.default_rng(0), np.repeat([0, 1, 2], [8, 20, 12])
    support = rng.normal(size=(40, 3)) + np.eye(3)[label]
    lead = (support[:, 0] - support[:, 1])[:28]
    drawn = rng.permuted(np.tile(lead, (20_000, 1)), axis=1)[:, :8].sum(1)
    z = pair_scores([Evidence(support[..., None], label, 0 * label, 0 * label, 1.0)], 0)
    assert z[0, 1] == z[1, 0] == pytest.approx((lead[:8].sum() - drawn.mean()) / drawn.std(), rel=0.03)


def test_redrawn_classes_keep_one_class_a_recording_and_each_persons_classes():
    windows = simulate(0, ONE_CLASS)
    by_recording = redrawn(windows, 0).reshape(8, 4, -1)
    assert (by_recording == by_recording[..., :1]).all() and (by_recording.ravel() != windows.label).any()
    assert (np.sort(by_recording[..., 0]) == np.arange(4)).all()


@pytest.mark.parametrize("width", [20, 400])
def test_the_discriminant_is_scikit_learns_ridge_but_for_each_classs_threshold(width):
    rng = np.random.default_rng(0)
    features, label = rng.normal(3, 2, (200, width)).astype(np.float32), rng.integers(0, 3, 150)
    scaled = StandardScaler().fit(features[:150]).transform(features)
    ridge = Ridge(alpha=width, fit_intercept=False).fit(scaled[:150], np.eye(3)[label] / np.bincount(label))
    scores = discriminant(features[:150], features[150:], 3)(label)
    assert np.ptp(scores - 150 * ridge.predict(scaled[150:]), axis=0).max() < 0.01


@pytest.mark.parametrize("width", [100, 600])
def test_the_discriminant_finds_a_rare_class_as_often_as_a_common_one(width):
    rng, label = np.random.default_rng(0), (np.arange(4400) % 10 == 0).astype(int)
    features = (rng.normal(size=(4400, width)) + 0.2 * label[:, None]).astype(np.float32)
    right = discriminant(features[:400], features[400:], 2)(label[:400]).argmax(1) == label[400:]
    common, rare = np.bincount(label[400:], right) / np.bincount(label[400:])
    assert min(common, rare) > 0.65 and abs(common - rare) < 0.15


def test_the_auc_is_scikit_learns_with_ties():
    rng = np.random.default_rng(0)
    scores, label = rng.integers(0, 5, (90, 3)), rng.integers(0, 3, 90)
    assert auc(scores, label) == pytest.approx(roc_auc_score(np.eye(3)[label], scores))
    assert auc(scores, 0 * label) is None


def test_narrow_bands_and_covariance_see_what_band_power_cannot():
    windows, rng = simulate(0, "one session", drift=0), np.random.default_rng(0)
    windows = replace(windows, label=windows.label % 2, classes=("a", "b"))
    sign, noise = (2 * windows.label - 1)[:, None], rng.normal(0, 10, (len(windows), 2, 256))
    flicker = 6 * np.sin(2 * np.pi * ((22.5 + sign / 2) * np.arange(256) / 128 + rng.random(sign.shape)))
    source = rng.normal(0, 6, flicker.shape)
    for view, signal in (
        ("narrow_band", flicker[:, None]),
        ("covariance", np.stack([source, sign * source], 1)),
    ):
        planted = replace(windows, x=(noise + signal).astype(np.float32))
        found = cheap_models(planted, make_split(planted, "auto", 0), 0).scores.balanced_accuracy
        assert found[view] > 0.9 > 0.7 > found["band_power"]


def test_cheap_models_show_the_honest_figure_beside_a_mixed_one():
    windows = simulate(1, ONE_CLASS)
    found = cheap_models(windows, make_split(windows, "window", 0), 0)
    assert found.scores.accuracy["channel_means"] > 0.9 > 0.6 > found.honest.accuracy["channel_means"]
    assert cheap_models(windows, make_split(windows, "person", 0), 0).honest is None
    alone = windows.take(np.flatnonzero(windows.person == 0))
    assert cheap_models(alone, make_split(alone, "time", 0), 0).no_honest_split == "too_little"


@pytest.mark.parametrize("write", ["write_copies", "write_overlaps"])
@pytest.mark.parametrize("seed", range(3))
def test_copies_and_overlaps_of_noise_hold_no_signal(tmp_path, write, seed):
    runpy.run_path(Path(__file__).parents[1] / "scripts" / "audit_calibration.py")[write](tmp_path, seed)
    assert judged(load_windows(load_config("default", {"data.eeg": tmp_path}).data)).verdict == "no-signal"


@pytest.mark.slow
def test_the_papers_recordings_are_confounded(shared_data):
    config = load_config("default", {"data.eeg": shared_data / "kumar2018" / "Image"})
    found = judged(load_windows(config.data))
    assert (found.verdict, found.design.order.first_class) == ("confounded", "Scooter")


@pytest.mark.parametrize(
    ("study", "start", "seconds"),
    [("faces", -0.1, 0.9), ("oddball", -0.1, 0.9), ("flicker", 1, 1), ("leds", 2, 3)],
)
@pytest.mark.slow
def test_real_studies_with_a_signal_are_decodable(shared_data, study, start, seconds):
    timing = {"data.trial_start": start, "data.trial_seconds": seconds}
    config = load_config("default", {"data.eeg": shared_data / "studies" / study} | timing)
    assert judged(load_windows(config.data)).verdict == "decodable"


def test_neighbours_agree_with_scikit_learn(monkeypatch):
    monkeypatch.setattr(simple_models, "_DISTANCES_AT_ONCE", 500)
    known, queries = np.split(4000 + np.random.default_rng(0).normal(size=(130, 6)), [100])
    expected = NearestNeighbors(n_neighbors=8).fit(known).kneighbors(queries, return_distance=False)
    np.testing.assert_array_equal(simple_models.nearest(known, queries, 8), expected)
    assert simple_models.nearest(known[:3], queries, 8).shape == (30, 3)
