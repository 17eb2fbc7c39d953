"""The user's own table of classes: a row for each file, or for each trial."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np

from eeg2img_jax.data.readers.channels import channel_key
from eeg2img_jax.data.readers.table import read_table
from eeg2img_jax.data.readers.text import fold, listed
from eeg2img_jax.data.records import Event, Recording
from eeg2img_jax.runtime.errors import UserError

_SPELLINGS = {
    "file": ("file", "filename", "path", "filepath", "recording"),
    "class": ("class", "label", "trialtype", "condition"),
    "person": ("person", "subject", "participant"),
    "onset": ("onset", "onsets", "start", "starts"),
    "duration": ("duration", "durations"),
    "end": ("end", "ends", "stop", "stops"),
}
_ROLE = {spelling: role for role, spellings in _SPELLINGS.items() for spelling in spellings}


class _Row(NamedTuple):
    line: int
    file: str
    name: str
    person: str
    onset: float  # seconds; NaN if the row is about the whole file
    duration: float


def apply_label_table(
    path: Path, recordings: Sequence[Recording], files: Sequence[str], partly: bool = False
) -> list[Recording]:
    """The recordings with the table's events in place of their own. `partly` allows rows for other files."""
    try:
        rows_of = _rows_by_file(_read_rows(path), list(dict.fromkeys(files)), partly)
        return [
            _labelled(recording, rows_of[file]) for recording, file in zip(recordings, files, strict=True)
        ]
    except UserError as error:
        raise UserError(f"{path} (data.label_table) {error}") from None


def _read_rows(path: Path) -> list[_Row]:
    if not path.is_file():
        raise UserError("is not a file. Give a CSV with the columns file and class.")
    table = read_table(path, lambda name: channel_key(name) in _ROLE, as_text=True)
    header = table.layout.header
    roles = [_ROLE.get(channel_key(name)) for name in header]
    if twice := [name for name, role in zip(header, roles, strict=True) if role and roles.count(role) > 1]:
        raise UserError(f"has the columns {listed(twice)}, which mean the same. Keep one.")
    if "class" not in roles or not {"file", "onset"} & set(roles):
        raise UserError(f"needs a header with the columns file and class; it has {listed(header)}.")
    # `onset_ms` would otherwise be passed over, and its trials taken for whole files.
    timing = [
        n
        for n, role in zip(header, roles, strict=True)
        if not role and fold(n).startswith(("onset", "duration"))
    ]
    if timing:
        raise UserError(f"has the column {timing[0]}. Give onset and duration in seconds, under those names.")

    def text(role: str) -> list[str]:
        return table.text(roles.index(role)).tolist() if role in roles else [""] * len(table.rows)

    def seconds(role: str) -> np.ndarray:
        return table.numbers(roles.index(role), role) if role in roles else np.full(len(table.rows), np.nan)

    onsets = seconds("onset")
    durations = seconds("duration") if "duration" in roles else seconds("end") - onsets
    columns = (
        table.rows.index,
        text("file"),
        text("class"),
        text("person"),
        onsets,
        np.nan_to_num(durations),
    )
    rows = [_Row(*cells) for cells in zip(*columns, strict=True)]
    rows = [row for row in rows if row.file or row.name or not np.isnan(row.onset)]
    names = {fold(row.name) for row in rows}
    for row in rows:
        if not row.name or ("file" in roles and not row.file):
            raise UserError(f"has no {'file' if row.name else 'class'} on line {row.line}. Fill it in.")
        if np.isnan(row.onset) and not np.isnan(onsets).all():
            raise UserError(f"has no onset on line {row.line}. Fill it in.")
        if row.name[-1] in ".,;" and fold(row.name[:-1]) in names:
            raise UserError(
                f"has {row.name!r} on line {row.line}, and {row.name[:-1]!r} elsewhere. Spell both alike."
            )
    return rows


def _rows_by_file(rows: list[_Row], files: list[str], partly: bool) -> dict[str, list[_Row]]:
    """A row may give the end of a file's path, or a longer path, with or without the extension."""
    by_ending, by_name = defaultdict(set), defaultdict(set)
    for file in files:
        for spelling in (file, str(PurePosixPath(file).with_suffix(""))):
            by_name[fold(spelling)].add(file)
            for ending in _endings(spelling):
                by_ending[ending].add(file)
    rows_of = defaultdict(list)
    for row in rows:
        if not row.file:
            if len(files) > 1:
                raise UserError("has no column file, and there are several recordings. Add that column.")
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


def _labelled(recording: Recording, rows: list[_Row]) -> Recording:
    if not rows:
        return replace(recording, events=())
    first, seconds = rows[0], recording.samples / recording.rate_hz
    recording = replace(recording, person=first.person or recording.person)
    for row in rows:
        whole = np.isnan(row.onset)
        if (whole and fold(row.name) != fold(first.name)) or fold(row.person or first.person) != fold(
            first.person
        ):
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
        return recording.as_one_class(first.name)
    rate_hz = recording.rate_hz
    events = {Event(round(row.onset * rate_hz), round(row.duration * rate_hz), row.name) for row in rows}
    return replace(recording, events=tuple(sorted(events)), in_trials=False)
