"""A whole run of pairs on two simulated people, and what its saved model serves."""

import csv
import json
import shutil

import numpy as np
import pytest
from PIL import Image

import eeg2img_jax as e2i
from eeg2img_jax.audit import run_audit
from eeg2img_jax.cli import main

PICTURES, TESTED = 60, 10


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """The second person's response is the first's upside down, so only their own filters can read both."""
    folder, rng = tmp_path_factory.mktemp("pairs"), np.random.default_rng(0)
    (folder / "pictures").mkdir()
    colours, response = rng.integers(0, 256, (PICTURES, 2, 2, 3), np.uint8), rng.standard_normal((12, 3, 20))
    for index, picture in enumerate(colours):
        Image.fromarray(picture.repeat(16, 0).repeat(16, 1)).save(folder / "pictures" / f"{index}.png")
    arrays = {"rate_hz": 100}
    for part, own in (("train", np.arange(TESTED, PICTURES)), ("test", np.arange(TESTED))):
        picture, sign = np.tile(own, 8), np.repeat([1, -1], 4 * len(own))
        x = np.tensordot(colours.reshape(-1, 12)[picture] / 128 - 1, response, 1) * sign[:, None, None]
        arrays[f"x_{part}"] = x + 2 * rng.standard_normal(x.shape)
        arrays[f"picture_{part}"] = [f"{index}.png" for index in picture]
        arrays[f"person_{part}"] = np.where(sign > 0, "anna", "ben")
    np.savez(folder / "eeg.npz", **arrays)
    new = {name.removesuffix("_test"): value for name, value in arrays.items() if "_train" not in name}
    np.savez(folder / "new.npz", **new)
    return folder


def config_of(study, **changes):
    keys = {"data.eeg": study / "eeg.npz", "data.images": study / "pictures", "pairs.components": 12}
    keys |= {"encoder.steps": 80, "encoder.batch_size": 64, "encoder.learning_rate": 0.03}
    keys |= {"gan.steps": 2, "gan.width": 2, "gan.batch_size": 2, "eval.samples": 16}
    return e2i.load_config("demo_pairs", keys | changes)


@pytest.fixture(scope="module")
def run(study):
    e2i.train_model(config_of(study), study / "run")
    return study / "run"


def rows_of(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_one_model_finds_both_peoples_unseen_pictures(run):
    scores = json.loads((run / "scores.json").read_text())
    found = scores["retrieval"]
    assert found["candidates"] == TESTED and found["above_chance"] and scores["chance"] == 0.1
    assert all(own["top1_pooled"] >= 0.7 for own in found["by_person"].values())
    assert list(found["by_person"]) == ["anna", "ben"] and found["ridge"]["top1"] > 0.5
    assert scores["drawings"]["count"] == 16 and "ssim_shuffled" in scores["drawings"]


def test_exported_embeddings_and_predictions_give_the_score(run):
    rows, top1 = (
        rows_of(run / "predictions.csv"),
        json.loads((run / "scores.json").read_text())["retrieval"]["top1"],
    )
    test = np.array([row["part"] == "test" for row in rows])
    with np.load(run / "embeddings.npz") as file:
        candidates = np.unique(file["picture"][test])
        best = file["pictures"][
            candidates[(file["codes"][test] @ file["picture_embeddings"][candidates].T).argmax(1)]
        ]
    assert best.tolist() == [row["predicted"] for row in rows if row["part"] == "test"]
    assert np.mean(
        [row["predicted"] == row["label"] for row in rows if row["part"] == "test"]
    ) == pytest.approx(top1)


def test_what_is_sent_on_names_no_person_and_no_path(run):
    for name in ("report.html", "model/model.json"):
        text = (run / name).read_text(encoding="utf-8")
        assert ">anna<" not in text and '"anna"' not in text and str(run.parent) not in text


def test_a_new_gallery_is_embedded_as_in_training(run, study):
    model, params = e2i.load_model(run)
    wider = e2i.with_gallery(model, params, study / "pictures")
    places = [e2i.gallery_in(wider).names.index(name) for name in e2i.gallery_in(params).names]
    stored = params["gallery"]["embeddings"]
    np.testing.assert_allclose(wider["gallery"]["embeddings"][places], stored, atol=1e-5)
    assert e2i.retrieve(model, wider, stored)[0][:, 0].tolist() == places
    with pytest.raises(e2i.UserError, match="names no class"):
        e2i.classify(model, params, np.zeros((3, 20)))


def test_generate_pools_a_pictures_trials_and_matches_any_folder(run, study, tmp_path, capsys):
    shutil.copytree(study / "pictures", tmp_path / "gallery" / "more")
    words = ["generate", str(run), str(study / "new.npz"), "--pool", "--out", str(tmp_path / "out")]
    main([*words, "--gallery", str(tmp_path / "gallery")])
    rows = rows_of(tmp_path / "out" / "manifest.csv")
    hits = np.mean([row["match_1"] == f"more/{row['label']}" for row in rows])
    assert len(rows) == 2 * TESTED and hits > 0.3 and f"top-1 is {hits:.1%}" in capsys.readouterr().out
    assert Image.open(tmp_path / "out" / rows[0]["file"]).size == (32, 32)
    with pytest.raises(SystemExit):
        main([*words, "--overwrite", "--person", "carl"])
    assert "knows no person carl" in capsys.readouterr().err


@pytest.mark.parametrize(("shuffle", "verdict"), [(False, "decodable"), (True, "no-signal")])
def test_the_audit_judges_by_identification(study, tmp_path, shuffle, verdict):
    audit = run_audit(config_of(study, **{"audit.steps": 0, "pairs.shuffle": shuffle}), tmp_path)
    assert audit["verdict"] == verdict and verdict in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_another_encoder_is_refused_before_training(study, tmp_path):
    with pytest.raises(e2i.UserError, match="contrastive"):
        e2i.train_model(config_of(study, **{"encoder.model": "eegnet"}), tmp_path)
