"""From `config.data` to windows."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from eeg2img_jax import console
from eeg2img_jax.data import cache
from eeg2img_jax.data.collect import (
    Collection,
    collect,
    find_sources,
    read_options,
    usual_channels,
    usual_rate,
)
from eeg2img_jax.data.labels import expected_classes, label_for_model, label_for_training
from eeg2img_jax.data.windows import Piece, choose_window, cut_windows, find_pieces
from eeg2img_jax.errors import UserError
from eeg2img_jax.readers.demo import CYCLE_SAMPLES
from eeg2img_jax.readers.signals import LEAST_HZ
from eeg2img_jax.readers.text import counted, distinct, fold, listed
from eeg2img_jax.records import Recording, Windows

_NO_BEARING_ON_WINDOWS = ("eeg", "images", "image_size", "split")
_MOST_NOTES = 12


def load_windows(settings: ConfigDict, eeg: Any = None) -> Windows:
    """Labelled windows in µV, unfiltered. `eeg`, a source from Python, replaces `settings.eeg`."""
    sources = find_sources(settings.eeg if eeg is None else eeg, settings)
    key = None
    if all(isinstance(source, Path) for source in sources.values()):
        table = {"": Path(settings.label_table).expanduser()} if settings.label_table else {}
        bearing = {name: value for name, value in settings.items() if name not in _NO_BEARING_ON_WINDOWS}
        key = cache.cache_key(sources | table, bearing | {"expected": expected_classes(settings)})
    if key and (cached := cache.load_cached(key)):
        windows, notes = cached
    else:
        collection = collect(sources, read_options(settings))
        collection.refuse_unreadable(settings.skip_unreadable)
        windows, notes = labelled_windows(collection, settings)
        notes += collection.skipped() + collection.notes()
        if key:
            cache.save_cached(key, windows, notes)
    _say(notes)
    return windows


def labelled_windows(collection: Collection, settings: ConfigDict) -> tuple[Windows, list[str]]:
    """The windows that training would get, and notes on how they were cut."""
    recordings, notes = label_for_training(collection.recordings, collection.files, settings)
    classes = distinct(trial.name for recording in recordings for trial in recording.events)
    if len(classes) < 2:
        found = f"only the class {classes[0]}" if classes else "no classes"
        raise UserError(
            f"{listed(dict.fromkeys(collection.files), 3)}: {found}, and training needs two. Name files "
            "PERSON_CLASS, or set data.pattern, data.marker or data.label_table; see docs/recordings.md."
        )
    if len({recording.given_test is None for recording in recordings}) > 1:
        raise UserError("Some files bring their own split and others do not. Give data.eeg only one kind.")
    if 0 < settings.resample_hz < LEAST_HZ:
        raise UserError(f"data.resample_hz must be 0 or at least {LEAST_HZ}, not {settings.resample_hz:g}.")
    labelled = [recording for recording in recordings if recording.events]
    rate_hz, channels = settings.resample_hz or usual_rate(labelled), usual_channels(labelled)
    window = settings.window
    if not window:
        cycle = round(CYCLE_SAMPLES * rate_hz / recordings[0].rate_hz)
        window = cycle if collection.files[0] == "demo" else choose_window(recordings, rate_hz)
        notes.append(f"A window is {window:,} samples ({window / rate_hz:.3g} s); data.window changes that.")
    pieces = find_pieces(recordings, rate_hz)
    kept = [piece for piece in pieces if piece.length >= window]
    kept_classes = {fold(piece.name) for piece in kept}
    if lost := [name for name in classes if fold(name) not in kept_classes]:
        longest = max((piece.length for piece in pieces if fold(piece.name) not in kept_classes), default=0)
        refusal = (
            f"No window of {window:,} samples fits a trial of {listed(lost)}: the longest unbroken stretch "
            f"has {longest:,}. Lower data.window, set data.trial_seconds, or select with data.classes."
        )
        raise UserError("\n".join([refusal, *collection.notes()[:2]]))
    windows = cut_windows(
        recordings, collection.samples, kept, channels, rate_hz, window, settings.step or window
    )
    summary = (
        f"{counted(len(windows), 'window')} of {counted(len(channels), 'channel')} at {rate_hz:g} Hz, from "
        f"{counted(len(windows.recordings), 'recording')}. People: {listed(windows.people, 3)}. "
        f"Classes: {listed(windows.classes)}."
    )
    return windows, [summary, *notes, *_losses(recordings, kept, windows)]


def windows_for_model(
    paths: Sequence[str | Path],
    settings: ConfigDict,
    channels: Sequence[str],
    rate_hz: float,
    window: int,
    step: int,
) -> Windows:
    """Windows that a trained model can take, from any recordings. The label is -1 where a file gives none."""
    found: dict[Any, tuple[str, Any]] = {}
    for path in paths:
        for name, source in find_sources(path, settings).items():
            found.setdefault(source.resolve() if isinstance(source, Path) else name, (name, source))
    sources = dict(found.values())
    if len(sources) < len(found):  # Files in different folders share a name.
        sources = {
            source.as_posix() if isinstance(source, Path) else name: source for name, source in found.values()
        }
    if not sources:
        raise UserError("No recordings were given. Name at least one file or folder.")
    collection = collect(sources, replace(read_options(settings), channels=tuple(channels)))
    collection.refuse_unreadable(settings.skip_unreadable)
    recordings = []
    for recording, file in zip(collection.recordings, collection.files, strict=True):
        # The whole path, so that labels do not depend on how the file was reached.
        path = sources[file].absolute().as_posix() if isinstance(sources[file], Path) else file
        labelled = label_for_model(recording, path, settings)
        fits = any(piece.length >= window for piece in find_pieces([labelled], rate_hz))
        if not fits and not recording.in_trials and settings.labels == "auto" and not settings.classes:
            # These events come too thick to be the trials of this model.
            labelled = replace(labelled, in_trials=False).as_one_class("")
        recordings.append(labelled)
    pieces = find_pieces(recordings, rate_hz)
    kept = [piece for piece in pieces if piece.length >= window]
    if not kept:
        longest = max((piece.length for piece in pieces), default=0)
        raise UserError(
            f"{listed(sources, 3)}: the model needs {window:,} unbroken samples at {rate_hz:g} Hz, and the "
            f"longest trial has {longest:,}. Record for longer, or set data.trial_seconds."
        )
    windows = cut_windows(recordings, collection.samples, kept, channels, rate_hz, window, step or window)
    _say([*_losses(recordings, kept, windows), *collection.skipped(), *collection.notes()])
    return windows


def _losses(recordings: Sequence[Recording], kept: Sequence[Piece], windows: Windows) -> list[str]:
    """What was left out or changed on the way to `windows`."""
    notes, used = [], {piece.recording for piece in kept}
    trials = sum(len(recording.events) for recording in recordings)
    if short := trials - len({piece.trial for piece in kept}):
        notes.append(f"Left out, as no whole window fits: {short:,} of {counted(trials, 'trial')}.")
    groups = {
        "Left out, as they give no window": [r for index, r in enumerate(recordings) if index not in used],
        f"Resampled to {windows.rate_hz:g} Hz": [r for r in recordings if r.rate_hz != windows.rate_hz],
        "Channels that other files lack are left out of": [
            r for r in recordings if len(r.channels) > len(windows.channels)
        ],
    }
    return notes + [
        f"{what}: {listed((r.name for r in which), 3)}." for what, which in groups.items() if which
    ]


def _say(notes: Sequence[str]) -> None:
    for note in notes[:_MOST_NOTES]:
        console.say(note)
    if len(notes) > _MOST_NOTES:
        console.say(f"`eeg2img inspect` shows {counted(len(notes) - _MOST_NOTES, 'more note')}.")
