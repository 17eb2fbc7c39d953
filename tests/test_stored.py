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
from eeg2img_jax.runtime.files import read_json, write_json
from eeg2img_jax.saved import model as bundle
from eeg2img_jax.training import checkpoint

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
def test_a_stored_checkpoint_resumes(version, tiny_data, tmp_path):
    from eeg2img_jax.encoders.stage import encoder_stage
    from eeg2img_jax.pipeline.inputs import InputCache
    from eeg2img_jax.pipeline.job import Job

    shutil.unpack_archive(STORED / version / "checkpoint.zip", tmp_path / "checkpoints" / "encoder")
    config = tiny_config(tiny_data, SMALLEST)
    job = Job(config, InputCache().read(config), tmp_path)
    progress = job.run(encoder_stage(config, job.inputs.windows, job.inputs.split))
    assert [path.name for path in job.checkpoints("encoder").iterdir()] == ["20"]
    stored = eeg2img.load_model(STORED / version / "model")[1]["encoder"]
    jax.tree.map(np.testing.assert_array_equal, progress.weights, stored)


if __name__ == "__main__":
    import contextlib

    target = STORED.resolve() / sys.argv[1]
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        write_recordings(Path("recordings"))
        write_pictures(Path("pictures"))
        eeg2img.train_model(tiny_config(Path(), SMALLEST), "run")
        shutil.copytree("run/model", target / "model")
        for marker in Path("run").rglob("commit_success.txt"):
            marker.write_text("")  # it holds the path of this machine's scratch folder
        shutil.make_archive(str(target / "checkpoint"), "zip", "run/checkpoints/encoder", "20")
    write_json(target / "outputs.json", outputs(target / "model"))
