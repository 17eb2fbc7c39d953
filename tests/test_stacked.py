import re
from dataclasses import replace
from functools import cache, partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.linalg import logm
from scipy.special import softmax
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from eeg2img_jax.config import load_config
from eeg2img_jax.data.prepare import load_windows
from eeg2img_jax.data.records import Split, Windows
from eeg2img_jax.encoders import build_encoder, spec_for
from eeg2img_jax.encoders.stacked import STACKED, front, power, weighing
from eeg2img_jax.runtime.errors import UserError

RATE_HZ = 128.0


def study(signal, count=400, people=1, classes=2, channels=4, samples=128, shares=None, seed=0):
    """Simulated. Each person mixes the sources in their own way, and the first source holds the signal."""
    rng, seconds = np.random.default_rng(seed), np.arange(samples) / RATE_HZ
    label, index = rng.choice(classes, count, p=shares), np.arange(count)
    person = index % people
    x = rng.normal(size=(count, channels, samples))
    x += 0.2 * rng.normal(size=x.shape).cumsum(-1)
    phase = 2 * np.pi * rng.random((count, 1))
    if signal == "evoked":
        x[:, 0] += 1.5 * np.exp(-np.square((seconds - 0.2 - 0.2 * label[:, None]) / 0.04))
    elif signal == "code":
        x[:, 0] += 0.5 * rng.normal(size=(classes, samples))[label]
    elif signal == "flicker":
        x[:, 0] += 0.7 * np.sin(2 * np.pi * (21.3 + 1.5 * label[:, None]) * seconds + phase)
    elif signal == "rhythm":
        x[index, label] += 1.2 * np.sin(2 * np.pi * rng.uniform(8, 13, (count, 1)) * seconds + phase)
    x = 10 * (rng.normal(size=(people, channels, channels)) + np.eye(channels))[person] @ x + 4200
    names = [tuple(map(str, range(n))) for n in (classes, channels, people, people)]
    origin = person, person, index, index * samples
    return Windows(x.astype(np.float32), label, *origin, *names, RATE_HZ, np.zeros(people))


def fit(windows, held=None, kind="trial", changes=None):
    """By default the second half is the test part."""
    held = np.arange(len(windows)) >= len(windows) // 2 if held is None else held
    split = Split(kind, np.flatnonzero(~held), np.zeros(0, int), np.flatnonzero(held), False, "")
    spec = spec_for(load_config("default", changes or {}).to_dict(), windows)
    STACKED.check(spec)
    return spec, STACKED.fit(None, spec, windows, split), split.test


def logits_of(spec, fitted, x, person=-1):
    return np.asarray(STACKED.apply(spec, fitted.params, x, np.broadcast_to(person, len(x)))[1])


def held_out_accuracy(windows, fitted):
    rows, logits = fitted.held_out
    return (logits.argmax(1) == windows.label[rows]).mean()


@cache
def three_people():
    windows = study("evoked", 600, people=3)
    return windows, *fit(windows)


@pytest.mark.parametrize("signal", ["evoked", "flicker", "rhythm"])
def test_each_kind_of_signal_is_found_with_no_setting(signal):
    windows = study(signal)
    assert held_out_accuracy(windows, fit(windows)[1]) > 0.85


def test_real_flicker_is_found_at_its_two_frequencies(shared_data):
    timing = {"data.trial_start": 1, "data.trial_seconds": 1, "data.test": "*/test*"}
    windows = load_windows(
        load_config("default", timing | {"data.eeg": str(shared_data / "studies/flicker")}).data
    )
    fitted = fit(windows, np.isin(windows.recording, windows.test_recordings))[1]
    hz = fitted.params["params"]["shared"]["tones"]["bands"].argmax(1) / 2
    assert sorted(hz[:2]) == pytest.approx([20, 30], abs=0.5) and held_out_accuracy(windows, fitted) > 0.85


@pytest.mark.parametrize(("channels", "samples", "classes"), [(1, 128, 2), (64, 16, 2), (3, 256, 60)])
def test_any_shape_is_learned(channels, samples, classes):
    windows = study("code", 900, classes=classes, channels=channels, samples=samples)
    assert held_out_accuracy(windows, fit(windows)[1]) > 0.6


def test_noise_gives_no_confidence():
    sure = [softmax(fit(study("none", seed=seed))[1].held_out[1], 1).max(1).mean() for seed in range(4)]
    assert np.mean(sure) < 0.54


def test_a_rare_class_is_named_as_often_as_it_should_be():
    windows = study("evoked", 1200, shares=[0.9, 0.1])
    noisy = windows.x + 15 * np.random.default_rng(1).normal(size=windows.x.shape).astype(np.float32)
    rows, logits = fit(replace(windows, x=noisy))[1].held_out
    recall = [(logits[windows.label[rows] == one].argmax(1) == one).mean() for one in (0, 1)]
    assert min(recall) > 0.6 and abs(recall[0] - recall[1]) < 0.12


def test_known_people_are_recognised_from_the_window():
    windows, spec, fitted, test = three_people()
    told, untold = (logits_of(spec, fitted, windows.x[test], who) for who in (windows.person[test], -1))
    assert np.isclose(told, untold, atol=1e-4).all(1).mean() > 0.95
    assert (untold.argmax(1) == windows.label[test]).mean() > 0.85


def test_a_stranger_is_read_through_a_head_that_training_never_saw():
    windows = study("code", 750, people=5, classes=4)
    spec, fitted, test = fit(windows, windows.person == 4, "person")
    assert "own" not in fitted.params["params"]
    assert (logits_of(spec, fitted, windows.x[test]).argmax(1) == windows.label[test]).mean() > 0.8


def test_no_test_window_shapes_the_encoder():
    windows, _, fitted, test = three_people()
    x, label = windows.x.copy(), windows.label.copy()
    x[test], label[test] = np.nan, 0
    jax.tree.map(
        np.testing.assert_array_equal, fit(replace(windows, x=x, label=label))[1].params, fitted.params
    )
    assert not np.isin(fitted.held_out[0], test).any()


def test_it_is_a_pure_function_of_one_window_whose_logits_lie_in_its_code():
    windows, spec, fitted, test = three_people()
    apply = partial(STACKED.apply, spec, STACKED.load(spec, STACKED.save(fitted.params)))
    x, untold = windows.x[test], np.full(len(test), -1)
    codes, logits = map(np.asarray, apply(x, untold))
    assert (abs(codes.mean(1)) < 1e-4).all() and 0.7 < codes.std() < 1.4
    np.testing.assert_allclose(codes @ np.linalg.lstsq(codes, logits, 1e-5)[0], logits, atol=1e-3)

    x = x[:3] - 4200
    x[1, :2], x[2] = 0, 0  # flat channels, whose eigenvalues meet
    first = jax.jit(jax.vmap(jax.value_and_grad(lambda one: apply(one[None], untold[:1])[1][0, 0])))
    value, slope = first(x)
    assert value[0] == pytest.approx(logits[0, 0], abs=1e-3) and np.isfinite(slope).all()
    step = slope / np.linalg.norm(slope[0])
    assert (first(x + step)[0] - first(x - step)[0])[0] / 2 == pytest.approx(
        np.linalg.norm(slope[0]), rel=0.02
    )


def test_the_linen_module_applies_fitted_variables_and_makes_its_own():
    windows, spec, fitted, test = three_people()
    module = build_encoder(spec.config["encoder"], 2)
    np.testing.assert_array_equal(
        module.apply(fitted.params, windows.x[test])[1], logits_of(spec, fitted, windows.x[test])
    )
    (code, logits), variables = jax.eval_shape(
        module.init_with_output, jax.random.key(0), jnp.zeros((5, 3, 40))
    )
    assert (code.shape, logits.shape) == ((5, 100), (5, 2)) and set(variables) == {"params", "fitted"}


def test_faults_are_counted_and_cost_little():
    windows = study("evoked")
    x, rng = windows.x.copy(), np.random.default_rng(0)
    x += 80 * np.sin(2 * np.pi * (50.05 * np.arange(128) / RATE_HZ + rng.random((len(x), 1, 1))))
    x[0:10, 1, 40:] = 5200
    x[10:30] += rng.normal(0, 800, x[10:30].shape)
    x[30:45, :2] += 600 * np.exp(-np.square((np.arange(128) - 60) / 12))
    fitted = fit(replace(windows, x=x))[1]
    rows, logits = fitted.held_out
    assert list(fitted.counts.values()) == [10, 20, 15]
    assert (logits.argmax(1) == windows.label[rows])[rows >= 45].mean() > 0.85


@pytest.mark.parametrize("count", [4, 12])
@pytest.mark.parametrize("flat", [False, True])
def test_next_to_no_data_gives_finite_weights(count, flat):
    windows = study("none", count, people=2, samples=16)
    windows = replace(windows, x=windows.x * (not flat), label=np.arange(count) % 2)
    assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(fit(windows)[1].params))


def test_the_band_is_obeyed_and_an_empty_one_is_refused():
    windows = study("flicker")
    assert held_out_accuracy(windows, fit(windows, changes={"encoder.high_hz": 15})[1]) < 0.65
    with pytest.raises(UserError, match=r"encoder\.low_hz"):
        fit(windows, changes={"encoder.low_hz": 70})


def test_the_tangent_map_is_the_logarithm_near_the_centre():
    noise = np.random.default_rng(0).normal(size=(3, 3)) / 20
    covariance = np.eye(3) + noise + noise.T
    mapped = power.tangent(covariance[None, None], np.eye(3))[0, 0]
    assert np.linalg.norm(mapped) == pytest.approx(np.linalg.norm(logm(covariance)), rel=0.01)


def test_the_discriminant_is_fishers():
    label = np.arange(3000) % 3
    features = np.random.default_rng(0).normal(size=(3000, 4)) + 0.5 * np.eye(4)[label]
    ours = power.discriminant_scores(power.fit_discriminant(features, label, 3), features)
    expected = LinearDiscriminantAnalysis().fit(features, label).predict_proba(features)
    np.testing.assert_allclose(softmax(ours, 1), expected, atol=0.01)


def test_weighing_recovers_the_true_log_odds_and_drops_a_useless_reader():
    rng, label = np.random.default_rng(0), np.arange(6000) % 10 == 0
    evidence = label - 0.5 + rng.normal(size=6000)  # its own log-likelihood ratio
    scores = np.zeros((6000, 2, 2), np.float32)
    scores[:, 1] = np.stack([5 * evidence + 3, rng.normal(size=6000)], 1)
    logits = weighing.weighed(weighing.weigh(scores, label.astype(int)), scores)
    assert np.abs(logits[:, 1] - logits[:, 0] - evidence).mean() < 0.1


def test_folds_keep_units_whole_and_share_out_each_class():
    unit = np.arange(200) // 2
    fold = weighing.stretches(unit, unit % 2)
    assert (fold[::2] == fold[1::2]).all() and (np.bincount(2 * fold + unit % 2) == 20).all()


def test_the_mains_is_removed_only_where_it_stands_out():
    x = study("none").x
    hum = 50 * np.sin(2 * np.pi * 60 * np.arange(128) / RATE_HZ + np.arange(len(x))[:, None, None])
    assert [front.fit_front(z, RATE_HZ, 1, 0)["nuisance"].shape[1] for z in (x, x + hum)] == [2, 6]


def test_lapack_never_gets_a_batch_on_a_cpu():
    """JAX hands a batch to its thread pool, which hangs when devices hold every thread."""
    windows = study("evoked")
    spec, fitted, _ = fit(windows)
    program = jax.jit(partial(STACKED.apply, spec)).lower(fitted.params, windows.x[:5], windows.person[:5])
    batch_axes = re.findall(r'lapack.*num_batch_dims = "(\d+)"', program.as_text())
    assert batch_axes and set(batch_axes) == {"0"}
