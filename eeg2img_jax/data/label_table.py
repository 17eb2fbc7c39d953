"""The user's own table of classes, or a program's log: a row for each file, or for each trial."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from eeg2img_jax.config.reading import KEYS
from eeg2img_jax.data.alignment import align
from eeg2img_jax.data.label_rows import Row, named_columns, read_rows
from eeg2img_jax.data.readers.paths import TABLES, suffix_of, walk
from eeg2img_jax.data.readers.text import fold, listed
from eeg2img_jax.data.records import Event, Recording
from eeg2img_jax.runtime.errors import UserError

_DEFAULTS = {name: key.default for name, key in KEYS.items()}


def apply_label_table(
    path: Path,
    recordings: Sequence[Recording],
    files: Sequence[str],
    partly: bool = False,
    settings: Mapping[str, Any] | Any = _DEFAULTS,
) -> list[Recording]:
    """The recordings with the table's events in place of their own. `partly` allows rows for other files."""
    named, offset = named_columns(settings["label_columns"]), _offset(settings["label_offset"])
    tables = sorted(file for file in walk(path) if suffix_of(file) in TABLES) if path.is_dir() else [path]
    labelled, table = [replace(recording, events=()) for recording in recordings], path
    try:
        if not tables or not tables[0].is_file():
            raise UserError("is not a file. Give a CSV with the columns file and class.")
        for table in tables:
            rows = read_rows(table, named)
            if table != path:  # A log in a folder of logs is named as its recording is.
                name = table.relative_to(path).with_suffix("").as_posix()
                rows = [row._replace(file=row.file or name) for row in rows]
            rows_of = _rows_by_file(rows, list(dict.fromkeys(files)), partly)
            for index, (recording, file) in enumerate(zip(recordings, files, strict=True)):
                if rows_of[file]:
                    timed, notes = _on_its_clock(rows_of[file], recording, offset, settings["label_unit"])
                    labelled[index] = _labelled(replace(recording, notes=recording.notes + notes), timed)
    except UserError as error:
        raise UserError(f"{table} (data.label_table) {error}") from None
    return labelled


def _offset(text: str) -> str | float:
    if text in ("auto", "markers", "posix"):
        return text
    try:
        if math.isfinite(seconds := float(text)):
            return seconds
    except ValueError:
        pass
    raise UserError(f"data.label_offset must be auto, markers, posix or seconds, not {text!r}.")


def _on_its_clock(
    rows: list[Row], recording: Recording, offset: str | float, unit: str
) -> tuple[list[Row], tuple[str, ...]]:
    """The rows that are trials, in seconds from the recording's first sample; and a note on how."""
    size, notes = {"s": 1, "ms": 1e-3, "samples": 1 / recording.rate_hz}[unit], []
    onsets, stated = size * np.array([row.onset for row in rows]), np.array([row.offset for row in rows])
    if np.isfinite(stated).any():
        onsets += np.where(np.isfinite(stated), stated, stated[np.isfinite(stated)][0])
    elif isinstance(offset, float):
        onsets += offset
    elif offset == "posix":
        if np.isnan(recording.recorded_at) or any(start == stop for start, stop in recording.gaps):
            raise UserError(
                f"cannot be placed by POSIX time, as {recording.name} has no start time, or time jumps in "
                "it. Set data.label_offset to markers, or to seconds."
            )
        onsets -= recording.recorded_at
    elif offset == "markers" or rows[0].is_logged:
        logged = dict(sorted((size * row.marker, fold(row.name)) for row in rows if np.isfinite(row.marker)))
        own = {event.start / recording.rate_hz: fold(event.name) for event in recording.events}
        try:
            if not logged:
                raise UserError("has nothing to match, as the table gives no times of markers")
            found = align(np.array([*logged]), [*logged.values()], np.array([*own]), [*own.values()])
        except UserError as error:
            raise UserError(
                f"is on a clock of its own, and {recording.name} {error}. Give the seconds to add to its "
                "times as data.label_offset (0 if they count from the first sample), or name the column of "
                "the markers' times as marker=COLUMN in data.label_columns."
            ) from None
        onsets = found.apply(onsets)
        notes.append(f"its log is shifted by {found.offsets[0]:.3f} s, to meet {len(found.logged):,} markers")
    timed = [
        row._replace(onset=at, duration=size * row.duration) for row, at in zip(rows, onsets, strict=True)
    ]
    return [row for row in timed if row.name or row.picture], tuple(notes)


def _rows_by_file(rows: list[Row], files: list[str], partly: bool) -> dict[str, list[Row]]:
    """A row may give the end of a file's path, or a longer path, with or without the extension."""
    by_ending, by_name = defaultdict(set), defaultdict(set)
    for file in files:
        stem = str(PurePosixPath(file).with_suffix(""))
        for spelling in (file, stem, stem.removesuffix("_raw")):
            by_name[fold(spelling)].add(file)
            for ending in _endings(spelling):
                by_ending[ending].add(file)
    rows_of = defaultdict(list)
    for row in rows:
        if not row.file:
            if len(files) > 1:
                raise UserError(
                    "has no column file, and there are several recordings. Add that column, or give a "
                    "folder with a table named after each recording."
                )
            matches = set() if partly else set(files)
        else:
            endings = _endings(row.file)
            longer = (by_name[ending] for ending in endings if ending in by_name)
            matches = by_name.get(endings[0]) or by_ending.get(endings[0]) or next(longer, set())
        if len(matches) > 1 or not (matches or partly):
            problem = f"could be {listed(sorted(matches), 3)}" if matches else "is not a readable recording"
            raise UserError(
                f"names {row.file} on line {row.line}, which {problem}. Give its path in data.eeg."
            )
        for file in matches:
            rows_of[file].append(row)
    return rows_of


def _endings(path: str) -> list[str]:
    parts = fold(path).replace("\\", "/").split("/")
    return ["/".join(parts[first:]) for first in range(len(parts))]


def _labelled(recording: Recording, rows: list[Row]) -> Recording:
    if not rows:
        return replace(recording, events=())
    first, seconds = rows[0], recording.samples / recording.rate_hz
    recording = replace(recording, person=first.person or recording.person)
    for row in rows:
        whole, differs = (
            np.isnan(row.onset),
            (fold(row.name), row.picture) != (fold(first.name), first.picture),
        )
        if (whole and differs) or fold(row.person or first.person) != fold(first.person):
            raise UserError(
                f"disagrees about {recording.name} on lines {first.line} and {row.line}. Keep one row, or "
                "give each the same person and an onset."
            )
        if not whole and not (0 <= row.onset < seconds and row.duration >= 0):
            raise UserError(
                f"has onset {row.onset:g} and duration {row.duration:g} on line {row.line}, but "
                f"{recording.name} lasts {seconds:g} s. Give seconds from its start."
            )
    if np.isnan(first.onset):
        trials = recording.as_one_class(first.name).events
        return replace(
            recording, events=tuple(t._replace(picture=first.picture) for t in trials), in_trials=True
        )
    rate_hz = recording.rate_hz
    events = {
        Event(round(r.onset * rate_hz), round(min(r.duration, seconds) * rate_hz), r.name, r.picture)
        for r in rows
    }
    return replace(recording, events=tuple(sorted(events)), in_trials=False, origins=(), event_seconds=0.0)
