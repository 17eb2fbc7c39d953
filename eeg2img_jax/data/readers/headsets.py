"""Tables of samples: plain ones, and those that headsets' software writes."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from eeg2img_jax.data.readers import channels, vendors
from eeg2img_jax.data.readers.clock import Clock, is_time, read_clock
from eeg2img_jax.data.readers.columns import pick_columns
from eeg2img_jax.data.readers.signals import (
    NoSamplesError,
    ReadOptions,
    given_rate,
    rate_beside_stamps,
    scale_to_microvolts,
)
from eeg2img_jax.data.readers.table import Table, read_table
from eeg2img_jax.data.readers.table_events import column_events, is_openvibe, marker_columns, openvibe_events
from eeg2img_jax.data.readers.text import fold
from eeg2img_jax.data.records import Recording
from eeg2img_jax.runtime.errors import UserError

_DECLARED_RATE = re.compile(
    r"(?:sampl\w*(?:[ _]?(?:rate|frequency))(?:[ _]\(hz\))?|sampling|time(?=:[\d.]+hz))"
    r"[\s:=,;\"]+(?:eeg_)?(\d+(?:[.,]\d{1,2}(?!\d)|\.\d+)?)(?![.,]?\d)(\s*khz)?"
)
_RATE = ("samplingrate", "samplerate", "samplingfrequency")
_PERSON = ("person", "subject", "participant", "subjectid", "participantid")
_LABEL_TABLE = ("file", "filename", "onset", "latency", "psychopyversion")
_TRIAL = ("trial", "epoch", "trialid")


def read_signal_table(path: Path, options: ReadOptions) -> list[Recording]:
    """One recording, or one for each person if a column names them."""
    table = read_table(path, lambda name: _is_signal(name) or channels.is_marker(name))
    table, names = (table, table.layout.header) if table.layout.header else vendors.name_columns(table)
    has_numbers = any(table.numbers_or_none(index) is not None for index in range(len(names)))
    lists_events = _column(names, _LABEL_TABLE) is not None and not any(map(channels.is_electrode, names))
    if lists_events or not (has_numbers or any(map(_is_signal, names))):
        raise NoSamplesError(
            "is no table of samples. If it lists classes or events, give it as data.label_table; if not, "
            "move it."
        )
    if len(table.rows) < 2:
        raise UserError("has fewer than two rows of samples. Record for longer, or move it.")
    units = [channels.unit_in_name(name) for name in names]
    below = [fold(cell).strip("()[]") for cell in table.text_of_row(0)][: len(names)]
    if not any(re.search(r"\d", cell) for cell in below):  # a row of units under the header
        units = [unit or cell for unit, cell in zip(units, below, strict=True)]
        table = replace(table, rows=table.rows.iloc[1:])
        names = [f"{n} ({u})" if is_time(f"{n} ({u})") else n for n, u in zip(names, units, strict=True)]
    if options.channels:
        picks = channels.find_channels(names, options.channels)
    else:
        picks = pick_columns(names, table.numbers_or_none)
    column = _column(names, _PERSON)
    if column is None:
        return [_recording(table, names, picks, units, options)]
    people = table.text(column).replace("", None).ffill().fillna("").str.replace(r"\.0$", "", regex=True)
    return [
        replace(
            _recording(replace(table, rows=rows), names, picks, units, options), person=who, name=f":{who}"
        )
        for who, rows in table.rows.groupby(people, sort=False)
    ]


def _recording(
    table: Table, names: Sequence[str], picks: list[int], units: Sequence[str], options: ReadOptions
) -> Recording:
    is_sample = _rows_of_samples(table, picks)
    samples = table if is_sample.all() else replace(table, rows=table.rows[is_sample])
    x = np.empty((len(picks), len(samples.rows)), np.float32)
    for row, index in enumerate(picks):
        x[row] = samples.numbers(index, names[index])
    notes = scale_to_microvolts(x, [units[index] for index in picks], options)

    # By all the file's electrodes, so that data.channels does not change the rate.
    clock = read_clock(samples, names, vendors.device_rates([n for n in names if channels.is_site(n)]))
    rate_hz = _declared_rate(table, names) or rate_beside_stamps(options, clock.rate_hz)
    if not rate_hz and clock.fault:
        raise UserError(clock.fault)
    rate_hz = rate_hz or given_rate(options)
    if clock.rate_hz and abs(clock.rate_hz / rate_hz - 1) > 0.05:
        notes += (f"the stated {rate_hz:g} Hz is used, but its time stamps give {clock.rate_hz:.4g} Hz",)
    breaks = sorted({*clock.breaks, *_trial_starts(samples, names, clock)})
    markers = marker_columns(table, names, options.marker)
    found = (
        openvibe_events(samples, names, clock.seconds, rate_hz)
        if is_openvibe(names) and channels.channel_key(names[index]) == "eventid"
        else column_events(table, index, names[index], is_sample, breaks)
        for index in markers
    )
    return Recording(
        x,
        tuple(names[index] for index in picks),
        rate_hz,
        events=next(filter(None, found), ()),
        gaps=tuple((row, row) for row in breaks),
        recorded_at=clock.recorded_at,
        left_out=tuple(name for index, name in enumerate(names) if name and index not in picks),
        notes=notes,
    )


def _rows_of_samples(table: Table, picks: list[int]) -> np.ndarray:
    """Events and other sensors may have rows of their own. Other rows with no EEG are lost samples."""
    filled = table.rows.notna().to_numpy()
    has_eeg = filled[:, picks].any(axis=1)
    if has_eeg.any() and not has_eeg.all():
        of_others = filled[has_eeg].mean(axis=0) < 0.5
        if filled[~has_eeg][:, of_others].any(axis=1).mean() > 0.3:
            return has_eeg
    return np.ones_like(has_eeg)


def _trial_starts(table: Table, names: Sequence[str], clock: Clock) -> list[int]:
    column = _column(names, _TRIAL)
    if column is None:
        return []
    trials = table.text(column).replace("", None).ffill().fillna("").to_numpy(str)
    starts = np.flatnonzero(trials[1:] != trials[:-1]) + 1
    if is_openvibe(names) and clock.seconds is not None:
        # Its epochs are mere buffers, unless time jumps between them.
        steps = clock.seconds[starts] - clock.seconds[starts - 1]
        starts = starts[np.abs(steps * clock.rate_hz - 1) > 1]
    return starts.tolist()


def _is_signal(name: str) -> bool:
    return is_time(name) or channels.is_electrode(name)


def _column(names: Sequence[str], keys: Sequence[str]) -> int | None:
    return next((index for index, name in enumerate(names) if channels.channel_key(name) in keys), None)


def _declared_rate(table: Table, names: Sequence[str]) -> float:
    """From the title, from OpenViBE's `Time:512Hz`, or from a column, as its older releases have it."""
    if match := _DECLARED_RATE.search(fold(f"{table.layout.title} {names[0]}")):
        return float(match[1].replace(",", ".")) * (1000 if match[2] else 1)
    column = _column(names, _RATE)
    rates = (
        set() if column is None else set(np.nan_to_num(table.numbers(column, names[column])).tolist()) - {0}
    )
    return rates.pop() if len(rates) == 1 else 0.0
