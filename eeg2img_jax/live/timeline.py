"""The last seconds of a stream, its dropouts, and the sample at which something happened."""

from bisect import bisect_right

import numpy as np
from jaxtyping import Float

from eeg2img_jax.live.source import Chunk, Stream

_JUMP_SECONDS = 0.1  # Headsets' stamps jitter by less.
_CATCH_UP_SECONDS = 0.5  # Samples that were only held up have arrived by then.


class Timeline:
    """Samples are numbered from the stream's first. Memory is fixed: old ones are forgotten.

    Many programs stamp a sample when it arrives, so stamps are late by a varying time, and never early.
    Time is therefore judged by the least late stamps nearby, not by a sample's own.
    """

    def __init__(self, stream: Stream, keep_seconds: float = 30) -> None:
        self.rate_hz = stream.rate_hz
        self._keep = round(keep_seconds * self.rate_hz)
        self._x = np.zeros((len(stream.channels), 2 * self._keep), np.float32)
        self._stamps = np.zeros(2 * self._keep)
        self.first = self.stop = 0  # the samples that are held
        self.breaks: list[int] = []  # samples before which signal is missing
        self._jumps: list[int] = []  # may yet prove to be breaks

    @property
    def settled(self) -> int:
        """Before this sample, all breaks are known."""
        return self._jumps[0] if self._jumps else self.stop

    def samples(self, start: int, stop: int) -> Float[np.ndarray, "channels samples"]:
        """A view, valid until the next `append`."""
        return self._x[:, start - self.first : stop - self.first]

    def stamps(self, start: int, stop: int) -> Float[np.ndarray, " samples"]:
        return self._stamps[start - self.first : stop - self.first]

    def append(self, chunk: Chunk) -> list[int]:
        """Takes a chunk that is shorter than `keep_seconds`, and returns the breaks that became certain."""
        count = len(chunk.stamps)
        if not count:
            return []
        if self.stop - self.first + count > len(self._stamps):
            first = self.stop - self._keep
            self._x[:, : self._keep] = self.samples(first, self.stop)
            self._stamps[: self._keep] = self.stamps(first, self.stop)
            self.first, self.breaks = first, [place for place in self.breaks if place > first]
            self._jumps = [place for place in self._jumps if place > first]
        start, self.stop = self.stop, self.stop + count
        self.samples(start, self.stop)[:] = chunk.x
        self.stamps(start, self.stop)[:] = chunk.stamps
        previous = max(start - 1, 0)
        steps = np.diff(self.stamps(previous, self.stop)) - 1 / self.rate_hz
        self._jumps += (previous + 1 + np.flatnonzero(np.abs(steps) > _JUMP_SECONDS)).tolist()
        return self._judge_jumps()

    def stretch(self, sample: int) -> tuple[int, int]:
        """The start and stop of the unbroken signal around `sample`, as far as it is held and settled."""
        edges = [self.first, *self.breaks, self.settled]
        place = bisect_right(self.breaks, sample)
        return edges[place], edges[place + 1]

    def has_passed(self, time: float) -> bool:
        """Whether enough signal has followed `time` for `sample_at`."""
        if self.settled == self.first:
            return False
        return bool(self.stamps(self.settled - 1, self.settled)[0] >= time + _JUMP_SECONDS)

    def sample_at(self, time: float) -> int | None:
        """None if the time fell in a dropout, or is forgotten."""
        nearest = self.first + int(np.abs(self.stamps(self.first, self.settled) - time).argmin())
        start, stop = self.stretch(nearest)
        reach = round(self.rate_hz / 2)
        origin = np.quantile(self._origins(max(start, nearest - reach), min(stop, nearest + reach)), 0.1)
        sample = round((time - origin) * self.rate_hz)
        return sample if start <= sample < stop else None

    def _origins(self, start: int, stop: int) -> Float[np.ndarray, " samples"]:
        """When sample 0 was taken, by the word of each stamp."""
        return self.stamps(start, stop) - np.arange(start, stop) / self.rate_hz

    def _judge_jumps(self) -> list[int]:
        found = []
        while self._jumps:
            jump = self._jumps[0]
            start = max(self.stretch(jump - 1)[0], jump - round(self.rate_hz))
            stamps = self.stamps(jump, self.stop)
            is_soon = np.abs(stamps - stamps[0]) <= _CATCH_UP_SECONDS
            soon = len(stamps) if is_soon.all() else int(is_soon.argmin())
            shift = self._origins(jump, jump + soon).min() - self._origins(start, jump).min()
            if shift > _JUMP_SECONDS and is_soon.all():
                break
            if abs(shift) > _JUMP_SECONDS:
                self.breaks.append(jump)
                found.append(jump)
            del self._jumps[0]
        return found
