"""Files from real headsets and tools, against their known answers."""

import json
from collections import Counter
from pathlib import Path

import mne
import numpy as np
import pytest
from recording_files import as_raw, inspect, read, settings, windows_of, write_table

from eeg2img_jax.data.for_model import Cutter
from eeg2img_jax.data.label_table import apply_label_table
from eeg2img_jax.data.records import Recording
from eeg2img_jax.runtime.errors import UserError

EPOC = ["AF3", "F7", "F3", "FC5", "T7", "P7", "O1", "O2", "P8", "T8", "FC6", "F4", "F8", "AF4"]
OPENBCI = [f"EXG Channel {number}" for number in range(8)]


@pytest.mark.parametrize(
    ("file", "channels", "rate_hz", "samples", "also"),
    [
        ("emotivpro.edf", 14, 128, 13_056, {"channels": EPOC}),
        ("emotivpro.csv", 14, 128, 1369, {"channels": [f"EEG.{name}" for name in EPOC], "gaps": 0}),
        ("muselsl.csv", 4, 256, 6180, {"events": {"1": 16, "2": 12}, "gaps": 0, "split": "trial"}),
        ("openbci.txt", 8, 250, 2505, {"channels": OPENBCI, "events": {}, "gaps": 0}),
        ("bci2000_events.edf", 64, 128, 15_872, {"events": {"T0": 19, "T1": 10, "T2": 9}, "split": "trial"}),
        (
            "utf8_events.edf",
            10,
            200,
            2000,
            {"events": {"RECORD START": 1, "仰卧": 1}, "other_channels": ["ECG"]},
        ),
        ("uneven_rates.edf", 2, 100, 11_000, {}),
        ("triggers.bdf", 3, 500, 5000, {"channels": ["C3", "C4", "Cz"], "events": {"1": 7, "2": 1, "4": 1}}),
        ("brainvision", 26, 1000, 7900, {"recordings": ["test.vhdr"], "trials": 13}),
        ("trials-epo.fif", 31, 500, 33 * 501, {"trials": 33}),
        ("bids", 64, 5000, 10_000, {"people": ["01"], "events": {"start_experiment": 1, "show_stimulus": 1}}),
    ],
)
def test_format(shared_data, file, channels, rate_hz, samples, also):
    found = inspect(shared_data / "formats" / file)
    assert (len(found["channels"]), found["rate_hz"], found["samples"]) == (channels, rate_hz, samples)
    assert {key: found[key] for key in also} == also
    assert len(found["recordings"]) == 1 and not found["unreadable"]


@pytest.mark.parametrize(
    ("file", "channel", "median"),
    [
        ("emotivpro.edf", "AF3", 3614.36),
        ("emotivpro.csv", "EEG.AF3", 4261.28),
        ("openbci.txt", OPENBCI[0], 64920.26),
    ],
)
def test_median(shared_data, file, channel, median):
    assert inspect(shared_data / "formats" / file)["median_uv"][channel] == pytest.approx(median, abs=0.01)


def test_each_channel_has_its_own_unit(shared_data):
    volts, microvolts = read(shared_data / "formats/uneven_rates.edf").x
    assert volts.max() == pytest.approx(5e6, rel=0.01)
    assert np.percentile(microvolts, [25, 75]) == pytest.approx([0, 1], abs=0.05)


def test_bad_channel_is_kept_and_reported(shared_data):
    recording = read(next(shared_data.glob("formats/bids/**/*.vhdr")))
    assert "PO10" in recording.channels
    assert any("bad" in note and "PO10" in note for note in recording.notes)


def test_bare_matrix_needs_a_rate(shared_data):
    path = shared_data / "formats/bare_matrix.mat"
    with pytest.raises(UserError, match=r"bare_matrix.mat .*data.rate_hz"):
        read(path)
    assert read(path, rate_hz=256).x.shape == (72, 2048)


def test_one_row_a_second_is_refused(shared_data):
    with pytest.raises(UserError, match=r"mindmonitor_1hz.csv .*Recording Interval to Constant"):
        read(shared_data / "formats/mindmonitor_1hz.csv", rate_hz=256)


def test_kumar_set(shared_data):
    windows = windows_of(shared_data / "kumar2018/Image", window=32, step=8)
    assert windows.x.shape == (44_990, 14, 32) and list(windows.channels) == EPOC
    assert (len(windows.people), len(windows.classes), len(windows.recordings)) == (23, 10, 230)
    assert windows.x[0, 0, :2] == pytest.approx([4215.385, 4223.077], abs=1e-3)
    assert windows.recordings[np.argmin(windows.recorded_at[:10])] == "name0_Scooter.edf"


def test_one_recording_in_four_formats(shared_data, tmp_path):
    edf = shared_data / "kumar2018/Image/name0_Apple.edf"
    raw = mne.io.read_raw_edf(edf, verbose="error")
    x = raw.get_data() * 1e6  # all 39 signals, clocks and counters included
    write_table(tmp_path / "a.csv", {"time": raw.times} | dict(zip(raw.ch_names, x, strict=True)))
    as_raw(x, raw.ch_names).save(tmp_path / "a_raw.fif", verbose="error")
    np.savez(tmp_path / "a.npz", x=x[None], y=["Apple"], rate_hz=128, channels=raw.ch_names)
    expected = Cutter(settings(step=8), EPOC, 128, 32).read([edf])
    assert expected.x.shape == (205, 14, 32)
    for path in tmp_path.iterdir():
        assert list(read(path).channels) == EPOC
        found = Cutter(settings(step=8), EPOC, 128, 32).read([path])
        np.testing.assert_allclose(found.x, expected.x, rtol=0, atol=1e-3)  # two steps of float32
        np.testing.assert_array_equal(found.start, expected.start)


WILD = Path(__file__).parents[2] / "shared/data/wild/answers.json"
ANSWERS = (
    {name: entry["right"] for name, entry in json.loads(WILD.read_text("utf-8")).items()}
    if WILD.exists()
    else {}
)


@pytest.mark.parametrize("file", [name for name, right in ANSWERS.items() if "samples" in right])
def test_wild(shared_data, file):
    right = ANSWERS[file]
    found = inspect(shared_data / "wild" / file, *["--config.data.rate_hz=128"] * (file == "r_row_names.csv"))
    assert len(found["recordings"]) == 1 and not found["unreadable"]
    plain = right.keys() & {"rate_hz", "samples", "gaps", "events", "trials", "classes"}
    assert {key: found[key] for key in plain} == {key: right[key] for key in plain}
    if medians := right.get("median_uv") or right.get("median_raw_units"):
        assert list(found["median_uv"].values()) == pytest.approx(list(medians.values()), rel=1e-6, abs=1e-3)
        assert found["channels"] == right["channels"] or isinstance(right["channels"][0], int)


def test_wild_events_fall_on_their_samples(shared_data):
    graz, eve, bands = (
        read(shared_data / "wild" / file).events
        for file in ("openvibe_graz.csv", "fif_with_eve/record_raw.fif", "bands_as_eeg.csv")
    )
    assert [[event.start, event.name] for event in graz] == ANSWERS["openvibe_graz.csv"]["event_rows"]
    assert [event.start for event in eve] == ANSWERS["fif_with_eve"]["event_samples"]
    assert {event.name: event.length for event in bands} == ANSWERS["bands_as_eeg.csv"][
        "labels_in_column_phase"
    ]


@pytest.mark.parametrize(
    ("file", "keys", "answer"),
    [
        ("emotiv_intervalMarker.csv", {}, "types"),
        (
            "psychopy_log.csv",
            {"label_columns": "class=stimuli_name,onset=beat1.started", "label_offset": -40},
            "classes",
        ),
    ],
)
def test_wild_logs(shared_data, file, keys, answer):
    recording = Recording(np.zeros((1, 90_000)), ("O1",), 100)
    (found,) = apply_label_table(shared_data / "wild" / file, [recording], ["a"], settings=settings(**keys))
    assert Counter(event.name for event in found.events) == ANSWERS[file][answer]
