"""Tables as headsets' software writes them, and the time stamps in them."""

import numpy as np
import pandas as pd
import pytest
from recording_files import CHANNELS, RATE, inspect, plain_columns, read, signal, timed, write_table

from eeg2img_jax.data.names import guess_naming
from eeg2img_jax.data.readers.stamps import read_stamps
from eeg2img_jax.runtime.errors import UserError

MUSE = ("TP9", "AF7", "AF8", "TP10")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table.csv"


def arrivals(kind, rows, rate_hz, seed=0):
    """Stamps of an unbroken recording, as a computer's clock gives them."""
    random, row = np.random.default_rng(seed), np.arange(rows)
    delays = {
        "packets": random.uniform(0, 0.14, rows)[row // 8],
        "every row": random.exponential(0.01, rows),
        "bursts": (119 - row % 120) / rate_hz + 2e-5 * (row % 120),
        "stall": np.where((row > 300) & (row < 300 + rate_hz), 1 - (row - 300) / rate_hz, 0),
        "drift at the start": 0.6 * np.exp(-row / 400) * (1 - np.exp(-row / 100)),
        "whole seconds": -(row / rate_hz % 1),
    }
    return 1.7e9 + np.round(row / rate_hz + delays[kind], 3 if kind != "packets" else 7)


@pytest.mark.parametrize("rate_hz", [128, 250, 256])
@pytest.mark.parametrize(
    "kind", ["packets", "every row", "bursts", "stall", "drift at the start", "whole seconds"]
)
def test_jitter_is_no_gap_and_a_lasting_jump_is(kind, rate_hz):
    stamps = arrivals(kind, 30 * rate_hz, rate_hz)
    assert read_stamps(stamps) == (rate_hz, ())
    row = 15 * rate_hz if kind == "whole seconds" else 2400
    stamps[row:] += 1
    assert read_stamps(stamps) == (rate_hz, (row,))


@pytest.mark.parametrize("pause", [0.3, 4, -1])
def test_short_trials_with_pauses_between(pause):
    row = np.arange(10 * RATE)
    assert read_stamps(row / RATE + pause * (row // RATE)) == (RATE, tuple(range(RATE, 10 * RATE, RATE)))


@pytest.mark.parametrize("rate_hz", [255, 173, 20_000])
def test_computed_stamps_keep_an_unusual_rate(rate_hz):
    assert read_stamps(np.arange(2000) / rate_hz).rate_hz == rate_hz


def test_a_muse_and_a_stated_rate_win_over_stamps(path):
    write_table(path, plain_columns(signal(channels=4), MUSE) | {"time": np.round(np.arange(512) / 265, 3)})
    assert (read(path).rate_hz, read(path, channels=("TP9",)).rate_hz) == (256, 256)
    assert read(path, rate_hz=220).rate_hz == 220
    assert read(path, rate_hz=128, rate_is_fallback=True).rate_hz == 256


def test_files_of_one_headset_share_a_rate(tmp_path):
    for seed, rate_hz in enumerate([133.2, 135.3, 134.1]):
        write_table(
            tmp_path / f"{seed}.csv", plain_columns(signal(seed=seed)) | {"time": np.arange(512) / rate_hz}
        )
    assert inspect(tmp_path)["seconds"] == [512 / 134] * 3


def test_openvibe(path):
    none = [""] * 512
    events = {"Event Id": none.copy(), "Event Date": none.copy(), "Event Duration": none.copy()}
    for row, cells in ((64, ("768:786", "0.501:0.511", "0:0")), (256, ("769", "2.0", "1.0"))):
        for column, cell in zip(events.values(), cells, strict=True):
            column[row] = cell
    columns = {"Time:128Hz": np.arange(512) / RATE, "Epoch": np.arange(512) // 32}
    recording = read(write_table(path, columns | dict(zip(CHANNELS, signal(), strict=True)) | events))
    assert (recording.gaps, timed(recording)) == ((), ((64, 1, "768"), (65, 1, "786"), (256, 128, "769")))


def test_columns_are_chosen_by_what_they_hold(path):
    row, x = np.arange(512), signal(channels=6)
    others = {"Tiempo": row / RATE, "Paquete": row % 64, "Estado": row // 200, "Vacío": [""] * 512}
    recording = read(write_table(path, {"Canal_1": x[0], "Canal_2": x[1]} | others))
    assert (recording.channels, recording.rate_hz) == (("Canal_1", "Canal_2"), RATE)
    bands = dict(zip(("d1", "t1", "a1", "b1", "b2"), x[1:], strict=True))
    assert read(write_table(path, {"EEG": x[0], "cum_time": 10 * row} | bands)).channels == ("EEG",)
    assert read(write_table(path, plain_columns(x[:2], ("EXG0", "EXG1")))).channels == ("EXG0", "EXG1")
    for unclear in ({"links": x[0], "Neigung": x[1]}, {"wave": x[0]} | bands):
        with pytest.raises(UserError, match=r"unclear which are EEG.*data.channels"):
            read(write_table(path, {"time": row / RATE} | unclear))


def test_a_counter_gives_no_rate(path):
    with pytest.raises(UserError, match="gives no sampling rate"):
        read(write_table(path, {"Muestra": 2 * np.arange(512), "O1": signal()[0]}))


def test_rows_of_other_sensors_are_no_gaps_but_lost_samples_are(path):
    table = pd.DataFrame(plain_columns())
    pd.concat([table, pd.DataFrame({"time": table.time[::5] + 0.001, "acc_1": 0.9})]).sort_values(
        "time"
    ).to_csv(path, index=False)
    recording = read(path)
    np.testing.assert_array_equal(recording.x, signal())
    assert (recording.rate_hz, recording.gaps) == (RATE, ())
    table.loc[100:102, list(CHANNELS)] = np.nan
    table.to_csv(path, index=False)
    assert read(path).gaps == ((100, 103),)


def brainflow(width, count, rate_hz, first=1):
    table = np.zeros((512, width))
    table[:, 0], table[:, -2], table[100, -1] = np.arange(512) % 256, 1.7e9 + np.arange(512) / rate_hz, 3
    table[:, first : first + count] = signal(channels=count).T
    return pd.DataFrame(table)


@pytest.mark.parametrize("labelled", [False, True])
@pytest.mark.parametrize(
    ("width", "count", "rate_hz", "first"),
    [
        (24, 8, 250, 1),
        (32, 16, 125, 1),
        (15, 4, 200, 1),
        (8, 4, 256, 1),
        (12, 8, 256, 1),
        (12, 4, 250, 1),
        (19, 8, 250, 0),
    ],
)
def test_brainflow(path, width, count, rate_hz, first, labelled):
    brainflow(width, count, rate_hz, first).to_csv(path, sep="\t", header=labelled, index=labelled)
    recording = read(path)
    np.testing.assert_array_equal(recording.x, signal(channels=count))
    assert (recording.rate_hz, timed(recording)) == (rate_hz, ((100, 1, "3"),))


@pytest.mark.parametrize(("count", "decimal"), [(4, "."), (8, ","), (16, ",")])
def test_the_older_openbci_gui(path, count, decimal):
    x = signal(channels=count)
    rows = [
        ", ".join([str(i % 256), *(f"{v:.2f}".replace(".", decimal) for v in (*row, 0, 0, 1))])
        for i, row in enumerate(x.T)
    ]
    title = "%OBCI SD Convert\n%Sample Rate = 250.0 Hz\n%Other Columns = EEG data followed by Accel Data\n"
    path.write_text(title + "".join(f"{row}, {1557936053329 + 4 * i}\n" for i, row in enumerate(rows)))
    np.testing.assert_array_equal(read(path).x, x)


def test_neurosity(path):
    rows = [
        [i % 32, *row, "cat" * (i == 9), 1597931184468 + 4 * i] for i, row in enumerate(signal(channels=8).T)
    ]
    path.write_text("".join(", ".join(map(str, row)) + "\n" for row in rows))
    recording = read(path)
    np.testing.assert_array_equal(recording.x, signal(channels=8))
    assert (recording.rate_hz, timed(recording)) == (250, ((9, 1, "cat"),))


def test_an_openbci_session_is_one_recording_and_its_time_is_no_class(tmp_path):
    table = brainflow(24, 8, 250)
    table.to_csv(tmp_path / "BrainFlow-RAW_2023-02-28_16-27-31_1.csv", sep="\t", header=False, index=False)
    title = "%OpenBCI Raw EEG Data\n%Number of channels = 8\n%Sample Rate = 250 Hz\n"
    (tmp_path / "OpenBCI-RAW-2023-02-28_16-28-56.txt").write_text(
        title + table.to_csv(header=False, index=False)
    )
    found = inspect(tmp_path)
    assert (found["recordings"], found["classes"]) == (["OpenBCI-RAW-2023-02-28_16-28-56.txt"], [])


@pytest.mark.parametrize(
    "stamp", ["2023-02-28_16-28-5{}", "16.28.5{}", "20230228_16285{}", "16h2{}", "167763061{}"]
)
def test_stamps_in_names(stamp):
    assert guess_naming([f"anna_{stamp.format(number)}.csv" for number in range(3)], ()) is None
    files = [f"anna_{name}_{stamp.format(number)}.csv" for number, name in enumerate(["cat", "dog"])]
    assert guess_naming(files, ()).classes == ["cat", "dog"]


@pytest.mark.parametrize("first", [12, 450])
def test_muselsls_late_marker_column(path, first):
    header, *lines = write_table(path, plain_columns()).read_text().splitlines()
    marked = [line + f",{2 * (row == 460)}" * (row >= first) for row, line in enumerate(lines)]
    path.write_text("\n".join([header, *marked]))
    assert timed(read(path)) == ((460, 1, "2"),)


def test_marker_zero_among_empty_cells(path):
    marker = np.full(512, "", object)
    marker[[10, 200, 400]] = "0", "1", "0"
    recording = read(write_table(path, plain_columns() | {"marker": marker}))
    assert timed(recording) == ((10, 1, "0"), (200, 1, "1"), (400, 1, "0"))


def test_a_few_letters_of_utf_8_stay_utf_8(path):
    assert read(write_table(path, {"O1": [1, 2], "label": ["€", "é"]}), rate_hz=RATE).events[0].name == "€"


def test_rs_row_numbers(path):
    rows = [f'"{number}" ' + " ".join(map(str, row)) for number, row in enumerate(signal().T, 1)]
    path.write_text("\n".join(['"O1" "O2" "Fz"', *rows]))
    np.testing.assert_array_equal(read(path, rate_hz=RATE).x, signal())


def test_a_comment_that_looks_like_a_header(path):
    above = "# Sample_Frequency_(Hz) =,300,,\n# Channel_Number =,ch_1,ch_2,ch_3,Trigger\n"
    recording = read(
        write_table(path, {"n": np.arange(512)} | dict(zip(CHANNELS, signal(), strict=True)), above=above)
    )
    assert (recording.channels, recording.rate_hz) == (CHANNELS, 300)


@pytest.mark.parametrize("form", ["cp1252", "utf-16", "utf-8-sig", "xlsx"])
def test_tables_as_excel_saves_them(tmp_path, form):
    table = pd.DataFrame(
        plain_columns(channels=("O1 (µV)", "O2", "Fz")) | {"label": ["Bär"] * 256 + ["œuf"] * 256}
    )
    path = tmp_path / ("a.xlsx" if form == "xlsx" else "a.csv")
    if form == "xlsx":
        table.to_excel(path, index=False)
        pd.DataFrame({"name": ["anna", "ben"]}).to_excel(tmp_path / "people.xlsx", index=False)
    else:
        table.to_csv(path, sep=";", decimal=",", encoding=form, index=False)
    np.testing.assert_array_equal(read(path).x, signal())
    found = inspect(tmp_path)
    assert (found["events"], found["unreadable"]) == ({"Bär": 1, "œuf": 1}, {})
