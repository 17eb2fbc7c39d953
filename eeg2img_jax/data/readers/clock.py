"""Which column of a table is its clock, and what that says in seconds."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from eeg2img_jax.data.readers.channels import channel_key, is_site
from eeg2img_jax.data.readers.columns import rises
from eeg2img_jax.data.readers.signals import LEAST_HZ
from eeg2img_jax.data.readers.stamps import read_stamps
from eeg2img_jax.data.readers.table import Table
from eeg2img_jax.data.readers.text import fold
from eeg2img_jax.runtime.errors import UserError

_SECONDS_IN = {"s": 1, "sec": 1, "secs": 1, "seconds": 1, "us": 1e-6, "μs": 1e-6, "micros": 1e-6, "ns": 1e-9}
_SECONDS_IN |= dict.fromkeys(("ms", "msec", "millis", "milliseconds"), 1e-3)
_TIME = re.compile(
    r"(?:(?:unix|lsl|elapsed|original|date)[\W_]*)?(?:time[\W_]*stamps?|times?|t|seconds|secs?|zeit|(?=ms$))"
    rf"(?:[\W_]*(?:in )?(?:{'|'.join(_SECONDS_IN)}|formatted|utc|[\d.]+hz)\W*)?"
)
_UNIT = re.compile(rf"(?:^|[\W_]|(?:time|stamp)(?!s$))({'|'.join(_SECONDS_IN)})\W*$")
# Whole numbers that rise may count samples. They are taken for time only under a name like these.
_ABOUT_TIME = re.compile(
    r"time|stamp|clock|zeit|tiempo|temps|tempo|tijd|czas|zaman|waktu|время|时间|時間|시간"
)
_DAY = 86_400


@dataclass(frozen=True)
class Clock:
    rate_hz: float = 0.0  # 0 if the stamps give none
    breaks: tuple[int, ...] = ()  # rows before which time jumps
    recorded_at: float = math.nan
    seconds: np.ndarray | None = None  # of each row
    fault: str = ""  # why the stamps give no rate


def is_time(name: str) -> bool:
    return bool(_TIME.fullmatch(fold(name)))


def read_clock(table: Table, names: Sequence[str], device_rates: Sequence[float] = ()) -> Clock:
    """From the first column that gives a rate."""
    failed = []
    for column in _likely_columns(table, names):
        clock = _read_column(table, column, names[column], device_rates)
        if clock.rate_hz:
            return clock
        failed.append(clock)
    for clock in failed:
        if clock.seconds is not None and math.isfinite(clock.recorded_at):
            raise UserError(clock.fault)  # There is no doubt about the unit, so no stated rate can help.
    return next(iter(failed), Clock())


def _likely_columns(table: Table, names: Sequence[str]) -> Iterator[int]:
    """Those that are named as time, then those that behave like it."""
    # Emotiv's pair of channels for whole seconds and their milliseconds is not a time column.
    pair = {"time_stamp_s", "time_stamp_ms"}
    skipped = pair if pair <= set(map(fold, names)) else set()
    filled = [i for i, name in enumerate(names) if fold(name) not in skipped and table.rows[i].count() > 1]
    yield from (index for index in filled if is_time(names[index]))
    for index in filled:
        name, cells = names[index], table.rows[index].dropna()
        if is_time(name) or is_site(name) or 2 * len(cells) < len(table.rows):
            continue
        if cells.dtype.kind not in "fiu" and re.search(r"\d:\d\d:\d\d", str(cells.iloc[0])):
            yield index
        elif (values := table.numbers_or_none(index)) is not None and rises(values):
            is_named = _ABOUT_TIME.search(channel_key(name)) or _UNIT.search(fold(name))
            if is_named or np.nanmin(values) > 1e9 or 0 < _usual_step(values) < 1 / LEAST_HZ:
                yield index


def _read_column(table: Table, column: int, name: str, device_rates: Sequence[float]) -> Clock:
    if table.rows[column].dtype.kind not in "fiu" and table.text(column).str.contains(":").any():
        seconds = _from_text(table.text(column), name)
    else:
        stamps = table.numbers(column, name)
        stamps = np.where(np.isinf(stamps), np.nan, stamps)
        unit = _unit(name, float(np.nanmax(stamps)), _usual_step(stamps))
        if unit is None:
            return Clock(breaks=tuple((np.flatnonzero(np.abs(np.diff(stamps) - 1) > 0.5) + 1).tolist()))
        seconds = stamps * unit
    rate_hz, breaks = read_stamps(seconds, device_rates)
    first = float(seconds[np.isfinite(seconds)][0])
    recorded_at = first if first > 1e8 else math.nan
    if rate_hz >= LEAST_HZ:
        return Clock(rate_hz, breaks, recorded_at, seconds)
    if rate_hz:
        fault = (
            f"has one row every {1 / rate_hz:.3g} s, which is not raw EEG. In Mind Monitor, set Recording "
            f"Interval to Constant; elsewhere export the raw signal. If {name} is not in seconds, name it "
            "time_ms or time_us."
        )
        return Clock(recorded_at=recorded_at, seconds=seconds, fault=fault)
    if _usual_step(seconds) < 0:
        raise UserError(f"has a column {name} that does not rise. Save the rows in order.")
    fault = f"has a column {name} that is too coarse to give a rate. Save times in full, or set data.rate_hz."
    return Clock(recorded_at=recorded_at, fault=fault)


def _usual_step(stamps: np.ndarray) -> float:
    """From one row to the next. Several rows are spanned, as a packet's rows may share a stamp."""
    rows = np.flatnonzero(np.isfinite(stamps))
    if len(rows) < 2:
        return 0.0
    steps = np.diff(stamps[rows]) / np.diff(rows)
    return float(np.median(steps) if np.mean(steps != 0) > 0.7 else np.mean(steps))


def _unit(name: str, largest: float, step: float) -> float | None:
    """Seconds in one unit of the column; None if it merely counts rows."""
    if declared := _UNIT.search(fold(name)):
        return _SECONDS_IN[declared[1]]
    for unit in (1e-9, 1e-6, 1e-3, 1):
        if largest * unit > 1e8 and largest > 1e9:  # POSIX time, whose size gives its unit away
            return unit
    if step == 1:
        return None
    # As seconds, such steps would be no EEG; as milliseconds they are 50 to 667 Hz.
    return 1e-3 if 1.5 <= step <= 20 else 1


def _from_text(cells: pd.Series, name: str) -> np.ndarray:
    cells = cells.str.replace(r"(?<=:\d\d),", ".", regex=True)
    dates = pd.to_datetime(cells.where(cells != ""), format="ISO8601", errors="coerce", utc=True)
    if (dates.notna() == (cells != "")).all():
        return (dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy(float)
    # 01/02/2024 is ambiguous, and the time of day is all that rate and gaps need.
    cells = cells.str.replace(r"(?<=:\d\d:\d\d):(?=\d{3})", ".", regex=True)
    cells = cells.str.replace(
        r"(?<=\d )(\d\d?:\d\d)(?![\d:.])", r"\1:00", regex=True
    )  # a date, to the minute
    parts = cells.str.extract(r"(?:(\d\d?):)?(\d\d?):(\d\d(?:\.\d+)?)(?![\d:])").astype(float)
    if len(bad := cells[parts[2].isna() & (cells != "")]):
        raise UserError(
            f"has {bad.iloc[0][:40]!r} for {name} on line {bad.index[0]}. Write times as 12:30:05.250."
        )
    seconds = np.array(parts[0].fillna(0) * 3600 + parts[1] * 60 + parts[2], float)
    known = np.isfinite(seconds)
    seconds[known] = np.unwrap(seconds[known], period=_DAY / 2 if parts[0].notna().any() else 3600)
    return seconds
