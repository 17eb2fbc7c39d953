"""Runs the code blocks of the README and the docs, on simulated data and with runs cut short.

The README's two set-up lines are run by `.ci/run`.
"""

import os
import re
import runpy
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from simulated import ROOT, TINY, flags, write_pictures

from eeg2img_jax import cli
from eeg2img_jax.data.readers import pictures
from eeg2img_jax.runtime.errors import UserError
from eeg2img_jax.runtime.files import read_json
from eeg2img_jax.vision.weights import find_weights

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SHORT = {
    "train": flags(TINY),
    "audit": flags({"data.window": 32, "audit.steps": 0}),
    "ablate": [*flags(TINY), "--seeds", "1"],
    "score": ["--samples", "4"],
    "live": ["--no-page"],
}


def blocks(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


@pytest.fixture
def users_folder(tiny_data, tiny_run, tmp_path, monkeypatch):
    """The folders that the docs speak of."""
    for name in ("recordings", "kumar/Image", "kumar/Digit"):
        shutil.copytree(tiny_data / "recordings", tmp_path / name)
    for name in ("pictures", "out"):
        write_pictures(tmp_path / name)
    for name in ("mine", "demo"):
        shutil.copytree(tiny_run, tmp_path / "runs" / name)
    (tmp_path / "configs").symlink_to(ROOT / "configs")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("eeg2img_jax.ablate.run.finish_job", finished_at_once)  # test_ablate.py trains
    # MNIST needs the network. test_images.py reads it from mock files.
    load = pictures.load_images
    monkeypatch.setattr(
        "eeg2img_jax.pipeline.inputs.load_images",
        lambda source, *rest: load(source.replace("tfds:mnist", "pictures"), *rest),
    )


def finished_at_once(job, report):
    """Each variant's config and data are checked, and one finished run stands in for its training."""
    label = np.arange(len(job.inputs.windows.classes))
    np.savez(job.workdir / "samples.npz", label=label, pixels=job.inputs.images[0].pixels[label])
    return read_json(Path("runs/mine/scores.json"))


def run_line(line):
    words = shlex.split(line.replace("--replay demo", "--replay recordings/name0_Dog.edf"), comments=True)
    program = 2 if words[:2] == ["python", "main.py"] else 1
    assert program == 2 or words[0] == "eeg2img", f"no test runs: {line}"
    words = words[program:]
    command = words[0] if words[0] in cli.COMMANDS else "train"
    if command == "score":
        try:
            find_weights("")
        except UserError:
            pytest.skip("needs Inception's weights")
    cli.main([*words, *SHORT.get(command, [])])


@pytest.mark.usefixtures("users_folder")
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_code_blocks_run(page, capfd):
    for language, code in blocks(page):
        if language == "python":
            exec(compile(code, page, "exec"), {})
            continue
        for line in code.replace("\\\n", " ").splitlines():
            if line.strip() and not line.startswith(("#", "python3 -m venv")):
                run_line(line)
    assert capfd.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_named_scripts_exist(page):
    text = page.read_text("utf-8")
    prose = re.sub(r"`[^`\n]+`", "", text)
    paths = [page.parent / link for link in re.findall(r"\]\((?!http)([^)#]+)", prose)]
    paths += [ROOT / name for name in re.findall(r"\b(?:scripts|tests|examples)/\w+\.(?:py|sh)", text)]
    assert not [os.path.normpath(path) for path in paths if not path.exists()]


def test_the_config_reference_is_made_from_todays_code():
    reference = runpy.run_path(str(ROOT / "scripts" / "config_reference.py"))["reference"]
    assert (ROOT / "docs" / "config.md").read_text("utf-8") == reference() + "\n"
