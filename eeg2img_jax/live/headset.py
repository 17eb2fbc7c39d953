"""A headset's EEG, and markers, over Lab Streaming Layer."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from eeg2img_jax.data.readers.channels import MICROVOLTS_IN
from eeg2img_jax.data.readers.text import as_name, fold
from eeg2img_jax.live.discovery import (
    REPLAY_ID,
    StreamOptions,
    called,
    channel_facts,
    describe,
    find_eeg,
    only_one,
    plain,
)
from eeg2img_jax.live.source import LOST_SECONDS, Chunk, Marker, import_extra, no_signal
from eeg2img_jax.runtime.errors import UserError

pylsl = import_extra("pylsl")

_ANSWER_SECONDS = 5.0
_POWERS_OF_TEN = {"-3": "mV", "-6": "uV", "-9": "nV"}  # as mne-lsl writes units
_FAILURES = (pylsl.util.LostError, pylsl.util.TimeoutError)


class _Inlet:
    """One subscription, with its stamps on this computer's LSL clock."""

    def __init__(self, info: Any) -> None:
        self._inlet = pylsl.StreamInlet(info, as_numpy=True)
        self.info = self._inlet.info(_ANSWER_SECONDS)
        self._correction = self._inlet.time_correction(_ANSWER_SECONDS)
        self._inlet.open_stream(_ANSWER_SECONDS)

    def pull(self, timeout: float, least: int, most: int) -> tuple[np.ndarray, np.ndarray]:
        with suppress(*_FAILURES):  # The last estimate serves while the source is away.
            self._correction = self._inlet.time_correction(0)
        try:
            values, stamps = self._inlet.pull_chunk(timeout, most, min_samples=least)
        except pylsl.util.LostError:
            time.sleep(timeout)
            return np.empty((0, self.info.channel_count())), np.empty(0)
        if len(stamps) and abs(stamps[-1] - time.time()) < 3600:  # muselsl can stamp with the time of day
            return values, stamps + pylsl.local_clock() - time.time()
        return values, stamps + self._correction


class Headset:
    """An EEG stream and, if wanted, a marker stream. Each is taken up again when its program restarts."""

    def __init__(self, options: StreamOptions, say: Callable[[str], None]) -> None:
        self._options, self._say = options, say
        self._resolver = pylsl.ContinuousResolver(forget_after=LOST_SECONDS)
        self._found = find_eeg(self._resolver, options)
        try:
            info = pylsl.StreamInlet(self._found).info(_ANSWER_SECONDS)
        except _FAILURES:
            raise self._no_answer() from None
        self.stream = describe(info, options)
        self._eeg: _Inlet | None = None
        self._markers: _Inlet | None = None
        self._wants_markers = self._needs_markers = False
        self._last_sample = self._last_search = time.monotonic()
        self._leads: deque[float] = deque(maxlen=200)
        self._present: set[str] = set()
        self._bystanders: set[str] = set()
        units = [_POWERS_OF_TEN.get(unit, unit) for unit in channel_facts(info, "unit")]
        units = units if options.unit == "auto" else [options.unit] * len(units)
        self._microvolts = np.ones(len(units))
        self._microvolts[list(self.stream.eeg)] = [
            MICROVOLTS_IN.get(fold(units[row]), np.nan) for row in self.stream.eeg
        ]
        self._held = no_signal(self.stream)

    @property
    def silent_seconds(self) -> float:
        return time.monotonic() - self._last_sample

    def find_markers(self, needed: bool) -> bool:
        """Call this before `open`, so that no marker is missed. Only `needed` ones are waited for."""
        self._wants_markers, self._needs_markers = True, needed
        deadline = time.monotonic() + self._options.wait * needed
        self._search()
        while not self._markers and time.monotonic() < deadline:
            time.sleep(0.1)
            self._search()
        return self._markers is not None

    def open(self) -> None:
        """Samples queue up from here on."""
        try:
            self._eeg = _Inlet(self._found)
        except _FAILURES:
            raise self._no_answer() from None
        self._last_sample = time.monotonic()

    def stream_time(self, local_time: float) -> float:
        """A reading of `pylsl.local_clock` as a stamp. They differ if a headset stamps by its own clock."""
        lead = max(self._leads, default=0.0)
        return local_time + (lead if abs(lead) > LOST_SECONDS else 0.0)

    def pull(self) -> Chunk | None:
        assert self._eeg
        rate_hz = self.stream.rate_hz
        values, stamps = self._eeg.pull(0.02, max(int(rate_hz / 100), 1), int(rate_hz))
        if len(stamps):
            self._last_sample, self._bystanders = time.monotonic(), self._present
            self._leads.append(stamps[-1] - pylsl.local_clock())
        elif self.silent_seconds > LOST_SECONDS and self._replay_is_over():
            return None
        if time.monotonic() - self._last_search > 0.5:
            self._search()
        return self._in_microvolts(Chunk(values.T, stamps))._replace(markers=self._pull_markers())

    def _replay_is_over(self) -> bool:
        source_id = self._found.source_id()
        return source_id.startswith(REPLAY_ID) and not called(source_id, self._resolver.results())

    def _no_answer(self) -> UserError:
        return UserError(
            f"The stream {plain(self._found.name())} was found, but does not answer. Restart it, and let "
            "its program through the firewall."
        )

    def _pull_markers(self) -> tuple[Marker, ...]:
        if not self._markers:
            return ()
        values, stamps = self._markers.pull(0.0, 1, 256)
        if not len(stamps):
            return ()
        # Emotiv's layout is time, value, time.
        labels = [fold(label) for label in channel_facts(self._markers.info, "label")]
        cells = values[:, labels.index("markervalue") if "markervalue" in labels else 0].tolist()
        names = [plain(c.decode(errors="replace") if isinstance(c, bytes) else as_name(c)) for c in cells]
        # A headset's own clock can be far from that of the program that sends the markers.
        now = pylsl.local_clock()
        if abs(lead := self.stream_time(now) - now) > 600:
            stamps = stamps + lead * (np.abs(stamps - now) < 60)
        return tuple(map(Marker, stamps.tolist(), names))

    def _in_microvolts(self, chunk: Chunk) -> Chunk:
        """With no unit declared, the first signal that is not flat decides, as it does for a file."""
        undeclared = np.isnan(self._microvolts)
        if undeclared.any():
            chunk = Chunk(np.hstack([self._held.x, chunk.x]), np.append(self._held.stamps, chunk.stamps))
            self._held = no_signal(self.stream)
            if len(chunk.stamps) < 16:
                self._held, chunk = chunk, self._held
            elif (spread := np.median(chunk.x[undeclared].std(axis=1))) > 0:
                self._microvolts[undeclared] = 1e6 if spread < 1e-3 else 1
                if spread < 1e-3:
                    self._say("The stream's values are too small for µV and are taken as volts; see --unit.")
        x = chunk.x * np.nan_to_num(self._microvolts, nan=1)[:, None]
        return Chunk(x.astype(np.float32), chunk.stamps)

    def _search(self) -> None:
        self._last_search, streams = time.monotonic(), self._resolver.results()
        present = self._present = {info.uid() for info in streams}
        try:
            if self._wants_markers and not (self._markers and self._markers.info.uid() in present):
                self._take_markers(streams)
            if self._eeg and self.silent_seconds > LOST_SECONDS and self._eeg.info.uid() not in present:
                self._take_restarted(streams)
        except _FAILURES:
            pass  # It went away again, and the next search tries anew.

    def _take_markers(self, streams: Sequence[Any]) -> None:
        if wanted := self._markers.info.name() if self._markers else self._options.markers:
            found = called(wanted, streams)
        else:
            found = [info for info in streams if fold(info.type()) in ("markers", "marker")]
            found = [i for i in found if i.source_id() == f"{self._found.source_id()}-markers"] or found
        # Only at the start may several streams stop the job; later the extra ones are just not read.
        is_decisive = self._needs_markers and not self._eeg
        if (len(found) == 1 or is_decisive) and (info := only_one(found, "marker", "--markers")):
            self._markers = _Inlet(info)
        elif self._markers and self._needs_markers and not found and self.silent_seconds < 0.5:
            self._say(f"The marker stream {plain(wanted)} went away. No trial begins until it is back.")

    def _take_restarted(self, streams: Sequence[Any]) -> None:
        """Two headsets of a make share a name. One that streamed before this one stopped is the other."""
        for info in called(self._found.name(), streams):
            if info.uid() in self._bystanders:
                continue
            inlet = _Inlet(info)
            if describe(inlet.info, self._options) != self.stream:
                raise UserError(
                    f"The stream {self.stream.name} came back with other channels or another rate. "
                    "Run the command again."
                )
            self._eeg, self._found = inlet, info
            self._leads.clear()
            return
