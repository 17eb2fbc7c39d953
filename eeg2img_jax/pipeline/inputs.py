"""Reads and checks all that a run needs, so that mistakes show before any training."""

from dataclasses import dataclass
from typing import Any

from ml_collections import ConfigDict

from eeg2img_jax import parallel
from eeg2img_jax.data.prepare import load_windows
from eeg2img_jax.data.split import make_split, split_images
from eeg2img_jax.errors import UserError
from eeg2img_jax.files import content_hash
from eeg2img_jax.readers.images import load_images
from eeg2img_jax.records import ImageSet, Split, Windows

_DATA_SHARE_OF_MEMORY = 0.6  # the rest is for weights and activations


@dataclass(frozen=True)
class Inputs:
    windows: Windows
    split: Split
    training_images: ImageSet
    heldout_images: ImageSet
    hashes: dict[str, str]


def _check_fits(size_bytes: int, what: str, way_out: str) -> None:
    limit = _DATA_SHARE_OF_MEMORY * parallel.device_memory()
    if size_bytes > limit:
        raise UserError(
            f"The {what} take {size_bytes / 1e9:.3g} GB, and a device has room for {limit / 1e9:.3g} GB. {way_out}"
        )


def read_inputs(config: ConfigDict, eeg: Any = None) -> Inputs:
    data = config.data
    if not data.eeg and eeg is None:
        raise UserError("data.eeg is not set. Name your recordings with --config.data.eeg=DIR.")
    if not data.images:
        raise UserError(
            "data.images is not set. Name a folder of class folders with --config.data.images=DIR."
        )
    windows = load_windows(data, eeg)
    _check_fits(windows.x.nbytes, "windows", "Raise data.step, lower data.window, or take fewer recordings.")
    split = make_split(windows, data.split, config.seed)
    images = load_images(data.images, windows.classes, data.image_size)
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
        "images": content_hash(images.pixels, images.label),
    }
    return Inputs(windows, split, *split_images(images, config.seed), hashes)
