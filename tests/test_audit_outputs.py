import html
import re
import shutil

import numpy as np
import pytest

from eeg2img_jax import cli
from eeg2img_jax.audit import run_audit
from eeg2img_jax.audit.simulate import simulate
from eeg2img_jax.config import load_config
from eeg2img_jax.report.audit_document import summarise_audit
from eeg2img_jax.runtime.errors import UserError
from eeg2img_jax.runtime.files import read_json, write_json

RESULTS = ("audit.json", "audit.png", "audit.pdf", "config.json", "report.html")


def quick(eeg):
    return load_config("default", {"data.eeg": eeg, "audit.steps": 0, "audit.permutations": 199})


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if not path.name.startswith(".")}


@pytest.fixture(scope="module")
def audited(tmp_path_factory):
    """Cleo shows nothing, only `blank` differs from the rest, and one file is there twice."""
    eeg, workdir = tmp_path_factory.mktemp("secret-place"), tmp_path_factory.mktemp("audit")
    rng = np.random.default_rng(0)
    for name, gain in (("Alma", 6), ("Boris", 6), ("Cleo", 0)):
        y = rng.permutation(np.repeat(["blank", "cat", "dog"], [60, 20, 20]))
        x = rng.normal(0, 10, (100, 4, 128)) + gain * (y == "blank")[:, None, None] * np.sin(
            np.arange(128) / 3
        )
        np.savez(eeg / f"{name}.npz", x=x.astype(np.float32), y=y, person=[name] * 100, rate_hz=128)
    shutil.copy(eeg / "Alma.npz", eeg / "Alma2.npz")
    return eeg, workdir, run_audit(quick(eeg), workdir)


def test_every_output_says_which_classes_and_people_can_be_decoded_and_what_was_left_out(audited):
    _, workdir, audit = audited
    assert audit == read_json(workdir / "audit.json")
    verdicts = {name: person["verdict"] for name, person in audit["by_person"].items()}
    assert verdicts == {"Alma": "decodable", "Boris": "decodable", "Cleo": "no-signal"}
    page = html.unescape((workdir / "report.html").read_text(encoding="utf-8"))
    for text in (page, " ".join(audit["sentences"]), " ".join(summarise_audit(audit).split())):
        assert "tells some of the classes apart" in text and "2 of the 3 people" in text
        assert "blank can be told from every other class" in text and "cat, dog." in text
        assert "Recordings left out, as they copy the samples of others: 1." in text


def test_the_page_holds_no_name_and_no_path(audited):
    eeg, workdir, audit = audited
    page = re.sub(r"base64,[^\"]*", "", (workdir / "report.html").read_text(encoding="utf-8"))
    assert not re.search("Alma|Boris|Cleo|secret-place", page) and str(eeg.parent) not in page
    assert audit["by_person"]["Cleo"]["number"] == 3 and "not person 3" in page


def test_balanced_accuracy_leads_and_accuracy_keeps_its_meaning(audited):
    audit = audited[2]
    row = next(row for row in audit["rows"] if (row["split"], row["classes"]) == ("trial", "true"))
    cell = row["models"]["time_locked"]
    assert audit["accuracy"]["trial"] == cell["accuracy"] > cell["balanced_accuracy"] + 0.02
    line = next(line for line in audit["table"] if line[:2] == ["New trials", "Time-locked"])
    assert line[2].startswith(f"{100 * cell['balanced_accuracy']:.1f} (") and line[3] == f"{cell['auc']:.2f}"


@pytest.mark.parametrize("name", RESULTS)
def test_a_foreign_file_is_left_as_it_is(audited, tmp_path, name):
    (tmp_path / name).write_text('{"format": 1}')
    with pytest.raises(UserError, match=f"{name}.*--overwrite"):
        run_audit(quick(audited[0]), tmp_path)
    assert contents(tmp_path) == {name: b'{"format": 1}'}


@pytest.mark.parametrize("first_release", [False, True])
def test_an_audit_of_other_data_replaces_an_earlier_one_only_if_told_to(audited, tmp_path, first_release):
    eeg, workdir, audit = audited
    shutil.copytree(workdir, tmp_path, dirs_exist_ok=True)
    if first_release:
        (tmp_path / ".eeg2img.json").unlink()
        write_json(tmp_path / "audit.json", audit | {"format": 1})
    before = contents(tmp_path)
    with pytest.raises(UserError, match="--overwrite"):
        run_audit(quick(eeg / "Cleo.npz"), tmp_path)
    assert contents(tmp_path) == before
    if first_release:
        assert run_audit(quick(eeg), tmp_path) == audit
    else:
        assert run_audit(quick(eeg / "Cleo.npz"), tmp_path, overwrite=True)["verdict"] == "no-signal"


def test_many_classes_give_short_outputs(tmp_path):
    rng = np.random.default_rng(0)
    y = rng.permutation(np.arange(1500) % 300)
    x = rng.normal(0, 10, (1500, 4, 32)) + rng.normal(0, 10, (300, 4, 32))[y]
    np.savez(tmp_path / "eeg.npz", x=x.astype(np.float32), y=y, rate_hz=100)
    audit = run_audit(quick(tmp_path / "eeg.npz"), tmp_path / "audit")
    assert audit["verdict"] == "decodable" and len(summarise_audit(audit)) < 4000
    assert (tmp_path / "audit" / "audit.json").stat().st_size < 40_000


def test_a_large_set_fits_the_encoder_once(audited, tmp_path, monkeypatch):
    monkeypatch.setattr("eeg2img_jax.audit.table._MOST_FOR_EVERY_ROW", 100)
    audit = run_audit(load_config("default", {"data.eeg": audited[0] / "Boris.npz"}), tmp_path)
    fitted = {(row["split"], row["classes"]) for row in audit["rows"] if "encoder" in row["models"]}
    assert fitted == {("trial", "true"), ("time", "true")}  # a trial is one window, so these are the same
    assert next(line for line in audit["table"] if line[1] == "Encoder")[4:] == ["–", "–"]


def test_the_command_fits_the_encoder_writes_its_files_and_prints_the_verdict(tmp_path, capsys):
    windows = simulate(0, "one session", evoked=0.4)
    names = np.array(["$a^$", "b", "c", "d"])
    np.savez(tmp_path / "eeg.npz", x=windows.x, y=names[windows.label], rate_hz=128)
    keys = f"data.eeg={tmp_path / 'eeg.npz'}", "audit.steps=10", "encoder.model=cformer", "encoder.depth=0"
    cli.main(
        ["audit", "--workdir", str(tmp_path), *(f"--config.{key}" for key in (*keys, "encoder.augment=0"))]
    )
    audit = read_json(tmp_path / "audit.json")
    assert f"Verdict: {audit['verdict']}" in capsys.readouterr().out
    assert audit["accuracy"]["trial"] > 0.8 > 0.45 > audit["accuracy_redrawn"]["trial"]
    assert all(set(row["models"]) == set(audit["models"]) > {"encoder"} for row in audit["rows"])
    assert read_json(tmp_path / "config.json")["audit"]["steps"] == 10
    assert (tmp_path / "audit.png").read_bytes()[1:4] == b"PNG"
    assert (tmp_path / "audit.pdf").read_bytes()[1:4] == b"PDF"
