"""What a stream looks like just now: its traces, each channel's contact, and its faults."""

import time
from typing import TYPE_CHECKING

import numpy as np
from jaxtyping import Float

from eeg2img_jax.live.source import LOST_SECONDS, Chunk, Source
from eeg2img_jax.live.timeline import Timeline

if TYPE_CHECKING:
    from eeg2img_jax.live.viewer import Viewer

_SHOWN_SECONDS, _JUDGED_SECONDS, _REDRAW_SECONDS = 5, 2, 0.125
_MOST_POINTS = 6000
_FLAT_UV, _NOISY_UV, _MAINS_UV = 0.3, 100, 30


def judge_contact(x: Float[np.ndarray, "channels samples"], rate_hz: float) -> tuple[list[str], list[float]]:
    """Each channel's `good`, `flat`, `mains` or `noisy`, and its deviation in µV. LSL gives no impedance."""
    seconds = np.arange(x.shape[1]) / rate_hz
    x = np.nan_to_num(x).astype(float)
    slope, offset = np.polyfit(seconds, x.T, 1)
    x -= offset[:, None] + slope[:, None] * seconds
    spread, hum = x.std(axis=1), np.zeros(len(x))
    for hz in (50, 60):
        if hz < rate_hz / 2:
            hum = np.maximum(hum, 2 * np.abs(x @ np.exp(2j * np.pi * hz * seconds)) / len(seconds))
    faults = [spread < _FLAT_UV, hum > np.maximum(_MAINS_UV, spread / 2), spread > _NOISY_UV]
    return np.select(faults, ["flat", "mains", "noisy"], "good").tolist(), spread.round(1).tolist()


class Monitor:
    """Keeps a source's timeline, and tells the viewer how the source is doing."""

    def __init__(self, source: Source, viewer: "Viewer", keep_seconds: float = 30) -> None:
        self._source, self._viewer, stream = source, viewer, source.stream
        self.timeline = Timeline(stream, keep_seconds)
        self.lost, self.dropouts = False, 0
        self._drawn_at, self._rate_checked = 0.0, False
        self._rows = list(stream.eeg)
        self._title = f"{stream.name}: {len(self._rows)} EEG channels at {stream.rate_hz:g} Hz."
        viewer.status(self._title)

    def take(self, chunk: Chunk) -> list[int]:
        """Adds the chunk to the timeline, and returns the new breaks."""
        breaks = self.timeline.append(chunk)
        self.dropouts += len(breaks)
        if self.lost != (self._source.silent_seconds > LOST_SECONDS):
            self.lost = not self.lost
            waiting = f"No signal from {self._source.stream.name}. Waiting for it: check the headset."
            self._viewer.status(waiting if self.lost else self._title, alert=self.lost)
        if not self._rate_checked and self.timeline.stop > 5 * self.timeline.rate_hz:
            self._check_rate()
        return breaks

    def draw(self) -> None:
        timeline = self.timeline
        if not self._viewer.is_watched or time.monotonic() - self._drawn_at < _REDRAW_SECONDS:
            return
        self._drawn_at, shown = time.monotonic(), round(_SHOWN_SECONDS * timeline.rate_hz)
        # Bins keep their place in the stream, or the traces would shimmer.
        size = -(-shown // min(400, max(_MOST_POINTS // len(self._rows), 50)))
        stop = timeline.stop // size * size
        bins = min(stop, shown) // size
        if bins * size < timeline.rate_hz / 4:
            return
        x = np.nan_to_num(timeline.samples(stop - bins * size, stop)[self._rows], posinf=0, neginf=0)
        contact, spread = judge_contact(x[:, -round(_JUDGED_SECONDS * timeline.rate_hz) :], timeline.rate_hz)
        traces = x.reshape(len(x), bins, size).mean(axis=2, dtype=float)
        self._viewer.show(
            "traces",
            channels=[self._source.stream.channels[row] for row in self._rows],
            traces=(traces - np.median(traces, axis=1, keepdims=True)).round(1).tolist(),
            points=shown // size,
            contact=["silent"] * len(contact) if self.lost else contact,
            spread=spread,
            dropouts=self.dropouts,
        )

    def _check_rate(self) -> None:
        timeline = self.timeline
        start, stop = timeline.stretch(timeline.settled - 1)
        if stop - start < 5 * timeline.rate_hz:
            return
        self._rate_checked = True
        measured = 1 / np.polyfit(np.arange(stop - start), timeline.stamps(start, stop), 1)[0]
        if abs(measured / timeline.rate_hz - 1) > 0.05:
            self._viewer.note(
                f"The stream declares {timeline.rate_hz:g} Hz, but its stamps show {measured:.0f} Hz. "
                "Samples are being lost or the rate is wrong: move the receiver closer, or mend the "
                "stream's settings."
            )
