"""What the sidecars of a BIDS set say about a recording."""

import csv
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import mne_bids

from eeg2img_jax.data.readers.channels import MICROVOLTS_IN, pick_eeg
from eeg2img_jax.data.readers.signals import ReadOptions, bad_channel_notes
from eeg2img_jax.data.readers.table import as_utf8
from eeg2img_jax.data.readers.text import fold
from eeg2img_jax.data.records import Recording


class Sidecars:
    def __init__(self, path: Path, root: Path) -> None:
        self._path = path.absolute()
        self._place = mne_bids.get_bids_path_from_fname(self._path, check=False).update(root=root)
        self._channels = _rows(self.find("channels"))

    def find(self, kind: str) -> Path | None:
        """The table that applies, which a folder above may hold for many recordings."""
        return self._place.find_matching_sidecar(kind, ".tsv", on_error="ignore")

    def options(self, given: ReadOptions) -> ReadOptions:
        """With the channels and the unit of channels.tsv, where the user states none."""
        names = [row.get("name", "") for row in self._channels]
        is_eeg = [fold(row.get("type", "")) == "eeg" for row in self._channels]
        if not any(is_eeg):
            return given
        picks = pick_eeg(names, (), is_eeg, typed=True)
        units = {fold(self._channels[index].get("units", "")) for index in picks}
        stated = given.unit == "auto" and len(units) == 1 and units <= MICROVOLTS_IN.keys()
        channels = given.channels or tuple(names[index] for index in picks)
        return replace(given, channels=channels, unit=units.pop() if stated else given.unit)

    def describe(self, recording: Recording) -> Recording:
        bad = {row.get("name") for row in self._channels if fold(row.get("status", "")) == "bad"}
        notes = (*recording.notes, *bad_channel_notes([name for name in recording.channels if name in bad]))
        scans = [row for file in self._path.parents[1].glob("*_scans.tsv") for row in _rows(file)]
        for row in scans:
            if row.get("filename") == f"eeg/{self._path.name}":
                with suppress(ValueError):  # n/a
                    began = datetime.fromisoformat(row.get("acq_time", ""))
                    recording = replace(
                        recording, recorded_at=began.replace(tzinfo=began.tzinfo or UTC).timestamp()
                    )
        return replace(recording, person=self._place.subject, notes=tuple(dict.fromkeys(notes)))


def _rows(path: Path | None) -> list[dict[str, str]]:
    lines = as_utf8(path).decode("utf-8-sig").splitlines() if path else []
    return list(csv.DictReader(lines, delimiter="\t", restval=""))
