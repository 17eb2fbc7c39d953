"""The example scripts, on simulated data at a tiny size."""

import json
import runpy
import sys

import numpy as np
import pytest
from PIL import Image
from simulated import CLASSES, ROOT, tiny_changes

from eeg2img_jax import UserError, load_model


@pytest.fixture
def example(monkeypatch, capsys):
    def run(name, *words):
        monkeypatch.setattr(sys, "argv", [name, *map(str, words)])
        runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")
        return capsys.readouterr().out

    return run


@pytest.fixture
def config_file(tiny_data, tmp_path):
    path = tmp_path / "tiny.py"
    path.write_text(
        "from eeg2img_jax import load_config\n"
        f"def get_config(): return load_config('default', {tiny_changes(tiny_data)!r})\n"
    )
    return path


def test_own_encoder_is_trained_saved_and_opened(example, config_file, tmp_path):
    said = example("own_encoder.py", "--config", config_file, "--workdir", tmp_path / "run", "--classes", 3)
    assert f"The first window is read as {CLASSES[0]}" in said
    with pytest.raises(UserError, match="your own encoder, SpatialFilters"):
        load_model(tmp_path / "run")


def test_own_loss_is_logged_and_changes_the_generator(example, config_file, tiny_run, tmp_path):
    example("own_loss.py", "--config", config_file, "--workdir", tmp_path / "run")
    rows = map(json.loads, (tmp_path / "run" / "metrics.jsonl").read_text().splitlines())
    assert min(row["extra"] for row in rows if row["stage"] == "gan") > 0
    plain, own = ((run / "model/weights.safetensors").read_bytes() for run in (tiny_run, tmp_path / "run"))
    assert plain != own


def test_interpolation_moves_in_steps_and_keeps_an_earlier_picture(example, tiny_run, tiny_data, tmp_path):
    words = "--model", tiny_run / "model", "--eeg", tiny_data / "recordings", "--out", tmp_path / "line.png"
    example("interpolate.py", *words)
    columns = np.stack(np.hsplit(np.asarray(Image.open(tmp_path / "line.png"), float), 9))
    assert columns.shape == (9, 6 * 96, 96, 3)
    assert 0 < np.abs(columns[1] - columns[0]).mean() < np.abs(columns[-1] - columns[0]).mean()
    with pytest.raises(SystemExit, match="2"):
        example("interpolate.py", *words)
