"""Moments that look alike, whatever filter, rate, gain or reference each has been through.

Within a band, a filter does little but turn the phase and delay the signal. So each peak of a band's envelope
is a landmark, described by the signal around it with the peak's own phase taken out. Landmarks with the same
signs meet in a sort.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import fft

from eeg2img_jax.data.copies.tape import Tape

_BANDS_HZ = (
    (9, 29),
    (4, 12),
    (8, 12),
    (2, 6),
)  # The usual filters leave at least one, and none holds mains hum.
_OVERSAMPLING, _TAP = 6, 8  # samples in 1 / the band's width, and between a landmark's values
_VALUES = 32  # complex, of which the middle half is hashed
_NEIGHBOURS = 8  # compared in the sorted order, which keeps the cost linear
_ALIKE = 0.95  # the correlation of a hit
_TONE = 0.93  # A landmark that so resembles itself a moment later matches every tone of that pitch.


class Hits(NamedTuple):
    """Similar landmarks, each pair in both directions."""

    here: np.ndarray
    there: np.ndarray
    correlation: np.ndarray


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
    """Peaks of the first row's envelope, and around each a unit vector for every row, times 127."""
    envelope, taps = np.abs(z[0]), _VALUES // len(z)
    middle = envelope[1:-1]
    peaks = 1 + np.flatnonzero((middle > envelope[:-2]) & (middle >= envelope[2:]))
    steps = (np.arange(taps) - taps // 2) * _TAP + _TAP // 2
    around = np.take(z, peaks[:, None] + steps, axis=1, mode="wrap")
    around *= (z[0, peaks].conj() / envelope[peaks])[:, None]
    around /= np.linalg.norm(around, axis=2, keepdims=True) + np.float32(1e-30)
    steady = np.abs((around[..., 1:] * around[..., :-1].conj()).sum(axis=(0, 2))) / len(z) * taps / (taps - 1)
    # The values nearest the peak come first, and are hashed.
    values = np.ascontiguousarray(
        around[:, steady < _TONE][..., np.argsort(np.abs(steps))].transpose(1, 2, 0)
    )
    return peaks[steady < _TONE], (127 * values.view(np.float32)).astype(np.int8).reshape(
        -1, 2 * taps * len(z)
    )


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
