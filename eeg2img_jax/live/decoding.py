"""From a stream's timeline to decisions, through the predictor that files use."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from jaxtyping import UInt8

from eeg2img_jax.data.labels import class_mapping
from eeg2img_jax.data.readers.channels import find_channels
from eeg2img_jax.data.readers.text import fold, listed
from eeg2img_jax.live.evidence import Evidence, Pooled
from eeg2img_jax.live.schedule import Layout, MarkerRule, Schedule, Slot
from eeg2img_jax.live.source import Marker, Stream
from eeg2img_jax.live.timeline import Timeline
from eeg2img_jax.runtime.errors import UserError
from eeg2img_jax.saved.predictor import Decoded, Predictor


class Decision(NamedTuple):
    slot: Slot
    label: str | None  # the class that the marker names; the model never sees it
    predicted: str  # from this window alone, as `generate` gives it
    probability: float
    pooled: Pooled
    answer: str | None  # from the pooled windows; None is "not sure"


@dataclass(frozen=True)
class DecodeOptions:
    """The flags of the same names."""

    sure: float = 0.9
    onsets: tuple[str, ...] = ()
    slide: bool = False
    person: int = -1  # a place in the model's people


def find_person(people: Sequence[str], name: str | None) -> int:
    folded = [fold(person) for person in people]
    if name and fold(name) not in folded:
        raise UserError(f"--person {name}: the model knows {listed(people)}. Name one, or leave it out.")
    return folded.index(fold(name)) if name else -1


def layout_of(predictor: Predictor, rate_hz: float) -> Layout:
    model, cutter, (start, stop) = predictor.model, predictor.cutter, predictor.span(rate_hz)
    count = predictor.windows_per_trial if cutter.settings.trial_seconds or model.timing.trial_seconds else 0
    return Layout(start, stop - start, cutter.step * rate_hz / model.rate_hz, count, not model.needs_onsets)


class StreamDecoder:
    def __init__(
        self, predictor: Predictor, stream: Stream, options: DecodeOptions, say: Callable[[str], None]
    ) -> None:
        self._predictor, self._stream, self._person, self._say = predictor, stream, options.person, say
        model, self.layout = predictor.model, layout_of(predictor, stream.rate_hz)
        self._rows = self._find_rows(model.channels)
        if stream.rate_hz != model.rate_hz:
            say(f"The stream's {stream.rate_hz:g} Hz is resampled to the model's {model.rate_hz:g} Hz.")
        label_of = {fold(name): name for name in model.classes}
        renamed = {
            old: label_of[fold(new)]
            for old, new in class_mapping(predictor.cutter.settings).items()
            if fold(new) in label_of
        }
        self.rule = MarkerRule(label_of | renamed, model.timing.ignored_events, options.onsets)
        # However confident it sounds, a model that failed its own test has no answer.
        self._sure = options.sure if model.scores["encoder"]["above_chance"] else math.inf
        # Between such trials lies EEG of no class, which the model has never seen.
        was_cut_at_events = model.timing.trial_start is not None and not model.timing.files_are_trials
        self._prefers_onsets = was_cut_at_events and not options.slide
        self.keep_seconds = 30 + (self.layout.window + abs(self.layout.start)) / stream.rate_hz
        self._warm_up()

    def follow(self, timeline: Timeline, has_onsets: bool) -> None:
        """As with a file, a model that could slide is cut at the onsets if it was trained so."""
        if self.layout.slides and self._prefers_onsets and has_onsets:
            self.layout = replace(self.layout, slides=False)
            self._say("Windows follow the onsets, as in training. This model can also --slide.")
        self._evidence = Evidence(self.layout, self._sure)
        self._timeline, self.schedule = timeline, Schedule(timeline, self.layout, self._say)

    def decide(self, markers: Sequence[Marker]) -> Iterator[Decision]:
        """Call this after each chunk, with its markers."""
        classes = self._predictor.model.classes
        for marker in markers:
            for onset in self.rule.onsets(marker):
                if not self.layout.slides or self.rule.label(onset.name):
                    self.schedule.add(onset)
        for slot in self.schedule.due():
            x = self._timeline.samples(slot.start, slot.start + self.layout.window)[self._rows]
            if not np.isfinite(x).all():
                self._say("Windows with missing values (NaN) are left out.")
                continue
            if not np.ptp(x, axis=1).any():
                self._say("Windows in which every channel is flat are left out. Is the headset on?")
                continue
            decoded, label = self._decode(x), self.rule.label(slot.marker)
            pooled = self._evidence.add(slot, decoded.logits[0], decoded.codes[0], label is not None)
            answer = classes[pooled.probabilities.argmax()] if pooled.is_sure else None
            own = decoded.probabilities[0]
            yield Decision(slot, label, classes[own.argmax()], float(own.max()), pooled, answer)

    def draw(self, code: np.ndarray, trial: int) -> UInt8[np.ndarray, "size size 3"]:
        """The noise is the trial's, so within it the picture changes only as the evidence does."""
        return self._predictor.draw(code[None], np.array([[0, trial]]))[0]

    def _find_rows(self, wanted: Sequence[str]) -> list[int]:
        stream = self._stream
        try:
            return find_channels(stream.channels, wanted)
        except UserError:
            raise UserError(
                f"The stream {stream.name} lacks channels: it has {listed(stream.channels, 64)}, and the "
                f"model needs {listed(wanted, 64)}. If only the names differ, give the stream's with "
                "--channel-names. Otherwise train on the channels that it has, with --config.data.channels."
            ) from None

    def _decode(self, x: np.ndarray) -> Decoded:
        predictor, onsets = self._predictor, [-self.layout.start]
        windows = predictor.windows(x, predictor.model.channels, self._stream.rate_hz, onsets)
        return predictor.decode(windows.x[:1], self._person)

    def _warm_up(self) -> None:
        """Compiling takes seconds, which must not fall on the first window."""
        noise = np.random.default_rng(0).normal(0, 10, (len(self._rows), self.layout.window))
        self.example_code = self._decode(noise).codes[0]
