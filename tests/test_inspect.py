import subprocess
import sys

import numpy as np
import pytest
from recording_files import CHANNELS, inspect, plain_columns, signal, write_edf, write_table

from eeg2img_jax.cli import main


@pytest.fixture
def folder(tmp_path):
    for seed, name in enumerate(
        f"{person}_{kind}" for person in ("al", "bo", "cy") for kind in ("cat", "dog")
    ):
        write_edf(tmp_path / f"{name}.edf", signal(seed=seed))
    (tmp_path / "di_cat.edf").touch()
    return tmp_path


def test_json(folder):
    found = inspect(folder)
    assert (found["people"], found["classes"], found["split"]) == (
        ["al", "bo", "cy"],
        ["cat", "dog"],
        "person",
    )
    assert (len(found["recordings"]), found["samples"], found["rate_hz"]) == (6, 6 * 512, 128)
    medians = np.median(np.hstack([signal(seed=seed) for seed in range(6)]), axis=1)
    assert found["median_uv"] == pytest.approx(dict(zip(CHANNELS, medians, strict=True)))
    assert list(found["unreadable"]) == ["di_cat.edf"]


def test_text(folder, capsys):
    main(["inspect", str(folder), "--config.data.channels=o2"])
    text = capsys.readouterr().out
    assert all(part in text for part in ("3: al, bo, cy", "1: O2", "128 Hz", "24.0 s", "di_cat.edf is empty"))


def test_readable_files_without_classes_are_no_error(tmp_path):
    found = inspect(write_edf(tmp_path / "rest.edf"))
    assert (found["classes"], found["split"]) == ([], None) and "no classes" in found["problem"]


@pytest.mark.parametrize(("name", "cause"), [("nowhere", "does not exist"), ("", "holds no recordings")])
def test_nothing_to_read(tmp_path, capsys, name, cause):
    with pytest.raises(SystemExit, match="2"):
        main(["inspect", str(tmp_path / name)])
    assert f"{tmp_path / name} {cause}" in capsys.readouterr().err


@pytest.mark.parametrize(("name", "unneeded"), [("a.edf", "pandas"), ("a.csv", "mne")])
def test_imports_stay_lean(tmp_path, name, unneeded):
    write_edf(tmp_path / "a.edf")
    write_table(tmp_path / "a.csv", plain_columns())
    code = "import sys; from eeg2img_jax.cli import main; main(sys.argv[1:]); print(*sys.modules)"
    modules = subprocess.check_output(
        [sys.executable, "-c", code, "inspect", tmp_path / name], text=True
    ).split()
    assert not {unneeded, "jax", "sklearn", "mne_bids", "scipy.signal", "tensorflow_datasets"} & set(modules)
