"""THINGS-EEG1 and THINGS-EEG2, as they are downloaded."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from eeg2img_jax.data.readers.channels import pick_eeg
from eeg2img_jax.data.readers.pickles import load_array_pickle
from eeg2img_jax.data.readers.signals import ReadOptions, check_size
from eeg2img_jax.data.readers.text import as_name, listed
from eeg2img_jax.data.records import Event, Recording
from eeg2img_jax.runtime.errors import UserError

# THINGS-EEG2's files name no picture. They count through a folder's sorted files, as in `test_images/#1`.
NUMBERED = re.compile(r"(training_images|test_images)/#(\d+)")
PICTURE_COUNTS = {"training_images": 16_540, "test_images": 200}

_EEG2_FILE = re.compile(r"(raw|preprocessed)_eeg_(training|test)\.npy")
_EEG1_ENDING = "_task-rsvp_eeg.vhdr"
_CATCH_TRIAL = 99_999


def is_things(path: Path) -> bool:
    if not path.name.endswith(_EEG1_ENDING):
        return bool(_EEG2_FILE.fullmatch(path.name))
    if not _events_file(path).is_file():
        return False
    with _events_file(path).open("rb") as file:
        return {b"stim", b"stimname", b"objectnumber"} <= set(file.readline().split())


def read_things(path: Path, options: ReadOptions) -> list[Recording]:
    if match := _EEG2_FILE.fullmatch(path.name):
        read = _raw_eeg2 if match[1] == "raw" else _prepared_eeg2
        whole = read(load_array_pickle(path), f"{match[2]}_images", options)
        found = [replace(whole, given_test=match[2] == "test")]
    else:
        found = _eeg1(path, options)
    people = re.findall(r"sub-\d+", "/".join(path.absolute().parts[-3:]))
    return [replace(recording, person=people[-1] if people else "") for recording in found]


def _fields(arrays: Mapping[str, Any], *keys: str) -> list[Any]:
    if missing := [key for key in keys if key not in arrays]:
        raise UserError(
            f"is named like a file of THINGS-EEG2, but lacks {listed(missing)}. Download it again."
        )
    return [arrays[key] for key in keys]


def _signal(data: np.ndarray, given: Any, options: ReadOptions) -> tuple[np.ndarray, dict[str, Any]]:
    """`data` has channels second to last. Going by channel spares a second copy in float64."""
    names = [as_name(name) for name in given]
    if len(names) != data.shape[-2]:
        raise UserError(f"names {len(names)} channels for data of shape {data.shape}. Download it again.")
    # `stim` carries the picture's number, so it must never count as EEG.
    picks = pick_eeg(names, options.channels, [name != "stim" for name in names], typed=True)
    check_size(len(picks), data.size // len(names))
    x = np.empty((len(picks), data.size // len(names)), np.float32)
    for row, pick in zip(x, picks, strict=True):
        row.reshape(data[..., pick, :].shape)[...] = data[..., pick, :]
    channels = tuple(names[pick] for pick in picks)
    return x, {"channels": channels, "left_out": tuple(name for name in names if name not in channels)}


def _prepared_eeg2(arrays: Mapping[str, Any], folder: str, options: ReadOptions) -> Recording:
    """The values are whitened and have no unit, so they stay as they are."""
    data, names, times = _fields(arrays, "preprocessed_eeg_data", "ch_names", "times")
    if np.ndim(data) != 4 or not 1 < data.shape[-1] <= len(times):
        raise UserError(
            f"has data of shape {np.shape(data)} and {len(times)} times, where THINGS-EEG2 has (pictures, "
            "repeats, channels, times). Download it again."
        )
    pictures, repeats, _, length = data.shape
    times = np.asarray(times)[-length:]  # NICE's files list the baseline's times too, but lack its samples
    x, about = _signal(data, names, options)
    events = tuple(
        Event(trial * length, length, "", f"{folder}/#{trial // repeats + 1}")
        for trial in range(pictures * repeats)
    )
    rate_hz = round((length - 1) / float(times[-1] - times[0]), 3)
    onset = round(-float(times[0]), 6)
    return Recording(x, rate_hz=rate_hz, events=events, in_trials=True, event_seconds=onset, **about)


def _raw_eeg2(arrays: Mapping[str, Any], folder: str, options: ReadOptions) -> Recording:
    volts, names, rate_hz = _fields(arrays, "raw_eeg_data", "ch_names", "sfreq")
    x, about = _signal(volts, names, options)
    x *= 1e6
    numbers = np.rint(volts[[as_name(name) for name in names].index("stim")]).astype(int)
    onsets = np.flatnonzero((numbers > 0) & (numbers != _CATCH_TRIAL)).tolist()
    events = tuple(Event(onset, 0, "", f"{folder}/#{numbers[onset]}") for onset in onsets)
    return Recording(x, rate_hz=float(rate_hz), events=events, **about)


def _events_file(path: Path) -> Path:
    return path.with_name(path.name.replace("_eeg.vhdr", "_events.tsv"))


def _eeg1(path: Path, options: ReadOptions) -> list[Recording]:
    """The main part, and the test part that follows it in most people's recordings."""
    import mne
    import pandas as pd

    from eeg2img_jax.data.readers.mne_objects import from_raw

    with mne.use_log_level("error"):
        whole = from_raw(mne.io.read_raw_brainvision(path), options)
    rows = pd.read_csv(_events_file(path), sep="\t")
    # Against BIDS's rule, this set counts onsets in samples. `duration` shows whether a copy has mended that.
    onsets = rows["onset"].to_numpy(float) * (whole.rate_hz if rows["duration"].median() < 1 else 1)
    is_test = rows["isteststim"].to_numpy() == 1 if "isteststim" in rows else np.zeros(len(rows), bool)
    cut = round(onsets[is_test].min()) if is_test.any() else whole.samples
    if onsets.max() >= whole.samples or (onsets[~is_test] >= cut).any():
        raise UserError(f"ends before the events in {_events_file(path).name} do. Download both again.")
    pictures = rows["stim"].str.replace("\\", "/", regex=False).to_numpy()
    parts = []
    for name, first, stop in (("train", 0, cut), ("test", cut, whole.samples)):
        own = is_test == (name == "test")
        events = [
            Event(round(onset) - first, 0, "", picture)
            for onset, picture in zip(onsets[own], pictures[own], strict=True)
        ]
        gaps = [
            (max(a, first) - first, min(b, stop) - first) for a, b in whole.gaps if b > first and a < stop
        ]
        part = replace(whole, x=whole.x[:, first:stop], events=tuple(events), gaps=tuple(gaps))
        parts += [replace(part, name=f":{name}", given_test=name == "test")] * bool(events)
    return parts
