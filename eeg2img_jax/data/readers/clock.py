"""A table's time stamps, and the rate and gaps that they show."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from eeg2img_jax.data.readers.signals import LEAST_HZ
from eeg2img_jax.data.readers.table import Table
from eeg2img_jax.data.readers.text import fold
from eeg2img_jax.runtime.errors import UserError

_TIME = re.compile(
    r"(?:(?:unix|lsl|elapsed|original|date)[\W_]*)?(?:time[\W_]*stamps?|times?|t|seconds|secs?|zeit|(?=ms$))"
    r"(?:[\W_]*(?:in )?(?P<unit>s|secs?|seconds|ms|msec|millis|milliseconds|[uμ]s|ns"
    r"|formatted|utc|[\d.]+hz)\W*)?"
)
_SECONDS_IN = {"s": 1, "sec": 1, "secs": 1, "seconds": 1, "us": 1e-6, "μs": 1e-6, "ns": 1e-9}
_SECONDS_IN |= dict.fromkeys(("ms", "msec", "millis", "milliseconds"), 1e-3)
_GAP_SECONDS = 0.1  # Headsets' stamps jitter by less.
_DAY = 86_400


@dataclass(frozen=True)
class Clock:
    rate_hz: float = 0.0  # 0 if the stamps give none
    breaks: tuple[int, ...] = ()  # rows before which time jumps
    recorded_at: float = math.nan


def is_time(name: str) -> bool:
    return bool(_TIME.fullmatch(fold(name)))


def read_clock(table: Table, names: Sequence[str]) -> Clock:
    # Emotiv's pair of channels for whole seconds and their milliseconds is not a time column.
    paired = [fold(name) for name in names if fold(name) in ("time_stamp_s", "time_stamp_ms")]
    columns = [
        i for i, name in enumerate(names) if is_time(name) and not (len(paired) == 2 and fold(name) in paired)
    ]
    column = next((index for index in columns if table.rows[index].count() > 1), None)
    if column is None:
        return Clock()
    name = names[column]
    if table.rows[column].dtype.kind not in "fiu" and table.text(column).str.contains(":").any():
        seconds = _from_text(table.text(column), name)
    else:
        stamps = table.numbers(column, name)
        stamps = np.where(np.isinf(stamps), np.nan, stamps)
        step = float(np.nanmedian(np.diff(stamps)))
        unit = _unit(name, float(np.nanmax(stamps)), step)
        if unit is None:
            return Clock(breaks=tuple((np.flatnonzero(np.abs(np.diff(stamps) - 1) > 0.5) + 1).tolist()))
        seconds = stamps * unit
    # Some recorders stamp only the first row of a packet.
    stamped = np.flatnonzero(np.isfinite(seconds))
    rate_hz, breaks = _rate_and_breaks(np.diff(seconds[stamped]), np.diff(stamped), name)
    first = float(seconds[stamped[0]])
    return Clock(rate_hz, tuple(stamped[1:][breaks].tolist()), first if first > 1e8 else math.nan)


def _unit(name: str, largest: float, step: float) -> float | None:
    """Seconds in one unit of the column; None if it merely counts rows."""
    match = _TIME.fullmatch(fold(name))
    if (declared := (match and match["unit"]) or fold(name)) in _SECONDS_IN:
        return _SECONDS_IN[declared]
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
    parts = cells.str.extract(r"(?:(\d\d?):)?(\d\d?):(\d\d(?:\.\d+)?)(?![\d:])").astype(float)
    if len(bad := cells[parts[2].isna() & (cells != "")]):
        raise UserError(
            f"has {bad.iloc[0][:40]!r} for {name} on line {bad.index[0]}. Write times as 12:30:05.250."
        )
    seconds = np.array(parts[0].fillna(0) * 3600 + parts[1] * 60 + parts[2], float)
    known = np.isfinite(seconds)
    seconds[known] = np.unwrap(seconds[known], period=_DAY / 2 if parts[0].notna().any() else 3600)
    return seconds


def _rate_and_breaks(steps: np.ndarray, rows: np.ndarray, name: str) -> tuple[float, np.ndarray]:
    """The rate, and which steps between stamps are gaps. Each step spans `rows` rows."""
    usual = float(np.median(steps / rows))
    if usual < 0 or not steps.any():
        raise UserError(
            f"has a column {name} that does not rise. Save the rows in order, with times in full."
        )
    if usual > 1 / LEAST_HZ:
        raise UserError(
            f"has one row every {usual:.3g} s, which is not raw EEG. In Mind Monitor, set Recording Interval "
            f"to Constant; elsewhere export the raw signal. If {name} is in milliseconds, name it time_ms."
        )
    late = np.abs(steps - (rows - 1) * usual)
    breaks = late > _GAP_SECONDS - 1e-6
    in_bursts = 20 * usual < np.abs(steps).sum() / rows.sum() and usual < 2e-4
    timed = ~breaks
    if in_bursts and breaks.any() and late[~breaks].sum() < late[breaks].sum():
        # Rows arrived in bursts, or stamps were rounded. Only a wait longer than the usual one is a gap,
        # and only whole bursts give the rate.
        first, last = np.flatnonzero(breaks)[[0, -1]]
        breaks = late > np.median(late[breaks]) + _GAP_SECONDS
        timed = ~breaks
        timed[: first + 1] = timed[last + 1 :] = False
    span = steps[timed].sum()
    if span <= 0:
        raise UserError(f"has a column {name} that is too coarse to give a rate. Save times in full.")
    rate_hz = float(rows[timed].sum() / span)
    return (float(round(rate_hz)) if abs(rate_hz - round(rate_hz)) <= 0.005 * rate_hz else rate_hz), breaks
