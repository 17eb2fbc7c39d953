"""Files that MNE reads, BIDS among them."""

import csv
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import mne

from eeg2img_jax.data.readers.edf import read_edf
from eeg2img_jax.data.readers.mne_objects import from_epochs, from_raw
from eeg2img_jax.data.readers.paths import bids_root, events_beside, suffix_of
from eeg2img_jax.data.readers.signals import ReadOptions, check_size
from eeg2img_jax.data.records import Event, Recording
from eeg2img_jax.runtime.errors import UserError


def read_with_mne(path: Path, options: ReadOptions) -> Recording:
    suffix = suffix_of(path)
    with mne.use_log_level("error"):
        if suffix in (".vhdr", ".ahdr"):
            # MNE builds lists of the claimed length before it looks at the data.
            claim = re.search(rb"NumberOfChannels\s*=\s*(\d+)", path.read_bytes(), re.IGNORECASE)
            check_size(int(claim[1]) if claim else 0, 1)
        if root := bids_root(path):
            return _read_bids(path, root, options)
        if suffix in (".edf", ".bdf"):
            return read_edf(path, options)
        if suffix in (".fif", ".fif.gz") and mne.what(path) == "epochs":
            return from_epochs(mne.read_epochs(path, proj=False), options)
        try:
            raw = mne.io.read_raw(path)
        except TypeError as error:
            # This is how MNE says that an EEGLAB file is cut into trials.
            if suffix != ".set" or "trials" not in str(error):
                raise
            return from_epochs(mne.read_epochs_eeglab(path), options)
        recording = from_raw(_whole(raw), options)
        if not options.marker and (beside := events_beside(path)):
            listed = mne.read_events(beside[0]).tolist()
            events = tuple(Event(sample - raw.first_samp, 1, str(code)) for sample, _, code in listed)
            return replace(recording, events=tuple(e for e in events if 0 <= e.start < recording.samples))
        return recording


def _whole(raw: Any) -> Any:
    """BrainVision's header gives no length, so only a broken last sample shows that its data was cut."""
    data = Path(raw.filenames[0] or "")
    is_binary = type(raw).__name__ == "RawBrainVision" and isinstance(raw._raw_extras[0]["fmt"], str)
    if is_binary and data.stat().st_size % max(raw.n_times, 1):
        raise UserError(f"has its data in {data.name}, which is cut short. Copy or export it again.")
    return raw


def _read_bids(path: Path, root: Path, options: ReadOptions) -> Recording:
    import mne_bids

    place = mne_bids.get_bids_path_from_fname(path.absolute(), check=False).update(root=root)
    pauses: tuple[tuple[int, int], ...] = ()
    if suffix_of(path) in (".edf", ".bdf"):
        pauses = read_edf(path, options).gaps  # also refuses a file that is cut short
    raw = mne_bids.read_raw_bids(place)
    recording = from_raw(_whole(raw), options, typed=True)
    # mne-bids splits a trial_type by its values, as face/1 and face/2. The class is the trial_type.
    table = place.find_matching_sidecar("events", ".tsv", on_error="ignore")
    rows = csv.DictReader(table.read_text("utf-8-sig").splitlines(), delimiter="\t") if table else []
    kinds = {row.get("trial_type") for row in rows}
    whole = {e.name: e.name.rpartition("/")[0] for e in recording.events if e.name not in kinds}
    events = [
        e._replace(name=whole[e.name]) if whole.get(e.name, "") in kinds - {""} else e
        for e in recording.events
    ]
    gaps = sorted({*recording.gaps, *pauses})
    return replace(recording, person=place.subject, events=tuple(events), gaps=tuple(gaps))
