"""Trials with their pictures: reading them, finding the files, and holding pictures out."""

import pickle
import runpy
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from eeg2img_jax.config import load_config
from eeg2img_jax.data.pairs import concepts_of, find_files, pair_pictures, shuffle_pictures
from eeg2img_jax.data.prepare import load_windows
from eeg2img_jax.data.readers.demo import thielen_files
from eeg2img_jax.data.readers.flicker_pictures import flicker_pictures, flicker_recordings
from eeg2img_jax.data.readers.recordings import read_recordings
from eeg2img_jax.data.readers.signals import ReadOptions
from eeg2img_jax.data.records import Windows
from eeg2img_jax.data.split_pictures import picture_folds, split_pictures
from eeg2img_jax.runtime.errors import UserError

SIMULATION = runpy.run_path(str(Path(__file__).parents[1] / "scripts" / "simulate_things.py"))


def read(eeg, **changes):
    return load_windows(load_config("pairs", {"data.eeg": eeg} | changes).data)


@pytest.fixture(scope="module")
def things(tmp_path_factory):
    folder = tmp_path_factory.mktemp("things")
    SIMULATION["write_person"](folder, {"training": (12, 2, 2), "test": (4, 1, 3)})
    return folder


def test_official_things_eeg2_pairs_row_i_with_sorted_file_i(things):
    windows = pair_pictures(read(things / "eeg"), str(things / "images"), 32)
    path = things / "eeg/sub-01/preprocessed_eeg_training.npy"
    data = np.load(path, allow_pickle=True).item()["preprocessed_eeg_data"]
    own = windows.picture == windows.pictures.index("training_images/00006_training5/picture_01s.jpg")
    np.testing.assert_allclose(windows.x[own], data[11], rtol=1e-6)
    assert (windows.people, windows.rate_hz, windows.event_seconds) == (("sub-01",), 100, 0.2)
    assert windows.handling.no_onsets
    split = split_pictures(windows, "auto", 0)
    assert np.array_equal(split.test, np.flatnonzero(windows.given_test))
    assert "own test part" in split.description and not split.mixed


def test_a_missing_things_picture_is_refused(things, tmp_path):
    shutil.copytree(things / "images", tmp_path / "images")
    next((tmp_path / "images" / "training_images").rglob("*.jpg")).unlink()
    with pytest.raises(UserError, match=r"count 24 pictures in training_images, but .* has 23"):
        pair_pictures(read(things / "eeg"), str(tmp_path / "images"), 32)


def test_nice_files_are_bare_pickles_with_more_times_than_samples(tmp_path):
    data = np.random.default_rng(0).standard_normal((3, 2, 3, 250))
    content = {
        "preprocessed_eeg_data": data,
        "ch_names": ["O1", "stim", "O2"],
        "times": np.arange(-50, 250) / 250,
    }
    path = tmp_path / "preprocessed_eeg_test.npy"
    path.write_bytes(pickle.dumps(content, protocol=4))
    (recording,) = read_recordings(path, path.name, ReadOptions())
    assert (recording.channels, recording.rate_hz, recording.event_seconds) == (("O1", "O2"), 250, 0)
    assert recording.given_test and recording.events[5].picture == "test_images/#3"
    np.testing.assert_allclose(recording.x[1, -250:], data[2, 1, 2], rtol=1e-6)


def test_a_things_file_runs_no_code(tmp_path):
    class Touch:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    path = tmp_path / "preprocessed_eeg_test.npy"
    np.save(path, {"preprocessed_eeg_data": Touch()})
    with pytest.raises(UserError, match="arrays only"):
        read_recordings(path, path.name, ReadOptions())
    assert not (tmp_path / "ran").exists()


def test_raw_things_eeg2_drops_catch_trials(tmp_path):
    data = 1e-5 * np.random.default_rng(0).standard_normal((3, 3000))
    data[2] = 0
    data[2, [500, 700, 900]] = 7, 99999, 2
    path = tmp_path / "raw_eeg_training.npy"
    np.save(path, {"raw_eeg_data": data, "ch_names": ["O1", "O2", "stim"], "sfreq": 1000.0})
    (recording,) = read_recordings(path, path.name, ReadOptions())
    assert [(e.start, e.picture) for e in recording.events] == [
        (500, "training_images/#7"),
        (900, "training_images/#2"),
    ]
    np.testing.assert_allclose(recording.x, 1e6 * data[:2], rtol=1e-5)


def test_things_eeg1_counts_onsets_in_samples(shared_data, tmp_path):
    folder = tmp_path / "sub-02" / "eeg"
    folder.mkdir(parents=True)
    (tmp_path / "dataset_description.json").write_text("{}")
    stem = folder / "sub-02_task-rsvp"
    shutil.copy(shared_data / "pairs" / "things_eeg1_events.tsv", f"{stem}_events.tsv")
    np.arange(3_212_000, dtype="<f4").tofile(f"{stem}_eeg.eeg")
    Path(f"{stem}_eeg.vhdr").write_text(
        f"Brain Vision Data Exchange Header File Version 1.0\n[Common Infos]\nDataFile={stem.name}_eeg.eeg\n"
        f"MarkerFile={stem.name}_eeg.vmrk\nDataFormat=BINARY\nDataOrientation=MULTIPLEXED\nNumberOfChannels=1\n"
        "SamplingInterval=1000\n[Binary Infos]\nBinaryFormat=IEEE_FLOAT_32\n[Channel Infos]\nCh1=Oz,,1,uV\n"
    )
    Path(f"{stem}_eeg.vmrk").write_text(
        "Brain Vision Data Exchange Marker File, Version 1.0\n[Marker Infos]\n"
    )
    windows = read(tmp_path, **{"data.trial_seconds": 0.5})
    assert (len(windows), windows.given_test.sum(), windows.people) == (500, 200, ("sub-02",))
    for index, onset, picture in (
        (0, 38306, "volleyball/volleyball_08s"),
        (-1, 3210648, "bulldozer/bulldozer_22n"),
    ):
        assert windows.x[index, 0, 0] == pytest.approx(onset, abs=0.5)
        assert windows.pictures[windows.picture[index]] == f"stimuli/{picture}.jpg"


def test_flicker_pictures_show_the_frames_of_their_trials():
    recording, pictures = flicker_recordings()["sub-01_test"], flicker_pictures(32)
    assert len({event.picture for event in recording.events}) == 200 and len(pictures) == 620
    with np.load(thielen_files()[0]) as file:
        trial = np.flatnonzero(file["y"] >= 10)[0]
        code, volts = np.tile(file["V"][int(file["y"][trial])], 5), file["X"][trial]
    event = recording.events[25]
    assert np.array_equal(pictures[event.picture][::4, ::4, 0].ravel() > 0, code[event.start :: 4][:64])
    np.testing.assert_allclose(recording.x[:, event.start], 1e6 * volts[:, event.start], rtol=1e-5)


def test_pictures_are_found_however_they_are_spelled():
    files = ["cat/a.jpg", "dog/a.jpg", "dog/b.PNG"]
    assert find_files(["stimuli\\Cat\\A.jpg", "stimuli\\dog\\b"], files) == [["cat/a.jpg"], ["dog/b.PNG"]]
    assert find_files(["b.png", "a.jpg", "owl/a.jpg", "../dog/b.PNG"], files) == [
        files[2:],
        files[:2],
        [],
        [],
    ]


def paired(names, picture, spacing=10, person=None):
    """Windows of 10 samples that start `spacing` apart, with a recording for each person."""
    count = len(picture)
    person = np.zeros(count, int) if person is None else person
    people, order = tuple(map(str, np.unique(person))), np.arange(count)
    about = (), ("Oz",), people, people, 100.0, np.zeros(len(people))
    origin = person * 0 - 1, person, person, order, spacing * order
    return Windows(
        np.zeros((count, 1, 10), np.float32), *origin, *about, picture=picture, pictures=tuple(names)
    )


def shuffled(concepts, each, repeats, **options):
    names = [f"concept{concept}/{index}.png" for concept in range(concepts) for index in range(each)]
    return paired(names, np.random.default_rng(0).permutation(len(names) * repeats) % len(names), **options)


def assert_apart(values, split):
    train, validation, test = (
        set(values[part].ravel().tolist()) for part in (split.train, split.validation, split.test)
    )
    assert train and validation and test and not (train & validation or train & test or validation & test)


def test_one_picture_under_two_names_is_one_picture(tmp_path):
    for name, colour in (("a.png", "red"), ("b.png", "blue"), ("copy.bmp", "red")):
        Image.new("RGB", (40, 40), colour).save(tmp_path / name)
    windows = paired(["a.png", "b.png", "copy.bmp"], np.arange(3))
    assert pair_pictures(windows, str(tmp_path), 32).picture.tolist() == [0, 1, 0]
    with pytest.raises(UserError, match=r"lacks c\.png"):
        pair_pictures(replace(windows, pictures=("a.png", "b.png", "c.png")), str(tmp_path), 32)


def test_folds_hold_out_every_concept_once_and_whole():
    windows = shuffled(20, 3, 2)
    splits = picture_folds(windows, "auto", 0)
    for split in splits:
        assert_apart(concepts_of(windows)[windows.picture], split)
    assert sorted(np.concatenate([split.test for split in splits])) == list(range(len(windows)))
    by_picture = split_pictures(windows, "picture", 0)
    assert_apart(windows.picture, by_picture)
    assert "whole concepts" in splits[0].description and "concepts" not in by_picture.description


def test_fast_pictures_share_no_sample_and_leave_most_to_train_on():
    windows = shuffled(200, 5, 4, spacing=1)
    split = split_pictures(windows, "auto", 0)
    assert_apart(windows.start[:, None] + np.arange(10), split)
    assert_apart(windows.picture, split)
    assert len(split.train) > 0.35 * len(windows) and len(split.test) > 0.02 * len(windows)


@pytest.mark.parametrize("shared", [10, 100])
def test_a_given_test_part_shares_no_picture_with_training(shared):
    picture = np.r_[np.arange(100), np.arange(shared)]
    windows = replace(paired(map(str, range(100)), picture), given_test=np.arange(len(picture)) >= 100)
    split = split_pictures(windows, "auto", 0)
    assert_apart(picture, split)
    assert windows.given_test[split.test].all() and not windows.given_test[split.train].any()
    assert len(split.test) == min(shared, 20)


def test_a_split_by_person_holds_out_pictures_too():
    windows = shuffled(20, 3, 10, person=np.arange(600) // 200)
    split = split_pictures(windows, "person", 0)
    assert_apart(windows.picture, split)
    assert not np.isin(windows.person[split.test], windows.person[np.r_[split.train, split.validation]]).any()


def test_blocks_of_a_shared_concept_are_mixed():
    windows = shuffled(3, 20, 1)
    assert not split_pictures(windows, "auto", 0).mixed
    assert split_pictures(replace(windows, picture=np.arange(60)), "auto", 0).mixed


def test_too_few_pictures_are_refused():
    with pytest.raises(UserError, match="4 pictures cannot be split"):
        split_pictures(shuffled(1, 4, 10), "auto", 0)


def test_the_control_keeps_parts_and_repeats():
    windows = shuffled(20, 3, 4)
    split = split_pictures(windows, "auto", 0)
    control = shuffle_pictures(windows, split, 0)
    assert set(control.picture[split.test]) == set(windows.picture[split.test])
    assert len(set(zip(control.picture, windows.picture, strict=True))) == 60
    assert (control.picture == windows.picture).mean() < 0.2
