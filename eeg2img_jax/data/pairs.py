"""The pictures that trials name, from a folder."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from jaxtyping import Int
from ml_collections import ConfigDict

from eeg2img_jax.data.prepare import load_windows
from eeg2img_jax.data.readers import flicker_pictures, things
from eeg2img_jax.data.readers.images import list_images, read_image
from eeg2img_jax.data.readers.text import fold, listed
from eeg2img_jax.data.records import Gallery, Split, Windows
from eeg2img_jax.runtime import console
from eeg2img_jax.runtime.errors import UserError
from eeg2img_jax.runtime.files import content_hash


def picture_source(eeg: str, images: str) -> str:
    """`data.images`, or else the `stimuli` folder in which a BIDS set keeps its pictures."""
    if images or eeg == flicker_pictures.SOURCE:
        return images or eeg
    if eeg and (stimuli := Path(eeg).expanduser() / "stimuli").is_dir():
        return str(stimuli)
    raise UserError("data.images is not set. Name the folder of the pictures seen: --config.data.images=DIR.")


def _files_in(source: str) -> list[str]:
    if source == flicker_pictures.SOURCE:
        return sorted(flicker_pictures.flicker_pictures(8))
    folder = Path(source).expanduser()
    files = [path.relative_to(folder).as_posix() for path in list_images(folder)]
    if not files:
        raise UserError(f"{source} holds no images. Give a folder of PNG or JPEG files.")
    return files


def _read(source: str, files: Sequence[str], size: int) -> tuple[Gallery, Int[np.ndarray, " files"]]:
    """The gallery, and each file's place in it. A picture that is there under two names counts once."""
    made = flicker_pictures.flicker_pictures(size) if source == flicker_pictures.SOURCE else {}
    pixels, names, places = np.empty((len(files), size, size, 3), np.uint8), list[str](), list[int]()
    place_of: dict[str, int] = {}
    with console.progress("pictures", len(files), "picture") as bar:
        for file in files:
            picture = made[file] if made else read_image(Path(source).expanduser() / file, size)
            places.append(place_of.setdefault(content_hash(picture), len(names)))
            if places[-1] == len(names):
                pixels[len(names)] = picture
                names.append(file)
            bar.update()
    return Gallery(tuple(names), pixels[: len(names)]), np.array(places)


def load_gallery(folder: str | Path, size: int) -> Gallery:
    """Every picture in a folder and its subfolders."""
    gallery, own = _read(str(folder), _files_in(str(folder)), size)[0], Path(folder).absolute().name
    if own in things.PICTURE_COUNTS:  # its recordings name the folder
        return replace(gallery, names=tuple(f"{own}/{name}" for name in gallery.names))
    return gallery


def _counted_through(names: Sequence[str], files: Sequence[str]) -> dict[str, tuple[list[str], int]]:
    """For each folder of THINGS-EEG2 that `names` count through: its files, and how many it must have."""
    matches, found = [match for name in names if (match := things.NUMBERED.fullmatch(name))], {}
    for part in {match[1] for match in matches}:
        inside = [file for file in files if part in file.split("/")[:-1]]
        last = max(int(match[2]) for match in matches if match[1] == part)
        found[part] = inside, max(last, len(inside) * (len(inside) == things.PICTURE_COUNTS[part]))
    return found


def find_files(names: Sequence[str], files: Sequence[str]) -> list[list[str]]:
    """For each name, the files that it may mean.

    A name may differ in letter case or slashes, lack its extension or its first folders, or start with
    folders that all names share.
    """
    by_ending = defaultdict(list)
    for file in files:
        for spelling in dict.fromkeys((file, str(PurePosixPath(file).with_suffix("")))):
            parts = tuple(fold(spelling).split("/"))
            for first in range(len(parts)):
                by_ending[first > 0, parts[first:]].append(file)
    paths = [PurePosixPath(fold(name).replace("\\", "/")).parts for name in names]
    levels, exact = zip(*(path[:-1] for path in paths), strict=False), set(files)
    shared = len(list(takewhile(lambda level: len(set(level)) == 1, levels)))
    # One file too many or too few would pair every later trial with the wrong picture.
    counted = {
        part: own * (len(own) == count) for part, (own, count) in _counted_through(names, files).items()
    }
    found = []
    for name, path in zip(names, paths, strict=True):
        if match := things.NUMBERED.fullmatch(name):
            found.append(counted[match[1]][int(match[2]) - 1 : int(match[2])])
            continue
        keys = [*((False, path[first:]) for first in range(shared + 1)), (True, path)]
        found.append([name] if name in exact else next((by_ending[k] for k in keys if k in by_ending), []))
    return found


def places_in(gallery: Gallery, names: Sequence[str]) -> Int[np.ndarray, " names"]:
    """-1 for a name that means no one picture of the gallery."""
    place = {name: index for index, name in enumerate(gallery.names)}
    return np.array(
        [place[meant[0]] if len(meant) == 1 else -1 for meant in find_files(names, gallery.names)], int
    )


def pair_pictures(windows: Windows, source: str, size: int) -> Windows:
    """The windows with the pictures seen as their gallery."""
    files = _files_in(source)
    for part, (own, count) in _counted_through(windows.pictures, files).items():
        if len(own) != count:
            raise UserError(
                f"The recordings count {count:,} pictures in {part}, but {source} has {len(own):,} there. "
                "Set data.images to the folder with all of THINGS-EEG2's training_images and test_images."
            )
    found = find_files(windows.pictures, files)
    if missing := [name for name, meant in zip(windows.pictures, found, strict=True) if not meant]:
        raise UserError(
            f"{source} (data.images) lacks {listed(missing, 3)}; it has {listed(files, 2)}. Name each "
            "picture by its path within that folder."
        )
    for name, meant in zip(windows.pictures, found, strict=True):
        if len(meant) > 1:
            raise UserError(f"The picture {name} could be {listed(meant, 3)}. Give its path within {source}.")
    used, file_of = np.unique([meant[0] for meant in found], return_inverse=True)
    gallery, place = _read(source, used.tolist(), size)
    picture = np.append(place[file_of], -1)[windows.picture].astype(np.int32)
    return replace(windows, picture=picture, pictures=gallery.names, gallery=gallery)


def pictures_of(windows: Windows) -> Int[np.ndarray, " windows"]:
    """`windows.picture`, with -1 throughout if no trial names one."""
    return np.full(len(windows), -1) if windows.picture is None else windows.picture


def load_pairs(settings: ConfigDict, eeg: Any = None) -> Windows:
    """`load_windows`, with the pictures that the trials name."""
    source = picture_source(settings.eeg, settings.images)
    return pair_pictures(load_windows(settings, eeg), source, settings.image_size)


def gallery_of(windows: Windows) -> Gallery:
    if windows.gallery is None:
        raise UserError(
            "These windows have no pictures. Set data.paired and data.images, as --config pairs does."
        )
    return windows.gallery


def shuffle_pictures(windows: Windows, split: Split, seed: int) -> Windows:
    """A control: all trials of a picture get one random picture of their part, so repeats stay repeats."""
    picture, rng = pictures_of(windows), np.random.default_rng(seed)
    other = np.append(np.arange(len(windows.pictures)), -1)
    for part in (split.train, split.validation, split.test):
        own = np.unique(picture[part])
        other[own] = rng.permutation(own)
    return replace(windows, picture=other[picture].astype(np.int32))


def concepts_of(windows: Windows) -> Int[np.ndarray, " pictures"]:
    """A number for each picture's concept: its class if every picture has just one, and else its folder."""
    picture, label = pictures_of(windows), np.full(len(windows.pictures) + 1, -1)
    label[picture] = windows.label
    if label[:-1].min() >= 0 and np.ptp(label[:-1]) and (label[picture] == windows.label)[picture >= 0].all():
        return label[:-1]
    return np.unique(
        [fold(PurePosixPath(name).parent.name) for name in windows.pictures], return_inverse=True
    )[1]
