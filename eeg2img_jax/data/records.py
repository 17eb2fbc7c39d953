"""What passes between reading, training and scoring."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int, UInt8


class Event(NamedTuple):
    """A marker or a trial, in samples. An empty name is an unknown class."""

    start: int
    length: int
    name: str


@dataclass(frozen=True)
class Recording:
    """The EEG channels of one sitting, as the file holds them."""

    x: Float[np.ndarray, "channels samples"]  # float32, µV
    channels: tuple[str, ...]
    rate_hz: float
    events: tuple[Event, ...] = ()
    gaps: tuple[tuple[int, int], ...] = ()  # (start, stop) of unusable samples; equal where time jumps
    in_trials: bool = False  # `x` is trials laid end to end, and `events` are those trials
    name: str = ""
    person: str = ""  # empty if unknown
    recorded_at: float = math.nan  # POSIX seconds
    given_test: bool | None = None  # the side of a split that came with the file
    left_out: tuple[str, ...] = ()  # the file's other channels
    notes: tuple[str, ...] = ()  # what the user should know about this file

    @property
    def samples(self) -> int:
        return self.x.shape[1]

    def as_one_class(self, name: str) -> "Recording":
        """All its trials in that class. A continuous recording becomes one trial."""
        trials = self.events if self.in_trials else [Event(0, self.samples, "")]
        return replace(self, events=tuple(trial._replace(name=name) for trial in trials), in_trials=True)


@dataclass(frozen=True)
class Windows:
    """Equal stretches of EEG before any preprocessing. Each knows where it came from."""

    x: Float[np.ndarray, "windows channels samples"]  # float32, µV
    label: Int[np.ndarray, " windows"]  # into `classes`; -1 if unknown
    person: Int[np.ndarray, " windows"]  # into `people`
    recording: Int[np.ndarray, " windows"]  # into `recordings`
    trial: Int[np.ndarray, " windows"]  # unique in the set, and rising with time within a recording
    start: Int[np.ndarray, " windows"]  # first sample, counted from the start of the recording
    classes: tuple[str, ...]
    channels: tuple[str, ...]
    people: tuple[str, ...]
    recordings: tuple[str, ...]
    rate_hz: float
    recorded_at: Float[np.ndarray, " recordings"]  # POSIX seconds; NaN where the file gives no time
    given_test: Bool[np.ndarray, " windows"] | None = None  # a split that came with the file

    def __len__(self) -> int:
        return len(self.x)


@dataclass(frozen=True)
class Split:
    """Indices of windows. Only `train` and `validation` may shape a model."""

    kind: str  # person, recording, trial, time, window or given; never auto
    train: Int[np.ndarray, " train"]
    validation: Int[np.ndarray, " validation"]
    test: Int[np.ndarray, " test"]
    mixed: bool  # True if test accuracy can come from recognising the recording or the trial
    description: str  # a plain sentence on what is held out, and on what is shared if mixed


@dataclass(frozen=True)
class ImageSet:
    pixels: UInt8[np.ndarray, "images size size 3"]
    label: Int[np.ndarray, " images"]  # into `classes`
    classes: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.pixels)

    def take(self, indices: Int[np.ndarray, " chosen"]) -> "ImageSet":
        return ImageSet(self.pixels[indices], self.label[indices], self.classes)
