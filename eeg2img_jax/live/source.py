"""What a headset and a played file have in common."""

import importlib
from dataclasses import dataclass
from types import ModuleType
from typing import NamedTuple, Protocol

import numpy as np
from jaxtyping import Float

from eeg2img_jax.runtime.errors import UserError

UNNAMED_TRIAL = "trial"  # the marker of a trial that a file gives no class
LOST_SECONDS = 2.0  # of silence, after which a stream counts as lost


@dataclass(frozen=True)
class Stream:
    name: str
    channels: tuple[str, ...]
    eeg: tuple[int, ...]  # the rows that are EEG
    rate_hz: float


class Marker(NamedTuple):
    time: float  # seconds, on the clock of the samples' stamps
    name: str


class Chunk(NamedTuple):
    x: Float[np.ndarray, "channels samples"]  # float32; the EEG rows are µV
    stamps: Float[np.ndarray, " samples"]
    markers: tuple[Marker, ...] = ()


class Source(Protocol):
    stream: Stream

    @property
    def silent_seconds(self) -> float:
        """How long ago the last sample came."""

    def pull(self) -> Chunk | None:
        """Up to a second of signal, after a short wait at most. It may be empty, and is None at the end."""


def no_signal(stream: Stream) -> Chunk:
    return Chunk(np.empty((len(stream.channels), 0), np.float32), np.empty(0))


def import_extra(name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except (ImportError, RuntimeError) as error:  # pylsl raises the latter where it finds no liblsl
        cause = " ".join(str(error).split())[:120]
        raise UserError(
            f'This command needs {name}, of the `live` extra ({cause}). In the clone: pip install ".[live]"'
        ) from None
