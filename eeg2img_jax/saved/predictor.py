"""A saved model on raw EEG, from files or from a stream. The one place that matches, resamples and cuts."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int, UInt8

from eeg2img_jax.config import override, stored_config
from eeg2img_jax.data.collect import Collection, read_options
from eeg2img_jax.data.for_model import Cutter
from eeg2img_jax.data.readers.signals import checked
from eeg2img_jax.data.readers.text import fold, listed
from eeg2img_jax.data.records import Event, Recording, Windows
from eeg2img_jax.runtime import devices
from eeg2img_jax.runtime.errors import UserError
from eeg2img_jax.saved import functions
from eeg2img_jax.saved.model import Model, Params

_FIXED_KEYS = ("eeg", "images", "image_size", "split", "test", "window", "channels", "resample_hz", "paired")


class Decoded(NamedTuple):
    codes: Float[np.ndarray, "windows code"]
    logits: Float[np.ndarray, "windows classes"]  # their softmax is the calibrated probability

    @property
    def probabilities(self) -> Float[np.ndarray, "windows classes"]:
        odds = np.exp(self.logits - self.logits.max(-1, keepdims=True))
        return odds / odds.sum(-1, keepdims=True)


def _cutter(model: Model, changes: Mapping[str, Any] | None) -> Cutter:
    for name in changes or {}:
        if not name.startswith("data.") or name.removeprefix("data.") in _FIXED_KEYS:
            raise UserError(
                f"{name} cannot change for a trained model. Only keys on how files are read can, "
                "such as data.rate_hz, data.unit and data.marker."
            )
    settings = override(stored_config(model.config), {"data.label_table": "", **(changes or {})}).data
    timing = model.timing
    if "data.trial_start" in (changes or {}):
        timing = replace(timing, trial_start=None)
    return Cutter(
        settings, model.channels, model.rate_hz, model.window, model.classes, timing, frozenset(changes or ())
    )


def read_windows(model: Model, *paths: str | Path, changes: Mapping[str, Any] | None = None) -> Windows:
    """Files or folders as windows for `model`, read as in training but for `changes` to `data` keys."""
    return Predictor(model, {}, changes).read(*paths)


class Predictor:
    """The networks always run on `rows` windows at once: another count would round differently."""

    def __init__(
        self, model: Model, params: Params, changes: Mapping[str, Any] | None = None, rows: int = 16
    ) -> None:
        self.model, self.params, self._rows = model, params, rows
        self.cutter = _cutter(model, changes)

    def read(self, *paths: str | Path) -> Windows:
        data = self.model.config["data"]
        return self.cutter.read(paths, trained_on=(data["eeg"], data["label_table"]))

    @property
    def windows_per_trial(self) -> int:
        """In a usual trial of training. They lie `cutter.step` samples apart, at the model's rate."""
        cutter = self.cutter
        samples = round((cutter.settings.trial_seconds or cutter.timing.trial_seconds) * cutter.rate_hz)
        return max(samples - cutter.window, 0) // cutter.step + 1

    def span(self, rate_hz: float) -> tuple[int, int]:
        """Where a trial's first window starts and stops, in samples of `rate_hz` after its onset."""
        start = round(self.cutter.trial_start * rate_hz)
        return start, start + math.ceil(self.model.window * rate_hz / self.model.rate_hz)

    def windows(
        self,
        chunk_uv: Float[np.ndarray, "channels samples"],
        channels: Sequence[str],
        rate_hz: float,
        onsets: Sequence[int] | None = None,
    ) -> Windows:
        """The windows of the trial at each onset, a sample of the chunk; with none, from end to end."""
        if onsets is None and self.model.needs_onsets:
            raise UserError("This model reads a response that is locked to the stimulus. Give the onsets.")
        recording = checked(Recording(np.asarray(chunk_uv, np.float32), tuple(channels), rate_hz, name="EEG"))
        trials = [Event(0, recording.samples, "")]
        if onsets is not None:
            start, stop = self.span(rate_hz)
            length = max(round(self.cutter.trial_seconds * rate_hz), stop - start)
            trials = [Event(int(onset) + start, length, "") for onset in onsets if onset + start >= 0]
        options, marked = read_options(self.cutter.settings), replace(recording, events=tuple(trials))
        return self.cutter.cut(Collection(options, [marked], [marked.name]))[0]

    def people_of(self, windows: Windows, name: str = "") -> Int[np.ndarray, " windows"]:
        """Each window's place in `model.people`, by `name` or else by its file; -1 for a stranger."""
        place = {fold(person): index for index, person in enumerate(self.model.people)}
        if name and fold(name) not in place:
            raise UserError(
                f"The model knows no person {name}; it has {listed(self.model.people)}. Name one."
            )
        return np.array([place.get(fold(name or own), -1) for own in windows.people])[windows.person]

    def decode(
        self,
        eeg_uv: Float[np.ndarray, "windows channels samples"],
        person: int | Int[np.ndarray, " windows"] = -1,
    ) -> Decoded:
        """`person` is a place in `model.people`, or -1 if that is not told."""
        return Decoded(*self._decode(eeg_uv, np.full(len(eeg_uv), person, np.int32)))

    def draw(
        self, codes: Float[np.ndarray, "images code"], noise_ids: Int[np.ndarray, "images 2"]
    ) -> UInt8[np.ndarray, "images size size 3"]:
        """Each image's noise follows from its own pair of integers, such as a seed and a window's start."""
        return self._draw(codes, np.asarray(noise_ids).astype(np.uint32))

    @cached_property
    def _decode(self) -> Any:
        return devices.batched(partial(functions.codes_and_logits, self.model), self.params, self._rows)

    @cached_property
    def _draw(self) -> Any:
        return devices.batched(partial(functions.draw_pixels, self.model), self.params, self._rows)
