"""Any file or Python object to recordings. Each format's libraries load only when it is met."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from eeg2img_jax.data.readers import arrays, mne_objects, things
from eeg2img_jax.data.readers.fieldtrip import fieldtrip_structs, from_fieldtrip
from eeg2img_jax.data.readers.paths import ARRAYS, TABLES, bids_root, events_beside, holds_events, suffix_of
from eeg2img_jax.data.readers.signals import ReadOptions, checked
from eeg2img_jax.data.records import Recording
from eeg2img_jax.runtime.errors import UserError


def read_recordings(source: Any, name: str, options: ReadOptions) -> list[Recording]:
    """The recordings in a Path, a mapping of arrays, a Raw or an Epochs, each named after `name`."""
    place = source if isinstance(source, Path) else name
    try:
        found = _with_sidecars(source, options) if isinstance(source, Path) else _read_object(source, options)
        return [checked(replace(recording, name=name + recording.name)) for recording in found]
    except UserError as error:
        raise type(error)(f"{place} {error}") from None
    except Exception as error:  # The libraries raise all kinds on a damaged file.
        raise UserError(f"{place} {_cause_and_way_out(error)}") from error


def _cause_and_way_out(error: Exception) -> str:
    cause = " ".join(str(error).split())[:240] or type(error).__name__
    if isinstance(error, MemoryError):
        return "claims more samples than fit in memory. If it is really so large, save it in parts."
    if isinstance(error, ImportError) or "pip install" in str(error):
        return f"needs a further package ({cause}). Install that."
    if isinstance(error, FileNotFoundError):
        return f"needs a file that is missing ({cause}). Keep its files together, under their first names."
    if isinstance(error, PermissionError):
        return f"may not be read ({cause}). Change its permissions, or close the program that has it open."
    return f"cannot be read ({cause}). If it is damaged, copy it again; if it is no recording, move it."


def _with_sidecars(path: Path, options: ReadOptions) -> list[Recording]:
    """A file reads the same wherever it lies, but for what the files beside it say."""
    if holds_events(path):
        raise UserError(
            "holds events, not EEG. Give the recording: events named after it are found beside it."
        )
    if things.is_things(path):
        return things.read_things(path, options)
    if root := bids_root(path):
        from eeg2img_jax.data.readers.bids import Sidecars

        sidecars = Sidecars(path, root)
        found = [sidecars.describe(recording) for recording in _read_file(path, sidecars.options(options))]
        events = sidecars.find("events")
    else:
        found, events = _read_file(path, options), events_beside(path)
    if events and len(found) == 1:
        from eeg2img_jax.data.readers.event_files import with_events_of

        return [with_events_of(events, found[0], path, options)]
    return found


def _read_file(path: Path, options: ReadOptions) -> list[Recording]:
    suffix = suffix_of(path)
    if path.is_file() and not path.stat().st_size:
        raise UserError("is empty. Copy it again, or move it.")
    if suffix in ARRAYS:
        return _read_object(arrays.load_arrays(path), options)
    if suffix in TABLES:
        from eeg2img_jax.data.readers.headsets import read_signal_table

        return read_signal_table(path, options)
    if suffix == ".xdf":
        from eeg2img_jax.data.readers.xdf import read_xdf

        return [read_xdf(path, options)]
    if suffix in (".xls", ".ods"):
        raise UserError("is a kind of spreadsheet that is not read. Save it as .xlsx or CSV.")
    from eeg2img_jax.data.readers.mne_files import read_with_mne

    return [read_with_mne(path, options)]


def _read_object(source: Any, options: ReadOptions) -> list[Recording]:
    if isinstance(source, Recording):
        return [source]
    if isinstance(source, Mapping) and (structs := fieldtrip_structs(source)):
        found = {name: from_fieldtrip(struct, options) for name, struct in structs.items()}
        return [replace(recording, name=f":{name}" * (len(found) > 1)) for name, recording in found.items()]
    if isinstance(source, Mapping):
        return arrays.from_arrays(source, options)
    import mne

    if isinstance(source, mne.io.BaseRaw):
        return [mne_objects.from_raw(source, options)]
    if isinstance(source, mne.BaseEpochs):
        return [mne_objects.from_epochs(source, options)]
    raise UserError(
        f"is of type {type(source).__name__}. Give a dict with x, y and rate_hz, an MNE Raw or Epochs, or a "
        "list of those."
    )
