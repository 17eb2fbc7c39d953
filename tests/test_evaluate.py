"""Each way in which a generator can cheat is caught by the score that is meant for it."""

import json
from types import SimpleNamespace

import numpy as np
import pytest

from eeg2img_jax import metrics
from eeg2img_jax.config import default_config, override
from eeg2img_jax.data.records import ImageSet, Split, Windows
from eeg2img_jax.evaluate import tally
from eeg2img_jax.evaluate.images import evaluate_images
from eeg2img_jax.evaluate.judges import Judge, Judges, limit_real
from eeg2img_jax.evaluate.plain import from_plain, to_plain
from eeg2img_jax.evaluate.results import ImageScores
from eeg2img_jax.evaluate.sampling import match_reference
from eeg2img_jax.vision.weights import INCEPTION

CLASSES = ("a", "b", "c", "d")
TEMPLATES = np.random.default_rng(0).uniform(60, 195, (4, 4, 4, 3))
LABEL = np.arange(600) % 4
TRAIN, TEST = np.arange(480), np.arange(480, 600)


def pictures(label, seeds):
    noise = np.stack([np.random.default_rng(seed).normal(0, 15, (4, 4, 3)) for seed in seeds])
    return (TEMPLATES[label] + noise).clip(0, 255).astype(np.uint8)


TRAINING = ImageSet(pictures(LABEL[:240], range(10_000, 10_240)), LABEL[:240], CLASSES)
HELDOUT = ImageSet(pictures(LABEL[:60], range(20_000, 20_060)), LABEL[:60], CLASSES)


def classify(pixels):
    features = pixels.reshape(len(pixels), -1).astype(np.float32) / 40 - 3
    return features, -np.square(pixels[:, None] - TEMPLATES).mean(axis=(2, 3, 4)) / 100


# Pixels stand in for a pretrained network's features. test_score.py runs the real ones.
NETWORK = SimpleNamespace(
    release=INCEPTION,
    method="none",
    features=lambda pixels: classify(pixels)[0],
    cached_features=lambda pixels: classify(pixels)[0],
    logits=lambda features: classify((40 * (features + 3)).reshape(-1, 4, 4, 3))[1],
)


def honest(indices, repeat=0):
    return pictures(LABEL[indices], indices + 1000 * repeat)


def run(
    draw=honest,
    *,
    has_noise=False,
    test=TEST,
    predicted=LABEL,
    real=(TRAINING, HELDOUT),
    seed=0,
    trial=None,
    **keys,
):
    settings = override(default_config(), {f"eval.{name}": value for name, value in keys.items()}).eval
    judges, zeros = Judges(Judge(*real, local=classify)), np.zeros(600, int)
    if settings.pretrained:
        judge = Judge(*limit_real(*real, settings.real_images or 5000, seed), NETWORK)
        judges = Judges(judge, NETWORK, judge)
    origin = zeros, zeros, np.arange(600) if trial is None else trial, np.arange(600)
    scores, evidence = evaluate_images(
        draw=draw,
        has_noise=has_noise,
        windows=Windows(zeros[:, None, None], LABEL, *origin, CLASSES, ("Oz",), ("",), ("",), 1, zeros[:1]),
        split=Split("trial", TRAIN, TRAIN[:0], test, False, ""),
        predicted=predicted,
        judges=judges,
        paper_classifier=classify,
        settings=settings,
        seed=seed,
    )
    assert from_plain(to_plain(scores), ImageScores) == scores
    return SimpleNamespace(scores=to_plain(scores), **vars(evidence))


def alarms(scores):
    raised = {
        "class": scores["class_accuracy"] < 0.5,
        "diversity": min(scores["diversity"], scores["diversity_judge"]) > 0.5,
        "variety": scores["variety"] < scores["variety_real"] / 2,
        "copied": scores["copied"] > 0.5,
    }
    return {name for name, is_raised in raised.items() if is_raised}


GENERATORS = {
    "honest": (honest, set()),
    "one image for each class": (lambda i, repeat=0: pictures(LABEL[i], LABEL[i]), {"variety"}),
    "always the wrong class": (lambda i, repeat=0: pictures((LABEL[i] + 1) % 4, i), {"class"}),
    "copies of training images": (lambda i, repeat=0: TRAINING.pixels[i % 240], {"copied"}),
    "images that ignore the EEG": (lambda i, repeat=0: pictures(i // 4 % 4, i), {"class", "diversity"}),
}


@pytest.mark.parametrize("pretrained", [True, False])
@pytest.mark.parametrize("name", GENERATORS)
def test_each_failure_raises_its_own_alarm_and_no_other(name, pretrained):
    draw, expected = GENERATORS[name]
    scores = run(draw, pretrained=pretrained).scores
    assert alarms(scores) == expected
    assert scores["judge_accuracy"] == 1
    assert ("fid" in scores) == ("inception_score" in scores) == ("dino_kid" in scores) == pretrained
    if pretrained:  # both judges are one network here
        assert all(scores[f"dino_{key}"] == scores[key] for key in ("kid", "class_accuracy", "copied"))


def test_the_papers_scores_and_fid_miss_the_wrong_class():
    scores = run(GENERATORS["always the wrong class"][0]).scores
    assert scores["diversity"] == scores["class_accuracy"] == scores["class_accuracy_train"] == 0
    assert scores["inception_score"] == pytest.approx(scores["inception_score_real"], rel=0.1)
    assert scores["fid"] == pytest.approx(scores["fid_real"], rel=0.2)
    assert scores["confusion"] == np.roll(30 * np.eye(4), 1, axis=1).tolist()


def test_the_encoders_mistakes_do_not_hide_a_collapse():
    predicted = np.where(np.arange(600) // 4 % 2, LABEL, (LABEL + 1) % 4)
    scores = run(lambda i, repeat=0: pictures(predicted[i], predicted[i]), predicted=predicted).scores
    assert (scores["class_accuracy"], scores["class_accuracy_when_decoded"]) == (0.5, 1)
    assert "variety" in alarms(scores)
    assert scores["recall"] == 0 < scores["recall_real"]


def test_examples_stand_beside_the_images_that_they_copy():
    draw = GENERATORS["copies of training images"][0]
    evidence = run(draw, real_images=1000)
    np.testing.assert_array_equal(evidence.examples, draw(evidence.windows[:8]))
    np.testing.assert_array_equal(evidence.examples, evidence.nearest_images)
    np.testing.assert_array_equal(evidence.judged, LABEL[evidence.windows])


@pytest.mark.parametrize(("has_noise", "expected"), [(False, 600), (True, 900)])
def test_a_window_comes_again_only_with_new_noise(has_noise, expected):
    calls = []

    def draw(indices, repeat=0):
        calls.append([(index, repeat) for index in indices])
        return honest(indices, repeat)

    scores = run(draw, has_noise=has_noise, samples_all=900).scores
    drawn = [pair for call in calls[:-1] for pair in call]  # The last call draws the examples.
    assert len(drawn) == len(set(drawn)) == scores["inception_score_all_method"]["samples"] == expected
    assert sum(index in TEST for index, _ in drawn) == expected / 5
    assert scores["inception_score_method"]["samples"] == len(TEST)


def test_windows_are_balanced_and_depend_on_the_seed_alone():
    def chosen(**options):
        return run(samples=20, pretrained=False, **options).windows

    assert np.bincount(LABEL[chosen()]).tolist() == [5] * 4
    np.testing.assert_array_equal(chosen(), chosen(has_noise=True, samples_all=50))
    assert set(chosen(seed=1)) != set(chosen()) < set(TEST)


@pytest.mark.parametrize("test", [TEST[:1], TEST[[0, 1, 2, 4, 5]]])
def test_a_tiny_run_with_a_missing_class_gives_valid_json(test):
    real = TRAINING.take(np.arange(8)), HELDOUT.take(np.arange(4))
    scores = run(test=test, real=real, predicted=(LABEL + 1) % 4, samples=20).scores
    assert json.loads(json.dumps(scores, allow_nan=False)) == scores
    assert "d" not in scores["diversity_by_class"]
    assert scores["class_accuracy_when_decoded"] is None


def test_real_against_real_is_disjoint_and_in_the_samples_shares():
    real, rng = np.repeat([0, 1, 2], [50, 90, 70]), np.random.default_rng(0)
    reference, stand_ins, rest = match_reference(real, np.repeat([0, 1], [10, 20]), rng)
    assert np.bincount(real[stand_ins]).tolist() == [10, 20]
    assert np.bincount(real[reference]).tolist() == [35, 70]
    assert set(rest) == set(reference) and not set(rest) & set(stand_ins)

    reference, stand_ins, rest = match_reference(real, np.repeat([0, 1, 2], 40), rng)
    assert np.bincount(real[reference]).tolist() == [50] * 3
    assert len(stand_ins) == len(rest) == 75 and set(stand_ins) | set(rest) == set(reference)


def test_the_method_says_when_real_images_are_too_few():
    assert "real_note" not in run().scores["fid_method"]
    method = run(real_images=100).scores["fid_method"]
    assert (method["samples"], method["reference"], method["real_samples"]) == (120, 100, 48)
    assert "too few" in method["real_note"]


def test_tallies_stay_small_and_give_the_scores_of_the_whole(monkeypatch):
    monkeypatch.setattr(tally, "MOST_KEPT", 50)
    x = np.random.default_rng(0).normal(size=(2000, 4)).astype(np.float32)
    features, logits = tally.FeatureTally(), tally.LogitTally(len(x), seed=3)
    for chunk in np.split(x, 100):
        features.add(chunk)
        logits.add(chunk)
    assert sum(map(len, features._waiting)) < 50 == len(features.kept())
    whole = metrics.fid(x, 2 * x)
    assert metrics.frechet_distance(features.moments(), metrics.moments(2 * x)) == pytest.approx(whole)
    assert logits.scores().mean() == pytest.approx(float(metrics.inception_score(x, seed=3)[0]), rel=1e-5)


def test_windows_of_one_trial_do_not_count_as_independent():
    trial = np.arange(600) // 40 * 4 + LABEL  # ten windows each, which are all drawn alike

    def draw(indices, repeat=0):
        return pictures((LABEL[indices] + (trial[indices] % 3 == 0)) % 4, trial[indices])

    apart, together = run(draw).scores, run(draw, trial=trial).scores
    assert together["class_accuracy"] == apart["class_accuracy"] == pytest.approx(2 / 3)
    for name in ("class_accuracy", "kid", "fid"):
        assert together[f"{name}_std"] > 1.3 * apart[f"{name}_std"], name
