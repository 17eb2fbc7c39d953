"""The command line, as a user meets it."""

import json
import shlex
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from scipy import stats
from simulated import ROOT, flags, tiny_changes

from eeg2img_jax.cli import main
from eeg2img_jax.config import flatten, load_config, repeat_command
from eeg2img_jax.config.ablation import load_ablation
from eeg2img_jax.pipeline.workdir import settled
from eeg2img_jax.runtime.errors import UserError
from eeg2img_jax.runtime.files import read_json


def test_a_run_learns_a_planted_signal_and_writes_its_results(tiny_run):
    scores = read_json(tiny_run / "scores.json")
    assert (scores["split"], scores["mixed"], scores["chance"]) == ("person", False, 1 / 3)
    assert scores["encoder"]["accuracy"] > 0.9
    assert scores["classifier"]["accuracy"] > 0.9
    spread = stats.entropy(scores["images"]["confusion"], axis=1).mean() / np.log(3)
    assert scores["images"]["diversity_judge"] == pytest.approx(spread, abs=1e-5)
    assert "fid" not in scores["images"]
    rows = [json.loads(line) for line in (tiny_run / "metrics.jsonl").read_text().splitlines()]
    assert [row["stage"] for row in rows if row["step"] == 20] == ["classifier", "gan", "judge"]
    assert Image.open(tiny_run / "samples.png").height > 3 * 32
    assert list(tiny_run.glob("tensorboard/gan/events*"))


def test_a_finished_run_is_not_done_again(tiny_data, tiny_run, tmp_path, capfd):
    workdir = shutil.copytree(tiny_run, tmp_path / "run")
    main(["--workdir", str(workdir), *flags(tiny_changes(tiny_data))])
    output = capfd.readouterr()
    assert "already finished" in output.err and "chance" in output.out


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"data.eeg": "nowhere"}, ["nowhere"]),
        ({"data.eeg": ""}, ["data.eeg is not set"]),
        ({"data.images": "nowhere"}, ["nowhere"]),
        ({"gan.widht": 3}, ["gan.widht", "Did you mean gan.width?"]),
        ({"gan.steps": "many"}, ["gan.steps must be a whole number"]),
        ({"data.image_size": 48}, ["32, 64, 128"]),
        ({"data.window": 4, "encoder.model": "eegnet"}, ["too short", "data.window"]),
        (
            {"gan.adversarial_weight": 0, "gan.class_weight": 0, "gan.anchor_weight": 0},
            ["gan.adversarial_weight"],
        ),
        ({"eval.pretrained": True, "eval.weights": "nowhere"}, ["nowhere"]),
    ],
)
def test_a_mistake_exits_2_before_any_training(changes, words, tiny_data, tmp_path, capfd):
    with pytest.raises(SystemExit, match="2"):
        main(["--workdir", str(tmp_path), *flags(tiny_changes(tiny_data, changes))])
    message = capfd.readouterr().err.split("error: ")[1]
    assert all(word in message for word in words), message
    assert len(message.splitlines()) <= 3
    assert not (tmp_path / "checkpoints").exists()


def test_a_class_with_no_images_is_named(tiny_data, tmp_path, capfd):
    pictures = shutil.copytree(
        tiny_data / "pictures", tmp_path / "pictures", ignore=shutil.ignore_patterns("Dog")
    )
    with pytest.raises(SystemExit, match="2"):
        main(["--workdir", str(tmp_path / "run"), *flags(tiny_changes(tiny_data, {"data.images": pictures}))])
    assert "Dog" in capfd.readouterr().err


def test_a_set_too_large_for_the_machine_is_refused(tiny_data, tmp_path, capfd, monkeypatch):
    monkeypatch.setattr(
        "eeg2img_jax.pipeline.inputs.psutil.virtual_memory", lambda: SimpleNamespace(total=100_000)
    )
    with pytest.raises(SystemExit, match="2"):
        main(["--workdir", str(tmp_path), *flags(tiny_changes(tiny_data))])
    assert "The windows take 0.000123 GB" in capfd.readouterr().err


def test_values_are_read_as_people_write_them():
    config = load_config("paper", {"gan.steps": "1e4", "gan.class_weight": "2", "eval.pretrained": "False"})
    assert (config.gan.steps, config.gan.class_weight, config.eval.pretrained) == (10_000, 2.0, False)


def test_a_typo_in_a_config_file_is_short(tmp_path):
    path = tmp_path / "mine.py"
    path.write_text((ROOT / "configs" / "acgan.py").read_text().replace("gan.noise_dim", "gan.noise"))
    with pytest.raises(UserError, match=r"mine\.py gives no config.*noise"):
        load_config(path)


@pytest.mark.parametrize("path", sorted((ROOT / "configs").rglob("*.py")), ids=lambda path: path.stem)
def test_presets_load_by_name_and_by_path(path):
    load = load_ablation if path.parent.name == "ablations" else load_config
    assert load(path.stem) == load(path)


def test_the_repeat_command_gives_the_same_config():
    config = load_config("thoughtviz", {"data.eeg": "my files; $(rm)"})
    _, _, _, preset, *words = shlex.split(repeat_command("train", config))
    changes = dict(word.removeprefix("--config.").split("=", 1) for word in words)
    assert flatten(load_config(preset, changes)) == flatten(config)


def test_an_offline_run_keeps_a_weight_that_was_given_though_it_is_the_default(tmp_path):
    left, given = (
        settled(load_config("default", {"data.images": "demo", "eval.pretrained": False, **more}), tmp_path)
        for more in ({}, {"gan.class_weight": 0})
    )
    assert (left.gan.class_weight, given.gan.class_weight, given.gan.discriminator) == (0.3, 0, "projection")
