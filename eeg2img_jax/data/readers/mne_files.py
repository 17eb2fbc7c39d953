"""Files that MNE reads."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import mne
import numpy as np

from eeg2img_jax.data.readers.channels import MICROVOLTS_IN
from eeg2img_jax.data.readers.edf import read_edf
from eeg2img_jax.data.readers.mne_objects import from_epochs, from_raw, is_gap
from eeg2img_jax.data.readers.paths import suffix_of
from eeg2img_jax.data.readers.signals import ReadOptions, check_size
from eeg2img_jax.data.readers.text import fold
from eeg2img_jax.data.records import Event, Recording
from eeg2img_jax.runtime.errors import UserError

_SEGMENT_ZERO = "Time 0/"


def read_with_mne(path: Path, options: ReadOptions) -> Recording:
    with mne.use_log_level("error"), warnings.catch_warnings(action="ignore"):
        if reader := _READERS.get(suffix_of(path)):
            return reader(path, options)
        return from_raw(mne.io.read_raw(path), options)


def _read_fif(path: Path, options: ReadOptions) -> Recording:
    kind = mne.what(path)
    if kind == "epochs":
        return from_epochs(mne.read_epochs(path, proj=False), options)
    if kind not in ("raw", "unknown"):
        raise UserError(
            f"holds MNE's {kind}, not a recording. Give the file of Raw or Epochs, and move this."
        )
    return from_raw(mne.io.read_raw_fif(path), options)


def _read_cnt(path: Path, options: ReadOptions) -> Recording:
    """Two makers use this extension, and `read_raw` would hide why the right reader failed."""
    with path.open("rb") as file:
        is_ant = file.read(4) in (b"RIFF", b"RF64")
    return from_raw((mne.io.read_raw_ant if is_ant else mne.io.read_raw_cnt)(path), options)


def _read_brainvision(path: Path, options: ReadOptions) -> Recording:
    header = path.read_text("latin-1")
    # MNE builds lists of the claimed length before it looks at the data.
    claim = re.search(r"NumberOfChannels\s*=\s*(\d+)", header, re.IGNORECASE)
    check_size(int(claim[1]) if claim else 0, 1)
    raw = mne.io.read_raw_brainvision(path)
    # The header gives no length, so only a broken last sample shows that the data was cut.
    data, is_text = Path(raw.filenames[0]), re.search(r"(?im)^DataFormat\s*=\s*ASCII", header)
    if not is_text and data.stat().st_size % max(raw.n_times, 1):
        raise UserError(f"has its data in {data.name}, which is cut short. Copy or export it again.")
    # MNE leaves a channel unscaled, as `misc`, if it does not know the spelling of its unit.
    units = dict(re.findall(r"(?m)^Ch\d+=([^,\n]*),[^,\n]*,[^,\n]*,([^,\n]+)", header))
    sizes = {
        name: MICROVOLTS_IN[unit]
        for name, kind in zip(raw.ch_names, raw.get_channel_types(), strict=True)
        if kind == "misc" and (unit := fold(units.get(name, ""))) in MICROVOLTS_IN
    }
    return _in_segments(from_raw(raw, options, sizes), options)


def _in_segments(recording: Recording, options: ReadOptions) -> Recording:
    """Analyzer's segments are trials, each named by the marker at its `Time 0`."""
    zeros = np.array([event.start for event in recording.events if event.name == _SEGMENT_ZERO])
    events = [event for event in recording.events if event.name != _SEGMENT_ZERO]
    edges = [0, *(start for start, stop in recording.gaps if start == stop), recording.samples]
    if len(zeros) != len(edges) - 1 or len(zeros) < 2:
        return replace(recording, events=tuple(events))
    starts, names = np.array([event.start for event in events]), [event.name for event in events]
    trials = tuple(
        Event(start, stop - start, _name_at_zero(names, starts - zero, options, within=1))
        for (start, stop), zero in zip(pairwise(edges), zeros, strict=True)
    )
    bad = tuple((start, stop) for start, stop in recording.gaps if start != stop)
    seconds = float(zeros[0] / recording.rate_hz)
    return replace(recording, events=trials, gaps=bad, in_trials=True, event_seconds=seconds)


def _read_eeglab(path: Path, options: ReadOptions) -> Recording:
    try:
        return from_raw(mne.io.read_raw_eeglab(path), options)
    except TypeError as error:
        if "trials" not in str(error):  # This is how MNE says that the file is cut into trials.
            raise
    from pymatreader import read_mat

    # MNE would join the names of all events in a trial, as in cat/rt.
    found = read_mat(path, variable_names=["EEG", "epoch"])
    table = found.get("EEG", found).get("epoch")
    if not isinstance(table, dict) or not {"eventtype", "eventlatency"} <= table.keys():
        return from_epochs(mne.read_epochs_eeglab(path), options)
    names = [
        _name_at_zero([str(kind).strip() for kind in np.ravel(np.array(kinds, object))], latencies, options)
        for kinds, latencies in zip(table["eventtype"], table["eventlatency"], strict=True)
    ]
    events = np.array([[trial, 0, 1] for trial in range(len(names))])
    recording = from_epochs(mne.read_epochs_eeglab(path, events, {"trial": 1}), options)
    trials = tuple(trial._replace(name=name) for trial, name in zip(recording.events, names, strict=True))
    return replace(recording, events=trials, origins=())


def _name_at_zero(
    names: Sequence[str],
    latencies: Sequence[float] | np.ndarray,
    options: ReadOptions,
    within: float = np.inf,
) -> str:
    """The event that a trial was cut around. Of several at once, one that data.classes names is taken."""
    distances = np.abs(np.ravel(np.array(latencies, float)))
    near = [index for index in np.flatnonzero(distances <= within).tolist() if not is_gap(names[index])]
    best = min(near, key=lambda i: (round(distances[i]), fold(names[i]) not in options.classes), default=None)
    return "" if best is None else names[best]


_READERS = {
    ".edf": read_edf,
    ".bdf": read_edf,
    ".fif": _read_fif,
    ".fif.gz": _read_fif,
    ".cnt": _read_cnt,
    ".vhdr": _read_brainvision,
    ".ahdr": _read_brainvision,
    ".set": _read_eeglab,
}
