"""New recordings, cut as a trained model needs them."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from eeg2img_jax.data.collect import Collection, collect, find_sources, read_options
from eeg2img_jax.data.labels import class_mapping, cut_trials
from eeg2img_jax.data.names import Naming, apply_pattern, guess_person
from eeg2img_jax.data.prepare import losses_on_the_way, say_notes
from eeg2img_jax.data.readers.text import distinct, fold, listed
from eeg2img_jax.data.records import Recording, Windows
from eeg2img_jax.data.timing import Timing
from eeg2img_jax.data.windows import cut_windows, find_pieces
from eeg2img_jax.runtime.errors import UserError


@dataclass(frozen=True)
class Cutter:
    """What a model takes. `settings` are its `data` keys, with the user's changes."""

    settings: ConfigDict
    channels: Sequence[str]
    rate_hz: float
    window: int
    classes: Sequence[str] = ()
    timing: Timing = Timing()  # noqa: RUF009 (it is frozen)
    changed: frozenset[str] = frozenset()  # the keys that the user gave for these very files

    @property
    def step(self) -> int:
        return self.settings.step or self.window

    @property
    def trial_start(self) -> float:
        return self.settings.trial_start if self.timing.trial_start is None else self.timing.trial_start

    @property
    def trial_seconds(self) -> float:
        """0 lets an event last as long as it says, or until the next."""
        fixed = self.timing.needs_onsets or self.timing.trial_start is not None
        return self.settings.trial_seconds or self.timing.trial_seconds * fixed

    def read(self, paths: Sequence[str | Path], trained_on: tuple[str, str] = ("", "")) -> Windows:
        """The label is -1 where a file gives none. `trained_on` is training's `data.eeg` and its table."""
        sources = _sources(paths, self.settings)
        options = replace(read_options(self.settings), rate_is_fallback="data.rate_hz" not in self.changed)
        collection = collect(sources, replace(options, channels=tuple(self.channels)))
        collection.refuse_unreadable(self.settings.skip_unreadable)
        # Whole paths, so that labels do not depend on how a file was reached.
        places = [
            sources[file] if isinstance(sources[file], Path) else Path(file) for file in collection.files
        ]
        files = [place.absolute().as_posix() for place in places]
        tabled = self._from_table(collection.recordings, files, *trained_on)
        recordings = [
            self._with_trials(*each) for each in zip(collection.recordings, files, tabled, strict=True)
        ]
        windows, notes = self.cut(replace(collection, recordings=recordings))
        say_notes([*notes, *collection.skipped(), *collection.notes()])
        return windows

    def cut(self, collection: Collection) -> tuple[Windows, list[str]]:
        """Windows from recordings whose events are their trials, and notes on what was lost."""
        recordings = collection.recordings
        pieces = find_pieces(recordings, self.rate_hz)
        kept = [piece for piece in pieces if piece.length >= self.window]
        if not kept:
            longest = max((piece.length for piece in pieces), default=0)
            raise UserError(
                f"{listed(dict.fromkeys(collection.files), 3)}: the model needs {self.window:,} unbroken "
                f"samples at {self.rate_hz:g} Hz, and the longest trial has {longest:,}. Record for longer, "
                "or set data.trial_seconds."
            )
        windows = cut_windows(
            recordings, collection.samples, kept, self.channels, self.rate_hz, self.window, self.step
        )
        return windows, losses_on_the_way(recordings, kept, windows)

    def at_events(self, recording: Recording, mapping: dict[str, str]) -> Recording:
        """Each event becomes a trial, timed as in training."""
        timed = self.settings
        if not recording.in_trials:
            # Rounded up, so that at another rate the trial still holds its window.
            seconds = math.ceil(self.trial_seconds * recording.rate_hz - 1e-6) / recording.rate_hz
            timed = self._timed(self.trial_start, timed.trial_seconds or seconds)
        elif self.timing.trial_start is not None:
            timed = self._timed(max(self.trial_start + recording.event_seconds, 0.0), timed.trial_seconds)
        trials = cut_trials(recording, mapping, timed)
        return replace(
            recording, events=tuple(t for t in trials if t.name or t.picture or recording.in_trials)
        )

    def whole(self, recording: Recording, name: str = "") -> Recording:
        """One trial from start to end. The timing of trials counts from an event, and here is none."""
        recording = replace(recording, in_trials=False).as_one_class(name)
        timed = self.settings if self.timing.files_are_trials else self._timed(0.0, 0.0)
        return replace(recording, events=tuple(cut_trials(recording, class_mapping(self.settings), timed)))

    def _timed(self, start: float, seconds: float) -> ConfigDict:
        return ConfigDict(dict(self.settings) | {"trial_start": start, "trial_seconds": seconds})

    def _from_table(
        self, recordings: Sequence[Recording], files: Sequence[str], eeg: str, earlier_table: str
    ) -> list[Recording | None]:
        """Each recording with the trials that a label table gives it, if one does."""
        table, chosen = self.settings.label_table, list(range(len(files)))
        if not table and eeg and Path(earlier_table).expanduser().is_file():
            # Training's table is about training's files, whatever other files are called.
            home, table = Path(eeg).expanduser().resolve(), earlier_table
            chosen = [index for index in chosen if Path(files[index]).resolve().is_relative_to(home)]
        if not (table and chosen):
            return [None] * len(files)
        from eeg2img_jax.data.label_table import apply_label_table  # pandas is slow to import

        given = Path(table).expanduser(), [recordings[i] for i in chosen], [files[i] for i in chosen]
        settings = dict(self.settings)
        if self.settings.label_table and "data.label_offset" not in self.changed:
            settings["label_offset"] = "auto"  # training's offset was that of another log
        found = apply_label_table(*given, partly=True, settings=settings)
        if not any(recording.events for recording in found):
            # It may have no file column; otherwise this says what is wrong.
            found = apply_label_table(*given, settings=settings)
        by_index = {index: each for index, each in zip(chosen, found, strict=True) if each.events}
        return [by_index.get(index) for index in range(len(files))]

    def _with_trials(self, recording: Recording, file: str, tabled: Recording | None) -> Recording:
        settings, mapping = self.settings, class_mapping(self.settings)
        naming = apply_pattern(settings.pattern, [file]) if settings.pattern else Naming("", [""], [""])
        recording = tabled or recording
        recording = replace(
            recording, person=naming.people[0] or recording.person or guess_person(recording.name)
        )
        if settings.paired and (shown := tuple(event for event in recording.events if event.picture)):
            return self.at_events(replace(recording, events=shown), mapping)
        if recording.in_trials or tabled:
            return self.at_events(recording, mapping)
        by_name = settings.labels == "names" or bool(naming.classes[0])
        if not by_name and (chosen := self._trial_events(recording)):
            marked = self.at_events(recording, chosen)
            fits = any(piece.length >= self.window for piece in find_pieces([marked], self.rate_hz))
            # Events that come too thick for a window are not the trials of a model that slides.
            if fits or self.timing.needs_onsets or settings.labels != "auto" or mapping:
                return marked
        is_one_trial = recording.samples / recording.rate_hz < 2 * (self.trial_start + self.trial_seconds)
        if self.timing.needs_onsets and not (self.timing.files_are_trials and (is_one_trial or by_name)):
            names = distinct(event.name for event in recording.events)
            has = f"only the events {listed(names, 5)}" if names else "no events"
            raise UserError(
                f"{recording.name} has {has}, and this model needs the onset of each trial: it reads a "
                "response that is locked to the stimulus. Give a file with markers, or point to them with "
                "--config.data.marker, data.classes or data.label_table."
            )
        return self.whole(recording, naming.classes[0])

    def _trial_events(self, recording: Recording) -> dict[str, str]:
        """The events that begin trials, from their folded names to their classes."""
        mapping, ignored = class_mapping(self.settings), set(map(fold, self.timing.ignored_events))
        names = {fold(event.name): event.name for event in recording.events if event.name}
        if mapping.keys() & names.keys():
            return mapping
        names = {folded: name for folded, name in names.items() if folded not in ignored}
        counts = Counter(fold(event.name) for event in recording.events if fold(event.name) in names)
        if names.keys() & set(map(fold, self.classes)) or self.settings.labels == "events":
            return names
        if self.timing.needs_onsets:
            return names if counts.total() > 1 else {}
        return names if max(counts.values(), default=0) > 1 and not mapping else {}


def _sources(paths: Sequence[str | Path], settings: ConfigDict) -> dict[str, Any]:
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
    return sources
