import numpy as np
import pytest
from recording_files import CHANNELS, RATE, plain_columns, read, signal, timed, write_table

from eeg2img_jax.data.readers.recordings import read_recordings
from eeg2img_jax.data.readers.signals import ReadOptions
from eeg2img_jax.runtime.errors import UserError

SECONDS = np.arange(4 * RATE) / RATE


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table.csv"


def assert_plain(recording):
    np.testing.assert_allclose(recording.x, signal(), rtol=1e-6)
    assert (recording.rate_hz, recording.gaps) == (RATE, ())


@pytest.mark.parametrize(
    ("separator", "decimal"), [(",", "."), (";", ","), (";", "."), ("\t", ","), (" ", ".")]
)
@pytest.mark.parametrize(
    "above", ["", "\ufeffMy recording, 3 May\n\n", "# made by a script\n2024;;;\n", "# "]
)
def test_separators_and_titles(path, separator, decimal, above):
    recording = read(write_table(path, plain_columns(), separator, decimal, above))
    assert_plain(recording)
    assert recording.channels == CHANNELS


def test_empty_rows_grouped_thousands_and_a_row_of_units(path):
    columns = {"time": ["ms", *(f"{1000 * t:.4f}" for t in SECONDS)]}
    columns |= {
        name: ["nV", *(f'"{1000.0 * v:,.1f}"' for v in row)]
        for name, row in zip(CHANNELS, signal(), strict=True)
    }
    lines = write_table(path, columns).read_text().splitlines()
    path.write_text("\r\n".join([*lines[:9], "", ",,,", *lines[9:], ""]))
    assert_plain(read(path))


def test_each_column_has_its_own_decimal_mark(path):
    path.write_text("time;O1;O2\n0.00;29,785;1\xa0213,5\n0.01;0,488;4\n0.02;-2,441;5,25\n")
    np.testing.assert_allclose(read(path).x, [[29.785, 0.488, -2.441], [1213.5, 4, 5.25]], rtol=1e-6)
    path.write_text("time;O1\n0.00;29,785\n0.01;4,488\n")
    with pytest.raises(UserError, match="'29,785' for O1 on line 2"):
        read(path)


def clock(seconds):
    return f"{int(seconds // 3600) % 24:02}:{int(seconds // 60) % 60:02}:{seconds % 60:06.3f}"


@pytest.mark.parametrize(
    ("name", "stamps"),
    [
        ("Time (ms)", SECONDS * 1000),
        ("time", SECONDS * 1000),
        ("timestamps", 1.7e12 + SECONDS * 1000),
        ("Timestamp", 1.7e9 + SECONDS + np.resize([0, 0.03, -0.02, 0], len(SECONDS))),
        ("TimeStamp", [f"2024-02-01 {clock(t)}" for t in SECONDS]),
        ("TIME", [f"01/02/2024 {clock(86_398 + t)}" for t in SECONDS]),
        ("Time:128Hz", SECONDS),
    ],
)
def test_time_columns(path, name, stamps):
    assert_plain(read(write_table(path, {name: stamps} | dict(zip(CHANNELS, signal(), strict=True)))))


def test_stamps_in_bursts_are_no_gaps(path):
    columns = plain_columns() | {"time": 1.7e9 + np.floor(SECONDS * 2) / 2}
    assert_plain(
        read(
            write_table(
                path,
                columns,
            )
        )
    )


@pytest.mark.parametrize(("jump", "gaps"), [(0.08, ()), (0.15, ((200, 200),)), (-1.5, ((200, 200),))])
def test_gaps(path, jump, gaps):
    seconds = np.arange(40 * RATE) / RATE
    columns = plain_columns(signal(40)) | {"time": seconds + jump * (np.arange(len(seconds)) >= 200)}
    recording = read(write_table(path, columns))
    assert (recording.rate_hz, recording.gaps) == (RATE, gaps)


@pytest.mark.parametrize("time", [{}, {"time": np.arange(4 * RATE)}])
def test_a_rate_that_the_file_lacks_is_asked_for(path, time):
    write_table(path, time | dict(zip(CHANNELS, signal(), strict=True)))
    with pytest.raises(UserError, match=r"table.csv gives no sampling rate.*data.rate_hz"):
        read(path)
    assert_plain(read(path, rate_hz=RATE))


def test_only_electrodes_are_read(path):
    others = dict.fromkeys(("Counter", "CQ.O1", "GyroX", "Right AUX", "wall clock", ""), SECONDS)
    assert read(write_table(path, others | plain_columns())).channels == CHANNELS


@pytest.mark.parametrize(("names", "size"), [(("O1 (mV)", "O2_mV", "Fz [mv]"), 1e-3), (CHANNELS, 1e-6)])
def test_units(path, names, size):
    recording = read(write_table(path, plain_columns(signal().astype(float) * size, names)))
    assert_plain(recording)
    assert any("taken as volts" in note for note in recording.notes) == (names == CHANNELS)


def test_markers_and_labels(path):
    marker = np.zeros(4 * RATE)
    marker[[10, 300]] = 2, 7
    assert timed(read(write_table(path, plain_columns() | {"Marker0": marker}))) == (
        (10, 1, "2"),
        (300, 1, "7"),
    )
    held = read(write_table(path, plain_columns() | {"label": np.repeat([0, 1], 256)}))
    assert timed(held) == ((0, 256, "0"), (256, 256, "1"))
    words = read(write_table(path, plain_columns() | {"cue": ["cat"] * 100 + [""] * 412}), marker="CUE")
    assert timed(words) == ((0, 100, "cat"),)


def test_a_column_of_people(path):
    write_table(path, plain_columns() | {"subject": np.repeat([7, 3], 256)})
    found = read_recordings(path, "file", ReadOptions())
    assert [(recording.person, recording.samples) for recording in found] == [("7", 256), ("3", 256)]


def test_mind_monitor_events_are_not_samples(path):
    columns = plain_columns(channels=("RAW_TP9", "RAW_AF7", "RAW_AF8")) | {"Elements": [""] * 512}
    lines = write_table(path, columns).read_text().splitlines()
    path.write_text("\n".join([*lines[:65], "0.5,,,,/Marker/1", "0.5,,,,/muse/elements/blink", *lines[65:]]))
    recording = read(path)
    assert_plain(recording)
    assert timed(recording) == ((64, 1, "/Marker/1"),)


def test_older_exports_without_a_header(path):
    x = signal(channels=8)
    rows = [", ".join(map(str, [i % 256, *row, 0.1, 0.2, 0.3, clock(i / RATE)])) for i, row in enumerate(x.T)]
    title = "%OpenBCI Raw EEG Data\n%Sample Rate = 128.0 Hz\n%Last Column = Timestamp\n"
    path.write_text(title + "\n".join(rows))
    np.testing.assert_array_equal(read(path).x, x)
    title = "title:a, recorded:01.02.17 11.36.14, sampling:128, labels:COUNTER O1 O2 Fz GYROX, chan:5\n"
    path.write_text(title + "\n".join(",".join(map(str, [i, *row, 9])) for i, row in enumerate(signal().T)))
    assert_plain(read(path))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda lines: lines[1:], "no header"),
        (lambda lines: ["file,class", "a.edf,1", "b.edf,2"], "data.label_table"),
        (lambda lines: lines[:1], "no rows"),
        (lambda lines: [*lines[:5], "0.03,12,oops,3", *lines[6:]], "'oops' for O2 on line 6"),
        (lambda lines: [line.replace(".", ",") for line in lines], "decimal commas"),
        (lambda lines: [*lines[:450], "3.5,1,2,3,4,5", *lines[450:]], "line 451"),
        (lambda lines: [lines[0], *lines[:0:-1]], "does not rise"),
        (lambda lines: ["time,O1,o1,Fz", *lines[1:]], "same name"),
    ],
)
def test_faults_are_named(path, change, cause):
    lines = write_table(path, plain_columns()).read_text().splitlines()
    path.write_text("\n".join(change(lines)))
    with pytest.raises(UserError, match=f"table.csv .*{cause}"):
        read(path)
