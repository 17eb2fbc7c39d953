"""No command changes a file that it did not write, unless told to."""

import shutil

import pytest
from simulated import file_bytes, flags, tiny_changes

from eeg2img_jax.cli import main

ABLATION = """
from eeg2img_jax.config import load_config
from eeg2img_jax.config.ablation import Ablation

def get_config():
    return Ablation("Why?", load_config("default"), {"a": {"decoder.model": "nearest"}}, seeds=1)
"""


@pytest.fixture(scope="module", params=["train", "audit", "ablate", "generate"])
def command(request, tiny_data, tiny_run, tmp_path_factory):
    """A function of the target folder, and a folder that it has filled."""
    scratch, keys = tmp_path_factory.mktemp("command"), flags(tiny_changes(tiny_data))
    (scratch / "ablation.py").write_text(ABLATION)
    words = {
        "train": [*keys, "--workdir"],
        "audit": [*keys, "--config.audit.steps=0", "--config.audit.permutations=199", "--workdir"],
        "ablate": [*keys, "--config", scratch / "ablation.py", "--workdir"],
        "generate": [tiny_run, tiny_data / "recordings" / "name0_Dog.edf", "--pool", "--out"],
    }[request.param]

    def run(folder, *more):
        main([request.param, *map(str, (*words, folder, *more))])

    if request.param == "train":
        return run, tiny_run
    run(scratch / "filled")
    return run, scratch / "filled"


def names_in(folder):
    """One file stands for the many of a checkpoint."""
    return list({path.parts[:4]: path for path in sorted(file_bytes(folder))}.values())


def test_a_foreign_file_under_any_name_stops_the_command_and_stays(command, tmp_path, capsys):
    run, filled = command
    names = names_in(filled)
    cases = [names, *([name] for name in {name.parts[0]: name for name in names}.values())]
    for number, case in enumerate(cases):
        folder = tmp_path / str(number)
        for name in case:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text('{"format": 1, "mine": true}')
        before = file_bytes(folder)
        with pytest.raises(SystemExit, match="2"):
            run(folder)
        assert "--overwrite" in capsys.readouterr().err
        assert before.items() <= file_bytes(folder).items(), case


def test_a_result_that_the_user_replaced_is_theirs_until_overwrite(command, tmp_path):
    run, filled = command
    folder = shutil.copytree(filled, tmp_path / "used")
    result = folder / ("report.html" if (folder / "report.html").exists() else "manifest.csv")
    others = [folder / name for name in ("notes.txt", ".draft/mine.txt", ".lock", "figures/mine.png")]
    for path in (result, *others):
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    with pytest.raises(SystemExit, match="2"):
        run(folder)
    assert result.read_text() == "mine"
    run(folder, "--overwrite")
    assert result.read_bytes() != b"mine" and {path.read_text() for path in others} == {"mine"}
