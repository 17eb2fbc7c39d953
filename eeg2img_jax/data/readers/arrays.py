"""Named arrays, from .npz, .npy, .mat or a pickle, or straight from Python."""

import warnings
import zipfile
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from eeg2img_jax.data.readers.channels import is_label, pick_eeg, pick_markers, unit_in_name
from eeg2img_jax.data.readers.columns import is_no_signal
from eeg2img_jax.data.readers.pickles import is_pickled, load_array_pickle
from eeg2img_jax.data.readers.signals import (
    MOST_BYTES,
    ReadOptions,
    check_size,
    given_rate,
    marker_events,
    scale_to_microvolts,
)
from eeg2img_jax.data.readers.text import as_names, listed, natural_order
from eeg2img_jax.data.records import Event, Recording
from eeg2img_jax.runtime.errors import UserError

_SPELLINGS = {
    "x": ("x", "data", "eeg"),
    "y": ("y", "labels", "label"),
    "rate_hz": ("rate_hz", "fs", "sfreq", "srate", "rate", "sampling_rate", "fsample"),
    "channels": ("channels", "ch_names", "channel_names"),
    "classes": ("classes", "class_names"),
    "person": ("person", "subject"),
    "recording": ("recording", "session"),
    "unit": ("unit",),
    "picture": ("picture", "pictures", "stim_file"),
}
_EPOC_CHANNELS = ("AF3", "F7", "F3", "FC5", "T7", "P7", "O1", "O2", "P8", "T8", "FC6", "F4", "F8", "AF4")


def load_arrays(path: Path) -> Mapping[str, Any]:
    suffix = path.suffix.lower()
    if suffix == ".mat":
        from pymatreader import read_mat

        with warnings.catch_warnings(action="ignore"):  # of MATLAB objects, which are never the samples
            found = {name: value for name, value in read_mat(path).items() if not name.startswith("__")}
        structs = [value for value in found.values() if isinstance(value, dict)]
        return structs[0] if len(found) == len(structs) == 1 else found
    if suffix == ".npy" and not is_pickled(path):
        return {"x": np.load(path, mmap_mode="r")}
    if suffix != ".npz":
        return load_array_pickle(path)
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
            raise UserError(f"unpacks to over {MOST_BYTES >> 30} GiB, the limit. Save one file a person.")
    try:
        with np.load(path) as arrays:
            return dict(arrays)
    except ValueError as error:
        if "allow_pickle" not in str(error):
            raise
        raise UserError("holds Python objects, which can run code. Save names with .astype(str).") from None


def from_arrays(given: Mapping[str, Any], options: ReadOptions) -> list[Recording]:
    arrays = {str(name).lower(): value for name, value in given.items() if value is not None}
    if {"x_train", "x_test"} <= arrays.keys():
        return _from_split(arrays, options)
    fields = {
        key: arrays[name] for key, names in _SPELLINGS.items() for name in names[::-1] if name in arrays
    }
    if "x" not in fields and _is_signal(fields.get("y")):
        fields["x"] = fields.pop("y")  # g.tec's name for it
    x = _samples(fields, arrays)
    markers = _marker_rows(arrays, x)
    if any(fields.get("y") is row for row in markers.values()):
        del fields["y"]
    names = as_names(fields["channels"]) if "channels" in fields else None
    in_trials = x.ndim == 3
    x = _as_trials(x, names, fields.get("y"))
    check_size(x.shape[1], x.shape[0] * x.shape[2])
    # A continuous matrix with no names may hold its clock and its triggers too.
    allowed = None if names or in_trials else [not is_no_signal(np.asarray(row, float)) for row in x[0]]
    names = names or [f"ch{number + 1}" for number in range(x.shape[1])]
    picks = pick_eeg(names, options.channels, allowed, typed=True)
    marked = () if in_trials else _events(markers | dict(zip(names, x[0], strict=True)), options.marker)
    rates = np.unique(np.asarray(fields["rate_hz"], float)) if "rate_hz" in fields else [given_rate(options)]
    if len(rates) != 1:
        raise UserError("must give one number as rate_hz. Save each rate in a file of its own.")
    labels, pictures = _labels(fields, len(x)), _each(fields, "picture", len(x))
    units = [unit_in_name(names[index]) or "".join(as_names(fields.get("unit", ""))) for index in picks]

    # Trials are one recording unless the file says otherwise: more would claim that they are independent.
    groups = defaultdict(list)
    for trial, group in enumerate(
        zip(*(_each(fields, k, len(x)) for k in ("person", "recording")), strict=True)
    ):
        groups[group].append(trial)
    recordings, length = [], x.shape[2]
    for person, part in sorted(groups, key=lambda group: [natural_order(name) for name in group]):
        trials = groups[person, part]
        signal = np.stack([x[trials, index].ravel() for index in picks], dtype=np.float32)
        notes = scale_to_microvolts(signal, units, options)
        events = tuple(
            Event(place * length, length, labels[t], pictures[t]) for place, t in enumerate(trials)
        )
        labelled = in_trials or "y" in fields or "picture" in fields
        recordings.append(
            Recording(
                signal,
                tuple(names[index] for index in picks),
                float(rates[0]),
                events if labelled else marked,
                in_trials=labelled,
                name="".join(f":{name}" for name in (person, part) if name and len(groups) > 1),
                person=person,
                left_out=tuple(name for index, name in enumerate(names) if index not in picks),
                notes=notes,
            )
        )
    return recordings


def _from_split(arrays: Mapping[str, Any], options: ReadOptions) -> list[Recording]:
    """ThoughtViz's layout, which names no person, recording, channel or rate."""
    note = "its split is kept, and is unverifiable: the file does not say which recording a window is from"
    recordings = []
    for side in ("train", "test"):
        x = np.asarray(arrays[f"x_{side}"])
        part = {name: value for name, value in arrays.items() if not name.endswith(("_train", "_test"))}
        part |= {name.removesuffix(f"_{side}"): arrays[name] for name in arrays if name.endswith(f"_{side}")}
        if x.shape[1:] == (14, 32, 1):  # ThoughtViz's own windows, from an Emotiv EPOC+
            part = {"channels": _EPOC_CHANNELS, "rate_hz": options.rate_hz or 128} | part
        for found in from_arrays(part, options):
            name, notes = f"{found.name}:{side}", (*found.notes, *[note] * ("picture" not in part))
            recordings.append(replace(found, name=name, given_test=side == "test", notes=notes))
    return recordings


def _is_signal(value: Any) -> bool:
    return (
        isinstance(value, np.ndarray)
        and value.ndim > 1
        and value.dtype.kind == "f"
        and bool((value % 1).any())
    )


def _marker_rows(arrays: Mapping[str, Any], x: np.ndarray) -> dict[str, Any]:
    """The arrays that have a value for each sample of a continuous recording, as g.tec's `trig` does."""
    samples = max(x.shape) if x.ndim == 2 else -1
    rows = {n: v for n, v in arrays.items() if isinstance(v, np.ndarray) and v.size == samples and v is not x}
    # A table of features has a label for each row too, but there the label changes all the time.
    return {
        "label" if name == "y" else name: row
        for name, row in rows.items()
        if not (name == "y" or is_label(name)) or np.mean(np.ravel(row)[1:] != np.ravel(row)[:-1]) < 0.1
    }


def _events(rows: Mapping[str, Any], wanted: str) -> tuple[Event, ...]:
    names = list(rows)
    found = (
        marker_events(np.ravel(rows[names[index]]), zero_is_class=is_label(names[index]))
        for index in pick_markers(names, wanted)
    )
    return next(filter(None, found), ())


def _samples(fields: Mapping[str, Any], arrays: Mapping[str, Any]) -> np.ndarray:
    matrices = [value for value in arrays.values() if isinstance(value, np.ndarray) and value.ndim > 1]
    if "x" not in fields and len(matrices) != 1:
        raise UserError(f"has no array x (trials, channels, samples); it has {listed(arrays)}. Name it x.")
    x = np.asarray(fields["x"] if "x" in fields else matrices[0])
    if x.ndim == 4 and 1 in (x.shape[1], x.shape[3]):
        x = x.squeeze(3 if x.shape[3] == 1 else 1)
    if x.dtype.kind not in "fiu" or x.ndim not in (2, 3) or not x.size:
        raise UserError(
            f"has x of shape {x.shape} and type {x.dtype}. Save numbers, as (trials, channels, samples)."
        )
    return x


def _as_trials(x: np.ndarray, channels: list[str] | None, y: Any) -> np.ndarray:
    """(trials, channels, samples). Another order is taken only where the names or labels prove it."""
    shape = x.shape
    if x.ndim == 2:
        if np.size(y) > 1:
            raise UserError(
                f"has {np.size(y)} labels for x of shape {shape}. Save x as (trials, channels, samples)."
            )
        x = x[None] if channels or shape[0] <= shape[1] else x.T[None]
    elif y is not None and np.size(y) == shape[2] != shape[0]:
        x = x.transpose(2, 0, 1)  # MATLAB's order
    if channels and len(channels) == x.shape[2] != x.shape[1]:
        x = x.transpose(0, 2, 1)
    if channels and len(channels) != x.shape[1]:
        raise UserError(f"names {len(channels)} channels for x of shape {shape}. Give one name a channel.")
    if not channels and x.shape[1] > max(x.shape[2], 128):
        raise UserError(
            f"has x of shape {shape}, with more channels than samples. Save it as (trials, channels, "
            "samples), or add `channels`."
        )
    return x


def _each(fields: Mapping[str, Any], key: str, trials: int) -> list[str]:
    names = as_names(fields.get(key, ""))
    if len(names) not in (1, trials):
        raise UserError(f"has {len(names):,} values of {key} for {trials:,} trials. Give one a trial.")
    return names * trials if len(names) == 1 else names


def _labels(fields: Mapping[str, Any], trials: int) -> list[str]:
    y = np.asarray(fields.get("y", ""))
    if y.ndim == 2 and len(y) == trials and y.shape[1] > 1:
        if not (np.isin(y, (0, 1)).all() and (y.sum(axis=1) == 1).all()):
            raise UserError(f"has y of shape {y.shape} that is not one-hot. Give one class a trial.")
        y = y.argmax(axis=1)
    if y.dtype.kind == "f" and np.nan_to_num(y % 1).any():
        raise UserError("has fractions in y. Give each trial's class as a whole number or a name.")
    labels = _each({"y": y}, "y", trials)
    if "classes" not in fields or y.dtype.kind not in "fiu":
        return labels
    classes = as_names(fields["classes"])
    if set(labels) <= set(classes) and not set(labels) <= set(as_names(range(len(classes)))):
        return labels  # `classes` lists the values themselves
    name_of = {str(index): name for index, name in enumerate(classes)} | {"": "", "-1": ""}
    if unknown := set(labels) - name_of.keys():
        raise UserError(f"has y = {listed(sorted(unknown))} but {len(classes)} classes. Count y from 0.")
    return [name_of[label] for label in labels]
