"""Runs without pictures, and where their models cut new recordings. All EEG here is simulated."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from simulated import CHANNELS, CLASSES, evoked_session, start, write_study
from sklearn import metrics

import eeg2img_jax as eeg2img
from eeg2img_jax.cli import main
from eeg2img_jax.pipeline.fitting import fit_model
from eeg2img_jax.pipeline.inputs import InputCache
from eeg2img_jax.pipeline.job import Job
from eeg2img_jax.runtime.outputs import OutputFolder

ORDER = [2, 0, 1, 1, 0, 2, 0, 1, 2]


def train(folder, eeg, **keys):
    changes = {"data.eeg": eeg} | {name.replace("__", "."): value for name, value in keys.items()}
    eeg2img.train_model(eeg2img.load_config("default", changes), folder / "run")
    return folder / "run"


@pytest.fixture(scope="module")
def evoked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("evoked")
    return train(folder, write_study(folder / "eeg", (30, 6, 6), gain=0.6), eval__all_folds=True)


@pytest.fixture(scope="module")
def logged(tmp_path_factory):
    """Trained from a label table, on files with no markers."""
    folder, rows = tmp_path_factory.mktemp("logged"), []
    for path in sorted(write_study(folder / "eeg").iterdir()):
        table = pd.read_csv(path)
        rows += [(path.name, row.time, 1, row.marker) for row in table.dropna().itertuples()]
        table.drop(columns="marker").to_csv(path, index=False)
    pd.DataFrame(rows, columns=["file", "onset", "duration", "class"]).to_csv(folder / "log.csv", index=False)
    return train(folder, folder / "eeg", data__label_table=folder / "log.csv")


def generate(model, eeg, *words, table="manifest.csv"):
    out = model.parent / f"out{len(list(model.parent.glob('out*')))}"
    main(["generate", str(model), str(eeg), "--out", str(out), *map(str, words)])
    return pd.read_csv(out / table)


def save(table, path):
    table.to_csv(path, index=False)
    return path


def test_scores_are_those_of_predictions_csv(evoked):
    scores, table = json.loads((evoked / "scores.json").read_bytes()), pd.read_csv(evoked / "predictions.csv")
    assert "images" not in scores and not (evoked / "samples.png").exists()
    assert table.part.value_counts().to_dict() == {part: n for part, n in scores["windows"].items() if n}
    test, encoder = table[table.part == "test"], scores["encoder"]
    chances = test[[f"p_{name}" for name in CLASSES]].to_numpy()
    assert set(test.predicted) == set(CLASSES)
    assert encoder["balanced_accuracy"] == pytest.approx(
        metrics.balanced_accuracy_score(test.label, test.predicted)
    )
    assert encoder["auc"] == pytest.approx(
        metrics.roc_auc_score(test.label, chances, multi_class="ovr"), abs=2e-3
    )
    assert encoder["by_person"]["anna"]["balanced_accuracy"] == pytest.approx(encoder["balanced_accuracy"])
    assert list(encoder["by_session"]) == list(set(test.recording))
    assert encoder["pooled"]["1"] == pytest.approx(encoder["balanced_accuracy"])
    assert len(scores["cross_validation"]["by_fold"]) == 4


def test_what_is_sent_on_holds_no_name_and_no_path(evoked, tmp_path):
    for path in (evoked / "report.html", evoked / "model" / "model.json"):
        assert (
            "anna_" not in (text := path.read_text("utf-8")) and ">anna<" not in text and '"anna"' not in text
        )
        assert str(evoked.parent) not in text
    assert eeg2img.load_model(evoked)[0].people == ("anna",)
    assert eeg2img.load_model(shutil.copytree(evoked / "model", tmp_path / "sent"))[0].people == ("person 1",)


def test_generate_repeats_the_runs_own_predictions_and_knows_its_training_files(evoked, capsys):
    own, again = (
        pd.read_csv(evoked / "predictions.csv"),
        generate(evoked, evoked.parent / "eeg", table="predictions.csv"),
    )
    pd.testing.assert_frame_equal(again.drop(columns="part"), own.drop(columns="part"), atol=1e-4)
    assert list(again.part == "train") == list(own.part != "test")
    assert "IN TRAINING: 3 recordings" in capsys.readouterr().out


def test_each_class_marked_once_is_cut_at_its_marker(evoked, tmp_path):
    rows = generate(evoked, save(evoked_session([1, 2, 0], 9, gain=2), tmp_path / "once.csv"))
    assert list(rows.start) == [77, 205, 333] and list(rows.predicted_class) == ["Car", "Dog", "Apple"]


def test_a_model_of_evoked_responses_refuses_a_file_without_onsets(evoked, tmp_path, capsys):
    with pytest.raises(SystemExit, match="2"):
        generate(evoked, save(evoked_session(ORDER, 9).drop(columns="marker"), tmp_path / "bare.csv"))
    assert "bare.csv has no events, and this model needs the onset" in capsys.readouterr().err


def test_a_model_of_rhythms_slides(tmp_path):
    run = train(tmp_path, write_study(tmp_path / "eeg", rhythm=1))
    bare = evoked_session([1] * 5, 9, rhythm=1, lead=0).drop(columns="marker")[:640]
    rows = generate(run, save(bare, tmp_path / "bare.csv"))
    assert list(rows.start) == [0, 128, 256, 384, 512] and set(rows.predicted_class) == {"Car"}


def test_a_brief_response_needs_onsets_though_it_shows_in_the_spectrum(tmp_path):
    config = eeg2img.load_config("default", {"data.eeg": write_study(tmp_path / "eeg", rhythm=0.4, gain=2)})
    assert fit_model(Job(config, InputCache().read(config), OutputFolder(tmp_path, "train")))[0].needs_onsets


def test_trainings_table_is_about_trainings_files_alone(logged, tmp_path):
    rows = generate(logged, save(evoked_session(ORDER, 9, lead=30), tmp_path / "anna_run1.csv"))
    assert list(rows.start) == list(range(30, 30 + 9 * 128, 128))
    assert list(rows.label) == list(rows.predicted_class) == [CLASSES[k] for k in ORDER]
    assert len(generate(logged, logged.parent / "eeg" / "anna_run1.csv").dropna(subset="label")) == 36


def test_a_label_table_is_used_or_refused(logged, tmp_path, capsys):
    bare = save(evoked_session(ORDER, 9).drop(columns="marker"), tmp_path / "bare.csv")
    table = save(
        pd.DataFrame({"onset": [77 / 128, 205 / 128], "class": ["Dog", "Apple"]}), tmp_path / "log.csv"
    )
    assert list(generate(logged, bare, f"--config.data.label_table={table}").start) == [77, 205]
    for wrong in (tmp_path / "absent.csv", logged.parent / "log.csv"):
        with pytest.raises(SystemExit, match="2"):
            generate(logged, bare, f"--config.data.label_table={wrong}")
        assert str(wrong) in capsys.readouterr().err


def test_pooled_trials_add_their_evidence(evoked, tmp_path):
    file = save(evoked_session(ORDER, 9, gain=0.2), tmp_path / "new.csv")
    single, pooled = (
        generate(evoked, file, table="predictions.csv"),
        generate(evoked, file, "--pool-trials", 3),
    )
    assert list(pooled.label) == ["Dog", "Apple", "Car"]
    product = single.groupby("label")[[f"p_{name}" for name in CLASSES]].prod().loc[pooled.label]
    np.testing.assert_allclose(pooled.probability, product.max(axis=1) / product.sum(axis=1), atol=1e-3)
    assert list(generate(evoked, file, "--pool").label) == list(pooled.label)


def test_a_chunk_is_cut_as_its_file_is(evoked, tmp_path):
    table, predictor = evoked_session(ORDER, 9), eeg2img.Predictor(*eeg2img.load_model(evoked))
    from_file = predictor.read(save(table, tmp_path / "new.csv"))
    chunk = predictor.windows(table[list(CHANNELS[::-1])].to_numpy().T, CHANNELS[::-1], 128, from_file.start)
    np.testing.assert_array_equal(chunk.x, from_file.x)


def test_generate_inside_the_data_folder_with_no_cache_and_an_ascii_console(evoked, tmp_path):
    data = tmp_path / "data"
    data.mkdir()
    save(evoked_session(ORDER, 9), data / "猫.csv")
    (tmp_path / "cache").write_text("a file is in the cache's way")
    env = {"EEG2IMG_CACHE": str(tmp_path / "cache"), "PYTHONIOENCODING": "ascii"}
    for words in (("generate", evoked, data, "--out", data / "out"), ("inspect", data, "--json")):
        process = start(*words, env=env)
        output = process.communicate()[0]
        assert process.returncode == 0, output
    assert json.loads(output)["recordings"] == ["猫.csv"] and not json.loads(output)["unreadable"]
