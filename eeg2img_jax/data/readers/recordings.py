"""Any file or Python object to recordings. Each format's libraries load only when it is met."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from eeg2img_jax.data.readers import arrays, mne_objects
from eeg2img_jax.data.readers.paths import ARRAYS, TABLES, suffix_of
from eeg2img_jax.data.readers.signals import ReadOptions, checked
from eeg2img_jax.data.records import Recording
from eeg2img_jax.runtime.errors import UserError


def read_recordings(source: Any, name: str, options: ReadOptions) -> list[Recording]:
    """The recordings in a Path, a mapping of arrays, a Raw or an Epochs, each named after `name`."""
    place = source if isinstance(source, Path) else name
    try:
        found = _read_file(source, options) if isinstance(source, Path) else _read_object(source, options)
        return [checked(replace(recording, name=name + recording.name)) for recording in found]
    except UserError as error:
        raise UserError(f"{place} {error}") from None
    except MemoryError:
        raise UserError(
            f"{place} claims more samples than fit in memory. Export it again, in parts if it is so large."
        ) from None
    except Exception as error:  # The libraries raise all kinds on a damaged file.
        cause = " ".join(str(error).split())[:200] or type(error).__name__
        raise UserError(f"{place} cannot be read ({cause}). Export it again, as EDF if you can.") from error


def _read_file(path: Path, options: ReadOptions) -> list[Recording]:
    if path.is_file() and not path.stat().st_size:
        raise UserError("is empty. Copy or export it again.")
    if suffix_of(path) in ARRAYS:
        return arrays.from_arrays(arrays.load_arrays(path), options)
    if suffix_of(path) in TABLES:
        from eeg2img_jax.data.readers.headsets import read_signal_table

        return read_signal_table(path, options)
    if suffix_of(path) in (".xlsx", ".xls", ".ods"):
        raise UserError("is a spreadsheet. Save it as CSV in UTF-8.")
    from eeg2img_jax.data.readers.mne_files import read_with_mne

    return [read_with_mne(path, options)]


def _read_object(source: Any, options: ReadOptions) -> list[Recording]:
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
