"""What a release stored opens in every later one. `stored/N` was written when the formats had version N.

For a new format, add a folder with `python tests/test_stored.py N`, and never change the old ones.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import jax
import numpy as np
import pytest
from simulated import tiny_config, write_pictures, write_recordings

import eeg2img_jax as eeg2img
from eeg2img_jax.config import override, stored_config
from eeg2img_jax.encoders.stage import encoder_stage
from eeg2img_jax.pipeline.inputs import InputCache
from eeg2img_jax.report import summarise_run
from eeg2img_jax.runtime.files import read_json, write_json
from eeg2img_jax.saved import model as bundle
from eeg2img_jax.training import checkpoint
from eeg2img_jax.training.trainer import Trainer

STORED = Path(__file__).parent / "stored"
VERSIONS = sorted(path.name for path in STORED.glob("*"))
SMALLEST = {"gan.width": 1, "gan.noise_dim": 2, "encoder.width": 4, "encoder.code_size": 8}


def outputs(folder):
    model, params = eeg2img.load_model(folder)
    eeg = 20 * np.sin(np.arange(2 * 4 * 32).reshape(2, 4, 32) ** 1.1)

    @jax.jit
    def compute(params):
        images = eeg2img.generate(model, params, eeg2img.encode(model, params, eeg), np.ones((2, 2)))
        return {"probabilities": eeg2img.classify(model, params, eeg), "images": images[:, ::8, ::8]}

    return compute(params)


def test_the_current_formats_are_stored():
    assert str(max(bundle.FORMAT, checkpoint.FORMAT)) in VERSIONS


@pytest.mark.parametrize("version", VERSIONS)
def test_a_stored_model_gives_its_stored_outputs(version):
    expected = read_json(STORED / version / "outputs.json")
    for name, values in outputs(STORED / version / "model").items():
        np.testing.assert_allclose(values, expected[name], atol=1e-3)


@pytest.mark.parametrize("version", VERSIONS)
def test_a_stored_workdir_trains_on_under_its_own_settings(version, tiny_data, tmp_path, capfd):
    """It was stopped at the GAN's step 10 of 20. Only its classifier, which is large, is trained anew."""
    shutil.unpack_archive(STORED / version / "workdir.zip", tmp_path)
    stored = STORED / version / "model"
    scores = eeg2img.train_model(tiny_config(tiny_data, SMALLEST), tmp_path)
    assert "Resuming the gan stage at step 10" in capfd.readouterr().err
    assert (
        checkpoint.saved_steps(tmp_path / "checkpoints" / "gan") == [20, 10]
        and scores["generator"]["steps"] == 20
    )
    config, started = eeg2img.load_model(tmp_path)[0].config, read_json(stored / "model.json")["config"]
    assert all(started[part].items() <= config[part].items() for part in ("encoder", "gan"))
    unbroken = read_json(tmp_path / "unbroken.json")
    found = outputs(tmp_path)
    np.testing.assert_allclose(found["images"], unbroken["images"], atol=0.03)
    # A run of format 1 gains a temperature, which keeps the order of the classes.
    np.testing.assert_array_equal(np.argsort(found["probabilities"]), np.argsort(unbroken["probabilities"]))


def test_a_finished_stage_of_format_1_gives_its_weights(tiny_data, tmp_path):
    shutil.unpack_archive(STORED / "1" / "checkpoint.zip", tmp_path / "checkpoints" / "encoder")
    model, stored = eeg2img.load_model(STORED / "1" / "model")
    config = override(stored_config(model.config), {"data.eeg": tiny_data / "recordings", "data.images": ""})
    inputs = InputCache().read(config)
    fit = Trainer(config, tmp_path).run(encoder_stage(config, inputs.windows, inputs.split))
    jax.tree.map(np.testing.assert_array_equal, fit.params, stored["encoder"])


@pytest.mark.parametrize("version", VERSIONS)
def test_stored_scores_are_read_and_told(version):
    scores = read_json(STORED / version / "model" / "model.json")["scores"]
    assert f"{scores['encoder']['accuracy']:.1%}" in summarise_run(scores)


def stop_half_way(run, target):
    write_json(run / "unbroken.json", outputs(run))
    kept = ("unbroken.json", "run.json", "config.json", "metrics.jsonl", ".eeg2img.json", "checkpoints")
    stages = (run / "checkpoints" / name for name in ("classifier", "judge", "gan/20", "encoder/10"))
    for path in (*stages, *(path for path in run.iterdir() if path.name not in kept)):
        shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
    for marker in run.rglob("commit_success.txt"):
        marker.write_text("")  # it holds the path of this machine's scratch folder
    shutil.make_archive(str(target / "workdir"), "zip", run)


if __name__ == "__main__":
    import contextlib

    target = STORED.resolve() / sys.argv[1]
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        write_recordings(Path("recordings"))
        write_pictures(Path("pictures"))
        eeg2img.train_model(tiny_config(Path(), SMALLEST), "run")
        shutil.copytree("run/model", target / "model")
        stop_half_way(Path("run"), target)
    write_json(target / "outputs.json", outputs(target / "model"))
