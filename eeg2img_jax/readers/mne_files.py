"""Files that MNE reads, BIDS among them."""

import re
from dataclasses import replace
from pathlib import Path

import mne

from eeg2img_jax.readers.edf import read_edf
from eeg2img_jax.readers.mne_objects import from_epochs, from_raw
from eeg2img_jax.readers.paths import bids_root, suffix_of
from eeg2img_jax.readers.signals import ReadOptions, check_size
from eeg2img_jax.records import Recording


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
        return from_raw(raw, options)


def _read_bids(path: Path, root: Path, options: ReadOptions) -> Recording:
    import mne_bids

    place = mne_bids.get_bids_path_from_fname(path.absolute(), check=False).update(root=root)
    pauses: tuple[tuple[int, int], ...] = ()
    if suffix_of(path) in (".edf", ".bdf"):
        pauses = read_edf(path, options).gaps  # also refuses a file that is cut short
    raw = mne_bids.read_raw_bids(place)
    recording = from_raw(raw, options, typed=True)
    return replace(recording, person=place.subject, gaps=tuple(sorted({*recording.gaps, *pauses})))
