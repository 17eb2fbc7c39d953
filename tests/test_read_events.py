"""Events from sidecars, marker streams and logs, and trials in files that are cut."""

import json
import struct

import mne
import numpy as np
import pandas as pd
import pytest
import scipy.io
from recording_files import (
    CHANNELS,
    RATE,
    as_raw,
    edf_signal,
    inspect,
    plain_columns,
    read,
    settings,
    signal,
    timed,
    write_edf,
    write_table,
)

from eeg2img_jax.data.label_table import apply_label_table
from eeg2img_jax.data.readers.paths import find_recordings
from eeg2img_jax.data.readers.recordings import read_recordings
from eeg2img_jax.data.readers.signals import ReadOptions
from eeg2img_jax.data.records import Event, Recording
from eeg2img_jax.runtime.errors import UserError


def names(recording):
    return [event.name for event in recording.events]


@pytest.mark.parametrize("name", ["a-eve.fif", "a_raw-eve.fif", "a-eve.txt", "a-annot.fif"])
def test_mnes_events_beside_a_recording(tmp_path, name):
    raw = as_raw()
    raw.save(tmp_path / "a_raw.fif", verbose="error")
    if "annot" in name:
        as_raw(events=[(0.5, 1 / RATE, "1"), (2, 1 / RATE, "7")]).annotations.save(tmp_path / name)
    else:
        mne.write_events(
            tmp_path / name, np.array([[raw.first_samp + 64, 0, 1], [raw.first_samp + 256, 0, 7]])
        )
    assert list(find_recordings(tmp_path)) == ["a_raw.fif"]
    assert timed(read(tmp_path / "a_raw.fif")) == ((64, 1, "1"), (256, 1, "7"))


def test_emotivs_markers_beside_a_recording(tmp_path):
    path = write_table(tmp_path / "a_EPOCX_2022.12.19T10.54.41Z.md.bp.csv", plain_columns())
    markers = tmp_path / "a_EPOCX_2022.12.19T10.54.41Z_intervalMarker.csv"
    markers.write_text("latency,duration,type,marker_value,key,timestamp,marker_id\n")
    assert not read(path).events
    markers.write_text(markers.read_text() + "0.5,1,cat,11,-1,1.7e9,1\n2,0,dog,NULL,-1,1.7e9,2\n")
    assert timed(read(path)) == ((64, 128, "cat"), (256, 0, "dog"))
    assert names(read(path, marker="marker_value")) == ["11"]
    assert apply_label_table(markers, [read(path)], ["a"])[0].events == read(path).events


def test_only_true_parts_of_a_split_file_are_left_out(tmp_path):
    raw = as_raw(signal(600))
    raw.save(tmp_path / "long_raw.fif", split_size="1.5MB", verbose="error")
    raw.save(tmp_path / "sub-1_eeg.fif", split_size="1.5MB", split_naming="bids", verbose="error")
    for name in ("p_cat.fif", "p_cat-1.fif", "p_dog.fif", "p_dog-2.fif"):
        as_raw().save(tmp_path / name, verbose="error")
    found = list(find_recordings(tmp_path))
    assert len(list(tmp_path.iterdir())) > 7 and len(found) == 6
    assert read(tmp_path / found[0]).samples == read(tmp_path / found[-1]).samples == raw.n_times


@pytest.fixture
def bids(tmp_path):
    """The path of a recording in a set whose events.tsv corrects its triggers."""
    (tmp_path / "dataset_description.json").write_text('{"Name": "made up", "BIDSVersion": "1.9.0"}')
    stem, trigger = tmp_path / "sub-a/eeg/sub-a_task-look", np.zeros(4 * RATE)
    trigger[50] = 9
    extra = [
        edf_signal(trigger, "Status"),
        edf_signal(signal()[0], "Nose", unit=""),
        edf_signal(signal()[0], "Pz"),
    ]
    path = write_edf(stem.with_name(f"{stem.name}_eeg.edf"), extra=extra)
    rows = [
        "onset duration trial_type value animal stim_file",
        "0.5 1 stimulus 11 cat cat/1.png",
        "1.5 n/a boundary n/a n/a n/a",
        "2 1 stimulus 12 dog n/a",
        "3 0 n/a n/a n/a owl.png",
    ]
    stem.with_name(f"{stem.name}_events.tsv").write_text("\n".join(rows).replace(" ", "\t"))
    return path


def test_bids_events_from_any_column(bids):
    recording = read(bids)
    assert recording.events == (
        (64, 128, "stimulus", "cat/1.png"),
        (256, 128, "stimulus", ""),
        (384, 0, "", "owl.png"),
    )
    assert (recording.gaps, recording.person) == (((192, 192),), "a")
    assert names(read(bids, classes=("11", "12"))) == ["11", "12", ""]
    assert (
        names(read(bids, classes=("cat", "dog"))) == names(read(bids, marker="animal")) == ["cat", "dog", ""]
    )
    assert names(read(bids, marker="Status")) == ["9"]


def test_bids_channels_and_units(bids):
    rows = "name\ttype\tunits\tstatus\nO1\tEEG\tmV\tbad\nNose\tEEG\tmV\tgood\nPz\tEOG\tmV\tgood\n"
    bids.with_name("sub-a_task-look_channels.tsv").write_text(rows)
    recording = read(bids)
    assert recording.channels == ("O1", "Nose") and any("bad" in note for note in recording.notes)
    np.testing.assert_allclose(recording.x, [signal()[0], 1000 * signal()[0]], rtol=1e-6)


@pytest.mark.parametrize("idle", [0, 255, 240])
def test_a_status_channel_may_idle_high(idle):
    status = np.full(4 * RATE, idle)
    status[100:104], status[300:304] = 11, 12
    raw = as_raw()
    raw.add_channels(
        [
            mne.io.RawArray(
                [status + 0xFF00 + 2**20], mne.create_info(["Status"], RATE, "stim"), verbose="error"
            )
        ]
    )
    assert timed(read(raw)) == ((100, 4, "11"), (300, 4, "12"))


@pytest.mark.parametrize("kind", [b"EDF+C", b"EDF+D"])
def test_edf_in_capitals_with_latin_1_and_microv(tmp_path, kind):
    path = write_edf(
        tmp_path / "A.EDF",
        events=[(1, 1, "X1"), (2, 1, "猫")],
        extra=[edf_signal(signal()[0], "Cz", unit="microV")],
    )
    path.write_bytes(path.read_bytes().replace(b"\x14X1\x14", b"\x14\xe91\x14").replace(b"EDF+C", kind))
    recording = read(path)
    assert timed(recording) == ((128, 128, "é1"), (256, 128, "猫"))
    np.testing.assert_allclose(recording.x[3], signal()[0], rtol=1e-6)


def test_brainvision_segments_are_trials(tmp_path):
    header = "Brain Vision Data Exchange Header File Version 1.0\n"
    header += "[Common Infos]\nDataFile=a.dat\nMarkerFile=a.vmrk\n"
    header += "DataFormat=BINARY\nDataOrientation=MULTIPLEXED\nNumberOfChannels=3\nSamplingInterval=7812.5\n"
    header += "[Binary Infos]\nBinaryFormat=IEEE_FLOAT_32\n[Channel Infos]\n"
    (tmp_path / "a.vhdr").write_text(header + "Ch1=O1,,1,microV\nCh2=O2,,1,uV\nCh3=Fz,,1\n")
    segment = (("New Segment,", 1), ("Time 0,", 33), ("Stimulus,s{}", 33), ("Response,r", 90))
    marks = [f"{name.format(trial)},{256 * trial + at},1,0" for trial in (0, 1) for name, at in segment]
    (tmp_path / "a.vmrk").write_text(
        "[Marker Infos]\n" + "".join(f"Mk{n}={m}\n" for n, m in enumerate(marks, 1))
    )
    (tmp_path / "a.dat").write_bytes(signal().T.tobytes())
    recording = read(tmp_path / "a.vhdr")
    np.testing.assert_allclose(recording.x, signal(), rtol=1e-6)
    assert timed(recording) == ((0, 256, "Stimulus/s0"), (256, 256, "Stimulus/s1"))
    assert (recording.in_trials, recording.event_seconds) == (True, 0.25)


def test_an_eeglab_trial_is_named_by_the_event_at_zero(tmp_path):
    def rows(values, *fields):
        return np.array(values, [(field, "O") for field in fields])

    trials = [(["cue", "cat", "rt"], [-200.0, 0.0, 460.0]), (["dog"], [0.0])]
    about = {
        "nbchan": 3.0,
        "pnts": 256.0,
        "trials": 2.0,
        "srate": float(RATE),
        "xmin": -0.25,
        "xmax": 1.75 - 1 / RATE,
    }
    content = {
        "data": signal().reshape(3, 2, 256).swapaxes(1, 2),
        "chanlocs": rows([(name,) for name in CHANNELS], "labels"),
        "epoch": rows(
            [tuple(np.array(v, object) for v in trial) for trial in trials], "eventtype", "eventlatency"
        ),
        "ref": "common",
    }
    scipy.io.savemat(tmp_path / "a.set", about | content, appendmat=False)
    recording = read(tmp_path / "a.set")
    np.testing.assert_allclose(recording.x, signal(), rtol=1e-6)
    assert (names(recording), recording.event_seconds) == (["cat", "dog"], 0.25)


def test_overlapping_epochs_keep_their_onsets():
    events = np.array([[400, 0, 1], [430, 0, 2], [600, 0, 1]])
    epochs = mne.Epochs(as_raw(), events, tmin=-0.25, tmax=0.5, preload=True, verbose="error")
    assert (np.diff(read(epochs).origins).tolist(), read(epochs).event_seconds) == ([30, 170], 0.25)
    assert read(mne.EpochsArray(epochs.get_data(), epochs.info, verbose="error")).origins == ()


def test_gtecs_mat(tmp_path):
    trigger = np.zeros((512, 1))
    trigger[[10, 99], 0] = -1, 1
    scipy.io.savemat(
        tmp_path / "a.mat", {"y": np.c_[np.arange(512) / RATE, signal().T], "trig": trigger, "fs": RATE}
    )
    recording = read(tmp_path / "a.mat")
    np.testing.assert_array_equal(recording.x, signal())
    assert timed(recording) == ((10, 1, "-1"), (99, 1, "1"))


def test_fieldtrip_with_uneven_trials_several_columns_and_no_rate(tmp_path):
    trials, times, lengths = np.empty(4, object), np.empty(4, object), [128, 128, 100, 128]
    trials[:] = [signal(1, seed)[:, :length] for seed, length in enumerate(lengths)]
    times[:] = [np.arange(length) / RATE - 0.25 for length in lengths]
    info = [[1, 5, 0.41, 0], [2, 3, 0.52, 1], [3, 3, 0.47, 0], [4, 5, 0.6, 1]]
    data = {"trial": trials, "time": times, "label": np.array(CHANNELS, object), "trialinfo": info}
    scipy.io.savemat(tmp_path / "a.mat", {"data": data, "cfg": {"channel": "all"}})
    recording = read(tmp_path / "a.mat")
    assert timed(recording) == ((0, 128, "5"), (128, 128, "3"), (256, 100, "3"), (356, 128, "5"))
    assert (recording.rate_hz, names(read(tmp_path / "a.mat", marker="4"))) == (RATE, ["0", "1", "0", "1"])


def test_pictures_of_arrays_and_saved_dicts(tmp_path):
    x, pictures = np.ones((2, 3, 64)), np.array(["a.png", "b.png"], object)
    sides = {"x_train": x, "picture_train": pictures, "x_test": x[:1], "picture_test": [np.str_("c.png")]}
    np.save(tmp_path / "a.npy", sides | {"rate_hz": RATE})
    found = read_recordings(tmp_path / "a.npy", "a", ReadOptions())
    assert [[event.picture for event in r.events] for r in found] == [["a.png", "b.png"], ["c.png"]]


def write_xdf(path, streams):
    """A stream is (name, type, rate, stamps, samples, clock offset), as the format's specification has it."""

    def chunk(tag, content):
        return b"\x04" + struct.pack("<IH", len(content) + 2, tag) + content

    content = b"XDF:" + chunk(1, b"<info><version>1.0</version></info>")
    for number, (name, kind, rate, stamps, samples, offset) in enumerate(streams):
        key, is_text = struct.pack("<I", number), isinstance(samples[0], str)
        labels = "".join(
            f"<channel><label>{label}</label><unit>millivolts</unit></channel>" for label in CHANNELS
        )
        about = f"<info><name>{name}</name><type>{kind}</type><nominal_srate>{rate}</nominal_srate>"
        about += (
            f"<channel_count>{1 if is_text else 3}</channel_count><desc><channels>{labels}</channels></desc>"
        )
        about += f"<channel_format>{'string' if is_text else 'float32'}</channel_format></info>"
        values = [bytes([1, len(s)]) + s.encode() if is_text else s.astype("<f4").tobytes() for s in samples]
        rows = b"".join(b"\x08" + struct.pack("<d", t) + v for t, v in zip(stamps, values, strict=True))
        content += chunk(2, key + about.encode()) + chunk(
            3, key + b"\x04" + struct.pack("<I", len(values)) + rows
        )
        content += b"".join(chunk(4, key + struct.pack("<dd", stamps[0] + later, offset)) for later in (0, 5))
    path.write_bytes(content)
    return path


def test_xdf_with_a_dropout_and_markers_from_another_clock(tmp_path):
    row = np.arange(4 * RATE)
    stamps = 100 + row / RATE + 0.5 * (row >= 256) + np.resize([0.002, -0.002], len(row))
    eeg = ("amp", "EEG", RATE, stamps, signal().T / 1000, 0)
    markers = ("cues", "Markers", 0, [900.5, 902.25, 903.5], ["cat", "lost", "dog"], -800)
    recording = read(write_xdf(tmp_path / "a.xdf", [markers, eeg]))
    np.testing.assert_allclose(recording.x, signal(), rtol=1e-6)
    assert (recording.channels, recording.rate_hz, recording.gaps) == (CHANNELS, RATE, ((256, 256),))
    assert timed(recording) == ((64, 1, "cat"), (384, 1, "dog"))
    path = write_xdf(tmp_path / "b.xdf", [eeg, ("other", *eeg[1:])])
    with pytest.raises(UserError, match=r"2 streams of EEG among amp, other.*data.stream"):
        read(path)
    assert read(path, stream="other").samples == 512


@pytest.mark.parametrize(
    ("content", "cause"), [(b"RIFF" + bytes(2000), "antio|cnt"), (bytes(50), "unpack|buffer")]
)
def test_a_cnt_file_fails_with_its_own_cause(tmp_path, content, cause):
    (tmp_path / "a.cnt").write_bytes(content)
    with pytest.raises(UserError, match=cause) as error:
        read(tmp_path / "a.cnt")
    assert "possible readers" not in str(error.value)


def logged(tmp_path, onsets, markers, **keys):
    """A PsychoPy log whose clock is 40 s ahead, applied to a recording with markers at `markers`."""
    rows = {
        "word": ["", *np.resize(["cat", "dog", "dog"], len(onsets))],
        "word.started": [np.nan, *(40 + onsets)],
    }
    table = pd.DataFrame(rows | {"cue.started": [np.nan, *(39 + onsets)], "participant": "p01"})
    table.to_csv(tmp_path / "log.csv", index=False)
    events = tuple(Event(round(seconds * 1000), 1, "1") for seconds in markers)
    recording = Recording(np.broadcast_to(0, (1, 4_000_000)), ("O1",), 1000, events, name="a", recorded_at=40)
    given = settings(**{"label_columns": "class=word,onset=word.started"} | keys)
    return [
        e.start / 1000
        for e in apply_label_table(tmp_path / "log.csv", [recording], ["a"], settings=given)[0].events
    ]


def test_a_log_is_aligned_by_markers_though_clocks_drift(tmp_path):
    onsets = 5 + np.cumsum(np.random.default_rng(0).uniform(2, 4, 1000))
    true = onsets * 1.0002
    assert logged(tmp_path, onsets, [0.1, *np.delete(true, [0, 500])]) == pytest.approx(true, abs=0.003)
    cued = logged(
        tmp_path, onsets, onsets - 1, label_columns="class=word,onset=word.started,marker=cue.started"
    )
    assert cued == pytest.approx(onsets, abs=0.002)


def test_a_logs_clock_is_never_guessed(tmp_path):
    onsets = np.arange(5, 65, 3.0)
    unrelated = np.cumsum(np.random.default_rng(0).uniform(2, 4, 20))
    for markers, cause in (([], "no markers"), ([2, *onsets], "more than one way"), (unrelated, "at only")):
        with pytest.raises(UserError, match=f"clock of its own.*{cause}.*data.label_offset"):
            logged(tmp_path, onsets, markers)
    assert (
        logged(tmp_path, onsets, onsets) == logged(tmp_path, onsets, [], label_offset=-40) == onsets.tolist()
    )


def test_a_log_on_the_recordings_own_computer(tmp_path):
    assert logged(tmp_path, np.array([1, 2.5]), [], label_offset="posix") == [1, 2.5]


def test_a_folder_of_logs(tmp_path):
    recordings = [Recording(signal(), CHANNELS, RATE)] * 2
    for name, onset in (("a", 500), ("b", 2000)):
        (tmp_path / f"{name}.csv").write_text(f"onset,image\n{onset},{name}.png\n")
    found = apply_label_table(tmp_path, recordings, ["a.edf", "b.edf"], settings=settings(label_unit="ms"))
    assert [r.events for r in found] == [((64, 0, "", "a.png"),), ((256, 0, "", "b.png"),)]


def test_our_own_outputs_are_no_recordings(tmp_path):
    write_edf(tmp_path / "a.edf")
    ledger = {"format": 1, "command": "generate", "files": {"predictions.csv": []}}
    (tmp_path / "old").mkdir()
    (tmp_path / ".eeg2img.json").write_text(json.dumps(ledger))
    for name in ("predictions.csv", "old/manifest.csv", "old/contact_sheet.png"):
        (tmp_path / name).write_text("file,class\n")
    assert (inspect(tmp_path)["recordings"], inspect(tmp_path)["unreadable"]) == (["a.edf"], {})
