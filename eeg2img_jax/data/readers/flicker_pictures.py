"""`demo_pairs`: real EEG, with pictures that we make from the flicker which the person saw.

Each key of the Thielen recordings (doi:10.1088/1741-2552/abecef) flashes its own code. A picture is 64 frames
of that code, laid out as 8×8 squares, and its trial is the 1.2 s of EEG from the first of them. Nobody saw
these pictures as pictures.
"""

import numpy as np
from jaxtyping import UInt8

from eeg2img_jax.data.readers.demo import CHANNELS, thielen_files
from eeg2img_jax.data.records import Event, Recording

SOURCE = "demo_pairs"
_FRAME_SAMPLES, _CYCLE_FRAMES, _TRIAL_FRAMES, _SIDE = 4, 126, 72, 8
# The keys of each part, and the frames of a cycle at which its pictures start.
_PARTS = {"train": (range(10), range(0, 126, 3)), "test": (range(10, 20), range(0, 120, 6))}


def _name(key: int, frame: int) -> str:
    return f"key{key:02d}/frame{frame:03d}"


def flicker_recordings() -> dict[str, Recording]:
    """Two for each person: the stretches of keys 0 to 9, and those of keys 10 to 19 as the test part."""
    recordings = {}
    for path in thielen_files():
        with np.load(path) as file:
            volts, keys, rate_hz = file["X"], file["y"].astype(int), float(file["fs"])
        person, length = path.stem.partition("_")[2], volts.shape[-1]
        for part, (chosen, firsts) in _PARTS.items():
            rows = np.flatnonzero(np.isin(keys, chosen))
            events = tuple(
                Event(
                    place * length + frame * _FRAME_SAMPLES,
                    _TRIAL_FRAMES * _FRAME_SAMPLES,
                    "",
                    _name(key, frame % _CYCLE_FRAMES),
                )
                for place, key in enumerate(keys[rows])
                for frame in range(length // _FRAME_SAMPLES - _TRIAL_FRAMES + 1)
                if frame % _CYCLE_FRAMES in firsts
            )
            x = np.hstack(1e6 * volts[rows], dtype=np.float32)
            recordings[f"{person}_{part}"] = Recording(
                x, CHANNELS, rate_hz, events, person=person, given_test=part == "test"
            )
    return recordings


def flicker_pictures(size: int) -> dict[str, UInt8[np.ndarray, "size size 3"]]:
    """White where the key was lit."""
    with np.load(thielen_files()[0]) as file:
        codes = np.tile(file["V"][:, ::_FRAME_SAMPLES], 2).astype(np.uint8)
    square = np.full((size // _SIDE, size // _SIDE, 3), 255, np.uint8)
    return {
        _name(key, first): np.kron(codes[key, first : first + _SIDE**2].reshape(_SIDE, _SIDE, 1), square)
        for keys, firsts in _PARTS.values()
        for key in keys
        for first in firsts
    }
