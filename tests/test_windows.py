import copy

import mne
import numpy as np
import pytest
from recording_files import (
    CHANNELS,
    RATE,
    as_raw,
    plain_columns,
    settings,
    signal,
    windows_of,
    write_edf,
    write_table,
)

from eeg2img_jax.config import data, reading
from eeg2img_jax.data import collect, prepare
from eeg2img_jax.data.for_model import Cutter
from eeg2img_jax.data.prepare import load_windows
from eeg2img_jax.data.readers import demo
from eeg2img_jax.data.split import folds, make_split
from eeg2img_jax.runtime.errors import UserError

TRIALS = [(1, 0, "1"), (3, 0, "2"), (5, 0, "1"), (7, 0, "2"), (9, 0, "end")]


def write_set(folder, layout="{p}_{c}", people=("anna", "ben"), classes=("cat", "dog")):
    for seed, (person, name) in enumerate((person, name) for person in people for name in classes):
        write_edf(folder / f"{layout.format(p=person, c=name, n=seed)}.edf", signal(seed=seed))
    return folder


def owners(windows):
    pairs = zip(windows.person, windows.label, strict=True)
    return {(windows.people[person], windows.classes[label]) for person, label in pairs}


def test_each_window_is_the_stretch_that_it_says(tmp_path):
    windows = windows_of(write_set(tmp_path), window=32, step=8)
    assert windows.x.shape == (4 * 61, 3, 32) and windows.x.dtype == np.float32
    for x, recording, start in zip(windows.x, windows.recording, windows.start, strict=True):
        np.testing.assert_allclose(x, signal(seed=recording)[:, start : start + 32], rtol=1e-6)
    np.testing.assert_array_equal(windows.trial, windows.recording)


@pytest.mark.parametrize(
    "layout", ["{p}_{c}", "{p}_{c}_{n}", "{c}/{p}", "{c}/{p}_{n}", "{p}/{c}/{n}", "{p}/{p}_{c}"]
)
def test_usual_layouts(tmp_path, layout):
    assert owners(windows_of(write_set(tmp_path, layout))) == {
        (p, c) for p in ("anna", "ben") for c in ("cat", "dog")
    }


@pytest.mark.parametrize("layout", ["{p}/{c}", "{c}_{p}", "{p}_{c}"])
def test_image_folders_settle_an_ambiguous_layout(tmp_path, layout):
    people, classes = ("anna_k", "ben"), ("ice_cream", "dog")
    for name in classes:
        (tmp_path / "pictures" / name.upper()).mkdir(parents=True)
    windows = windows_of(write_set(tmp_path / "eeg", layout, people, classes), images=tmp_path / "pictures")
    assert owners(windows) == {(p, c) for p in people for c in classes}


def test_numbered_files_are_not_people(tmp_path):
    assert windows_of(write_set(tmp_path, "{c}/{n}")).people == ("unknown",)


def test_pattern_and_letter_case(tmp_path):
    write_set(tmp_path, "x-{c}-{p}", classes=("10", "2", "Dog"))
    write_edf(tmp_path / "x-DOG-Anna.edf")
    windows = windows_of(tmp_path, pattern="x-{class}-{person}")
    assert (windows.classes, windows.people) == (("2", "10", "Dog"), ("anna", "ben"))
    with pytest.raises(UserError, match="does not match x-2-anna"):
        windows_of(tmp_path, pattern="{person}_{class}")


def test_a_file_named_unlike_the_rest_is_refused(tmp_path):
    write_edf(write_set(tmp_path) / "spare.edf")
    with pytest.raises(UserError, match=r"spare.edf: not named"):
        windows_of(tmp_path)


def test_trials_around_events(tmp_path):
    x = signal(20)
    path = write_edf(tmp_path / "anna_run1.edf", x, events=TRIALS)
    windows = windows_of(path, classes="2=cat, 1=dog")
    assert (windows.classes, windows.label.tolist()) == (("cat", "dog"), [1, 0, 1, 0])
    assert (windows.start.tolist(), windows.x.shape[2]) == ([128, 384, 640, 896], 256)
    shifted = windows_of(path, classes="1,2", trial_start=-0.25, trial_seconds=1)
    np.testing.assert_allclose(shifted.x[1], x[:, 352:480], rtol=1e-6)
    with pytest.raises(UserError, match="names 3, but the recordings have 1, 2, end"):
        windows_of(path, classes="1,3")


def test_a_pause_takes_no_class(tmp_path):
    events = [(second, 0, "ab"[second % 2]) for second in (0, 1, 2, 3, 4, 5, 14, 15)]
    assert windows_of(write_edf(tmp_path / "a.edf", signal(20), events=events)).trial.tolist() == list(
        range(8)
    )


def test_names_or_events(tmp_path):
    for seed, name in enumerate(("anna_cat", "anna_dog")):
        write_edf(tmp_path / f"{name}.edf", signal(seed=seed), events=[(0, 1, "open"), (2, 1, "closed")])
    with pytest.raises(UserError, match=r"data\.labels"):
        windows_of(tmp_path)
    assert windows_of(tmp_path, labels="names").classes == ("cat", "dog")
    assert windows_of(tmp_path, labels="events").classes == ("closed", "open")


def test_label_table(tmp_path):
    write_set(tmp_path, "rec{n}", people=["anna"])
    table = tmp_path / "labels.csv"
    table.write_text("Study 1\n\nFile;Label;Subject\nREC0.edf;dog;anna\n;;\nC:\\data\\rec1;007;ben\n")
    assert owners(windows_of(tmp_path, label_table=table)) == {("anna", "dog"), ("ben", "007")}
    table.write_text("file;onset;duration;class\nrec1;2,5;1;cat\nrec1;0,25;1;dog\n")
    windows = windows_of(tmp_path, label_table=table)
    assert (windows.recordings, windows.start.tolist(), windows.label.tolist()) == (
        ("rec1.edf",),
        [32, 320],
        [1, 0],
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file,class\nrec0,a\nrec9,b", "rec9 on line 3"),
        ("file,class\nrec0,a\nrec0,b", "lines 2 and 3"),
        ("file,class\nrec0,a\nrec1,", "no class on line 3"),
        ("file,class,onset\nrec0,a,1\nrec1,b,2500", "lasts 4 s"),
        ("file,class,onset_ms\nrec0,a,1", "in seconds"),
        ("file,class\nrec0,cat.\nrec1,cat", "Spell both alike"),
        ("rec0,a\nrec1,b", "needs a header"),
    ],
)
def test_faulty_label_table(tmp_path, text, cause):
    (write_set(tmp_path, "rec{n}", people=["anna"]) / "labels.csv").write_text(text)
    with pytest.raises(UserError, match=f"labels.csv .*{cause}"):
        windows_of(tmp_path, label_table=tmp_path / "labels.csv")


def test_no_window_spans_a_gap_or_a_missing_value(tmp_path, capsys):
    x = signal()
    x[0, 300], x[2] = np.nan, 5
    columns = plain_columns(x)
    columns["time"][100:] += 0.5
    write_table(write_set(tmp_path, classes=["dog"]) / "anna_cat.csv", columns)
    windows = windows_of(tmp_path, window=64)
    assert windows.start[windows.label == 0].tolist() == [0, 100, 164, 228, 301, 365, 429]
    said = capsys.readouterr().err
    assert all(note in said for note in ("1 gap", "1 sample missing (NaN) in O1", "1 flat channel: Fz"))


def test_channels_match_by_name_and_rates_are_made_equal(tmp_path):
    def waves(rate):
        return 4200 + np.outer([10, 20, 30], np.sin(2 * np.pi * 5 * np.arange(8 * rate) / rate))

    write_edf(tmp_path / "anna_cat.edf", waves(RATE), ("O1", "T7", "Fz"))
    write_edf(tmp_path / "anna_dog.edf", waves(250)[::-1], ("EEG FZ-REF", "T3..", "EEG.o1"), 250)
    windows = windows_of(tmp_path)
    assert (windows.rate_hz, windows.x.shape) == (RATE, (16, 3, RATE))
    np.testing.assert_allclose(windows.x[9:15], windows.x[1:7], atol=0.4)
    write_edf(tmp_path / "ben_cat.edf", channels=("O1", "T7", "Cz"))
    with pytest.raises(UserError, match=r"ben_cat.edf lacks the channels Fz"):
        windows_of(tmp_path)
    assert windows_of(tmp_path, channels="t7,O1").x.shape[1] == 2


def test_arrays_state_their_own_independence():
    arrays = {"x": np.arange(6 * 2 * 64.0).reshape(6, 2, 64), "y": [1, 0] * 3, "rate_hz": RATE}
    plain = load_windows(settings(window=32), arrays | {"classes": ["dog", "cat"]})
    assert (len(plain.people), len(plain.recordings), plain.classes) == (1, 1, ("cat", "dog"))
    assert plain.start.tolist() == list(range(0, 384, 32)) and plain.label[::2].tolist() == [0, 1] * 3
    grouped = load_windows(settings(), arrays | {"person": [1, 1, 1, 2, 2, 2], "recording": [0, 0, 1] * 2})
    assert (grouped.recording.tolist(), grouped.start.tolist()) == ([0, 0, 1, 2, 2, 3], [0, 64, 0] * 2)
    np.testing.assert_array_equal(grouped.x, arrays["x"])


def test_raw_and_epochs_from_python(tmp_path):
    raw = as_raw(signal(10), events=TRIALS[:4])
    events, names = mne.events_from_annotations(raw, verbose="error")
    epochs = mne.Epochs(raw, events, names, 0, 2 - 1 / RATE, baseline=None, verbose="error")
    windows = load_windows(settings(tidy=False), [raw, epochs])
    np.testing.assert_array_equal(windows.x[:4], windows.x[4:])
    assert windows.label.tolist() == [0, 1] * 4
    with pytest.raises(UserError, match="no classes"):
        load_windows(settings(), [as_raw(), as_raw()])
    raws = [mne.io.read_raw_edf(path, verbose="error") for path in write_set(tmp_path).iterdir()]
    assert owners(load_windows(settings(), raws)) == owners(windows_of(tmp_path))


def test_unreadable_files_are_all_listed_or_skipped(tmp_path):
    for name in ("cy_cat.edf", "cy_dog.csv", ".DS_Store", "._anna_cat.edf", "README.txt"):
        (write_set(tmp_path) / name).write_bytes(b"\x00\xff" * 50)
    with pytest.raises(UserError, match=r"(?s)cy_cat.edf.*cy_dog.csv.*skip_unreadable") as refusal:
        windows_of(tmp_path)
    assert len(str(refusal.value).splitlines()) == 3
    assert len(windows_of(tmp_path, skip_unreadable=True).recordings) == 4


def test_cache_follows_content_and_settings(tmp_path, monkeypatch):
    first = windows_of(write_set(tmp_path), window=50)
    with monkeypatch.context() as patch:
        patch.setattr(prepare, "collect", None)
        np.testing.assert_equal(vars(windows_of(tmp_path, window=50, split="time")), vars(first))
    assert windows_of(tmp_path, window=60).x.shape[2] == 60
    write_edf(tmp_path / "anna_cat.edf", signal(seed=9))
    assert not np.array_equal(windows_of(tmp_path, window=50).x, first.x)


def test_a_set_past_the_held_memory_gives_the_same_windows(tmp_path, monkeypatch):
    held = windows_of(write_set(tmp_path), window=40)
    monkeypatch.setattr(collect, "_HELD_BYTES", 0)
    np.testing.assert_array_equal(windows_of(tmp_path, window=40, step=40).x, held.x)


def test_windows_beyond_memory_are_refused():
    arrays = {"x": np.ones((2, 1, 2_000_000), np.float32), "y": [0, 1], "rate_hz": RATE}
    with pytest.raises(UserError, match=r"GiB.*data.step"):
        load_windows(settings(window=1_000_000, step=1), arrays)


def test_windows_for_a_model(tmp_path):
    plain = write_edf(tmp_path / "new.edf")
    marked = write_edf(tmp_path / "other/new.edf", signal(20, rate=256), rate=256, events=TRIALS)
    alone = Cutter(settings(), ["fz", "O1"], RATE, 128).read([plain])
    np.testing.assert_allclose(alone.x[1], signal()[[2, 0], 128:256], rtol=1e-6)
    both = Cutter(settings(classes="1=cat"), ["fz", "O1"], RATE, 128).read([plain, marked])
    np.testing.assert_array_equal(both.x[:4], alone.x)
    assert (both.label.tolist(), both.start[4:].tolist()) == ([-1] * 4 + [0] * 4, [128, 256, 640, 768])
    assert len(set(both.recordings)) == 2
    with pytest.raises(UserError, match=r"new.edf lacks the channels Cz, Pz"):
        Cutter(settings(), [*CHANNELS, "Cz", "Pz"], RATE, 128).read([plain])
    with pytest.raises(UserError, match="needs 600 unbroken samples"):
        Cutter(settings(), CHANNELS, RATE, 600).read([plain])


def test_demo(monkeypatch):
    windows = windows_of("demo")
    assert windows.x.shape == (1250, 8, 504) and windows.classes == tuple("0123456789")
    assert (len(windows.people), len(windows.recordings), len(set(windows.trial))) == (5, 25, 250)
    assert not (windows.start % 504).any() and 1 < windows.x.std() < 100
    monkeypatch.setattr(demo, "_package_folder", lambda name: None)
    with pytest.raises(UserError, match="pip install pyntbci"):
        windows_of("demo")


@pytest.mark.parametrize("suffix", [".npy", ".npz"])
def test_a_cache_that_is_damaged_at_the_same_size_is_not_used(tmp_path, monkeypatch, suffix):
    monkeypatch.setenv("EEG2IMG_CACHE", str(tmp_path / "cache"))
    whole = copy.deepcopy(vars(windows_of(write_set(tmp_path / "eeg"))))
    (path,) = (tmp_path / "cache/windows").glob(f"*{suffix}")
    for share in np.linspace(0.01, 0.99, 6):
        content = bytearray(path.read_bytes())
        content[int(share * len(content))] ^= 0x55
        path.write_bytes(content)
        np.testing.assert_equal(vars(windows_of(tmp_path / "eeg")), whole)


@pytest.mark.parametrize("name", ["window", "step", "trial_start", "trial_seconds", "resample_hz", "rate_hz"])
def test_any_number_gives_windows_or_a_short_error(name):
    key, raw = (data.KEYS | reading.KEYS)[name], as_raw(signal(10), events=TRIALS[:4])
    for value in (1e30, 1e308, -1e308, "inf", "nan"):
        with pytest.raises(UserError, match=f"data.{name} must be"):
            settings(**{name: value})
    for value in (key.least, key.most, 1, 1e-300):
        try:
            assert len(load_windows(settings(**{name: value}), raw))
        except UserError as error:
            assert "data." in str(error)


def test_data_test_names_the_test_part(tmp_path):
    write_set(tmp_path, "{p}/{p}_{c}", people=("anna", "ben", "cy"))
    for globs, kind, tested in (
        ("BEN", "person", ["ben/ben_cat.edf", "ben/ben_dog.edf"]),
        ("*/anna_c*, cy/cy_dog.edf", "recording", ["anna/anna_cat.edf", "cy/cy_dog.edf"]),
    ):
        windows = windows_of(tmp_path, test=globs)
        (split,) = folds(windows, "auto", 0)
        assert [windows.recordings[index] for index in np.unique(windows.recording[split.test])] == tested
        assert (split.kind, split.mixed) == (kind, False) and "data.test" in split.description


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"test": "ben*,nobody*"}, r"nobody\*, which matches no recording"),
        ({"test": "*"}, "matches every recording"),
        ({"test": "ben*", "split": "window"}, "data.split=window does not"),
        ({"test": "*_cat*"}, "must hold every class"),
        ({"test": "ben_cat*"}, "one class only"),
        ({"test": "ben_cat*,anna_dog*", "split": "person"}, "none of the test people"),
    ],
)
def test_a_test_part_that_cannot_serve_is_refused(tmp_path, keys, cause):
    with pytest.raises(UserError, match=cause):
        make_split(windows_of(write_set(tmp_path), **keys), keys.get("split", "auto"), 0)
