"""Reading many recordings, and telling the user about their faults."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import median_low
from typing import Any

import numpy as np
from ml_collections import ConfigDict

from eeg2img_jax.data.readers import flicker_pictures
from eeg2img_jax.data.readers.channels import channel_key
from eeg2img_jax.data.readers.demo import demo_trials
from eeg2img_jax.data.readers.paths import TABLES, find_recordings
from eeg2img_jax.data.readers.recordings import read_recordings
from eeg2img_jax.data.readers.signals import NoSamplesError, ReadOptions
from eeg2img_jax.data.readers.stamps import USUAL_RATES
from eeg2img_jax.data.readers.text import fold, listed
from eeg2img_jax.data.records import Recording
from eeg2img_jax.runtime import console
from eeg2img_jax.runtime.errors import UserError

_HELD_BYTES = 2**27


@dataclass
class Collection:
    """Recordings of a set. Past a fixed memory they keep only their shape, and `samples` rereads them."""

    options: ReadOptions
    recordings: list[Recording] = field(default_factory=list)
    files: list[str] = field(default_factory=list)  # the name of each recording's file
    unreadable: dict[str, str] = field(default_factory=dict)
    released: dict[int, Path] = field(default_factory=dict)

    def samples(self, index: int) -> np.ndarray:
        if index not in self.released:
            return self.recordings[index].x
        return read_recordings(self.released[index], self.files[index], self.options)[0].x

    def refuse_unreadable(self, skip: bool) -> None:
        problems = "\n".join(self.unreadable.values())
        if not self.recordings:
            raise UserError(problems or "No workbook there holds samples. Give a folder of recordings.")
        if problems and not skip:
            raise UserError(f"{problems}\nTo go on without, set --config.data.skip_unreadable=True.")

    def notes(self) -> list[str]:
        """Each fault once, with the files that have it."""
        files_with = defaultdict(list)
        for file, recording in zip(self.files, self.recordings, strict=True):
            for note in recording.notes:
                files_with[note].append(file)
        return [f"{listed(dict.fromkeys(files), 3)}: {note}." for note, files in files_with.items()]

    def skipped(self) -> list[str]:
        return [f"Skipped: {problem}" for problem in self.unreadable.values()]


def read_options(settings: ConfigDict) -> ReadOptions:
    channels = tuple(name.strip() for name in settings.channels.split(",") if name.strip())
    if len({channel_key(name) for name in channels}) < len(channels):
        raise UserError(f"data.channels={settings.channels} names a channel twice. Name each once.")
    classes = tuple(fold(item.partition("=")[0]) for item in settings.classes.split(",") if item.strip())
    return ReadOptions(channels, settings.marker, settings.unit, settings.rate_hz, settings.stream, classes)


def find_sources(eeg: Any, settings: ConfigDict) -> dict[str, Any]:
    """What `read_recordings` takes, by name."""
    if not isinstance(eeg, str | Path):
        if not isinstance(eeg, list | tuple):
            return {"eeg": eeg}
        if not eeg:
            raise UserError("The list of recordings is empty. Give at least one.")
        return {_name_of(item, f"eeg[{index}]"): item for index, item in enumerate(eeg)}
    if not eeg:
        raise UserError("data.eeg is not set. Give a file or folder of recordings: --config.data.eeg=DIR.")
    if eeg == "demo":
        return {"demo": demo_trials()}
    if eeg == flicker_pictures.SOURCE:
        return dict(flicker_pictures.flicker_recordings())
    found = find_recordings(Path(eeg).expanduser())
    if not settings.label_table:
        return found
    table = Path(settings.label_table).expanduser().resolve()
    return {
        name: path
        for name, path in found.items()
        if not (path.suffix.lower() in TABLES and path.resolve().is_relative_to(table)) or len(found) == 1
    }


def _name_of(item: Any, place: str) -> str:
    """A Raw remembers its file, whose name may hold the person and the class."""
    file = next(iter(getattr(item, "filenames", ())), None)
    return f"{place}/{Path(file).name}" if file else place


def collect(sources: Mapping[str, Any], options: ReadOptions) -> Collection:
    collection, held = Collection(options), 0
    for name, source in _with_progress(sources):
        try:
            found = read_recordings(source, name, options)
        except UserError as error:
            # A workbook among recordings is often a list of people or a log.
            if not (
                isinstance(error, NoSamplesError) and name.lower().endswith(".xlsx") and len(sources) > 1
            ):
                collection.unreadable[name] = str(error)
            continue
        for recording in found:
            held += recording.x.nbytes
            if held > _HELD_BYTES and len(found) == 1 and isinstance(source, Path):
                collection.released[len(collection.recordings)] = source
                recording = replace(recording, x=np.broadcast_to(np.float32(np.nan), recording.x.shape))
            collection.recordings.append(recording)
            collection.files.append(name)
    _share_rates(collection)
    return collection


def _share_rates(collection: Collection) -> None:
    """Tables of one headset get one rate, though each one's time stamps give a slightly different one."""
    headsets = defaultdict(list)
    for index, (file, recording) in enumerate(zip(collection.files, collection.recordings, strict=True)):
        if file.lower().endswith(TABLES):
            headsets[frozenset(map(channel_key, recording.channels))].append(index)
    for members in headsets.values():
        rates = np.array([collection.recordings[index].rate_hz for index in members])
        is_usual = np.isin(rates, USUAL_RATES)
        for index in np.flatnonzero(~is_usual).tolist():
            near = np.abs(rates / rates[index] - 1) < 0.05
            shared = median_low(rates[near & is_usual if (near & is_usual).any() else near].tolist())
            recording = collection.recordings[members[index]]
            collection.recordings[members[index]] = replace(recording, rate_hz=shared)


def _with_progress(sources: Mapping[str, Any]) -> Iterable[tuple[str, Any]]:
    if len(sources) < 20:
        yield from sources.items()
        return
    with console.progress("reading", len(sources), "file") as bar:
        for item in sources.items():
            yield item
            bar.update()


def usual_channels(recordings: Sequence[Recording]) -> tuple[str, ...]:
    """The commonest set of channels (the smallest, in a tie), as its first recording spells and orders it."""
    sets = [frozenset(map(channel_key, recording.channels)) for recording in recordings]
    counts = Counter(sets)
    return recordings[sets.index(max(counts, key=lambda keys: (counts[keys], -len(keys))))].channels


def usual_rate(recordings: Sequence[Recording]) -> float:
    """The commonest rate; the lowest, in a tie."""
    counts = Counter(recording.rate_hz for recording in recordings)
    return max(counts, key=lambda rate: (counts[rate], -rate))
