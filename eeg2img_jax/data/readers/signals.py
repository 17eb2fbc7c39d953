"""What every format needs: options, limits, units, events from a marker channel, and a check for faults."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from eeg2img_jax.data.readers.channels import MICROVOLTS_IN
from eeg2img_jax.data.readers.text import as_name, counted, fold, listed
from eeg2img_jax.data.records import Event, Recording
from eeg2img_jax.runtime.errors import UserError

MOST_BYTES = 16 * 2**30  # of one file's samples: 9 hours of 128 channels at 1,000 Hz
MOST_CHANNELS = 2048
LEAST_HZ, MOST_HZ = 20, 100_000


@dataclass(frozen=True)
class ReadOptions:
    """The `data` keys of the same names."""

    channels: tuple[str, ...] = ()
    marker: str = ""
    unit: str = "auto"
    rate_hz: float = 0.0
    stream: str = ""
    classes: tuple[str, ...] = ()  # the folded names that `data.classes` selects
    rate_is_fallback: bool = False  # `rate_hz` was stated of other files, such as a model's training data


class NoSamplesError(UserError):
    """A table that is about something else."""


def check_size(channels: int, samples: int) -> None:
    if channels > MOST_CHANNELS:
        raise UserError(
            f"claims {channels:,} channels, and the limit is {MOST_CHANNELS:,}. Save the EEG alone."
        )
    if 4 * channels * samples > MOST_BYTES:
        raise UserError(
            f"claims {channels:,} channels of {samples:,} samples, over the limit of {MOST_BYTES >> 30} GiB "
            "a file. If it is really so large, save it in parts; if not, its header is damaged."
        )


def given_rate(options: ReadOptions) -> float:
    if not options.rate_hz:
        raise UserError("gives no sampling rate. Set it in Hz, as in --config.data.rate_hz=256.")
    return options.rate_hz


def rate_beside_stamps(options: ReadOptions, stamped_hz: float) -> float:
    """The user's rate or that of the time stamps; 0 if there is neither."""
    is_about_others = options.rate_is_fallback and abs(options.rate_hz - stamped_hz) > 0.05 * stamped_hz
    return stamped_hz if stamped_hz and is_about_others else options.rate_hz or stamped_hz


def scale_to_microvolts(x: np.ndarray, units: Sequence[str], options: ReadOptions) -> tuple[str, ...]:
    """Scales the rows of `x` in place, and returns notes. A row with no known unit has `options.unit`."""
    sizes = np.array([MICROVOLTS_IN.get(fold(unit), np.nan) for unit in units])
    undeclared = np.isnan(sizes)
    unit, notes = "uV" if options.unit == "auto" else options.unit, []
    if options.unit == "auto" and undeclared.any() and 0 < _spread(x[undeclared, :100_000]) < 1e-3:
        unit = "V"
        notes.append("values are too small for µV and are taken as volts; data.unit sets the unit")
    sizes[undeclared] = MICROVOLTS_IN[fold(unit)]
    x *= sizes[:, None]
    return tuple(notes)


def bad_channel_notes(names: Sequence[str]) -> tuple[str, ...]:
    return (f"marked bad, and kept unless data.channels omits it: {listed(names)}",) if names else ()


def _spread(x: np.ndarray) -> float:
    spreads = [finite.std(dtype=float) for row in x if (finite := row[np.isfinite(row)]).size]
    return float(np.median(spreads)) if spreads else 0.0


def marker_events(
    values: np.ndarray, breaks: Sequence[int] = (), zero_is_class: bool = False
) -> tuple[Event, ...]:
    """One event for each run of equal values, be it a pulse or a value held for a whole trial."""
    if not len(values):
        return ()
    if values.dtype.kind == "f":
        values = np.where(np.isnan(values), np.inf, values)
    starts = np.union1d(np.flatnonzero(values[1:] != values[:-1]) + 1, [0, *breaks])
    lengths = np.diff(starts, append=len(values))
    runs = list(map(Event, starts.tolist(), lengths.tolist(), map(as_name, values[starts].tolist())))
    runs = [run._replace(name="") if run.name == "inf" else run for run in runs]
    events = [run for run in runs if run.name]
    marked = [event for event in events if event.name != "0"]
    # What follows a marker is the filling. Where that is empty cells, somebody wrote each 0.
    after = Counter(then.name for run, then in pairwise(runs) if run.name not in ("", "0"))
    all_pulses = all(event.length == 1 for event in events) and 4 * len(events) < len(values)
    among_empty = all_pulses or after[""] > after["0"]
    # Between single-sample pulses, 0 is filling whatever the column is called.
    only_pulses = bool(marked) and all(event.length == 1 for event in marked)
    return tuple(events if among_empty or (zero_is_class and not only_pulses) else marked)


def checked(recording: Recording) -> Recording:
    """Refuses what cannot be EEG, turns missing values into gaps, and notes the faults."""
    x, channels, notes = recording.x, np.array(recording.channels), list(recording.notes)
    if not x.size:
        raise UserError("holds no samples. Move it, or set data.skip_unreadable=True.")
    if not LEAST_HZ <= recording.rate_hz <= MOST_HZ:
        raise UserError(
            f"has a rate of {recording.rate_hz:g} Hz, but raw EEG has {LEAST_HZ} to {MOST_HZ:,} Hz. "
            "Export the raw signal."
        )
    if recording.gaps:
        notes.append(f"{counted(len(recording.gaps), 'gap')}, which no window spans")
    finite = np.isfinite(x)
    missing = ~finite.all(axis=0)
    edges = np.flatnonzero(np.diff(missing, prepend=False, append=False)).reshape(-1, 2).tolist()
    if edges:
        where = listed(channels[~finite.all(axis=1)])
        notes.append(f"{counted(missing.sum(), 'sample')} missing (NaN) in {where}; no window holds one")
    if (flat := np.fmax.reduce(x, axis=1) == np.fmin.reduce(x, axis=1)).any():
        notes.append(f"{counted(flat.sum(), 'flat channel')}: {listed(channels[flat])}")
    if _spread(x[:, :2000]) > 1e5:
        notes.append("values swing by over 0.1 V, far more than EEG does; check the file's unit")
    gaps = sorted([*recording.gaps, *((start, stop) for start, stop in edges)])
    return replace(recording, gaps=tuple(gaps), events=tuple(sorted(recording.events)), notes=tuple(notes))
