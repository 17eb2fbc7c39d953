"""FieldTrip's structs of trials, which may differ in length."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from eeg2img_jax.data.readers.channels import pick_eeg, pick_markers
from eeg2img_jax.data.readers.signals import ReadOptions, given_rate, marker_events, scale_to_microvolts
from eeg2img_jax.data.readers.stamps import read_stamps
from eeg2img_jax.data.readers.text import as_name, as_names
from eeg2img_jax.data.records import Event, Recording
from eeg2img_jax.runtime.errors import UserError


def fieldtrip_structs(variables: Mapping[str, Any]) -> dict[str, Mapping[str, Any]]:
    """Those among a file's variables, and in its cell arrays, by name."""
    found = {"": variables} | dict(variables)
    for name, cells in variables.items():
        if isinstance(cells, list):
            found |= {f"{name}{{{number}}}": cell for number, cell in enumerate(cells, 1)}
    return {
        n: v
        for n, v in found.items()
        if isinstance(v, Mapping) and {"trial", "label"} <= v.keys() and not {"x", "data", "eeg"} & v.keys()
    }


def from_fieldtrip(struct: Mapping[str, Any], options: ReadOptions) -> Recording:
    names, trials = as_names(struct["label"]), struct["trial"]
    # The reader drops every axis of length one: that of a single trial, or of a single channel.
    is_one = isinstance(trials, np.ndarray) and trials.ndim == 1 + (len(names) > 1)
    trials = [np.atleast_2d(trial) for trial in ([trials] if is_one else trials)]
    if {trial.shape[0] for trial in trials} != {len(names)}:
        raise UserError(f"has {len(names)} labels, but trials with other numbers of rows. Mend the struct.")
    picks = pick_eeg(names, options.channels, _typed_eeg(struct, names), typed=True)
    x = np.concatenate([trial[picks] for trial in trials], axis=1, dtype=np.float32)
    notes = scale_to_microvolts(x, [""] * len(picks), options)

    times = struct.get("time", [])
    times = np.ravel(times[0] if len(times) and np.ndim(times[0]) else times).astype(float)
    stated = np.ravel(struct.get("fsample", []))
    rate_hz = float(stated[0]) if stated.size else read_stamps(times).rate_hz or given_rate(options)
    lengths = [trial.shape[1] for trial in trials]
    labels, note = _classes(struct.get("trialinfo", []), len(trials), options)
    events = tuple(map(Event, np.cumsum([0, *lengths]).tolist(), lengths, labels))
    in_trials = len(trials) > 1 or any(labels)
    if not in_trials:
        found = (marker_events(trials[0][index]) for index in pick_markers(names, options.marker))
        events = next(filter(None, found), ())
    spans = np.array(struct.get("sampleinfo", []), float).reshape(-1, 2)
    # Resampling and appending leave sampleinfo behind, and then it no longer fits the trials.
    fits = (
        in_trials
        and np.array_equal(spans[:, 1] - spans[:, 0] + 1, lengths)
        and np.all(np.diff(spans[:, 0]) > 0)
    )
    return Recording(
        x,
        tuple(names[index] for index in picks),
        rate_hz,
        events,
        in_trials=in_trials,
        left_out=tuple(name for index, name in enumerate(names) if index not in picks),
        notes=notes + note,
        origins=tuple(spans[:, 0].astype(int).tolist()) if fits else (),
        event_seconds=max(-float(times[0]), 0) if in_trials and times.size else 0.0,
    )


def _typed_eeg(struct: Mapping[str, Any], names: list[str]) -> list[bool]:
    """The original header and the list of MEG sensors tell EEG from the rest, where they were kept."""
    header, sensors = (
        part if isinstance(part := struct.get(key), Mapping) else {} for key in ("hdr", "grad")
    )
    kinds = dict(zip(as_names(header.get("label", [])), as_names(header.get("chantype", [])), strict=False))
    kinds |= dict.fromkeys(as_names(sensors.get("label", [])), "meg")
    return [kinds.get(name, "eeg").lower() in ("eeg", "unknown") for name in names]


def _classes(trialinfo: Any, trials: int, options: ReadOptions) -> tuple[list[str], tuple[str, ...]]:
    """Each trial's class, and a note if more than one column of `trialinfo` could give it."""
    table = np.asarray(trialinfo)
    if not table.size:
        return [""] * trials, ()
    if table.dtype.kind not in "fiuU" or table.size % trials:
        raise UserError("has a trialinfo that is no matrix with a row a trial. Save it with table2array.")
    columns = {
        str(number): [as_name(value) for value in column]
        for number, column in enumerate(table.reshape(trials, -1).T.tolist(), 1)
    }
    if len(columns) == 1 or options.marker in columns:
        return columns.get(options.marker, columns["1"]), ()
    # Numbers of trials and reaction times hardly repeat.
    likely = [
        number
        for number, values in columns.items()
        if 1 < len(set(values)) <= max(trials / 2, 2) and not any("." in value for value in values)
    ]
    likely = [number for number in likely if set(options.classes) <= set(columns[number])] or likely
    if not likely:
        raise UserError("has no column of trialinfo that looks like classes. Give its number as data.marker.")
    note = f"classes come from column {likely[0]} of trialinfo; data.marker={likely[-1]} takes another"
    return columns[likely[0]], (note,) * (len(likely) > 1)
