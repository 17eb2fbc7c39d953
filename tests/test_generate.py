"""`eeg2img generate`, on simulated recordings."""

import csv
import json
import shutil
import subprocess
import sys

import edfio
import jax
import numpy as np
import pytest
from PIL import Image
from scipy.signal import resample
from simulated import CHANNELS, CLASSES, file_bytes

import eeg2img_jax as eeg2img
from eeg2img_jax import cli
from eeg2img_jax.pipeline import generation


@pytest.fixture
def model(tiny_run, tmp_path):
    """The model, away from the rest of its run."""
    return shutil.copytree(tiny_run / "model", tmp_path / "moved")


@pytest.fixture
def edf(tiny_data):
    return tiny_data / "recordings" / "name0_Apple.edf"


def generate(out, *words):
    cli.main(["generate", *map(str, words), "--out", str(out)])
    with (out / "manifest.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def results(out, rows):
    return [(row["start"], row["probability"], (out / row["file"]).read_bytes()) for row in rows]


def refusal(capsys, out, *words):
    with pytest.raises(SystemExit, match="2"):
        generate(out, *words)
    return capsys.readouterr().err


def write_csv_of(edf, path, channels, rate_hz=128):
    signals = np.stack([edfio.read_edf(edf).get_signal(name).data for name in channels], 1)
    if rate_hz != 128:
        signals = resample(signals, len(signals) * rate_hz // 128)
    table = np.column_stack([np.arange(len(signals)) / rate_hz, signals])
    np.savetxt(path, table, delimiter=",", header=",".join(["time", *channels]), comments="")
    return path


def edit_facts(model, change):
    facts = json.loads((model / "model.json").read_bytes())
    change(facts)
    (model / "model.json").write_text(json.dumps(facts))


def test_an_edf_and_its_csv_with_channels_reversed_give_the_same_images(model, edf, tmp_path, capsys):
    rows = generate(tmp_path / "a", model, edf)
    assert eeg2img.load_model(model)[0].scores["encoder"]["sentence"] in capsys.readouterr().out
    assert [int(row["start"]) for row in rows] == list(range(0, 512, 32))
    assert len({image for *_, image in results(tmp_path / "a", rows)}) == 16
    copy = generate(tmp_path / "b", model, write_csv_of(edf, tmp_path / "copy.csv", CHANNELS[::-1]))
    assert results(tmp_path / "b", copy) == results(tmp_path / "a", rows)


def test_another_rate_is_resampled(model, edf, tmp_path):
    rows = generate(tmp_path / "a", model, edf)
    faster = generate(tmp_path / "b", model, write_csv_of(edf, tmp_path / "fast.csv", CHANNELS, 256))
    for column in ("start", "predicted_class"):
        assert [row[column] for row in faster] == [row[column] for row in rows]


def test_only_the_seed_changes_an_image(model, edf, tmp_path):
    alone = results(tmp_path / "a", generate(tmp_path / "a", model, edf))
    rows = generate(tmp_path / "b", model, edf.with_name("name1_Dog.edf"), edf, "--batch-size", 7)
    assert results(tmp_path / "b", [row for row in rows if row["recording"] == edf.name]) == alone
    denser = results(tmp_path / "c", generate(tmp_path / "c", model, edf, "--step", 16))
    assert denser[::2] == alone
    assert not set(results(tmp_path / "d", generate(tmp_path / "d", model, edf, "--seed", 1))) & set(alone)


def test_pooling_reads_the_mean_code_of_each_recording(model, edf, tmp_path):
    rows = generate(tmp_path / "out", model, edf, edf.with_name("name0_Car.edf"), "--pool")
    assert [row["recording"] for row in rows] == ["name0_Apple.edf", "name0_Car.edf"]
    loaded, params = eeg2img.load_model(model)
    classify = jax.jit(eeg2img.classify)
    pooled = np.exp(np.log(classify(loaded, params, eeg2img.read_windows(loaded, edf).x)).mean(0))
    assert rows[0]["predicted_class"] == CLASSES[pooled.argmax()]
    assert float(rows[0]["probability"]) == pytest.approx(pooled.max() / pooled.sum(), abs=1e-3)


def test_nothing_is_replaced_unless_asked(model, edf, tmp_path, capsys):
    out = tmp_path / "out"
    rows = generate(out, model, edf)
    (out / "images" / "mine.txt").write_text("mine")
    for name in ("manifest.csv", "predictions.csv", "contact_sheet.png", rows[0]["file"]):
        before = file_bytes(out)
        assert f"already holds {name}" in refusal(capsys, out, model, edf, "--seed", 1)
        assert file_bytes(out) == before
        (out / name).unlink()
    earlier = results(out, rows[1:])
    assert results(out, generate(out, model, edf, "--seed", 1, "--overwrite")[1:]) != earlier
    assert (out / "images" / "mine.txt").read_text() == "mine"


def test_names_stay_text_and_stay_in_the_folder(model, edf, tmp_path):
    arabic = shutil.copy(edf, tmp_path / "تسجيل.edf")
    for name, written in (("=1+1", "'=1+1"), ("<script>x</script>",) * 2, ("../../up",) * 2):
        edit_facts(model, lambda facts, name=name: facts.update(classes=[name] * 3))
        before = set(file_bytes(tmp_path))
        rows = generate(tmp_path / "out", model, arabic, "--pool", "--overwrite")
        assert [(row["recording"], row["predicted_class"]) for row in rows] == [("تسجيل.edf", written)]
        assert all(path.parts[0] == "out" for path in set(file_bytes(tmp_path)) - before)


def test_awkward_recording_names_give_distinct_plain_files():
    names = ["../../a.edf", "/a.edf", "A.EDF", "..", "=1+1", "C:\\a", "𝕏" * 300, "bad\udcff"]
    files = generation.file_names(names, np.zeros(len(names), int))
    assert len({file.casefold() for file in files}) == len(names)
    for file in files:
        folder, name = file.split("/")
        assert (folder, name.count("."), set(name) & set(":\\=")) == ("images", 1, set())
        assert len(name.encode()) < 230


@pytest.mark.parametrize(
    ("mixed", "above_chance", "mark"), [(False, True, ""), (True, True, "MIXED"), (False, False, "AT CHANCE")]
)
def test_a_doubtful_model_is_marked(model, edf, tmp_path, capsys, mixed, above_chance, mark):
    def change(facts):
        facts["scores"]["mixed"], facts["scores"]["encoder"]["above_chance"] = mixed, above_chance

    edit_facts(model, change)
    generate(tmp_path / "out", model, edf, "--pool")
    printed = capsys.readouterr().out
    assert [each for each in ("MIXED", "AT CHANCE") if each in printed] == [mark] * bool(mark)
    first_line = np.asarray(Image.open(tmp_path / "out" / "contact_sheet.png"), int)[:36]
    assert (first_line[..., 0] - first_line[..., 1] > 100).any() == bool(mark)


def test_mistakes_are_named_and_write_nothing(model, edf, tmp_path, capsys):
    lacking = write_csv_of(edf, tmp_path / "lacking.csv", CHANNELS[:-1])
    for words, named in (
        ((model, lacking), "O2"),
        ((model, tmp_path / "absent.edf"), "absent.edf"),
        ((tmp_path, edf), "model.json"),
        ((model, edf, "--batch-size", 0), "--batch-size"),
        ((model, edf, "--config.data.window=64"), "data.window"),
        ((model, edf, "--config.gan.width=8"), "gan.width"),
        ((model, edf, "--config.data.rate=8"), "data.rate_hz"),
    ):
        assert named in refusal(capsys, tmp_path / "out", *words)
        assert not (tmp_path / "out").exists()


def test_a_key_says_how_to_read_a_file(model, edf, tmp_path, capsys):
    bare = tmp_path / "bare.csv"
    lines = write_csv_of(edf, bare, CHANNELS).read_text().splitlines()
    bare.write_text("\n".join(line.split(",", 1)[1] for line in lines))
    assert "data.rate_hz" in refusal(capsys, tmp_path / "out", model, bare)
    assert len(generate(tmp_path / "out", model, bare, "--config.data.rate_hz=128")) == 16


def test_the_command_imports_no_training_library(model, edf, tmp_path):
    code = (
        "import sys; from eeg2img_jax.cli import main; main(sys.argv[1:]); "
        "print({'orbax.checkpoint', 'optax', 'sklearn', 'matplotlib'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", code, "generate", model, edf, "--out", tmp_path / "out"]
    assert subprocess.check_output(command, text=True).splitlines()[-1] == "set()"


@pytest.mark.parametrize(
    "change",
    [
        lambda facts: facts.update(window=64),
        lambda facts: facts.update(window="long"),
        lambda facts: facts.update(rate_hz=0),
        lambda facts: facts.update(rate_hz=256),
        lambda facts: facts["classes"].pop(),
        lambda facts: facts["channels"].append("Pz"),
        lambda facts: facts.update(scores={}),
        lambda facts: facts["scores"]["encoder"].update(accuracy=None),
        lambda facts: facts["config"]["gan"].update(width=9),
    ],
)
def test_an_edited_model_is_refused_in_a_line(model, edf, tmp_path, capsys, change):
    edit_facts(model, change)
    assert "is damaged" in refusal(capsys, tmp_path / "out", model, edf)


def test_a_model_that_lacks_a_later_key_loads(model):
    edit_facts(model, lambda facts: [facts["config"].pop("report"), facts["config"]["data"].pop("tidy")])
    assert eeg2img.load_model(model)[0].config["data"]["tidy"] is False


def test_misses_are_marked_and_counted(model, edf, tmp_path, capsys):
    def red_frames(out):
        pixels = np.asarray(Image.open(out / "contact_sheet.png"), int)
        return (pixels == (198, 40, 40)).all(-1).sum()

    for name, accuracy in (("Apple", "100.0%"), ("Dog", "0.0%")):
        copy = shutil.copy(edf, tmp_path / f"anna_{name}.edf")
        generate(tmp_path / name, model, copy, "--config.data.pattern={person}_{class}")
        assert f"balanced accuracy is {accuracy}" in capsys.readouterr().out
    assert red_frames(tmp_path / "Apple") == 0 < red_frames(tmp_path / "Dog")


def test_a_new_files_stamps_win_over_trainings_rate(model, edf, tmp_path):
    edit_facts(model, lambda facts: facts["config"]["data"].update(rate_hz=128))
    loaded, fast = eeg2img.load_model(model)[0], write_csv_of(edf, tmp_path / "fast.csv", CHANNELS, 256)
    assert len(eeg2img.read_windows(loaded, fast)) == 16
    assert len(eeg2img.read_windows(loaded, fast, changes={"data.rate_hz": 128})) == 32
