"""What a file or folder of recordings holds."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np
from ml_collections import ConfigDict

from eeg2img_jax.data.collect import (
    Collection,
    collect,
    find_sources,
    read_options,
    usual_channels,
    usual_rate,
)
from eeg2img_jax.data.prepare import find_trials, labelled_windows
from eeg2img_jax.data.readers.channels import channel_key
from eeg2img_jax.data.readers.text import distinct, natural_order
from eeg2img_jax.data.split import make_split
from eeg2img_jax.data.split_pictures import split_pictures
from eeg2img_jax.runtime.errors import UserError

_MEDIAN_VALUES = 2**25


def summarise(source: str, settings: ConfigDict) -> dict[str, Any]:
    """The facts of `eeg2img inspect`. Only a source with no readable file is an error."""
    collection = collect(find_sources(source, settings), read_options(settings))
    collection.refuse_unreadable(skip=True)
    found, windows, split, problem, notes = None, None, None, None, list[str]()
    try:
        found = find_trials(collection, settings)
        notes = [*found.handling.sentences(), *found.notes]
        windows, notes = labelled_windows(collection, found, settings)
        split = (split_pictures if settings.paired else make_split)(windows, "auto", 0).kind
    except UserError as error:
        problem = str(error)
    # Where nothing can be trained on, all that was read is described, save for copies.
    left_out = dict(found.handling.copies) if found else {}
    names = set(windows.recordings if windows else (r.name for r in collection.recordings)) - set(left_out)
    used = [index for index, recording in enumerate(collection.recordings) if recording.name in names]
    recordings = [collection.recordings[index] for index in used]
    labelled = [found.recordings[index] for index in used] if found else []
    channels = usual_channels(recordings)
    events = Counter(event.name for recording in recordings for event in recording.events if event.name)
    trials = Counter(trial.name for recording in labelled for trial in recording.events)
    return {
        "recordings": [recording.name for recording in recordings],
        "people": list(distinct(recording.person for recording in labelled or recordings)),
        "classes": list(distinct(trials.elements())),
        "channels": list(channels),
        "other_channels": list(dict.fromkeys(name for r in recordings for name in r.left_out)),
        "rate_hz": usual_rate(recordings),
        "samples": sum(recording.samples for recording in recordings),
        "seconds": [recording.samples / recording.rate_hz for recording in recordings],
        "trials": trials.total(),
        "windows": len(windows) if windows else 0,
        "pictures": len(windows.pictures) if windows else 0,
        "copies": left_out,
        "non_classes": list(found.handling.non_classes) if found else [],
        "events": {name: events[name] for name in sorted(events, key=natural_order)},
        "gaps": sum(len(recording.gaps) for recording in recordings),
        "median_uv": _medians(collection, used, channels),
        "split": split,
        "problem": problem,
        "unreadable": collection.unreadable,
        "notes": notes + collection.notes(),
    }


def _medians(collection: Collection, used: list[int], channels: tuple[str, ...]) -> dict[str, float | None]:
    """Exact, except in sets so large that only every few samples are taken."""
    stride = sum(recording.x.size for recording in collection.recordings) // _MEDIAN_VALUES + 1
    values = defaultdict(list)
    for index in used:
        for name, row in zip(
            collection.recordings[index].channels, collection.samples(index)[:, ::stride], strict=True
        ):
            values[channel_key(name)].append(row[np.isfinite(row)])
    joined = ((name, np.concatenate(values[channel_key(name)])) for name in channels)
    return {name: float(f"{np.median(row):.7g}") if row.size else None for name, row in joined}
