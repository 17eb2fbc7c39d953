"""Cutting trials into windows."""

import os
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Sequence
from fractions import Fraction
from statistics import median_high
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from eeg2img_jax.data.readers.channels import find_channels
from eeg2img_jax.data.readers.text import distinct, fold
from eeg2img_jax.data.records import Recording, Windows
from eeg2img_jax.runtime.allocator import return_freed_memory
from eeg2img_jax.runtime.errors import UserError

UNKNOWN_PERSON = "unknown"
WHOLE_TRIAL_SECONDS = 5


class Piece(NamedTuple):
    """An unbroken stretch of one trial."""

    recording: int
    trial: int
    name: str
    start: int  # this and `stop` count at the file's rate
    stop: int
    ratio: Fraction  # the windows' rate over the file's
    picture: str = ""

    @property
    def length(self) -> int:
        """Samples at the windows' rate."""
        return -((self.start - self.stop) * self.ratio.numerator // self.ratio.denominator)


def find_pieces(recordings: Sequence[Recording], rate_hz: float) -> list[Piece]:
    """The trials, which are the recordings' events, less their gaps."""
    pieces, trial = [], 0
    for index, recording in enumerate(recordings):
        ratio = Fraction(rate_hz / recording.rate_hz).limit_denominator(5000)
        spans, clean_from = [], 0
        for start, stop in (*recording.gaps, (recording.samples, recording.samples)):
            if start > clean_from:
                spans.append((clean_from, start))
            clean_from = max(clean_from, stop)
        for event in recording.events:
            place, stop = (
                bisect_right(spans, event.start, key=lambda span: span[1]),
                event.start + event.length,
            )
            while place < len(spans) and spans[place][0] < stop:
                first, last = max(spans[place][0], event.start), min(spans[place][1], stop)
                pieces.append(Piece(index, trial, event.name, first, last, ratio, event.picture))
                place += 1
            trial += 1
    return [piece for piece in pieces if piece.stop > piece.start]


def choose_window(recordings: Sequence[Recording], rate_hz: float, fixed: bool) -> int:
    """The whole trial if trials are short, and otherwise one second. `fixed`: all are meant to be as long."""
    by_class = defaultdict(list)
    for recording in recordings:
        for trial in recording.events:
            by_class[fold(trial.name)].append(trial.length / recording.rate_hz)
    # Trials vary a little, but one that the end of a recording cut off should not shorten them all.
    least = {name: (0.99 if fixed else 0.75) * median_high(seconds) for name, seconds in by_class.items()}
    usual = [min(s for s in seconds if s >= least[name]) for name, seconds in by_class.items()]
    # Nor should a stray marker just before another.
    shortest = min(seconds for seconds in usual if seconds >= min(max(usual) / 4, 0.5))
    if not 0 < shortest <= WHOLE_TRIAL_SECONDS:
        return round(rate_hz)
    return max(int(shortest * rate_hz + 1e-6), 1)


def cut_windows(
    recordings: Sequence[Recording],
    samples_of: Callable[[int], np.ndarray],
    pieces: Sequence[Piece],
    channels: Sequence[str],
    rate_hz: float,
    window: int,
    step: int,
) -> Windows:
    """Windows from `pieces`, each at least `window` long. Recordings with no piece are left out."""
    counts = [(piece.length - window) // step + 1 for piece in pieces]
    used = sorted({piece.recording for piece in pieces})
    rows = {index: _rows(recordings[index], channels) for index in used}
    x, start = _allocate(sum(counts), len(channels), window), np.empty(sum(counts), np.int64)
    done, loaded = 0, -1
    for piece, count in zip(pieces, counts, strict=True):
        if piece.recording != loaded:
            loaded, samples = piece.recording, samples_of(piece.recording)
        signal = _resample(samples[rows[loaded], piece.start : piece.stop], piece.ratio)
        x[done : done + count] = sliding_window_view(signal, window, axis=1)[:, ::step].swapaxes(0, 1)
        start[done : done + count] = int(piece.start * piece.ratio) + step * np.arange(count)
        done += count

    def for_each_window(values: Sequence[int]) -> np.ndarray:
        return np.repeat(np.array(values, np.int32), counts)

    def numbered(names: Sequence[str]) -> tuple[tuple[str, ...], np.ndarray]:
        table = distinct(names)
        place = {fold(name): index for index, name in enumerate(table)}
        return table, for_each_window([place.get(fold(name), -1) for name in names])

    owners = [recordings[piece.recording] for piece in pieces]
    classes, label = numbered([piece.name for piece in pieces])
    people, person = numbered([owner.person or UNKNOWN_PERSON for owner in owners])
    is_test = [owner.given_test for owner in owners]
    pictures = sorted({piece.picture for piece in pieces} - {""})
    picture_number = {name: index for index, name in enumerate(pictures)}
    return Windows(
        x=x,
        label=label,
        person=person,
        recording=for_each_window(np.searchsorted(used, [piece.recording for piece in pieces]).tolist()),
        trial=for_each_window(np.unique([piece.trial for piece in pieces], return_inverse=True)[1].tolist()),
        start=start,
        classes=classes,
        channels=tuple(channels),
        people=people,
        recordings=tuple(recordings[index].name for index in used),
        rate_hz=float(rate_hz),
        recorded_at=np.array([recordings[index].recorded_at for index in used]),
        given_test=None if None in is_test else np.repeat(np.array(is_test, bool), counts),
        picture=for_each_window([picture_number.get(p.picture, -1) for p in pieces]) if pictures else None,
        pictures=tuple(pictures),
    )


def _rows(recording: Recording, channels: Sequence[str]) -> list[int]:
    try:
        return find_channels(recording.channels, channels)
    except UserError as error:
        raise UserError(f"{recording.name} {error}") from None


def _allocate(windows: int, channels: int, window: int) -> np.ndarray:
    size = 4 * windows * channels * window
    refusal = UserError(
        f"{windows:,} windows of {channels} channels and {window:,} samples take {size / 2**30:.1f} GiB, "
        "more than the memory. Raise data.step, lower data.resample_hz, or select fewer data.channels."
    )
    # The system promises memory that it lacks, and kills the process later.
    if hasattr(os, "sysconf") and size > os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"):
        raise refusal
    return_freed_memory()
    try:
        return np.empty((windows, channels, window), np.float32)
    except MemoryError:
        raise refusal from None


def _resample(signal: np.ndarray, ratio: Fraction) -> np.ndarray:
    if ratio == 1:
        return signal
    from scipy.signal import resample_poly

    # The filter's ripple would turn a headset's offset of thousands of µV into a tone.
    offset = signal.mean(axis=1, keepdims=True, dtype=float)
    return resample_poly(signal - offset, ratio.numerator, ratio.denominator, axis=1, padtype="edge") + offset
