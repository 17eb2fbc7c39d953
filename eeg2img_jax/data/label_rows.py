"""The rows of a label table or a log, by the roles of its columns."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from eeg2img_jax.data.readers.channels import channel_key
from eeg2img_jax.data.readers.table import Table, read_table
from eeg2img_jax.data.readers.text import fold, listed
from eeg2img_jax.runtime.errors import UserError

_SPELLINGS = {
    "file": ("file", "filename", "path", "filepath", "recording"),
    "class": ("class", "label", "trialtype", "condition"),
    "picture": ("picture", "image", "stimfile"),
    "person": ("person", "subject", "participant"),
    "onset": ("onset", "onsets", "start", "starts"),
    "duration": ("duration", "durations"),
    "end": ("end", "ends", "stop", "stops"),
    "marker": (),  # when markers were sent, if not at the onsets
    "offset": (),  # Many tables call the end of a stimulus so, so it counts only when named.
}
_ROLE = {spelling: role for role, spellings in _SPELLINGS.items() for spelling in spellings}
_EMOTIV = {"latency": "onset", "type": "class", "markervalue": ""}


class Row(NamedTuple):
    line: int
    file: str
    name: str
    picture: str
    person: str
    onset: float  # NaN if the row is about the whole file
    duration: float
    marker: float
    offset: float
    is_logged: bool  # The onset is from another program's clock.


def named_columns(text: str) -> dict[str, str]:
    """`data.label_columns`, from roles to the names of columns."""
    pairs = [[part.strip() for part in item.partition("=")[::2]] for item in text.split(",") if item.strip()]
    named = {fold(role): name for role, name in pairs}
    if len(named) < len(pairs) or not all(named.values()) or not named.keys() <= _SPELLINGS.keys():
        raise UserError(
            f"data.label_columns={text} must pair roles with columns, as in class=word,onset=word.started. "
            f"The roles are {listed(_SPELLINGS)}."
        )
    return named


def read_rows(path: Path, named: Mapping[str, str]) -> list[Row]:
    known = {*_ROLE, *_EMOTIV, *map(channel_key, named.values())}
    table = read_table(path, lambda name: channel_key(name) in known, as_text=True)
    header = table.layout.header
    column = _columns(header, named)

    def text(role: str) -> list[str]:
        return table.text(column[role]).tolist() if role in column else [""] * len(table.rows)

    onsets = _numbers(table, column.get("onset"))
    lengths = _numbers(table, column.get("duration"))
    if "duration" not in column:
        lengths = _numbers(table, column.get("end")) - onsets
    is_logged = "onset" in named and (_ROLE | _EMOTIV).get(channel_key(named["onset"])) != "onset"
    columns = (
        table.rows.index,
        text("file"),
        [re.sub(r"^(-?\d+)[.,]0+$", r"\1", name) for name in text("class")],
        text("picture"),
        text("person"),
        onsets,
        np.nan_to_num(lengths),
        _numbers(table, column.get("marker", column.get("onset"))),
        _numbers(table, column.get("offset")),
        [is_logged or "marker" in named] * len(onsets),
    )
    rows = [Row(*cells) for cells in zip(*columns, strict=True)]
    if named:
        # A log has rows for instructions and pauses too. They stay only for their markers.
        if "onset" in column:
            rows = [row._replace(name="", picture="") if np.isnan(row.onset) else row for row in rows]
        if not any(row.name or row.picture for row in rows):
            raise UserError("has no row with both a class and an onset. Check data.label_columns.")
        return [
            row for row in rows if row.name or row.picture or ("marker" in named and np.isfinite(row.marker))
        ]
    rows = [row for row in rows if row.file or row.name or row.picture or not np.isnan(row.onset)]
    _check_filled(rows, "file" in column, timed=not np.isnan(onsets).all())
    return rows


def _numbers(table: Table, column: int | None) -> np.ndarray:
    if column is None:
        return np.full(len(table.rows), np.nan)
    return table.numbers(column, table.layout.header[column])


def _columns(header: list[str], named: Mapping[str, str]) -> dict[str, int]:
    """The place of each role's column."""
    keys, folded = [channel_key(name) for name in header], [fold(name) for name in header]
    if missing := [name for name in named.values() if fold(name) not in folded]:
        raise UserError(f"lacks {listed(missing)}, named in data.label_columns; it has {listed(header, 40)}.")
    column = {role: folded.index(fold(name)) for role, name in named.items()}
    role_of = _ROLE | (_EMOTIV if _EMOTIV.keys() <= set(keys) else {})
    roles = [role_of.get(key, "") for key in keys]
    roles = ["" if role in column or index in column.values() else role for index, role in enumerate(roles)]
    if twice := [name for name, role in zip(header, roles, strict=True) if role and roles.count(role) > 1]:
        raise UserError(f"has the columns {listed(twice)}, which mean the same. Keep one.")
    column |= {role: index for index, role in enumerate(roles) if role}
    if not ({"class", "picture"} & column.keys() and {"file", "onset"} & column.keys()):
        raise UserError(
            f"needs a header with the columns file and class, or onset and class; it has "
            f"{listed(header, 40)}. Name yours, as in "
            "--config.data.label_columns=class=word,onset=word.started."
        )
    # `onset_ms` would otherwise be passed over, and its trials taken for whole files.
    for index, name in enumerate(header):
        role = "onset" if folded[index].startswith("onset") else "duration"
        if folded[index].startswith(role) and role not in column and index not in column.values():
            raise UserError(
                f"has the column {name}. Give onset and duration in seconds, under those names, or set "
                "data.label_columns and data.label_unit."
            )
    return column


def _check_filled(rows: list[Row], has_files: bool, timed: bool) -> None:
    names = {fold(row.name) for row in rows}
    for row in rows:
        if not (row.name or row.picture):
            raise UserError(f"has no class on line {row.line}. Fill it in.")
        if has_files and not row.file:
            raise UserError(f"has no file on line {row.line}. Fill it in.")
        if timed and np.isnan(row.onset):
            raise UserError(f"has no onset on line {row.line}. Fill it in.")
        if row.name.endswith((".", ",", ";")) and fold(row.name[:-1]) in names:
            raise UserError(
                f"has {row.name!r} on line {row.line}, and {row.name[:-1]!r} elsewhere. Spell both alike."
            )
