"""Tables of samples: plain CSV, and the exports of Emotiv, Muse and OpenBCI."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from eeg2img_jax.data.readers import channels
from eeg2img_jax.data.readers.clock import is_time, read_clock
from eeg2img_jax.data.readers.signals import ReadOptions, given_rate, marker_events, scale_to_microvolts
from eeg2img_jax.data.readers.table import Layout, Table, read_table
from eeg2img_jax.data.readers.text import as_name, fold
from eeg2img_jax.data.records import Event, Recording
from eeg2img_jax.runtime.errors import UserError

_DECLARED_RATE = re.compile(
    r"(?:sampl\w*(?:[ _]?(?:rate|frequency))(?: \(hz\))?|sampling|time(?=:[\d.]+hz))"
    r"[\s:=,;]+(?:eeg_)?(\d+(?:[.,]\d{1,2}(?!\d)|\.\d+)?)(?![.,]?\d)(\s*khz)?"
)
_PERSON = ("person", "subject", "participant", "subjectid", "participantid")
_LABEL_TABLE = ("file", "filename", "onset")
_TRIAL = ("trial", "epoch", "trialid")


def read_signal_table(path: Path, options: ReadOptions) -> list[Recording]:
    """One recording, or one for each person if a column names them."""
    table = read_table(path, lambda name: _is_signal(name) or channels.is_marker(name))
    names = table.layout.header or _names_in_title(table.layout)
    has_numbers = any(kind.kind in "fiu" for kind in table.rows.dropna(axis=1, how="all").dtypes)
    if not any(map(_is_signal, names)) and (_column(names, _LABEL_TABLE) is not None or not has_numbers):
        raise UserError(
            "is no table of samples. If it lists classes, give it as data.label_table; if not, move it."
        )
    if len(table.rows) < 2:
        raise UserError("has fewer than two rows of samples. Export it again.")
    units = [channels.unit_in_name(name) for name in names]
    below = [fold(str(cell)).strip("()[]") for cell in table.rows.iloc[0]][: len(names)]
    if not any(re.search(r"\d", cell) for cell in below):  # a row of units under the header
        units = [unit or cell for unit, cell in zip(units, below, strict=True)]
        table = replace(table, rows=table.rows.iloc[1:])
        names = [f"{n} ({u})" if is_time(f"{n} ({u})") else n for n, u in zip(names, units, strict=True)]
    column = _column(names, _PERSON)
    if column is None:
        return [_recording(table, names, units, options)]
    people = table.text(column).replace("", None).ffill().fillna("").str.replace(r"\.0$", "", regex=True)
    return [
        replace(
            _recording(replace(table, rows=rows), names, units, options), person=person, name=f":{person}"
        )
        for person, rows in table.rows.groupby(people, sort=False)
    ]


def _recording(table: Table, names: Sequence[str], units: Sequence[str], options: ReadOptions) -> Recording:
    allowed = [not is_time(name) and table.rows[index].count() > 0 for index, name in enumerate(names)]
    allowed = [ok or channels.is_electrode(name) for ok, name in zip(allowed, names, strict=True)]
    picks = channels.pick_eeg(names, options.channels, allowed)
    markers = channels.pick_markers(names, options.marker)
    # Mind Monitor gives an event a row of its own, which is no sample.
    is_sample = (table.rows[picks].notna().any(axis=1) | table.rows[markers].isna().all(axis=1)).to_numpy()
    if "elements" not in (channels.channel_key(names[index]) for index in markers):
        is_sample = np.ones_like(is_sample)
    samples = table if is_sample.all() else replace(table, rows=table.rows[is_sample])
    x = np.empty((len(picks), len(samples.rows)), np.float32)
    for row, index in enumerate(picks):
        x[row] = samples.numbers(index, names[index])
    notes = scale_to_microvolts(x, [units[index] for index in picks], options)

    clock, declared = read_clock(samples, names), _declared_rate(f"{table.layout.title} {names[0]}")
    rate_hz = declared or clock.rate_hz or given_rate(options)
    if clock.rate_hz and abs(clock.rate_hz / rate_hz - 1) > 0.05:
        notes += (f"states {rate_hz:g} Hz, which is used, but its time stamps give {clock.rate_hz:.4g} Hz",)
    breaks = set(clock.breaks)
    if (column := _column(names, _TRIAL)) is not None:
        trials = samples.text(column).replace("", None).ffill().fillna("").to_numpy(str)
        breaks.update((np.flatnonzero(trials[1:] != trials[:-1]) + 1).tolist())
    found = (_events(table, index, names[index], is_sample, sorted(breaks)) for index in markers)
    return Recording(
        x,
        tuple(names[index] for index in picks),
        rate_hz,
        events=next(filter(None, found), ()),
        gaps=tuple((row, row) for row in sorted(breaks)),
        recorded_at=clock.recorded_at,
        left_out=tuple(name for index, name in enumerate(names) if name and index not in picks),
        notes=notes,
    )


def _events(
    table: Table, column: int, name: str, is_sample: np.ndarray, breaks: list[int]
) -> tuple[Event, ...]:
    codes, cells = table.rows[column].factorize(use_na_sentinel=False)
    values = np.array([_event_name(cell, table.layout.decimals[column]) for cell in cells.tolist()], object)[
        codes
    ]
    events = marker_events(values[is_sample], breaks, zero_is_class=channels.is_label(name))
    own_rows = zip(np.cumsum(is_sample)[~is_sample].tolist(), values[~is_sample], strict=True)
    events += tuple(Event(start, 1, value) for start, value in own_rows if value)
    # The Muse's own reports of blinks and connections are not the user's markers.
    return tuple(event for event in events if not event.name.startswith("/muse/"))


def _event_name(cell: object, decimal: str) -> str:
    name = as_name(cell).replace("\0", "")
    return name.partition(decimal)[0] if re.fullmatch(rf"-?\d+[{decimal}]0+", name) else name


def _is_signal(name: str) -> bool:
    return is_time(name) or channels.is_electrode(name)


def _column(names: Sequence[str], keys: Sequence[str]) -> int | None:
    return next((index for index, name in enumerate(names) if channels.channel_key(name) in keys), None)


def _declared_rate(title: str) -> float:
    match = _DECLARED_RATE.search(fold(title))
    return float(match[1].replace(",", ".")) * (1000 if match[2] else 1) if match else 0.0


def _names_in_title(layout: Layout) -> list[str]:
    """Older Emotiv and OpenBCI software describe the columns above the table, with no header."""
    if labels := re.search(r"labels:([^,]+)", layout.title):
        return labels[1].split()[: layout.width]
    if "OpenBCI" not in layout.title:
        raise UserError("has no header row. Add one that names the columns, as in time,O1,O2,marker.")
    stated = re.search(r"Number of channels = (\d+)", layout.title)
    count = int(stated[1]) if stated else max(n for n in (4, 8, 16) if n < layout.width)
    names = ["Sample Index", *(f"EXG Channel {number}" for number in range(count))]
    names += [""] * (layout.width - len(names))
    return [*names[:-1], "Timestamp"] if "Last Column = Timestamp" in layout.title else names
