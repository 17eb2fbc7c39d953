"""What headsets' software leaves unsaid: the columns of tables with no header, and the rate."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from eeg2img_jax.data.readers.channels import channel_key
from eeg2img_jax.data.readers.columns import is_held
from eeg2img_jax.data.readers.stamps import read_stamps
from eeg2img_jax.data.readers.table import Table
from eeg2img_jax.runtime.errors import UserError

_MUSE = ("TP9", "AF7", "AF8", "TP10")
# A headset is known by its channels, and samples at one of these rates whatever its stamps say.
_RATES = {
    _MUSE: (256, 220, 500),
    ("TP9", "Fp1", "Fp2", "TP10"): (220, 256, 500),
    ("AF3", "F7", "F3", "FC5", "T7", "P7", "O1", "O2", "P8", "T8", "FC6", "F4", "F8", "AF4"): (128, 256),
    ("AF3", "T7", "Pz", "T8", "AF4"): (128,),
}


def _numbered(count: int, stem: str = "ch", first: int = 1) -> tuple[str, ...]:
    return tuple(f"{stem}{number}" for number in range(first, first + count))


def _openbci(count: int) -> tuple[str, ...]:
    """As the OpenBCI GUI names them, so that a model takes either of its files."""
    return _numbered(count, "EXG Channel ", 0)


class _Columns(NamedTuple):
    """A table with no header. The defaults are BrainFlow's: a counter, EEG, other sensors, time, marker."""

    device: str
    width: int
    rate_hz: float  # tells devices of one width apart
    channels: tuple[str, ...]
    first: int = 1
    time: int = -2  # POSIX time
    marker: int = -1


_LAYOUTS = (
    _Columns("OpenBCI Cyton", 24, 250, _openbci(8)),
    _Columns("OpenBCI Cyton with Daisy", 32, 125, _openbci(16)),
    _Columns("OpenBCI Ganglion", 15, 200, _openbci(4)),
    _Columns("OpenBCI Ganglion over WiFi", 25, 1600, _openbci(4)),
    _Columns("Muse 2 and S", 8, 256, _MUSE),
    _Columns("Muse 2016", 7, 256, _MUSE),
    _Columns("Muse S Athena", 11, 256, _MUSE),
    _Columns("Unicorn", 19, 250, _numbered(8), first=0),
    _Columns("Neurosity Crown", 12, 256, ("CP3", "C3", "F5", "PO3", "PO4", "F6", "C4", "CP4")),
    _Columns("Neurosity Notion, Mentalab Explore", 12, 250, _numbered(8)),
    _Columns("BrainBit", 12, 250, _numbered(4)),
    _Columns("BrainBit by dongle, Mentalab Explore", 8, 250, _numbered(4)),
    _Columns("Mentalab Explore+", 36, 250, _numbered(32)),
    _Columns("Enophone", 7, 250, _numbered(4)),
    _Columns("Callibri", 4, 250, _numbered(1)),
    _Columns("PiEEG", 11, 250, _numbered(8)),
    _Columns("NeuroPawn Knight", 13, 125, _numbered(8)),
    _Columns("FreeEEG32", 35, 512, _numbered(32)),
    _Columns("FreeEEG128", 131, 256, _numbered(128)),
    _Columns("Neurosity's own export", 11, 256, _numbered(8), time=-1, marker=-2),
)
# Early releases of BrainFlow wrote no marker.
_LAYOUTS_WITHOUT_MARKER = tuple(row._replace(width=row.width - 1, time=-1, marker=0) for row in _LAYOUTS[:4])


def device_rates(names: Sequence[str]) -> tuple[float, ...]:
    sites = {channel_key(name) for name in names}
    return next((rates for known, rates in _RATES.items() if set(map(channel_key, known)) == sites), ())


def name_columns(table: Table) -> tuple[Table, list[str]]:
    """Names for a table with no header."""
    title, width = table.layout.title, table.rows.shape[1]
    if labels := re.search(r"labels:([^,]+)", title):  # Emotiv's older software
        return table, labels[1].split()[:width]
    if re.search("OpenBCI|OBCI", title):
        stated = re.search(r"Number of channels = (\d+)", title)
        room = width - 3 * ("Accel" in title)
        count = int(stated[1]) if stated else max((n for n in (8, 16) if n < room), default=4)
        names = ["Sample Index", *_openbci(count), *[""] * (width - count - 1)]
        return table, [*names[:-1], "Timestamp"] if "Last Column = Timestamp" in title else names
    # pandas numbers unnamed columns, after an empty cell if it numbers the rows too.
    top = table.text_of_row(0)
    skipped = int(not top[0])
    numbers = [str(number) for number in range(width - skipped)]
    if is_numbered := [cell.removesuffix(".0") for cell in top[skipped:]] == numbers:
        table = replace(table, rows=table.rows.iloc[1:])
    if layout := _layout(table, skipped * is_numbered):
        names = [""] * layout.width
        names[layout.first : layout.first + len(layout.channels)] = layout.channels
        names[layout.time] = "Timestamp"
        if layout.marker:
            names[layout.marker] = "Marker"
        return table, [""] * (width - layout.width) + names
    if is_numbered:
        return table, [""] * skipped + numbers
    raise UserError(
        f"has no header row, and no known headset writes these {width} columns. Add a row that names them, "
        "as in time,O1,O2,marker."
    )


def _layout(table: Table, skipped: int) -> _Columns | None:
    width, fitting = table.rows.shape[1], []
    for row in (*_LAYOUTS, *_LAYOUTS_WITHOUT_MARKER):
        stamps = table.numbers_or_none(width + row.time) if row.width == width - skipped else None
        if stamps is None or not np.nanmin(stamps, initial=np.inf) > 1e9 or np.isnan(stamps).all():
            continue
        rate_hz = read_stamps(stamps / (1000 if np.nanmin(stamps) > 1e11 else 1)).rate_hz
        # Where a smaller headset has as many columns, it fills the rest with contact resistances.
        last = table.numbers_or_none(skipped + row.first + len(row.channels) - 1)
        is_signal = last is not None and bool(np.nan_to_num(last).any()) and not is_held(last)
        fitting.append((abs(rate_hz - row.rate_hz), not is_signal, row))
    return min(fitting, key=lambda found: found[:2])[2] if fitting else None
