import json
from dataclasses import replace

import numpy as np
import pytest
from eeg2img_jax.audit.smoothers import cheap_features, fit, trial_labels
from eeg2img_jax.audit.verdict import judge, labelled_in_order
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler

from eeg2img_jax import cli
from eeg2img_jax.audit import accuracy_interval, baselines, run_audit
from eeg2img_jax.audit.design import check_design
from eeg2img_jax.audit.permutation import exchange, redraw, take
from eeg2img_jax.audit.simulate import DESIGNS, simulate
from eeg2img_jax.config import load_config
from eeg2img_jax.data.prepare import load_windows
from eeg2img_jax.data.records import Split
from eeg2img_jax.data.split import make_split
from eeg2img_jax.runtime.errors import UserError
from eeg2img_jax.runtime.files import read_json

ONE_CLASS = "one class a recording"


def judged(windows):
    windows = labelled_in_order(windows)
    return judge(windows, cheap_features(windows), 5, 299, 0)


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize(
    ("signal", "verdict"),
    [
        ({"evoked": 0.4}, "decodable"),
        ({"rhythm": 1}, "decodable"),
        ({}, "confounded"),
        ({"drift": 0}, "no-signal"),
    ],
)
def test_verdicts_on_simulated_recordings(design, signal, verdict):
    assert judged(simulate(1, design, **signal))["verdict"] == verdict


def test_one_order_for_everyone_is_confounded_even_above_chance_on_new_people():
    windows = simulate(1, ONE_CLASS, evoked=0.4)
    times = np.empty(len(windows.recordings))
    times[windows.recording] = 1000 * windows.person + windows.label
    result = judged(replace(windows, recorded_at=times))
    assert result["tests"]["honest"]["p"] <= 0.01 and result["verdict"] == "confounded"
    assert "the order is always the same" in " ".join(result["sentences"])
    unknown = judged(replace(windows, recorded_at=np.nan * times))
    assert unknown["verdict"] == "decodable" and "could not be checked" in " ".join(unknown["sentences"])


def test_drift_over_runs_of_one_class_is_not_called_decodable():
    windows = simulate(0, "one session")
    result = judged(replace(windows, label=np.sort(windows.label)))
    assert (result["verdict"], result["honest_split"]) == ("confounded", None)


@pytest.mark.parametrize(("trials_a_turn", "tied"), [(1, False), (3, True)])
def test_a_fixed_order_of_trials_is_tied_to_position_unless_classes_take_turns(trials_a_turn, tied):
    windows = simulate(0, "shuffled trials")
    windows = replace(windows, label=windows.trial // trials_a_turn % 4)
    assert check_design(windows, 299, 0)["order"]["tied"] == tied


def test_a_design_too_small_for_the_test_says_so():
    windows = simulate(0, ONE_CLASS, evoked=1)
    result = judged(take(windows, np.flatnonzero((windows.person < 3) & (windows.label < 2))))
    assert result["verdict"] != "decodable" and "not even a strong signal" in " ".join(result["sentences"])


def test_redrawn_classes_keep_one_class_a_recording_and_each_persons_classes():
    windows = simulate(0, ONE_CLASS)
    for drawn in redraw(trial_labels(windows), exchange(windows), 5, np.random.default_rng(0)):
        by_recording = drawn.reshape(8, 4, 4)
        assert (by_recording == by_recording[..., :1]).all() and (drawn != trial_labels(windows)).any()
        assert (np.sort(by_recording[..., 0]) == np.arange(4)).all()


@pytest.mark.parametrize("width", [20, 150, 400])
def test_the_ridge_equals_scikit_learns(width):
    windows = simulate(0, "one session")
    split, rng = make_split(windows, "auto", 0), np.random.default_rng(0)
    features, targets = rng.normal(3, 2, (len(windows), width)).astype(np.float32), rng.normal(size=(120, 3))
    rows = np.concatenate([split.train, split.validation])
    scaled = StandardScaler().fit(features[rows]).transform(features)
    ridge = Ridge(alpha=width, fit_intercept=False).fit(scaled[rows], targets[windows.trial[rows]])
    smoother = fit("band_power", features, windows.trial, split)
    np.testing.assert_allclose(smoother(targets), ridge.predict(scaled[split.test]), atol=1e-4)


def test_baselines_show_the_honest_figure_beside_a_mixed_one():
    windows = simulate(1, ONE_CLASS)
    result = json.loads(json.dumps(baselines(windows, make_split(windows, "window", 0), 0)))
    assert result["accuracy"]["channel_means"] > 0.9 > 0.6 > result["honest"]["accuracy"]["channel_means"]
    assert baselines(windows, make_split(windows, "person", 0), 0)["honest"] is None
    alone = take(windows, np.flatnonzero(windows.person == 0))
    assert baselines(alone, make_split(alone, "time", 0), 0)["honest"]["split"] is None


def test_intervals_cover_the_truth_when_people_differ():
    windows, rng = simulate(0, ONE_CLASS), np.random.default_rng(0)
    everything = Split("person", *np.zeros((2, 0), int), np.arange(len(windows)), False, "")
    covered = 0
    for seed in range(60):
        correct = rng.random(len(windows)) < rng.uniform(0.1, 0.9, 8)[windows.person]
        low, high = accuracy_interval(correct, windows, everything, seed)
        covered += low <= 0.5 <= high
    assert covered >= 53  # resampling windows would cover about 30
    low, high = accuracy_interval(np.ones(len(windows), bool), windows, everything, 0)
    assert 0.85 < low < high == 1


def test_the_command_writes_its_files_and_prints_the_verdict(tmp_path, capsys):
    windows = simulate(0, "one session", evoked=0.4)
    np.savez(
        tmp_path / "eeg.npz", x=windows.x, y=np.array(["$a^$", "b", "c", "d"])[windows.label], rate_hz=128
    )
    flags = [
        f"--config.data.eeg={tmp_path / 'eeg.npz'}",
        "--config.audit.steps=10",
        "--config.encoder.depth=0",
    ]
    cli.main(
        [
            "audit",
            "--workdir",
            str(tmp_path),
            *flags,
            "--config.encoder.augment=0",
            "--config.encoder.model=cformer",
        ]
    )
    audit = read_json(tmp_path / "audit.json")
    assert f"Verdict: {audit['verdict']}" in capsys.readouterr().out
    assert audit["accuracy"]["trial"] > 0.8 > 0.45 > audit["accuracy_redrawn"]["trial"]
    assert all(set(row["models"]) == set(audit["models"]) > {"encoder"} for row in audit["rows"])
    assert read_json(tmp_path / "config.json")["audit"]["steps"] == 10
    assert (tmp_path / "audit.png").read_bytes()[1:4] == b"PNG"
    assert (tmp_path / "audit.pdf").read_bytes()[1:4] == b"PDF"


def test_a_training_run_is_not_written_over(tmp_path):
    for name in ("run.json", "config.json"):
        (tmp_path / name).write_text("{}")
    with pytest.raises(UserError, match="--workdir"):
        run_audit(load_config("default", {"data.eeg": "demo"}), tmp_path)
    assert read_json(tmp_path / "config.json") == {} and len(list(tmp_path.iterdir())) == 2


def test_the_papers_recordings_are_confounded(shared_data):
    config = load_config("default", {"data.eeg": shared_data / "kumar2018" / "Image"})
    result = judged(load_windows(config.data))
    assert (result["verdict"], result["design"]["order"]["first_class"]) == ("confounded", "Scooter")
