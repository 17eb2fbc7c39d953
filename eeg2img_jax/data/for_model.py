"""New recordings, cut as a trained model needs them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from eeg2img_jax.data.collect import (
    collect,
    find_sources,
    read_options,
)
from eeg2img_jax.data.labels import class_mapping, cut_trials
from eeg2img_jax.data.names import Naming, apply_pattern, guess_person
from eeg2img_jax.data.prepare import losses_on_the_way, say_notes
from eeg2img_jax.data.readers.text import fold, listed
from eeg2img_jax.data.records import Recording, Windows
from eeg2img_jax.data.windows import cut_windows, find_pieces
from eeg2img_jax.runtime.errors import UserError


def label_for_model(recording: Recording, file: str, settings: ConfigDict) -> Recording:
    """Trials as in training where this file has their events, and otherwise the whole recording."""
    naming = apply_pattern(settings.pattern, [file]) if settings.pattern else Naming("", [""], [""])
    mapping, table = class_mapping(settings), Path(settings.label_table).expanduser()
    recording = replace(recording, person=naming.people[0] or recording.person or guess_person(file))
    counts = Counter(fold(event.name) for event in recording.events)
    if mapping:
        has_trials = bool(mapping.keys() & counts.keys())
    else:
        has_trials = max(counts.values(), default=0) >= (1 if settings.labels == "events" else 2)
    has_trials &= settings.labels != "names" and not naming.classes[0] and not settings.label_table
    if table.is_file():
        from eeg2img_jax.data.label_table import apply_label_table

        from_table = apply_label_table(table, [recording], [file], partly=True)[0]
        recording, has_trials = (from_table, True) if from_table.events else (recording, False)
    if not (has_trials or recording.in_trials):
        recording = recording.as_one_class(naming.classes[0])
        # The timing of trials counts from an event, and this file has none.
        settings = ConfigDict(dict(settings) | {"trial_start": 0.0, "trial_seconds": 0.0})
    trials = cut_trials(recording, mapping, settings)
    return replace(recording, events=tuple(trial for trial in trials if trial.name or recording.in_trials))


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
    say_notes([*losses_on_the_way(recordings, kept, windows), *collection.skipped(), *collection.notes()])
    return windows
