"""Samples that occur twice, up to each channel's gain and slow drift.

Every sample gets a hash of the few that follow it. The hashes at the ends of each segment, and at steps in
between, are looked up among all others, and each find is then compared sample by sample.
"""

from collections.abc import Iterator

import numpy as np
from jaxtyping import Int

from eeg2img_jax.data.copies.tape import Tape

Matches = Int[np.ndarray, "matches 2"]  # positions on the tape

_PROBE_SECONDS = 1 / 8  # from one probe to the next
_END_PROBES = 3  # Rounding changes a few hashes, so one probe at an end is not enough.
_ORDER = 4  # Such differences lose a baseline, a trend, and what a high-pass does to a window's ends.
_STRIDE_HZ = 128  # At higher rates, neighbouring samples differ too little to tell stretches apart.
_FEATURES, _LEVELS = 12, 48
_COMPARED = 24  # samples
_LEAST_VALUES = 12  # Flat, railed and ramping stretches resemble each other without being copies.
_MOST_MISFIT = 1e-6  # 1 - r². Mains hum that is 100 times the EEG leaves 1e-4, and float32 about 1e-8.
_BLOCK, _SIEVE_BITS = 2**16, 26


def _strides(tape: Tape) -> np.ndarray:
    return np.rint(tape.rate_hz / _STRIDE_HZ).clip(min=1).astype(int)


def _hashes(x: np.ndarray, stride: int) -> tuple[np.ndarray, int]:
    """A hash for each position that has enough samples after it, and how many it takes."""
    taps = _FEATURES // len(x)
    span = (_ORDER + taps) * stride + 1
    hashes = np.zeros(max(x.shape[1] - span + 1, 0), np.uint64)
    for begin in range(0, len(hashes), _BLOCK):
        block, rough = hashes[begin : begin + _BLOCK], x[:, begin : begin + _BLOCK + span - 1]
        for _ in range(_ORDER):
            rough = rough[:, stride:] - rough[:, :-stride]
        size = np.abs(rough[:, :-stride]) + np.abs(rough[:, stride:]) + np.float32(1e-30)
        # The odd shift keeps the simple fractions of digitised values off the levels' edges.
        for row in (rough[:, :-stride] / size * _LEVELS + (_LEVELS + 0.382)).astype(np.uint8):
            for shift in range(0, taps * stride, stride):
                block += row[shift : shift + len(block)]
                block *= np.uint64(0x9E3779B97F4A7C15)
    return hashes, span


def _hashed(tape: Tape) -> Iterator[tuple[int, np.ndarray, int]]:
    for index, stride in enumerate(_strides(tape).tolist()):
        yield index, *_hashes(tape.x[:, tape.bounds[index] : tape.bounds[index + 1]], stride)


def _probes(tape: Tape) -> tuple[np.ndarray, np.ndarray]:
    """Sorted hashes, each with the first probe that has it."""
    found, positions = [], []
    for index, hashes, span in _hashed(tape):
        own, step = tape.segments_of(index), max(round(_PROBE_SECONDS * tape.rate_hz[index]), 1)
        sizes = tape.stop[own] - tape.start[own]
        within = np.arange(sizes.sum()) - np.repeat(tape.start[own] - tape.bounds[index], sizes)
        left = np.repeat(sizes - span, sizes) - within
        chosen = np.flatnonzero(
            (left >= 0) & ((within % step == 0) | (np.minimum(within, left) < _END_PROBES))
        )
        positions.append(chosen + tape.bounds[index])
        found.append(hashes[chosen])
    keys, first = np.unique(np.concatenate(found), return_index=True)
    lively = keys != _hashes(np.zeros((len(tape.x), _COMPARED), np.float32), 1)[0][0]
    return keys[lively], np.concatenate(positions)[first[lively]]


def _candidates(tape: Tape) -> Matches:
    keys, probes = _probes(tape)
    shift = np.uint64(64 - _SIEVE_BITS)
    sieve = np.zeros(2**_SIEVE_BITS, bool)  # spares most positions the search among the keys
    sieve[keys >> shift] = True
    found = [np.zeros((0, 2), np.int64)]
    for index, hashes, span in _hashed(tape):
        near = np.flatnonzero(sieve[hashes >> shift])
        near = near[np.argsort(hashes[near])]  # In order, the search stays within the processor's cache.
        key = np.searchsorted(keys, hashes[near]).clip(max=len(keys) - 1)
        pairs = np.c_[near + tape.bounds[index], probes[key]]
        pairs = pairs[(keys[key] == hashes[near]) & (pairs[:, 0] != pairs[:, 1])]
        found.append(pairs[pairs[:, 0] + span <= tape.stop[tape.segment_at(pairs[:, 0])]])
    pairs = np.concatenate(found)
    # What comes back again and again within a segment is a tone or a test signal.
    both = tape.segment_at(pairs)
    _, back, times = np.unique(
        both[:, 0] * tape.bounds[-1] + pairs[:, 1], return_inverse=True, return_counts=True
    )
    times = times[back] + (both[:, 0] == both[:, 1])
    periodic = np.isin(pairs[:, 1], pairs[times > np.where(tape.is_trial[both[:, 0]], 1, 3), 1])
    pairs, both = pairs[~periodic], both[~periodic]
    # Between two trials, one match at each lag says it all. The one farthest from their ends is kept.
    apart = np.where(tape.is_trial[both].all(axis=1), 0, pairs[:, 0])
    columns = np.c_[both, pairs[:, 0] - pairs[:, 1], apart].T
    order = np.lexsort((-np.minimum(*_room(tape, pairs)), *columns))
    return pairs[order[np.diff(columns[:, order], prepend=-1).any(axis=0)]]


def _room(tape: Tape, pairs: Matches) -> tuple[np.ndarray, np.ndarray]:
    """The samples that both segments have before a match, and from it on."""
    both = tape.segment_at(pairs)
    return (pairs - tape.start[both]).min(axis=1), (tape.stop[both] - pairs).min(axis=1)


def _agree(tape: Tape, pairs: Matches) -> np.ndarray:
    stride, (before, after) = _strides(tape)[tape.recording_at(pairs[:, 0])], _room(tape, pairs)
    before, after = before // stride, (after - 1) // stride + 1
    back = np.minimum(np.maximum(_COMPARED - after, _COMPARED // 3), before)
    steps, length = np.arange(_COMPARED), np.minimum(back + after, _COMPARED)[:, None]
    positions = pairs.T[..., None] + (np.minimum(steps, length - 1) - back[:, None]) * stride[:, None]
    first, second = (
        np.diff(tape.x[:, at].astype(float), _ORDER) * (steps[_ORDER:] < length) for at in positions
    )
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


def matched_stretches(tape: Tape, pairs: Matches) -> tuple[np.ndarray, np.ndarray]:
    """Around each later position. A match with a trial holds for all of it; another, for a few probes."""
    both, (before, after) = tape.segment_at(pairs), _room(tape, pairs)
    near = (6 * _PROBE_SECONDS * tape.rate_hz[tape.recording[both[:, 1]]]).astype(int)
    reach = np.where(tape.is_trial[both].any(axis=1), tape.bounds[-1], near)
    return pairs[:, 1] - np.minimum(before, reach), pairs[:, 1] + np.minimum(after, reach)
