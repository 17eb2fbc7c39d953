"""Where in a stream a model's windows lie: after the markers that begin trials, or all along."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from eeg2img_jax.data.readers.text import fold
from eeg2img_jax.live.source import UNNAMED_TRIAL, Marker
from eeg2img_jax.live.timeline import Timeline

_MOST_WAITING = 10_000


class MarkerRule:
    """Tells onsets from other markers, such as key presses and the start of a block.

    A marker that names a class is an onset. Others are too while no marker has named a class, from when
    one of them recurs or a third arrives. `chosen` overrides all that.
    """

    def __init__(
        self, label_of: dict[str, str], ignored: Sequence[str] = (), chosen: Sequence[str] = ()
    ) -> None:
        """`label_of` gives the class of a folded name."""
        self._label_of, self._ignored, self._chosen = (
            label_of,
            set(map(fold, ignored)),
            set(map(fold, chosen)),
        )
        self._held: list[Marker] = []
        self._takes_any: bool | None = None

    def label(self, name: str) -> str | None:
        return self._label_of.get(fold(name))

    def onsets(self, marker: Marker) -> list[Marker]:
        name = fold(marker.name)
        if self._chosen:
            return [marker] * (name in self._chosen)
        if name in self._label_of:
            self._takes_any = False
            return [marker]
        if name == UNNAMED_TRIAL and self._takes_any is None:
            return [marker]
        if self._takes_any is False or name in self._ignored or not name:
            return []
        self._held.append(marker)
        if (
            self._takes_any
            or len(self._held) > 2
            or (len(self._held) > 1 and fold(self._held[0].name) == name)
        ):
            held, self._held, self._takes_any = self._held, [], True
            return held
        return []


@dataclass(frozen=True)
class Layout:
    """A model's needs, in samples of the stream."""

    start: int  # from an onset to its first window
    window: int
    step: float
    count: int  # windows in a trial; 0 if the model does not say
    slides: bool

    def offset(self, number: int) -> int:
        return math.floor(number * self.step)


class Slot(NamedTuple):
    """One window's place."""

    start: int
    trial: int  # counts onsets from 1; 0 outside trials
    marker: str


@dataclass
class _Series:
    first: int
    stop: float  # no window goes past this sample
    trial: int = 0
    marker: str = ""
    done: int = 0


class Schedule:
    """A model that slides starts anew after each break, and at each onset, as it does in a file."""

    def __init__(self, timeline: Timeline, layout: Layout, say: Callable[[str], None]) -> None:
        self._timeline, self._layout, self._say = timeline, layout, say
        self._waiting: deque[Marker] = deque(maxlen=_MOST_WAITING)
        self._series = [_Series(0, math.inf)] if layout.slides else []
        self._trial_length = layout.offset(max(layout.count, 1) - 1) + layout.window
        self.trials = 0

    def add(self, onset: Marker) -> None:
        self._waiting.append(onset)

    def due(self) -> Iterator[Slot]:
        """The windows whose last sample has now arrived."""
        timeline, layout = self._timeline, self._layout
        while self._waiting and timeline.has_passed(self._waiting[0].time):
            time, name = self._waiting.popleft()
            self.trials += 1
            if (onset := timeline.sample_at(time)) is None:
                self._say("A marker fell in a dropout, or came too late, and its trial was left out.")
                continue
            first = onset + layout.start
            if layout.slides:
                last = self._series[-1]
                last.stop = max(onset, last.first + self._trial_length) if last.trial else onset
            stop = math.inf if layout.slides else first + self._trial_length
            self._series.append(_Series(first, stop, self.trials, name))
        for series in self._series:
            yield from self._windows(series)
        self._series = [each for each in self._series if self._next(each) + layout.window <= each.stop]

    def _next(self, series: _Series) -> int:
        return series.first + self._layout.offset(series.done)

    def _windows(self, series: _Series) -> Iterator[Slot]:
        timeline, layout = self._timeline, self._layout
        while (start := self._next(series)) + layout.window <= min(series.stop, timeline.settled):
            first, stop = timeline.stretch(start)
            onset = series.first - layout.start
            if first <= start and start + layout.window <= stop and (layout.slides or first <= onset):
                in_trial = series.done < (layout.count or math.inf)
                series.done += 1
                yield Slot(start, series.trial, series.marker) if in_trial else Slot(start, 0, "")
            elif layout.slides:
                series.first = stop if first <= start else first
                series.done, series.trial, series.marker = 0, 0, ""
            else:
                # After a break, nothing says how far into the trial a sample is.
                series.stop = start
                self._say("A dropout cut a trial short, and its windows from there on were left out.")
