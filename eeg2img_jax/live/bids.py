"""A study as a BIDS folder. It is readable at every moment, and only ever grows."""

import filecmp
import itertools
import os
import re
import shutil
import time
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from filelock import FileLock
from jaxtyping import Float

from eeg2img_jax.data.readers.mne_objects import annotation_events
from eeg2img_jax.live.plan import Picture
from eeg2img_jax.live.source import Stream
from eeg2img_jax.runtime.errors import UserError
from eeg2img_jax.runtime.files import replacing, write_json, write_text

_TASK = "pictures"
_SYNC_SECONDS = 1.0


def _write_table(path: Path, rows: Iterable[Sequence[object]]) -> None:
    write_text(path, "".join("\t".join(map(str, row)) + "\n" for row in rows))


def _check_names(picture: Picture) -> None:
    if re.match(r'\s|[=+\-@"]', picture.name) or not picture.name.isprintable():
        problem = 'begins with a space or one of = + - @ ", or holds a control character, which a table would'
        raise UserError(f"The name {picture.name!r} {problem} not keep as text. Rename it.")
    if picture.label.lower() in ("nan", "n/a") or not annotation_events([1], [1], [picture.label])[0]:
        raise UserError(
            f"In EEG files, {picture.label} marks unusable signal. Rename that folder of pictures."
        )


class Session:
    """One sitting of one person. Nothing is written before its first run."""

    def __init__(self, root: Path, person: str, pictures: Sequence[Picture]) -> None:
        if not re.fullmatch(r"[A-Za-z0-9]{1,64}", person):
            raise UserError(
                f"--person {person}: BIDS allows only the letters A to Z and digits, as in anna or 01."
            )
        is_study = (root / "dataset_description.json").exists()
        if root.exists() and not is_study and (root.is_file() or any(root.glob("[!.]*"))):
            raise UserError(
                f"--out {root} holds other files. Name a new folder, or a study that `record` began."
            )
        above = next(folder for folder in (root, *root.absolute().parents) if folder.exists())
        if not above.is_dir() or not os.access(above, os.W_OK):
            raise UserError(f"--out {root}: {above} is no folder that you may write to. Name another.")
        for picture in pictures:
            _check_names(picture)
            copy = root / "stimuli" / picture.name
            if copy.exists() and not filecmp.cmp(picture.path, copy, shallow=False):
                raise UserError(
                    f"{picture.path} differs from {copy}, which was shown earlier. Rename the new one."
                )
        # Anna and anna are one person, as they are to the readers and to some file systems.
        known = {folder.name.lower(): folder.name for folder in root.glob("sub-*")}
        self.root, self._subject = root, known.get(f"sub-{person}".lower(), f"sub-{person}")
        self._pictures, self._runs = pictures, 0
        self.folder: Path | None = None

    def new_run(self, stream: Stream) -> "Run":
        self.folder = self.folder or self._begin()
        self._runs += 1
        name = f"{self._subject}_{self.folder.name}_task-{_TASK}_run-{self._runs:02d}"
        return Run(self.folder / "eeg", name, stream)

    def _begin(self) -> Path:
        self.root.mkdir(parents=True, exist_ok=True)
        with FileLock(self.root / ".lock"):
            description = self.root / "dataset_description.json"
            if not description.exists():
                about = {"Name": self.root.absolute().name, "BIDSVersion": "1.9.0", "DatasetType": "raw"}
                write_json(description, about | {"GeneratedBy": [{"Name": "eeg2img-jax"}]})
            self._add_participant()
            for picture in self._pictures:
                if not (copy := self.root / "stimuli" / picture.name).exists():
                    copy.parent.mkdir(parents=True, exist_ok=True)
                    with replacing(copy) as draft:
                        shutil.copyfile(picture.path, draft)
            folders = (self.root / self._subject / f"ses-{number:02d}" for number in itertools.count(1))
            folder = next(folder for folder in folders if not folder.exists())
            (folder / "eeg").mkdir(parents=True)
        return folder

    def _add_participant(self) -> None:
        """The user may have added columns, in any encoding."""
        path = self.root / "participants.tsv"
        text = path.read_bytes() if path.exists() else b""
        text = text if text.strip() else b"participant_id\n"
        rows = [line.split(b"\t") for line in text.splitlines()]
        if self._subject.encode() not in (row[0] for row in rows):
            row = b"\t".join([self._subject.encode(), *[b"n/a"] * (len(rows[0]) - 1)])
            with replacing(path) as draft:
                draft.write_bytes(text.rstrip(b"\r\n") + b"\n" + row + b"\n")


class Run:
    """One block, as BrainVision, whose header states no length: the samples are simply appended."""

    def __init__(self, folder: Path, name: str, stream: Stream) -> None:
        self._folder, self._name, self._stream = folder, name, stream
        self._file = self._path("eeg.eeg").open("xb", buffering=0)
        self._events: list[tuple[int, float, str, str]] = []
        self._synced_at = 0.0
        self.samples = 0

    def append(self, x: Float[np.ndarray, "channels samples"]) -> None:
        if not x.size:
            return
        data, size = memoryview(x.T.astype("<f4").tobytes()), self._file.tell()
        try:
            # A kill can cut a write short, but not this, so the file always holds whole samples.
            self._file.truncate(size + len(data))
            while data:
                data = data[self._file.write(data) :]
        except OSError as error:
            self._file.truncate(size)
            error.filename = self._file.name
            raise
        if time.monotonic() - self._synced_at > _SYNC_SECONDS:
            os.fsync(self._file.fileno())
            self._synced_at = time.monotonic()
        if not self.samples:
            self._write_sidecars()
        self.samples += x.shape[1]

    def add_trial(self, sample: int, seconds: float, picture: Picture) -> None:
        self._events.append((sample, seconds, picture.label, picture.name))
        self._write_events()

    def add_dropout(self, sample: int) -> None:
        self._events.append((sample, 0, "BAD_dropout", "n/a"))
        self._write_events()

    def close(self) -> None:
        os.fsync(self._file.fileno())
        self._file.close()
        if not self.samples:
            self._path("eeg.eeg").unlink()

    def _path(self, ending: str) -> Path:
        return self._folder / f"{self._name}_{ending}"

    def _write_events(self) -> None:
        rows = [(f"{event[0] / self._stream.rate_hz:.6f}", *event[1:]) for event in sorted(self._events)]
        _write_table(self._path("events.tsv"), [("onset", "duration", "trial_type", "stim_file"), *rows])

    def _write_sidecars(self) -> None:
        stream, data_file = self._stream, f"DataFile={self._name}_eeg.eeg"
        kinds = [
            ("EEG", "µV") if row in stream.eeg else ("MISC", "n/a") for row in range(len(stream.channels))
        ]
        channels = [(name, *kind) for name, kind in zip(stream.channels, kinds, strict=True)]
        _write_table(self._path("channels.tsv"), [("name", "type", "units"), *channels])
        self._write_events()
        unknown = dict.fromkeys(("EEGReference", "PowerLineFrequency", "SoftwareFilters"), "n/a")
        about = {"TaskName": _TASK, "SamplingFrequency": stream.rate_hz, "RecordingType": "continuous"}
        write_json(self._path("eeg.json"), about | unknown | {"ManufacturersModelName": stream.name})
        markers = [
            "Brain Vision Data Exchange Marker File, Version 1.0",
            *("", "[Common Infos]", "Codepage=UTF-8", data_file),
            *("", "[Marker Infos]", f"Mk1=New Segment,,1,1,0,{datetime.now(UTC):%Y%m%d%H%M%S%f}", ""),
        ]
        write_text(self._path("eeg.vmrk"), "\n".join(markers))
        escaped = [(name.replace(",", r"\1"), unit) for name, _, unit in channels]
        header = [
            "Brain Vision Data Exchange Header File Version 1.0",
            *("", "[Common Infos]", "Codepage=UTF-8", data_file, f"MarkerFile={self._name}_eeg.vmrk"),
            *("DataFormat=BINARY", "DataOrientation=MULTIPLEXED", f"NumberOfChannels={len(channels)}"),
            f"SamplingInterval={1e6 / stream.rate_hz}",
            *("", "[Binary Infos]", "BinaryFormat=IEEE_FLOAT_32", "", "[Channel Infos]"),
            *(f"Ch{number}={name},,1,{unit}" for number, (name, unit) in enumerate(escaped, 1)),
        ]
        # The header makes it a recording, so it comes last.
        write_text(self._path("eeg.vhdr"), "\n".join(header) + "\n")
