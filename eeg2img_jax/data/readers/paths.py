"""Which files are recordings, and which other files belong to them."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from eeg2img_jax.data.readers.text import natural_order
from eeg2img_jax.runtime.errors import UserError

TABLES = (".csv", ".tsv", ".txt")
ARRAYS = (".npz", ".npy", ".mat", ".pkl", ".pickle")
_FOLDER_FORMATS = (".mff", ".ds", ".mefd")
_ONE_FILE = (*TABLES, *ARRAYS, ".edf", ".bdf", ".gdf")
_MNE = (".vhdr", ".ahdr", ".fif", ".fif.gz", ".set", ".cnt", ".nxe", ".nedf", ".ns3", ".lay", ".cdt", ".data")
# Recordings in their own right, unless a header of the same name stands beside them.
_MAYBE_DATA = (".eeg", ".dat")
_RECORDINGS = (*_ONE_FILE, *_MNE, *_FOLDER_FORMATS, *_MAYBE_DATA)
_PAPERWORK = re.compile(r"(?:readme|licen[sc]e|changes|notes?|sha\d*sums)\.txt")
_EVENTS_ENDING = re.compile(
    r"(?:[-_](?:eve|annot)\.(?:fif(?:\.gz)?|txt|lst|csv)|\.eve|_intervalmarker\.csv)$", re.IGNORECASE
)
# What MNE asks of a FIF file's name, and what EmotivPRO adds for the kinds of data that it exports.
_RECORDING_ENDING = re.compile(r"(?:[-_](?:raw|eeg))?(?:\.(?:md|mc|pm|fe|bp))*$", re.IGNORECASE)


def suffix_of(path: Path) -> str:
    return ".fif.gz" if path.name.lower().endswith(".fif.gz") else path.suffix.lower()


def holds_events(path: Path) -> bool:
    return bool(_EVENTS_ENDING.search(path.name))


def events_beside(path: Path) -> list[Path]:
    """Files of events that are named after this recording, the closest in name first."""
    stem = path.name[: -len(suffix_of(path))].lower()
    stems = (stem, _RECORDING_ENDING.sub("", stem, count=1))
    names = os.listdir(path.parent)  # noqa: PTH208 (a Path for each name is slow in large folders)
    found = [name for name in names if name.lower().startswith(stems[1]) and _EVENTS_ENDING.search(name)]
    owners = {name: _EVENTS_ENDING.sub("", name.lower()) for name in sorted(found)}
    return [path.with_name(name) for stem in dict.fromkeys(stems) for name in owners if owners[name] == stem]


def walk(folder: Path) -> Iterator[Path]:
    """All files but hidden ones. Links are followed, except back into a folder above."""

    def refuse(error: OSError) -> None:
        raise error

    for place, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        here = Path(place)
        whole = [name for name in folders if name.lower().endswith(_FOLDER_FORMATS)]
        above = {parent.resolve() for parent in (here, *here.parents)} if folders else set()
        folders[:] = [
            name
            for name in folders
            if not name.startswith((".", "__MACOSX"))
            and name not in whole
            and (here / name).resolve() not in above
        ]
        yield from (here / name for name in files + whole if not name.startswith((".", "~$")))


def find_recordings(source: Path) -> dict[str, Path]:
    """Each recording in a file or folder, by its path from there."""
    if not source.exists():
        raise UserError(f"{source} does not exist. Give a file or folder of recordings.")
    if source.is_file() or suffix_of(source) in _FOLDER_FORMATS:
        header = source.with_suffix(".vhdr")
        is_part = suffix_of(source) in (".eeg", ".vmrk") and header.exists()
        return {header.name: header} if is_part else {source.name: source}
    files = set(walk(source))
    headers = [path for path in files if suffix_of(path) in (".vhdr", ".ahdr", ".lay")]
    parts = {part for header in headers for part in companions(header)} - set(headers)
    found = {
        path.relative_to(source).as_posix(): path
        for path in files
        if _is_recording(path, source) and not (path in parts and suffix_of(path) in _MAYBE_DATA)
    }
    if not found:
        raise UserError(
            f"{source} holds no recordings. Give a folder of EDF, BDF, BrainVision, EEGLAB, FIF, CSV, .npz "
            "or .mat files; docs/formats.md lists them all."
        )
    return {name: found[name] for name in sorted(found, key=lambda name: (natural_order(name), name))}


def _is_recording(path: Path, source: Path) -> bool:
    if suffix_of(path) not in _RECORDINGS or _PAPERWORK.fullmatch(path.name.lower()):
        return False
    if holds_events(path):
        return False
    # MNE reads the later parts of a split FIF file along with the first.
    first_part = re.sub(r"-\d+(?=\.fif$)|(?<=_split-)\d+", lambda m: "" if "-" in m[0] else "01", path.name)
    if suffix_of(path) == ".fif" and first_part != path.name and path.with_name(first_part).exists():
        return False
    folders = path.absolute().parents
    roots = [folder for folder in folders if (folder / "dataset_description.json").exists()]
    if roots and any(folder.is_dir() for folder in roots[0].glob("sub-*")):
        # Of a BIDS set only the raw EEG counts: the rest are tables about it, or copies of it.
        derived = {"derivatives", "sourcedata"} & set(path.relative_to(source).parts)
        return bids_root(path) is not None and not derived
    return True


def bids_root(path: Path) -> Path | None:
    """The BIDS set that `path` is an EEG recording of."""
    if not re.fullmatch(r"sub-.*_eeg\.(?:edf|bdf|vhdr|set|fif)", path.name) or path.parent.name != "eeg":
        return None
    folders = path.absolute().parents[:4]
    return next((folder for folder in folders if (folder / "dataset_description.json").exists()), None)


def companions(path: Path) -> set[Path]:
    """Every file that reading `path` may depend on, itself included."""
    if path.is_dir():
        return set(walk(path))
    found, suffix = {path, *events_beside(path)}, suffix_of(path)
    if suffix not in _ONE_FILE:
        stem = re.split(r"\.|_split-", path.name)[0]
        with os.scandir(path.parent) as entries:
            names = [entry.name for entry in entries]
        family = (f"{stem}.", f"{stem}-", f"{stem}_split-")
        # A renamed EEGLAB header still points to its old .fdt.
        renamed = suffix == ".set" and not path.with_suffix(".fdt").exists()
        found |= {
            path.with_name(n) for n in names if n.startswith(family) or (renamed and n.endswith(".fdt"))
        }
    if suffix in (".vhdr", ".ahdr", ".lay") and path.is_file():
        named = re.findall(rb"(?m)^(?:Data|Marker)?File=(.+)$", path.read_bytes())
        found |= {path.parent / os.fsdecode(name.strip()) for name in named}
    if root := bids_root(path):
        folders = [folder for folder in path.absolute().parents if folder.is_relative_to(root)]
        found |= {file for folder in folders for kind in ("*.tsv", "*.json") for file in folder.glob(kind)}
    return {file for file in found if os.path.isfile(file)}  # noqa: PTH113 (Path raises on a bad name)
