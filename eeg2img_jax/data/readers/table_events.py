"""Events from the columns of a table of samples."""

import re
from collections.abc import Sequence

import numpy as np

from eeg2img_jax.data.readers import channels
from eeg2img_jax.data.readers.signals import marker_events
from eeg2img_jax.data.readers.table import Table
from eeg2img_jax.data.readers.text import as_name, distinct, fold
from eeg2img_jax.data.records import Event
from eeg2img_jax.runtime.errors import UserError

# As numbers these could be anything, but as words they name what the person was doing.
_WORDED = re.compile(r"phase|task|action|activity|category|command|direction|clase|classe|klasse|etiqueta")
_OPENVIBE = ("eventid", "eventdate", "eventduration")


def marker_columns(table: Table, names: Sequence[str], wanted: str) -> list[int]:
    """The places of columns that may hold events, the likeliest first."""
    worded = [
        i for i, name in enumerate(names) if not wanted and _WORDED.fullmatch(channels.channel_key(name))
    ]
    return channels.pick_markers(names, wanted) + [i for i in worded if table.numbers_or_none(i) is None]


def column_events(
    table: Table, column: int, name: str, is_sample: np.ndarray, breaks: Sequence[int]
) -> tuple[Event, ...]:
    """An event on a row that is no sample belongs to the next sample."""
    codes, cells = table.rows[column].factorize(use_na_sentinel=False)
    decimal = table.layout.decimals[column]
    spelt = [_event_name(cell, decimal) for cell in cells.tolist()]
    usual = {fold(name): name for name in distinct(spelt)}  # Dog among dog does not end a trial.
    if slips := [word for word in spelt if word.endswith(".") and word[:-1] and fold(word[:-1]) in usual]:
        raise UserError(f"has both {slips[0]!r} and {slips[0][:-1]!r} for {name}. Spell them alike.")
    values = np.array([usual.get(fold(name), "") for name in spelt], object)[codes]
    events = marker_events(values[is_sample], breaks, zero_is_class=channels.is_label(name))
    if np.mean(values[is_sample] == "") > 0.5:  # Otherwise other sensors' rows just repeat the column.
        own_rows = zip(np.cumsum(is_sample)[~is_sample].tolist(), values[~is_sample], strict=True)
        events += tuple(Event(start, 1, value) for start, value in own_rows if value)
    # The Muse's own reports of blinks and connections are not the user's markers.
    return tuple(event for event in events if not event.name.startswith("/muse/"))


def _event_name(cell: object, decimal: str) -> str:
    name = as_name(cell).replace("\0", "")
    if in_list := re.fullmatch(r"\[(?:'([^']*)'|([^,']*))\]", name):  # an LSL sample, as Python prints it
        name = in_list[1] or in_list[2] or ""
    return name.partition(decimal)[0] if re.fullmatch(rf"-?\d+[{decimal}]0*", name) else name


def is_openvibe(names: Sequence[str]) -> bool:
    return set(_OPENVIBE) <= set(map(channels.channel_key, names))


def openvibe_events(
    table: Table, names: Sequence[str], seconds: np.ndarray | None, rate_hz: float
) -> tuple[Event, ...]:
    """A row has any number of events, joined by colons, each with a date that may lie off that row."""
    keys = [channels.channel_key(name) for name in names]
    codes, dates, durations = (
        table.text(keys.index(key)).str.replace(",", ".").to_numpy() for key in _OPENVIBE
    )
    events = []
    for row in np.flatnonzero(codes != "").tolist():
        own_dates, own_durations = dates[row].split(":"), durations[row].split(":")
        for place, code in enumerate(codes[row].split(":")):
            date, duration = ("".join(cells[place : place + 1]) for cells in (own_dates, own_durations))
            late = float(date) - seconds[row] if date and seconds is not None else 0.0
            start = row + int(np.floor(np.nan_to_num(late) * rate_hz + 1e-3)) * (abs(late) < 1)
            length = max(round(float(duration or 0) * rate_hz), 1)
            events.append(Event(int(np.clip(start, 0, len(codes) - 1)), length, _event_name(code, ".")))
    return tuple(events)
