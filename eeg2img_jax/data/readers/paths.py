"""Which files are recordings, and which other files belong to them."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from eeg2img_jax.data.readers.text import natural_order
from eeg2img_jax.runtime.errors import UserError
from eeg2img_jax.runtime.outputs import written_by_us

TABLES = (".csv", ".tsv", ".txt", ".xlsx")
ARRAYS = (".npz", ".npy", ".mat", ".pkl", ".pickle")
_FOLDER_FORMATS = (".mff", ".ds", ".mefd")
_ONE_FILE = (*TABLES, *ARRAYS, ".edf", ".bdf", ".gdf", ".xdf")
_MNE = (".vhdr", ".ahdr", ".fif", ".fif.gz", ".set", ".cnt", ".nxe", ".nedf", ".ns3", ".lay", ".cdt", ".data")
# Recordings in their own right, unless a header of the same name stands beside them.
_MAYBE_DATA = (".eeg", ".dat")
_RECORDINGS = (*_ONE_FILE, *_MNE, *_FOLDER_FORMATS, *_MAYBE_DATA)
_PAPERWORK = re.compile(
    r"(?:readme|licen[sc]e|changes|notes?|sha\d*sums)\.txt|image_metadata\.npy|participants\.tsv"
    r"|sub-.*_(?:channels|electrodes|scans|sessions)\.tsv|.*[-_](?:ica|ave|cov|trans|proj|fwd|inv)\.fif"
)
_EVENTS_ENDINGS = ["-eve.fif", "_eve.fif", "-eve.fif.gz", "-eve.txt", "-eve.lst", ".eve", "-annot.fif"]
_EVENTS_ENDINGS += ["_annot.fif", "_events.tsv", "_intervalMarker.csv"]
# What MNE and BIDS ask of a recording's name, and what EmotivPRO adds for the kinds of data that it exports.
_RECORDING_ENDING = re.compile(r"(?:[-_](?:raw|eeg))?(?:\.(?:md|mc|pm|fe|bp))*$", re.IGNORECASE)

# Release 0.1.0 kept no list of what it wrote. Its folders are known by two files each.
_UNLISTED_OUTPUTS = {
    ("manifest.csv", "contact_sheet.png"): ("images",),
    ("run.json", "config.json"): (
        "samples.png",
        "samples.npz",
        "figures",
        "model",
        "checkpoints",
        "tensorboard",
    ),
    ("ablation.json", "ablation.csv"): ("grid.png",),
}


def suffix_of(path: Path) -> str:
    return ".fif.gz" if path.name.lower().endswith(".fif.gz") else path.suffix.lower()


def holds_events(path: Path) -> bool:
    return path.name.lower().endswith(tuple(map(str.lower, _EVENTS_ENDINGS)))


def events_beside(path: Path) -> Path | None:
    """The file of events that is named after this recording."""
    stem = path.name[: len(path.name) - len(suffix_of(path))]
    stems = (stem, _RECORDING_ENDING.sub("", stem, count=1))
    named = (path.parent / f"{stem}{ending}" for stem in stems for ending in _EVENTS_ENDINGS)
    return next(filter(os.path.isfile, named), None)


def own_outputs(folder: Path) -> set[Path]:
    """The files and folders in `folder` that our commands wrote."""
    names = written_by_us(folder)
    for signs, others in _UNLISTED_OUTPUTS.items():
        if all((folder / sign).exists() for sign in signs):
            names |= {*signs, *others}
    return {folder / name for name in names}


def walk(folder: Path, keep: str = "") -> Iterator[Path]:
    """All files but hidden ones and our own outputs, of which only the folder `keep` stays.

    Links are followed, except back into a folder above.
    """
    ours: set[Path] = set()

    def refuse(error: OSError) -> None:
        raise error

    for place, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        here = Path(place)
        ours |= {path for path in own_outputs(here) if path.relative_to(here).parts[:1] != (keep,)}
        folders[:] = [name for name in folders if here / name not in ours]
        files = [name for name in files if here / name not in ours]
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
            f"{source} holds no recordings. Give a folder of EDF, BDF, BrainVision, EEGLAB, FIF, XDF, CSV, "
            ".npz or .mat files; docs/formats.md lists them all."
        )
    return {name: found[name] for name in sorted(found, key=lambda name: (natural_order(name), name))}


def _is_recording(path: Path, source: Path) -> bool:
    if suffix_of(path) not in _RECORDINGS or _PAPERWORK.fullmatch(path.name.lower()):
        return False
    if holds_events(path):
        return False
    if _is_later_part(path) or _is_brainflow_twin(path):
        return False
    folders = path.absolute().parents
    roots = [folder for folder in folders if (folder / "dataset_description.json").exists()]
    if roots and any(folder.is_dir() for folder in roots[0].glob("sub-*")):
        # Of a BIDS set only the raw EEG counts: the rest are tables about it, or copies of it.
        derived = {"derivatives", "sourcedata"} & set(path.relative_to(source).parts)
        return bids_root(path) is not None and not derived
    return True


def _is_later_part(path: Path) -> bool:
    """MNE reads the later parts of a split FIF file along with the first. Each part points to the next."""
    match = re.fullmatch(r"(.*)-(\d+)((?:_[a-z]+)?\.fif(?:\.gz)?)", path.name)
    if not match:
        return False
    stem, number, ending = match.groups()
    width = 2 if stem.endswith("_split") else 1  # BIDS counts from split-01, and MNE from no number
    earlier = f"{stem}{ending}" if number == "1" else f"{stem}-{int(number) - 1:0{width}}{ending}"
    if not path.with_name(earlier).is_file():
        return False
    import mne

    try:
        tags = mne.io.show_fiff(path.with_name(earlier), output=list, verbose="error")
    except Exception:  # Reading it will say what is wrong.
        return False
    return any("FIFF_REF_ROLE" in line and "[2]" in line for line in tags)


def _is_brainflow_twin(path: Path) -> bool:
    """The OpenBCI GUI writes each recording twice: as its own .txt, and through BrainFlow."""
    if not path.match("BrainFlow-RAW_*.csv"):
        return False
    own, twins = (list(path.parent.glob(kind)) for kind in ("OpenBCI-RAW-*.txt", "BrainFlow-RAW_*.csv"))
    return len(own) >= len(twins)


def bids_root(path: Path) -> Path | None:
    """The BIDS set that `path` is an EEG recording of."""
    if not re.fullmatch(r"sub-.*_eeg\.(?:edf|bdf|vhdr|set|fif|xdf)", path.name) or path.parent.name != "eeg":
        return None
    folders = path.absolute().parents[:4]
    return next((folder for folder in folders if (folder / "dataset_description.json").exists()), None)


def companions(path: Path) -> set[Path]:
    """Every file that reading `path` may depend on, itself included."""
    if path.is_dir():
        return set(walk(path))
    found, suffix = {path, events_beside(path) or path}, suffix_of(path)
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
