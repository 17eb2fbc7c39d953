"""Reads and checks all that a run needs, so that mistakes show before any training."""

from dataclasses import dataclass
from typing import Any

import psutil
from ml_collections import ConfigDict

from eeg2img_jax.data.pairs import gallery_of, load_pairs, shuffle_pictures
from eeg2img_jax.data.prepare import load_windows
from eeg2img_jax.data.readers.picture_classes import pairs_in_order
from eeg2img_jax.data.readers.pictures import load_images
from eeg2img_jax.data.records import ImageSet, Split, Windows
from eeg2img_jax.data.split import make_split, split_images
from eeg2img_jax.data.split_pictures import split_pictures
from eeg2img_jax.runtime.errors import UserError
from eeg2img_jax.runtime.files import content_hash

_DATA_SHARE_OF_MEMORY = 0.6  # the rest is for what an encoder makes of them


@dataclass(frozen=True)
class Inputs:
    windows: Windows
    split: Split
    images: tuple[ImageSet, ImageSet] | None  # by class: to train on, and held out
    hashes: dict[str, str]
    from_python: bool  # the EEG was passed as objects, not named by `data.eeg`


def _check_fits(size_bytes: int, what: str, way_out: str) -> None:
    """The host's memory is the limit: it feeds a device that has less."""
    limit = _DATA_SHARE_OF_MEMORY * psutil.virtual_memory().total
    if size_bytes > limit:
        raise UserError(
            f"The {what} take {size_bytes / 1e9:.3g} GB, and this machine has room for {limit / 1e9:.3g} GB. "
            + way_out
        )


def _read_pairs(data: ConfigDict, eeg: Any) -> tuple[Windows, None, dict[str, str]]:
    windows = load_pairs(data, eeg)
    # The device gets them in float16.
    _check_fits(
        windows.x.nbytes // 2, "windows", "Lower data.resample_hz, or take fewer people or data.channels."
    )
    origin = windows.person, windows.picture, windows.channels, windows.rate_hz
    hashes = {"eeg": content_hash(windows.x, *origin), "images": content_hash(gallery_of(windows).pixels)}
    return windows, None, hashes


def _read(data: ConfigDict, eeg: Any) -> tuple[Windows, ImageSet | None, dict[str, str]]:
    if not data.eeg and eeg is None:
        raise UserError("data.eeg is not set. Name your recordings with --config.data.eeg=DIR.")
    if data.paired:
        return _read_pairs(data, eeg)
    windows = load_windows(data, eeg)
    _check_fits(windows.x.nbytes, "windows", "Raise data.step, lower data.window, or take fewer recordings.")
    images = (
        load_images(data.images, windows.classes, data.image_size, pairs_in_order(data))
        if data.images
        else None
    )
    if images:
        _check_fits(images.pixels.nbytes, "images", "Lower data.image_size, or take fewer images.")
    origin = (
        windows.label,
        windows.person,
        windows.recording,
        windows.trial,
        windows.start,
        windows.given_test,
    )
    hashes = {
        "eeg": content_hash(windows.x, *origin, windows.classes, windows.channels, windows.rate_hz),
        "images": content_hash(images.pixels, images.label) if images else "",
    }
    return windows, images, hashes


class InputCache:
    """Gives runs that agree on the data, and on the seed, one copy of their inputs."""

    def __init__(self, eeg: Any = None) -> None:
        self._eeg = eeg
        self._data: dict[str, tuple[Windows, ImageSet | None, dict[str, str]]] = {}
        self._inputs: dict[tuple[str, int, bool], Inputs] = {}

    def read(self, config: ConfigDict) -> Inputs:
        key, seed = content_hash(config.data.to_dict()), config.seed
        if key not in self._data:
            self._data[key] = _read(config.data, self._eeg)
        is_control = config.data.paired and config.pairs.shuffle
        if (key, seed, is_control) not in self._inputs:
            windows, images, hashes = self._data[key]
            split = (split_pictures if config.data.paired else make_split)(windows, config.data.split, seed)
            windows = shuffle_pictures(windows, split, seed) if is_control else windows
            hashes = hashes | {"split": content_hash(split.train, split.validation, split.test)}
            parts = split_images(images, seed) if images else None
            self._inputs[key, seed, is_control] = Inputs(windows, split, parts, hashes, self._eeg is not None)
        return self._inputs[key, seed, is_control]
