"""Recordings played as a stream: one after another, each event a marker."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from ml_collections import ConfigDict

from eeg2img_jax.data.collect import collect, find_sources, read_options, usual_channels, usual_rate
from eeg2img_jax.data.readers.channels import channel_key, find_channels
from eeg2img_jax.data.readers.text import listed
from eeg2img_jax.data.records import Recording
from eeg2img_jax.live.source import UNNAMED_TRIAL, Chunk, Marker, Stream, no_signal
from eeg2img_jax.runtime import console

_CHUNK_SECONDS = 0.04
_GAP_SECONDS = 0.6  # stands for any gap in a file, and lies between recordings


def _chunks(recording: Recording, x: np.ndarray, begins: float, size: int) -> Iterator[Chunk]:
    """Unusable samples are left out, as a dropout would leave them out."""
    usable, pauses = np.ones(recording.samples, bool), np.zeros(recording.samples + 1)
    for start, stop in recording.gaps:
        usable[max(start, 0) : max(stop, 0)] = False
        pauses[np.clip(stop, 0, recording.samples)] = _GAP_SECONDS
    stamps = begins + np.arange(recording.samples) / recording.rate_hz + pauses.cumsum()[:-1]
    lead = round(recording.event_seconds * recording.rate_hz)  # Cut trials may begin before their stimulus.
    events = [event._replace(start=event.start + lead) for event in recording.events]
    events = sorted(event for event in events if 0 <= event.start < recording.samples)
    starts = np.array([event.start for event in events])
    for start in range(0, recording.samples, size):
        rows = start + np.flatnonzero(usable[start : start + size])
        first, last = np.searchsorted(starts, (start, start + size))
        markers = tuple(
            Marker(stamps[event.start], event.name or UNNAMED_TRIAL) for event in events[first:last]
        )
        yield Chunk(x[:, rows], stamps[rows], markers)


class Playback:
    """Stamps count seconds of signal from the first sample, at any `speed`."""

    silent_seconds = 0.0

    def __init__(
        self,
        path: str,
        settings: ConfigDict,
        speed: float,
        channels: Sequence[str] = (),
    ) -> None:
        """Plays `channels`, or all EEG."""
        options = read_options(settings)
        options = replace(options, channels=tuple(channels) or options.channels)
        self._collection = collect(find_sources(path, settings), options)
        self._collection.refuse_unreadable(settings.skip_unreadable)
        self.recordings = self._collection.recordings
        if settings.label_table:
            from eeg2img_jax.data.label_table import apply_label_table

            table, files = Path(settings.label_table).expanduser(), self._collection.files
            self.recordings = apply_label_table(table, self.recordings, files, partly=True, settings=settings)
        names, rate_hz = usual_channels(self.recordings), usual_rate(self.recordings)
        self.stream = Stream(Path(path).name or path, names, tuple(range(len(names))), rate_hz)
        fits = [
            r.rate_hz == rate_hz and set(map(channel_key, names)) <= set(map(channel_key, r.channels))
            for r in self.recordings
        ]
        if others := [r.name for r, fit in zip(self.recordings, fits, strict=True) if not fit]:
            console.say(f"Left out, as a stream has one rate and one set of channels: {listed(others, 3)}.")
        self.order = order = np.flatnonzero(fits).tolist()  # may be changed before the first `pull`
        self.seconds = sum(self.recordings[index].samples for index in order) / rate_hz
        self._speed, self._began = speed, math.nan
        self._chunks = self._play()
        self._next: Chunk | None = no_signal(self.stream)

    @property
    def has_events(self) -> bool:
        return any(self.recordings[index].events for index in self.order)

    def pull(self) -> Chunk | None:
        if self._next is None:
            return None
        if math.isnan(self._began):
            self._began = time.monotonic()
        if len(self._next.stamps):
            early = self._began + self._next.stamps[-1] / self._speed - time.monotonic()
            time.sleep(min(max(early, 0), 0.1))
            if early > 0.1:
                return no_signal(self.stream)
        chunk, self._next = self._next, next(self._chunks, None)
        return chunk

    def _play(self) -> Iterator[Chunk]:
        size = math.ceil(min(_CHUNK_SECONDS * max(self._speed, 1), 0.5) * self.stream.rate_hz)
        begins = 0.0
        for index in self.order:
            recording = self.recordings[index]
            x = self._collection.samples(index)[find_channels(recording.channels, self.stream.channels)]
            yield from _chunks(recording, x, begins, size)
            begins += recording.samples / recording.rate_hz + _GAP_SECONDS * (len(recording.gaps) + 1)
