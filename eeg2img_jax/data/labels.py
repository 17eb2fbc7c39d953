"""Each recording's person, and its trials with their classes."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ml_collections import ConfigDict

from eeg2img_jax.data.markers import find_non_classes, find_timing, usual_spacings, with_lengths
from eeg2img_jax.data.names import Naming, apply_pattern, guess_naming, guess_person
from eeg2img_jax.data.readers.picture_classes import class_folders
from eeg2img_jax.data.readers.text import distinct, fold, listed
from eeg2img_jax.data.records import Event, Handling, Recording
from eeg2img_jax.runtime.errors import UserError

_PICTURE_SECONDS = 0.8  # The response to a picture lasts that long, however soon the next one comes.


def class_mapping(settings: ConfigDict) -> dict[str, str]:
    """`data.classes`, from folded old names to new ones."""
    mapping: dict[str, str] = {}
    for item in filter(str.strip, settings.classes.split(",")):
        old, equals, new = (part.strip() for part in item.partition("="))
        if not old or (equals and not new) or fold(old) in mapping:
            raise UserError(
                f"data.classes has {item.strip()!r}. Name each class once, as in cat,dog or 1=cat,2=dog."
            )
        mapping[fold(old)] = new or old
    return mapping


def expected_classes(settings: ConfigDict) -> list[str]:
    """Names that settle which part of a path is the class."""
    return sorted(class_mapping(settings) or {fold(path.name) for path in class_folders(settings.images)})


def label_for_training(
    recordings: Sequence[Recording], files: Sequence[str], settings: ConfigDict
) -> tuple[list[Recording], Handling, list[str]]:
    """The recordings with their people, and with labelled trials as their events; what was decided; notes."""
    expected = [] if settings.paired else expected_classes(settings)
    naming = apply_pattern(settings.pattern, files, expected) if settings.pattern else None
    named = [bool(p or c) for p, c in zip(naming.people, naming.classes, strict=True)] if naming else []
    if unmatched := [file for file, found in zip(files, named, strict=False) if not found]:
        raise UserError(
            f"data.pattern={settings.pattern} does not match {listed(unmatched, 5)}. Mend either."
        )
    if settings.label_table:
        from eeg2img_jax.data.label_table import apply_label_table

        origin = settings.label_table
        labelled = apply_label_table(Path(origin).expanduser(), recordings, files, settings=settings)
    elif not settings.paired and (by_name := _naming_of_classes(recordings, files, naming, settings)):
        if unmatched := [file for file, name in zip(files, by_name.classes, strict=True) if not name]:
            raise UserError(
                f"{listed(unmatched, 5)}: not named {by_name.pattern} as the other files are. Rename or move "
                "them, or set data.pattern."
            )
        origin, naming = f"names, as {by_name.pattern} (data.pattern changes that)", naming or by_name
        labelled = [r.as_one_class(name) for r, name in zip(recordings, by_name.classes, strict=True)]
    else:
        origin, labelled = "the files' own events and labels", list(recordings)

    mapping = class_mapping(settings)
    offered = distinct(event.name for recording in labelled for event in recording.events)
    known = set(map(fold, offered))
    if unknown := [name for name in mapping if name not in known]:
        raise UserError(
            f"data.classes names {listed(unknown)}, but the recordings have {listed(offered, 30)}."
        )
    handling = _decide(labelled, set(mapping), known, settings)
    unselected = tuple(name for name in offered if mapping and fold(name) not in mapping)
    handling = replace(handling, unused_events=handling.non_classes + unselected)
    result, spacings = [], usual_spacings(labelled) if settings.tidy else None
    for index, recording in enumerate(labelled):
        stated = naming.people[index] if naming else ""
        guessed = stated if naming else guess_person(files[index])
        person = (stated if settings.pattern else "") or recording.person or guessed
        trials = cut_trials(recording, mapping, settings, handling, spacings)
        if settings.paired:
            trials = [trial for trial in trials if trial.picture and (trial.name or not mapping)]
        else:
            trials = [trial for trial in trials if trial.name]
        result.append(replace(recording, person=person, events=tuple(trials)))
    notes = [f"Classes come from {origin}."] if offered else []
    return result, handling, notes


def _decide(
    recordings: Sequence[Recording], named: set[str], offered: set[str], settings: ConfigDict
) -> Handling:
    """What the user left open: which markers are classes, and the timing of trials."""
    if settings.paired:
        return Handling(tidy=settings.tidy)
    non_classes = find_non_classes(recordings) if settings.tidy and not named else ()
    is_open = settings.find_timing and not (settings.trial_start or settings.trial_seconds or settings.window)
    timing = find_timing(recordings, named or offered - set(map(fold, non_classes))) if is_open else None
    return Handling(non_classes=non_classes, timing=timing, tidy=settings.tidy)


def _naming_of_classes(
    recordings: Sequence[Recording], files: Sequence[str], given: Naming | None, settings: ConfigDict
) -> Naming | None:
    """The naming that gives the classes, or None if events do."""
    if settings.labels == "events":
        return None
    if given and any(given.classes):
        return given
    expected = expected_classes(settings)
    naming = guess_naming(files, expected)
    if settings.labels == "names" and not naming:
        raise UserError(f"{listed(files, 3)}: no class in these names. Set data.pattern, as in {{class}}_*.")
    counts = [Counter(fold(event.name) for event in r.events if event.name) for r in recordings]
    events = {name for count in counts for name in count}
    if settings.labels == "names" or not naming or not events:
        return naming
    names = set(map(fold, naming.classes))
    if len(names) < 2 or all(r.in_trials and count for r, count in zip(recordings, counts, strict=True)):
        return None
    name_hits, event_hits = len(names.intersection(expected)), len(events.intersection(expected))
    events_recur = any(sum(times > 1 for times in count.values()) > 1 for count in counts)
    if len(events) < 2 or (name_hits > event_hits and not (events_recur and event_hits > 1)):
        return naming
    any_names_fit = naming.pattern.removesuffix("_*") == "{class}"
    if events_recur or event_hits > name_hits or any_names_fit or all(len(count) == 1 for count in counts):
        return None
    raise UserError(
        f"Classes could come from the files' names ({listed(distinct(naming.classes), 4)}) or from their "
        f"events ({listed(sorted(events), 4)}). Set --config.data.labels to names or events."
    )


def cut_trials(
    recording: Recording,
    mapping: dict[str, str],
    settings: ConfigDict,
    handling: Handling | None = None,
    spacings: Mapping[str, float] | None = None,
) -> list[Event]:
    """A trial for each event. One that `mapping` does not select, or that is no class, gets no name.

    `spacings` are the `usual_spacings` of the set that the recording belongs to.
    """
    handling = handling or Handling()
    chosen = None if recording.in_trials else handling.timing
    trial_start, trial_seconds = chosen or (settings.trial_start, settings.trial_seconds)
    shift, fixed = round(trial_start * recording.rate_hz), round(trial_seconds * recording.rate_hz)
    non_classes = set(map(fold, handling.non_classes))
    if recording.in_trials:
        events = list(recording.events)
    elif settings.paired:
        least = round(_PICTURE_SECONDS * recording.rate_hz)
        events = [
            event._replace(length=max(event.length, least)) for event in dict.fromkeys(recording.events)
        ]
    else:
        events = with_lengths(recording, spacings or {})
    trials = []
    for event in events:
        start, end, name = event.start, event.start + event.length, fold(event.name)
        first, last = (start, end) if recording.in_trials else (0, recording.samples)
        stop = min(start + shift + fixed if fixed else end, last, recording.samples)
        # A trial that began before the data would be out of step with the others.
        size = max(stop - start - shift, 0) if start + shift >= first else 0
        name = mapping.get(name, "") if mapping else "" if name in non_classes else event.name
        trials.append(event._replace(start=start + shift, length=size, name=name))
    return trials
