import os
import pickle
import struct
import subprocess
import sys
import time
import zipfile
import zlib

import mne
import numpy as np
import pytest
import scipy.io
from recording_files import CHANNELS, RATE, as_raw, edf_signal, read, signal, timed, windows_of, write_edf

from eeg2img_jax.runtime.errors import UserError

EVENTS = [(0.5, 1.0, "cat"), (2.0, 1.0, "dog")]


def test_edf_units_markers_and_faster_channels(tmp_path):
    marker = np.zeros(8 * RATE)
    marker[100:104] = 3
    extra = [
        edf_signal(signal()[0], "Cz", unit="mV"),
        edf_signal(signal()[0], "Pz", unit="UV"),
        edf_signal(signal()[0], "P3", unit="deg"),
        edf_signal(marker, "Trigger", 2 * RATE),
    ]
    recording = read(write_edf(tmp_path / "A.EDF", extra=extra, events=EVENTS))
    assert (recording.channels, recording.rate_hz) == ((*CHANNELS, "Cz", "Pz"), RATE)
    np.testing.assert_allclose(recording.x, [*signal(), 1000 * signal()[0], signal()[0]], rtol=1e-6)
    assert timed(recording) == ((50, 2, "3"), (64, 128, "cat"), (256, 128, "dog"))


def test_edf_with_a_pause(tmp_path):
    path = write_edf(tmp_path / "a.edf", events=[(3.5, 0.25, "cat")])
    content = path.read_bytes().replace(b"EDF+C", b"EDF+D").replace(b"+3.5\x15", b"+8.5\x15")
    path.write_bytes(content.replace(b"+2\x14\x14", b"+7\x14\x14").replace(b"+3\x14\x14", b"+8\x14\x14"))
    recording = read(path)
    assert (recording.gaps, timed(recording)) == (((256, 256),), ((448, 32, "cat"),))


@pytest.mark.parametrize("name", ["a_raw.fif", "a.fif.gz", "a.set"])
def test_continuous_files(tmp_path, name):
    raw = as_raw(events=[*EVENTS, (3.5, 0.25, "BAD_blink")]).crop(0)
    if name.endswith(".set"):
        raw = mne.io.RawArray(raw.get_data(), raw.info, verbose="error")
        raw.set_annotations(mne.Annotations(*zip(*EVENTS, (3.5, 0.25, "BAD_blink"), strict=True)))
    (raw.export if name.endswith(".set") else raw.save)(tmp_path / name, verbose="error")
    recording = read(tmp_path / name)
    np.testing.assert_allclose(recording.x, signal(), rtol=1e-6)
    assert (timed(recording), recording.gaps) == (((64, 128, "cat"), (256, 128, "dog")), ((448, 480),))


@pytest.mark.parametrize("name", ["trials.fif", "trials.set"])
def test_files_in_trials(tmp_path, name):
    x = signal().reshape(3, 4, RATE).swapaxes(0, 1)
    events = np.array([[RATE * trial, 0, code] for trial, code in enumerate([1, 2, 2, 1])])
    epochs = mne.EpochsArray(x * 1e-6, as_raw().info, events, event_id={"dog": 1, "cat": 2}, verbose="error")
    (epochs.export if name.endswith(".set") else epochs.save)(tmp_path / name, verbose="error")
    windows = windows_of(tmp_path / name)
    np.testing.assert_allclose(windows.x, x, rtol=1e-6)
    assert (windows.classes, windows.label.tolist()) == (("cat", "dog"), [1, 0, 0, 1])


def test_bids_classes_are_trial_types(tmp_path):
    (tmp_path / "dataset_description.json").write_text('{"Name": "made up", "BIDSVersion": "1.9.0"}')
    for seed, name in enumerate(["sub-a/eeg/sub-a_task-look", "sub-b/eeg/sub-b_task-look"]):
        write_edf(tmp_path / f"{name}_eeg.edf", signal(seed=seed))
        rows = "onset\tduration\ttrial_type\tvalue\n0\t1\tcat\t1\n1\t1\tdog\t3\n3\t1\tcat\t2\n"
        (tmp_path / f"{name}_events.tsv").write_text(rows)
    write_edf(tmp_path / "derivatives/clean/sub-a/eeg/sub-a_task-look_eeg.edf")
    windows = windows_of(tmp_path)
    assert (windows.people, windows.classes, windows.start.tolist()) == (
        ("a", "b"),
        ("cat", "dog"),
        [0, 128, 384] * 2,
    )
    (tmp_path / f"{name}_events.tsv").write_text(rows.replace("dog", "eel"))
    assert windows_of(tmp_path).classes == ("cat", "dog", "eel")  # The cache follows the sidecars too.


def test_brainvision_that_is_cut_short(tmp_path):
    header = "Brain Vision Data Exchange Header File Version 1.0\n"
    header += "[Common Infos]\nDataFile=b.eeg\nMarkerFile=b.vmrk\n"
    header += "DataFormat=BINARY\nDataOrientation=MULTIPLEXED\nNumberOfChannels=3\nSamplingInterval=7812.5\n"
    header += "[Binary Infos]\nBinaryFormat=IEEE_FLOAT_32\n[Channel Infos]\nCh1=O1,,1\nCh2=O2,,1\nCh3=Fz,,1\n"
    (tmp_path / "a.vhdr").write_text(header)
    (tmp_path / "b.vmrk").write_text("[Marker Infos]\nMk1=Stimulus,S  1,1,1,0\nMk2=Stimulus,S  2,257,1,0\n")
    (tmp_path / "b.eeg").write_bytes(signal().T.tobytes())
    windows = windows_of(tmp_path, classes="stimulus/s 1=cat,Stimulus/S 2=dog")
    np.testing.assert_allclose(np.hstack(windows.x), signal(), rtol=1e-6)
    (tmp_path / "b.eeg").write_bytes(signal().T.tobytes()[:-1001])
    with pytest.raises(UserError, match=r"a.vhdr .*b.eeg, which is cut short"):
        windows_of(tmp_path, classes="stimulus/s 1=cat,Stimulus/S 2=dog")


def test_fieldtrip(tmp_path):
    trials = np.empty(2, object)
    trials[:] = [signal(1), signal(1, seed=1)]
    fields = {"trial": trials, "label": np.array(CHANNELS, object), "fsample": RATE, "trialinfo": [[5], [3]]}
    scipy.io.savemat(tmp_path / "a.mat", {"data": fields})
    windows = windows_of(tmp_path / "a.mat")
    np.testing.assert_array_equal(windows.x, list(trials))
    assert (windows.classes, windows.label.tolist()) == (("3", "5"), [1, 0])


def test_mat_in_matlabs_order(tmp_path):
    x = signal().reshape(3, 4, RATE).swapaxes(0, 1)
    fields = {
        "data": x.transpose(1, 2, 0),
        "y": [1.0, 2, 2, 1],
        "fs": RATE,
        "channels": np.array(CHANNELS, object),
    }
    scipy.io.savemat(tmp_path / "a.mat", {"study": fields})
    windows = windows_of(tmp_path / "a.mat")
    np.testing.assert_array_equal(windows.x, x)
    assert (windows.classes, windows.channels) == (("1", "2"), CHANNELS)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"y": [0, 1, 0]}, "3 values of y for 4 trials"),
        ({"y": [1, 2, 1, 2], "classes": ["a", "b"]}, "Count y from 0"),
        ({"y": [0.5, 1, 0, 1]}, "fractions"),
        ({"y": np.array(["a", "b", "a", "b"], object)}, "Python objects"),
        ({"channels": ["O1"]}, "names 1 channels"),
        ({"x": np.ones((4, 500, 3))}, "more channels than samples"),
        ({"rate_hz": 0}, "rate of 0 Hz"),
    ],
)
def test_faulty_arrays(tmp_path, change, cause):
    np.savez(tmp_path / "a.npz", **{"x": np.ones((4, 3, 64)), "y": [0, 1, 0, 1], "rate_hz": RATE} | change)
    with pytest.raises(UserError, match=f"a.npz .*{cause}"):
        windows_of(tmp_path / "a.npz")


@pytest.mark.parametrize("protocol", [0, 2, 4, 5])
def test_thoughtviz_pickle_keeps_its_split(tmp_path, capsys, protocol):
    x, y = np.random.default_rng(0).normal(size=(9, 14, 32, 1)), np.eye(3)[np.arange(9) % 3]
    content = {b"x_train": x[:6], b"y_train": y[:6], b"x_test": np.asfortranarray(x[6:]), b"y_test": y[6:]}
    (tmp_path / "data.pkl").write_bytes(pickle.dumps(content, protocol))
    windows = windows_of(tmp_path / "data.pkl")
    np.testing.assert_allclose(windows.x, x[..., 0], rtol=1e-6)
    assert windows.given_test.tolist() == [False] * 6 + [True] * 3
    assert (windows.label.tolist(), windows.rate_hz) == ([0, 1, 2] * 3, 128)
    assert "unverifiable" in capsys.readouterr().err


class MakesAFolder:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


def write_faulty_files(folder):
    edf = write_edf(folder / "cut.edf").read_bytes()
    (folder / "cut.edf").write_bytes(edf[:-900])
    (folder / "huge.edf").write_bytes(edf[:236] + b"99999999" + edf[244:])
    (folder / "wide.edf").write_bytes(edf[:252] + b"9999" + edf[256:])
    for name in ("empty.edf", "empty.csv", "empty.npz"):
        (folder / name).touch()
    (folder / "function.pkl").write_bytes(pickle.dumps({"x": MakesAFolder(folder / "ran")}))
    (folder / "huge.vhdr").write_text("[Common Infos]\nDataFile=a.eeg\nNumberOfChannels=2000000000\n")
    with zipfile.ZipFile(folder / "huge.npz", "w") as archive, archive.open("x.npy", "w") as member:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**5, 64, 10**4)}
        np.lib.format.write_array_header_1_0(member, header)

    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    size = chunk(b"IHDR", struct.pack(">IIBBBBB", 60_000, 60_000, 8, 2, 0, 0, 0))
    (folder / "huge.png").write_bytes(b"\x89PNG\r\n\x1a\n" + size + chunk(b"IDAT", b"") + chunk(b"IEND", b""))


UNDER_A_CAP = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9, 2 * 10**9))
from eeg2img_jax.cli import main
from eeg2img_jax.runtime.errors import UserError
from eeg2img_jax.data.readers.images import read_image
for path in sys.argv[1:]:
    try:
        read_image(path, 32) if path.endswith(".png") else main(["inspect", path])
    except UserError as error:
        print(f"error: {error}", file=sys.stderr)
    except SystemExit as stop:
        assert stop.code == 2
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_faulty_files_are_refused_quickly_in_two_gigabytes(tmp_path):
    write_faulty_files(tmp_path)
    paths, began = sorted(map(str, tmp_path.iterdir())), time.monotonic()
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(
        [sys.executable, "-c", UNDER_A_CAP, *paths], capture_output=True, text=True, env=environment
    )
    print(done.stderr, f"{time.monotonic() - began:.1f} s")
    assert done.returncode == 0 and time.monotonic() - began < 30
    assert [line.split()[1] for line in done.stderr.splitlines()] == paths
    assert "cut short" in done.stderr and "mkdir" in done.stderr
    assert not (tmp_path / "ran").exists()
