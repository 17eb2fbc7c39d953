"""What passes between reading, training and scoring."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int, UInt8


class Event(NamedTuple):
    """A marker or a trial, in samples. An empty name is an unknown class."""

    start: int
    length: int
    name: str
    picture: str = ""  # the path of the picture that was seen, as the file names it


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
    origins: tuple[int, ...] = ()  # if `in_trials` and known: where each event's first sample was cut from
    event_seconds: float = 0.0  # if `in_trials`: from a trial's first sample to its stimulus

    @property
    def samples(self) -> int:
        return self.x.shape[1]

    def as_one_class(self, name: str) -> "Recording":
        """All its trials in that class. A continuous recording becomes one trial."""
        trials = self.events if self.in_trials else [Event(0, self.samples, "")]
        return replace(self, events=tuple(trial._replace(name=name) for trial in trials), in_trials=True)


@dataclass(frozen=True)
class Handling:
    """What was decided from the data on the way to windows. Only `copies` holds names of recordings."""

    copies: tuple[tuple[str, str], ...] = ()  # each recording left out, and the one that has its samples
    copied_trials: int = 0  # left out of recordings that are used
    overlapping_trials: int = 0  # that share samples with another trial
    non_classes: tuple[str, ...] = ()  # names of markers that were left out
    unused_events: tuple[str, ...] = ()  # those, and the events that `data.classes` did not select
    timing: tuple[float, float] | None = None  # `trial_start` and `trial_seconds`, if they were chosen
    no_onsets: bool = False  # paired trials in a file with its own test part: overlaps were not sought
    tidy: bool = True  # `data.tidy`; without it, a split may hold out a recording of a few trials

    def sentences(self) -> list[str]:
        """For every output. They name no file and no person."""
        said = []
        for count, what in ((len(self.copies), "Recordings"), (self.copied_trials, "Trials")):
            if count:
                said.append(f"{what} left out, as they copy the samples of others: {count:,}.")
        if self.overlapping_trials:
            said.append(
                f"Trials that share samples with others: {self.overlapping_trials:,}. A window that overlaps "
                "a held-out one is not trained on, unless the split is by window."
            )
        if self.no_onsets:
            said.append(
                "The files give no onsets, so their own test part is used as it is. Any trials that "
                "followed each other quickly share samples, and were not kept apart."
            )
        if self.non_classes:
            said.append(
                "Markers that only precede or follow the trials, and are no class: "
                f"{', '.join(self.non_classes)}. Name one in data.classes to keep it."
            )
        if self.timing:
            start, seconds = self.timing
            said.append(
                f"Events are brief or come quickly, so trials run from {start:g} to {start + seconds:g} s "
                "after each. data.trial_start and data.trial_seconds change that."
            )
        return said


@dataclass(frozen=True)
class Gallery:
    """Pictures, no two of them alike."""

    names: tuple[str, ...]  # paths within their folder
    pixels: UInt8[np.ndarray, "pictures size size 3"]

    def __len__(self) -> int:
        return len(self.names)

    def take(self, indices: Int[np.ndarray, " chosen"]) -> "Gallery":
        return Gallery(tuple(self.names[index] for index in indices), self.pixels[indices])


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
    test_recordings: tuple[int, ...] = ()  # into `recordings`: those that `data.test` chose
    place: Int[np.ndarray, " windows"] | None = None  # see `places`; None if `start` tells all overlaps
    event_seconds: float | None = None  # from a window's start to its event, if each event gives one window
    handling: Handling = Handling()
    picture: Int[np.ndarray, " windows"] | None = None  # into `pictures`; -1 if unknown
    pictures: tuple[str, ...] = ()
    gallery: Gallery | None = None  # `pictures` with their pixels, once those are read

    def __len__(self) -> int:
        return len(self.x)

    def places(self) -> Int[np.ndarray, " windows"]:
        """First samples on one time line, on which windows overlap exactly if they share samples."""
        if self.place is not None:
            return self.place
        room = int(self.start.max(initial=0)) + self.x.shape[-1]
        return self.recording.astype(np.int64) * room + self.start

    def take(self, indices: Int[np.ndarray, " chosen"]) -> "Windows":
        """Those windows. The tables of names stay whole, so numbers keep their meaning."""
        arrays = {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        chosen: dict[str, Any] = {name: arrays[name][indices] for name in arrays.keys() - {"recorded_at"}}
        return replace(self, **chosen)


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
