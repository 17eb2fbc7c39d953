"""Stretches that are another recording's after filtering, resampling, rescaling or a new reference.

Within a band, a filter does little but turn the phase and delay the signal. So each peak of a band's envelope
is a landmark, described by the signal around it with the peak's own phase taken out. Landmarks with the same
signs meet in a sort. A copy meets one stretch again and again; a response, a blink or a tone meets many.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from scipy import fft

from eeg2img_jax.data.copies.tape import Tape

_BANDS_HZ = ((9, 29), (7, 14), (2, 10))  # The usual filters leave at least one, and none holds mains hum.
_OVERSAMPLING, _TAP = 6, 8  # samples in 1 / the band's width, and between a landmark's values
_VALUES = 32  # complex, of which the middle half is hashed
_NEIGHBOURS = 8  # compared in the sorted order, which keeps the cost linear
_ALIKE, _SAME = 0.95, 0.97  # correlation of a hit, and the median one of a copy
_LAG_SECONDS = 0.08  # Lags closer than this are one: a causal filter delays each band differently.
_LONGEST_PAUSE_SECONDS = 5
_LEAST_SECONDS = 2  # One pop of an electrode is much like another.
_LEAST_HITS, _MOST_VERSIONS = 8, 6


class Hits(NamedTuple):
    """Similar landmarks, each pair in both directions."""

    here: np.ndarray
    there: np.ndarray
    correlation: np.ndarray


class Stretch(NamedTuple):
    """Positions on the tape whose signal an earlier recording has."""

    start: int
    stop: int
    original: int  # that recording


def _spectrum(tape: Tape, index: int) -> tuple[np.ndarray, int]:
    """Of the slope, which has no offset and no step between trials; and the seconds that it is padded to."""
    begin, end = tape.bounds[index : index + 2]
    slope = np.diff(tape.x[:, begin:end], prepend=np.float32(0))
    joins = tape.start[tape.segments_of(index)] - begin
    slope[:, joins] = slope[:, (joins + 1).clip(max=end - begin - 1)]
    slope -= slope.mean(axis=1, keepdims=True)
    slope /= np.abs(slope).max() + np.float32(1e-30)
    seconds = fft.next_fast_len(max(int((end - begin) / tape.rate_hz[index]) + 3, 8), real=True)
    return fft.rfft(slope, round(seconds * tape.rate_hz[index])), seconds


def _landmarks(z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Peaks of the first row's envelope, and around each a unit vector, times 127."""
    envelope, taps = np.abs(z[0]), _VALUES // len(z)
    middle = envelope[1:-1]
    peaks = 1 + np.flatnonzero((middle > envelope[:-2]) & (middle >= envelope[2:]))
    steps = (
        np.array(sorted(range(-taps // 2, taps // 2), key=lambda step: abs(step + 0.5))[:taps]) * _TAP
        + _TAP // 2
    )
    around = (
        np.take(z, peaks[:, None] + steps, axis=1, mode="wrap")
        * (z[0, peaks].conj() / envelope[peaks])[:, None]
    )
    around /= np.linalg.norm(around, axis=2, keepdims=True) + np.float32(1e-30)
    # Time comes before row, so the values nearest the peak come first.
    values = (
        np.ascontiguousarray(around.transpose(1, 2, 0))
        .view(np.float32)
        .reshape(len(peaks), 2 * taps * len(z))
    )
    return peaks, (127 * values).astype(np.int8)


def _hits_among(positions: np.ndarray, vectors: np.ndarray) -> Iterator[Hits]:
    hashes = np.packbits(vectors[:, :_VALUES] > 0, axis=1).view(np.uint32)[:, 0]
    order = np.argsort(hashes, kind="stable")
    hashes = hashes[order]
    for distance in range(1, _NEIGHBOURS + 1):
        meet = np.flatnonzero(hashes[distance:] == hashes[:-distance])
        for block in np.array_split(meet, len(meet) // 2**16 + 1):
            a, b = order[block], order[block + distance]
            first, second = vectors[a].astype(np.float32), vectors[b].astype(np.float32)
            scale = np.sqrt(np.square(first).sum(axis=1) * np.square(second).sum(axis=1))
            r = (first * second).sum(axis=1) / np.maximum(scale, 1)
            a, b, r = positions[a[r > _ALIKE]], positions[b[r > _ALIKE]], r[r > _ALIKE]
            yield Hits(np.r_[a, b], np.r_[b, a], np.r_[r, r])


def find_hits(tape: Tape) -> Hits:
    indexes: dict[tuple[int, int], list[tuple[np.ndarray, np.ndarray]]] = {}
    for index, rate_hz in enumerate(tape.rate_hz):
        spectrum, seconds = _spectrum(tape, index)
        for low, high in _BANDS_HZ:
            band = spectrum[:, low * seconds : high * seconds]
            bins = (high - low) * seconds
            taper = np.sin(np.pi * np.arange(band.shape[1]) / bins).astype(np.float32)
            z = fft.ifft(band * taper, bins * _OVERSAMPLING) if band.size else band
            # Differences between channels outlast a new reference; the channels, a gain for each.
            for view, rows in enumerate((z, np.diff(z[::-1], axis=0))):
                if rows.size:
                    peaks, vectors = _landmarks(rows)
                    at = tape.bounds[index] + np.rint(peaks * rate_hz * seconds / z.shape[1]).astype(np.int64)
                    inside = at < tape.bounds[index + 1]
                    indexes.setdefault((low, view), []).append((at[inside], vectors[inside]))
    found = [
        hits
        for parts in indexes.values()
        for hits in _hits_among(*map(np.concatenate, zip(*parts, strict=True)))
    ]
    return Hits(*map(np.concatenate, zip(*found, strict=True)))


def copied_stretches(
    tape: Tape, hits: Hits, line: Float[np.ndarray, " segments"]
) -> Iterator[tuple[int, Stretch]]:
    """Each with its recording. `line` gives the segments' seconds, on which overlapping trials are one."""
    here, there, correlation = (column[np.argsort(hits.here, kind="stable")] for column in hits)
    own, other, segment = tape.recording_at(here), tape.recording_at(there), tape.segment_at(there)
    seconds = here / tape.rate_hz[own]
    lag = seconds - line[segment] - (there - tape.start[segment]) / tape.rate_hz[other]
    for index in np.unique(own[other < own]):
        rate_hz, chosen = tape.rate_hz[index], np.arange(*np.searchsorted(own, [index, index + 1]))
        chosen = chosen[other[chosen] != index]
        least_seconds = min(_LEAST_SECONDS, (tape.bounds[index + 1] - tape.bounds[index]) / rate_hz / 2)
        partners, times = np.unique(other[chosen], return_counts=True)
        for partner in partners[(partners < index) & (times >= _LEAST_HITS)]:
            shared = chosen[other[chosen] == partner]
            for run in np.split(
                shared, 1 + np.flatnonzero(np.diff(seconds[shared]) > _LONGEST_PAUSE_SECONDS)
            ):
                if np.ptp(seconds[run]) < least_seconds or np.median(correlation[run]) < _SAME:
                    continue
                rivals = other[chosen[slice(*np.searchsorted(chosen, [run[0], run[-1] + 1]))]]
                if _is_singular(tape.segment_at(here[run]), seconds[run], lag[run], rivals):
                    # The copy may reach past its outermost hits by a few of their spacings.
                    margin = int(rate_hz + 4 * (here[run[-1]] - here[run[0]]) / len(run))
                    yield int(index), Stretch(here[run[0]] - margin, here[run[-1]] + margin, int(partner))


def _is_singular(segment: np.ndarray, seconds: np.ndarray, lag: np.ndarray, rivals: np.ndarray) -> bool:
    """Whether the hits point to one place at a time, and few other recordings do as well."""
    cell = np.cumsum(np.r_[0, (np.diff(segment) != 0) | (np.diff(seconds // 1) != 0)])
    order = np.lexsort((lag, cell))
    fresh = np.r_[True, (np.diff(cell[order]) != 0) | (np.diff(lag[order]) > _LAG_SECONDS)]
    sizes, best = np.diff(np.r_[np.flatnonzero(fresh), len(order)]), np.zeros(cell[-1] + 1, int)
    np.maximum.at(best, cell[order][fresh], sizes)
    agreeing = int(best.sum())
    versions = 1 + np.count_nonzero(np.unique(rivals, return_counts=True)[1] >= agreeing / 8)
    return (
        agreeing >= max(_LEAST_HITS, 2 / 3 * len(lag))
        and len(rivals) < _MOST_VERSIONS * agreeing
        and versions <= _MOST_VERSIONS
    )
