"""Events in a file of their own beside the recording, on the recording's clock."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import mne
import numpy as np
import pandas as pd

from eeg2img_jax.data.readers.channels import channel_key
from eeg2img_jax.data.readers.mne_objects import annotation_events, is_gap
from eeg2img_jax.data.readers.paths import suffix_of
from eeg2img_jax.data.readers.signals import ReadOptions
from eeg2img_jax.data.readers.table import NoRowsError, read_table
from eeg2img_jax.data.readers.text import counted, fold, listed
from eeg2img_jax.data.records import Event, Recording
from eeg2img_jax.runtime.errors import UserError

_ONSET = ("onset", "latency")  # as BIDS and Emotiv spell it
_NAMES = ("trialtype", "type", "value", "markervalue")
_NO_NAMES = (*_ONSET, "duration", "sample", "timestamp", "markerid", "key")


def with_events_of(file: Path, recording: Recording, path: Path, options: ReadOptions) -> Recording:
    """`file` replaces the events that the recording at `path` came with, as it is the later word on them."""
    try:
        if suffix_of(file) in (".tsv", ".csv"):
            found = _from_table(file, recording, options)
        else:
            found = None if options.marker else _from_mne(file, recording, path)
    except UserError as error:
        raise UserError(f"has its events in {file.name}, which {error}") from None
    except (ValueError, OSError) as error:
        raise UserError(f"has its events in {file.name}, which cannot be read ({error}). Move it.") from None
    if found is None:
        return recording
    events, gaps = annotation_events(*found)
    if recording.in_trials:
        return _renamed_trials(recording, events)
    inside = tuple(event for event in events if 0 <= event.start < recording.samples)
    notes = recording.notes
    if outside := len(events) - len(inside):
        notes += (f"{counted(outside, 'event')} of {file.name} outside the recording, and left out",)
    gaps = tuple(sorted({*recording.gaps, *(gap for gap in gaps if 0 <= gap[0] < recording.samples)}))
    return replace(recording, events=inside, gaps=gaps, notes=notes)


def _renamed_trials(recording: Recording, events: Sequence[Event]) -> Recording:
    """Onsets say little once a file is cut into trials, but a row for each trial still names them."""
    if len(events) != len(recording.events):
        return recording
    pairs = zip(recording.events, events, strict=True)
    return replace(recording, events=tuple(t._replace(name=e.name, picture=e.picture) for t, e in pairs))


def _from_mne(file: Path, recording: Recording, path: Path) -> tuple[Sequence, ...]:
    """MNE counts from the amplifier's start, which may lie before a FIF file's first sample."""
    with mne.use_log_level("error"):
        is_raw = suffix_of(path).startswith(".fif") and not recording.in_trials
        first = mne.io.read_raw_fif(path).first_samp if is_raw else 0
        if "annot." in file.name:
            marks = mne.read_annotations(file)
            starts, lengths = np.rint(np.array([marks.onset, marks.duration]) * recording.rate_hz)
            return starts - first, lengths, marks.description
        samples, _, codes = mne.read_events(file).T
    return samples - first, [1] * len(codes), codes.astype(str)


def _from_table(file: Path, recording: Recording, options: ReadOptions) -> tuple[Sequence, ...] | None:
    """BIDS's events.tsv and Emotiv's intervalMarker.csv. None if they are not what is asked for."""
    try:
        table = read_table(file, lambda name: channel_key(name) in (*_ONSET, *_NAMES), as_text=True)
    except NoRowsError:
        return None
    keys = [channel_key(name) for name in table.layout.header]
    onset = next((keys.index(key) for key in _ONSET if key in keys), None)
    if onset is None:
        raise UserError(f"has no column onset among {listed(table.layout.header)}. Add it, in seconds.")
    seconds = table.numbers(onset, keys[onset])
    durations = table.numbers(keys.index("duration"), "duration") if "duration" in keys else 0 * seconds
    columns = {
        key: table.text(index)
        .replace(["n/a", "NULL"], "")
        .str.replace(r"(?<=^\d)\.0$|(?<=\d\d)\.0$", "", regex=True)
        for index, key in enumerate(keys)
    }
    if options.marker and channel_key(options.marker) not in columns:
        return None  # It names a channel of the recording.
    empty = pd.Series("", table.rows.index)
    names = columns.get(channel_key(options.marker) or _class_column(columns, options.classes), empty)
    # Joins and bad stretches count whichever column gives the classes.
    kinds = columns.get("trialtype", empty)
    names = names.where(~kinds.map(is_gap).astype(bool), kinds)
    timed, size = np.isfinite(seconds), recording.rate_hz
    last = seconds[timed].max(initial=0)
    if 10 * recording.samples / size < last < recording.samples and not (seconds[timed] % 1).any():
        size = 1  # Some sets, THINGS-EEG1 among them, give samples against the standard.
    pictures = columns.get("stimfile", empty)
    return np.rint(seconds[timed] * size), np.rint(durations[timed] * size), names[timed], pictures[timed]


def _class_column(columns: dict[str, pd.Series], wanted: Sequence[str]) -> str:
    """The column that has the classes which data.classes names, or else the usual one."""
    values = {key: set(map(fold, cells.unique())) - {""} for key, cells in columns.items()}
    usual = [key for key in _NAMES if values.get(key)]
    hits = {key: len(values[key].intersection(wanted)) for key in values if key not in _NO_NAMES}
    if any(hits[key] for key in usual):
        return max(usual, key=lambda key: hits[key])
    if len(others := [key for key in hits if wanted and hits[key] == len(wanted)]) > 1:
        raise UserError(f"has {listed(wanted)} in the columns {listed(others)}. Name one as data.marker.")
    # Emotiv's type names the source, such as a serial port, where the values are the markers.
    if not others and len(values.get("type", ())) == 1 and len(values.get("markervalue", ())) > 1:
        return "markervalue"
    return next(iter(others or usual), "")
