"""Samples that occur twice, up to each channel's gain, offset and trend.

Every sample gets a hash of the few that follow it. The hashes at the ends of each segment, and at steps in
between, are looked up among all others, and each find is then compared sample by sample.
"""

from collections.abc import Iterator

import numpy as np
from jaxtyping import Int

from eeg2img_jax.data.copies.tape import Tape

Matches = Int[np.ndarray, "matches 2"]  # positions on the tape

PROBE_STEP = 64  # samples between probes
_END_PROBES = 3  # Rounding changes a few hashes, so one probe at an end is not enough.
_FEATURES, _LEVELS = 12, 64
_BLOCK = 2**16
_COMPARED = 48  # samples
_LEAST_VALUES = 12  # Flat, railed and ramping stretches resemble each other without being copies.
_MOST_MISFIT = 1e-6  # 1 - r². Mains hum that is 100 times the EEG leaves 1e-4, and float32 about 1e-8.
_SIEVE_BITS = 26


def _hashes(x: np.ndarray, stride: int) -> tuple[np.ndarray, int]:
    """A hash for each position that has enough samples after it, and how many it takes."""
    taps = _FEATURES // len(x)
    span = (2 * taps + 1) * stride + 1
    hashes = np.zeros(max(x.shape[1] - span + 1, 0), np.uint64)
    for begin in range(0, len(hashes), _BLOCK):
        block, part = hashes[begin : begin + _BLOCK], x[:, begin : begin + _BLOCK + span - 1]
        slope = part[:, stride:] - part[:, :-stride]
        bend = slope[:, stride:] - slope[:, :-stride]
        size = np.abs(bend[:, :-stride]) + np.abs(bend[:, stride:]) + np.float32(1e-30)
        # The odd shift keeps the simple fractions of digitised values off the levels' edges.
        level = (bend[:, :-stride] / size * _LEVELS + (_LEVELS + 0.382)).astype(np.uint8)
        for row in level:
            for shift in range(0, 2 * taps * stride, 2 * stride):
                block += row[shift : shift + len(block)]
                block *= np.uint64(0x9E3779B97F4A7C15)
    return hashes, span


def _hashed(tape: Tape) -> Iterator[tuple[int, np.ndarray, int]]:
    for index, rate_hz in enumerate(tape.rate_hz):
        x = tape.x[:, tape.bounds[index] : tape.bounds[index + 1]]
        # At high rates, neighbouring samples differ too little to tell stretches apart.
        yield index, *_hashes(x, max(round(rate_hz / 256), 1))


def _probes(tape: Tape) -> tuple[np.ndarray, np.ndarray]:
    """Sorted hashes, each with the first probe that has it."""
    found, positions = [], []
    for index, hashes, span in _hashed(tape):
        own = tape.segments_of(index)
        firsts, lasts = tape.start[own].tolist(), (tape.stop[own] - span).tolist()
        chosen = [
            position
            for first, last in zip(firsts, lasts, strict=True)
            if last >= first + _END_PROBES
            for position in (
                *range(first, first + _END_PROBES),
                *range(first + PROBE_STEP, last, PROBE_STEP),
                *range(last + 1 - _END_PROBES, last + 1),
            )
        ]
        positions.append(np.array(chosen, np.int64))
        found.append(hashes[positions[-1] - tape.bounds[index]])
    keys, first = np.unique(np.concatenate(found), return_index=True)
    return keys, np.concatenate(positions)[first]


def _candidates(tape: Tape) -> Matches:
    keys, probes = _probes(tape)
    shift = np.uint64(64 - _SIEVE_BITS)
    sieve = np.zeros(2**_SIEVE_BITS, bool)
    sieve[keys >> shift] = True
    found = [np.zeros((0, 2), np.int64)]
    for index, hashes, span in _hashed(tape):
        near = np.flatnonzero(sieve[hashes >> shift])
        key = np.searchsorted(keys, hashes[near]).clip(max=len(keys) - 1)
        position = near + tape.bounds[index]
        inside = position + span <= tape.stop[tape.segment_at(position)]
        found.append(np.c_[position, probes[key]][inside & (keys[key] == hashes[near])])
    pairs = np.concatenate(found)
    # What comes back again and again within a segment is a tone or a test signal.
    segment = tape.segment_at(pairs[:, 0])
    _, back, times = np.unique(
        segment * tape.bounds[-1] + pairs[:, 1], return_inverse=True, return_counts=True
    )
    periodic = pairs[times[back] > np.where(tape.is_trial[segment], 1, 3), 1]
    pairs = pairs[(pairs[:, 0] != pairs[:, 1]) & ~np.isin(pairs[:, 1], periodic)]
    # Between two trials, one match at each lag says it all.
    both = tape.segment_at(pairs)
    apart = np.where(tape.is_trial[both].all(axis=1), 0, pairs[:, 0])
    columns = np.c_[both, pairs[:, 0] - pairs[:, 1], apart].T
    order = np.lexsort(columns)
    return pairs[order[np.diff(columns[:, order], prepend=-1).any(axis=0)]]


def _agree(tape: Tape, pairs: Matches) -> np.ndarray:
    both = tape.segment_at(pairs)
    before, after = (pairs - tape.start[both]).min(axis=1), (tape.stop[both] - pairs).min(axis=1)
    back = np.clip(_COMPARED - after, 0, before)
    steps, length = np.arange(_COMPARED), np.minimum(back + after, _COMPARED)[:, None]
    positions = (pairs - back[:, None]).T[..., None] + np.minimum(steps, length - 1)
    first, second = (np.diff(tape.x[:, each].astype(float), 2) * (steps[2:] < length) for each in positions)
    energy = np.square(first).sum(axis=2) * np.square(second).sum(axis=2)
    fits = np.square((first * second).sum(axis=2)) >= (1 - _MOST_MISFIT) * energy
    ranked = np.sort(np.abs(first * (energy > 0)[..., None]), axis=2)
    values = (np.diff(ranked, axis=2) > 1e-3 * ranked[..., -1:]).sum(axis=(0, 2))
    return fits.all(axis=0) & (values >= _LEAST_VALUES)


def exact_matches(tape: Tape) -> Matches:
    """Pairs of positions with the same samples, the earlier first."""
    pairs = _candidates(tape)
    blocks = np.array_split(pairs, len(pairs) // 4096 + 1)
    return np.sort(np.concatenate([block[_agree(tape, block)] for block in blocks]), axis=1)
