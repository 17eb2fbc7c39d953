"""From `config.data` to windows."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from eeg2img_jax.data import cache
from eeg2img_jax.data.chosen import chosen_for_test
from eeg2img_jax.data.collect import (
    Collection,
    collect,
    find_sources,
    read_options,
    usual_channels,
    usual_rate,
)
from eeg2img_jax.data.labels import expected_classes, label_for_training
from eeg2img_jax.data.readers.demo import CYCLE_SAMPLES
from eeg2img_jax.data.readers.signals import LEAST_HZ
from eeg2img_jax.data.readers.text import counted, distinct, fold, listed
from eeg2img_jax.data.records import Recording, Windows
from eeg2img_jax.data.windows import Piece, choose_window, cut_windows, find_pieces
from eeg2img_jax.runtime import console
from eeg2img_jax.runtime.errors import UserError

_NO_BEARING_ON_WINDOWS = ("eeg", "images", "image_size", "split")
_MOST_NOTES = 12


def load_windows(settings: ConfigDict, eeg: Any = None) -> Windows:
    """Labelled windows in µV, unfiltered. `eeg`, a source from Python, replaces `settings.eeg`."""
    if settings.test and settings.split not in ("auto", "person", "recording"):
        raise UserError(
            f"data.test holds out whole recordings, and data.split={settings.split} does not. Drop one."
        )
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
    say_notes(notes)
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
    tested = chosen_for_test(recordings, collection.files, settings.test)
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
    chosen = tuple(index for index, name in enumerate(windows.recordings) if name in tested)
    windows = replace(windows, test_recordings=chosen)
    summary = (
        f"{counted(len(windows), 'window')} of {counted(len(channels), 'channel')} at {rate_hz:g} Hz, from "
        f"{counted(len(windows.recordings), 'recording')}. People: {listed(windows.people, 3)}. "
        f"Classes: {listed(windows.classes)}."
    )
    return windows, [summary, *notes, *losses_on_the_way(recordings, kept, windows)]


def losses_on_the_way(recordings: Sequence[Recording], kept: Sequence[Piece], windows: Windows) -> list[str]:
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


def say_notes(notes: Sequence[str]) -> None:
    for note in notes[:_MOST_NOTES]:
        console.say(note)
    if len(notes) > _MOST_NOTES:
        console.say(f"`eeg2img inspect` shows {counted(len(notes) - _MOST_NOTES, 'more note')}.")
