"""From `config.data` to windows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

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
from eeg2img_jax.data.copies import use_once
from eeg2img_jax.data.labels import expected_classes, label_for_training
from eeg2img_jax.data.readers.demo import CYCLE_SAMPLES
from eeg2img_jax.data.readers.signals import LEAST_HZ
from eeg2img_jax.data.readers.text import counted, distinct, fold, listed
from eeg2img_jax.data.records import Handling, Recording, Windows
from eeg2img_jax.data.timeline import (
    Seconds,
    count_overlapping_trials,
    in_time_order,
    with_places,
    with_slid_trials_joined,
)
from eeg2img_jax.data.windows import Piece, choose_window, cut_windows, find_pieces
from eeg2img_jax.runtime import console
from eeg2img_jax.runtime.errors import UserError

_NO_BEARING_ON_WINDOWS = ("eeg", "images", "image_size", "split")
_MOST_NOTES = 12


def load_windows(settings: ConfigDict, eeg: Any = None) -> Windows:
    """Labelled windows in µV, unfiltered. `eeg`, a source from Python, replaces `settings.eeg`."""
    if settings.test and not settings.paired and settings.split not in ("auto", "person", "recording"):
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
        windows, notes = labelled_windows(collection, find_trials(collection, settings), settings)
        notes += collection.skipped() + collection.notes()
        if key:
            cache.save_cached(key, windows, notes)
    say_notes(notes)
    return windows


class Trials(NamedTuple):
    """A set, ready to be cut. `recordings` are the collection's, with the trials to use as their events."""

    recordings: list[Recording]
    handling: Handling
    notes: list[str]
    tested: set[str]  # the recordings of `data.test`
    lines: Mapping[int, Seconds]  # by recording; empty unless trials of files overlap


def find_trials(collection: Collection, settings: ConfigDict) -> Trials:
    """Labels the recordings, and leaves out what they hold twice."""
    recordings, handling, notes = label_for_training(collection.recordings, collection.files, settings)
    added = [
        replace(r, notes=r.notes[len(read.notes) :])
        for r, read in zip(recordings, collection.recordings, strict=True)
    ]
    notes += replace(collection, recordings=added).notes()  # A label table adds notes on its alignment.
    tested = chosen_for_test(recordings, collection.files, settings.test)
    labelled = [recording for recording in recordings if recording.events]
    apart = [r for r in labelled if settings.paired and r.given_test is not None and not r.origins]
    no_onsets = any(recording.in_trials for recording in apart)
    if apart or not (settings.tidy and labelled):
        return Trials(recordings, replace(handling, no_onsets=no_onsets), notes, tested, {})
    unique = use_once(collection.recordings, recordings, collection.samples, usual_channels(labelled), tested)
    copies = tuple((recordings[copy].name, recordings[kept].name) for copy, kept in unique.copies.items())
    if copies:
        notes.append(f"Left out: {listed((f'{copy} (a copy of {kept})' for copy, kept in copies), 5)}.")
    handling = replace(handling, copies=copies, copied_trials=unique.copied_trials)
    recordings = [
        in_time_order(recording, unique.seconds[index]) if index in unique.seconds else recording
        for index, recording in enumerate(unique.recordings)
    ]
    return Trials(recordings, handling, notes, tested, unique.seconds)


def labelled_windows(
    collection: Collection, trials: Trials, settings: ConfigDict
) -> tuple[Windows, list[str]]:
    """The windows that training would get, and notes on how they were cut."""
    recordings, handling, notes = trials.recordings, trials.handling, list(trials.notes)
    labelled = [recording for recording in recordings if recording.events]
    classes = distinct(trial.name for recording in recordings for trial in recording.events)
    files, causes = listed(dict.fromkeys(collection.files), 3), replace(handling, timing=None).sentences()
    if settings.paired and not labelled:
        raise UserError(
            f"{files} names no pictures. Give `picture` in the npz or the label table, or `stim_file` in "
            "BIDS; see docs/pairs.md."
        )
    if len(classes) < 2 and not settings.paired:
        found = f"only the class {classes[0]}" if classes else "no classes"
        refusal = (
            f"{files}: {found}, and training needs two. Name files PERSON_CLASS, or set data.pattern, "
            "data.marker or data.label_table; see docs/recordings.md."
        )
        raise UserError("\n".join([refusal, *causes]))
    if len({recording.given_test is None for recording in recordings}) > 1:
        raise UserError("Some files bring their own split and others do not. Give data.eeg only one kind.")
    if 0 < settings.resample_hz < LEAST_HZ:
        raise UserError(f"data.resample_hz must be 0 or at least {LEAST_HZ}, not {settings.resample_hz:g}.")
    rate_hz, channels = settings.resample_hz or usual_rate(labelled), usual_channels(labelled)
    window = settings.window
    if not window:
        cycle = round(CYCLE_SAMPLES * rate_hz / recordings[0].rate_hz)
        fixed = bool(
            settings.paired or (settings.find_timing and (settings.trial_seconds or handling.timing))
        )
        window = cycle if collection.files[0] == "demo" else choose_window(recordings, rate_hz, fixed)
        notes.append(f"A window is {window:,} samples ({window / rate_hz:.3g} s); data.window changes that.")
    pieces = find_pieces(recordings, rate_hz)
    kept = [piece for piece in pieces if piece.length >= window]
    kept_classes = {fold(name) for name in {piece.name for piece in kept}}
    lost = [] if settings.paired else [name for name in classes if fold(name) not in kept_classes]
    if lost or not kept:
        longest = max((piece.length for piece in pieces if fold(piece.name) not in kept_classes), default=0)
        refusal = (
            f"No window of {window:,} samples fits a trial of {listed(lost or [files])}: the longest "
            f"unbroken stretch has {longest:,}. Lower data.window, set data.trial_seconds, or select with "
            "data.classes."
        )
        raise UserError("\n".join([refusal, *collection.notes()[:2]]))
    windows = cut_windows(
        recordings, collection.samples, kept, channels, rate_hz, window, settings.step or window
    )
    windows = _with_origins(windows, collection, trials, kept, settings)
    summary = (
        f"{counted(len(windows), 'window')} of {counted(len(channels), 'channel')} at {rate_hz:g} Hz, from "
        f"{counted(len(windows.recordings), 'recording')}. People: {listed(windows.people, 3)}. "
        + (
            f"Pictures: {len(windows.pictures):,}."
            if settings.paired
            else f"Classes: {listed(windows.classes)}."
        )
    )
    losses = losses_on_the_way(recordings, kept, windows)
    return windows, [summary, *windows.handling.sentences(), *notes, *losses]


def _with_origins(
    windows: Windows, collection: Collection, trials: Trials, kept: Sequence[Piece], settings: ConfigDict
) -> Windows:
    """Adds what the windows' trials know: the test part, the event's time, and the overlaps."""
    used = sorted({piece.recording for piece in kept})
    chosen = tuple(index for index, name in enumerate(windows.recordings) if name in trials.tested)
    if trials.tested and not 0 < len(chosen) < len(used):
        raise UserError(
            f"data.test={settings.test} leaves nothing to {'train' if chosen else 'test'} on, once copies "
            "and recordings that give no window are left out. Choose other recordings."
        )
    times = set()
    for index in used:
        read, timing = collection.recordings[index], trials.handling.timing
        start = timing[0] if timing and not read.in_trials else settings.trial_start
        times.add(round(read.event_seconds - start, 4))
    # A trial that gives several windows, or a whole file, has no one moment in a window.
    is_locked = len(times) == 1 and len(windows) == windows.trial.max() + 1
    windows = replace(windows, test_recordings=chosen, event_seconds=times.pop() + 0.0 if is_locked else None)
    if trials.lines:
        windows = with_places(windows, [(trials.lines[i], trials.recordings[i].rate_hz) for i in used])
    overlapping = count_overlapping_trials(windows) if settings.tidy else 0
    windows = with_slid_trials_joined(windows) if trials.lines else windows
    return replace(windows, handling=replace(trials.handling, overlapping_trials=overlapping))


def losses_on_the_way(recordings: Sequence[Recording], kept: Sequence[Piece], windows: Windows) -> list[str]:
    """What was left out or changed on the way to `windows`."""
    notes, used = [], {piece.recording for piece in kept}
    trials = sum(len(recording.events) for recording in recordings)
    if short := trials - len({piece.trial for piece in kept}):
        notes.append(f"Left out, as no whole window fits: {short:,} of {counted(trials, 'trial')}.")
    copies = dict(windows.handling.copies)
    unused = [r for index, r in enumerate(recordings) if index not in used and r.name not in copies]
    recordings = [r for r in recordings if r.name not in copies]
    groups = {
        "Left out, as they give no window": unused,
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
