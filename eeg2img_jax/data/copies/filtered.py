"""Stretches that are an earlier recording's after filtering, resampling, rescaling or a new reference.

The landmarks of a copy meet one other stretch, again and again. A response or a blink meets many.
"""

from collections.abc import Iterator

import numpy as np
from jaxtyping import Float
from scipy import fft

from eeg2img_jax.data.copies.landmarks import Hits
from eeg2img_jax.data.copies.tape import Stretch, Tape

_SAME = 0.97  # the median correlation of a copy's hits
_LAG_SECONDS = 0.08  # Lags closer than this are one: a causal filter delays each band differently.
_LONGEST_PAUSE_SECONDS = 5
_LEAST_HITS, _MOST_VERSIONS = 8, 6
_LONG_SECONDS = 20  # Nothing but a copy is alike for so long without repeating itself.
_COMPARED_SECONDS = 8
_MOST_MISFIT = 0.02  # in amplitude; only a response over 30 times the EEG leaves so little


def copied_stretches(tape: Tape, hits: Hits, line: Float[np.ndarray, " segments"]) -> Iterator[Stretch]:
    """`line` gives the segments' seconds on a time line on which overlapping trials are one stretch."""
    order = np.argsort(hits.here, kind="stable")
    here, there, correlation = (column[order] for column in hits)
    own, other, segment = tape.recording_at(here), tape.recording_at(there), tape.segment_at(there)
    seconds = here / tape.rate_hz[own]
    lag = seconds - line[segment] - (there - tape.start[segment]) / tape.rate_hz[other]
    for index, partner, run in _runs(own, other, seconds):
        agreeing = _agreeing(tape.segment_at(here[run]), seconds[run], lag[run])
        if agreeing < max(_LEAST_HITS, 2 / 3 * len(run)) or np.median(correlation[run]) < _SAME:
            continue
        rivals = other[run[0] : run[-1] + 1]
        versions = np.count_nonzero(np.unique(rivals, return_counts=True)[1] >= agreeing / 8)
        is_alone = versions < _MOST_VERSIONS and np.count_nonzero(rivals == index) < agreeing / 8
        # The best hit near the middle says how the two lie.
        middle = run[len(run) // 3 : len(run) - len(run) // 3]
        best = middle[correlation[middle].argmax()]
        if (is_alone and np.ptp(seconds[run]) > _LONG_SECONDS) or _misfit(
            tape, here[best], there[best]
        ) < _MOST_MISFIT:
            # The copy may reach past its outermost hits by a few of their spacings.
            margin = int(tape.rate_hz[index] + 4 * np.ptp(here[run]) / len(run))
            yield Stretch(index, here[run[0]] - margin, here[run[-1]] + margin, partner)


def _runs(own: np.ndarray, other: np.ndarray, seconds: np.ndarray) -> Iterator[tuple[int, int, np.ndarray]]:
    """A recording, an earlier one, and hits between them that follow each other closely."""
    later = np.flatnonzero(other < own)
    later = later[np.lexsort((other[later], own[later]))]
    breaks = (np.diff(own[later]) != 0) | (np.diff(other[later]) != 0)
    edges = np.r_[
        0, 1 + np.flatnonzero(breaks | (np.diff(seconds[later]) > _LONGEST_PAUSE_SECONDS)), len(later)
    ]
    for place in np.flatnonzero(np.diff(edges) >= _LEAST_HITS):
        run = later[edges[place] : edges[place + 1]]
        yield int(own[run[0]]), int(other[run[0]]), run


def _agreeing(segment: np.ndarray, seconds: np.ndarray, lag: np.ndarray) -> int:
    """The hits that have the commonest lag of their second. Trials of a file each have a lag of their own."""
    cell = np.cumsum(np.r_[0, (np.diff(segment) != 0) | (np.diff(seconds // 1) != 0)])
    order = np.lexsort((lag, cell))
    fresh = np.r_[True, (np.diff(cell[order]) != 0) | (np.diff(lag[order]) > _LAG_SECONDS)]
    best = np.zeros(cell[-1] + 1, int)
    np.maximum.at(best, cell[order][fresh], np.diff(np.r_[np.flatnonzero(fresh), len(order)]))
    return int(best.sum())


def _misfit(tape: Tape, here: int, there: int) -> float:
    """What no smooth filter explains of one stretch from the other, in the band where that is least."""
    positions = np.array([here, there])
    segment = tape.segment_at(positions)
    rates = tape.rate_hz[tape.recording[segment]]
    before = min(*((positions - tape.start[segment]) / rates), _COMPARED_SECONDS / 2)
    seconds = before + min(*((tape.stop[segment] - positions) / rates), _COMPARED_SECONDS / 2)
    padded, spectra = int(seconds) + 1, []
    for position, rate_hz in zip(positions, rates, strict=True):
        at = np.arange(position - int(before * rate_hz), position + int((seconds - before) * rate_hz))
        taper = np.sin(np.pi * ((at - position) / rate_hz + before) / seconds) ** 2
        x = tape.x[:, at].astype(float)
        x = (x - x.mean(axis=1, keepdims=True)) * taper
        spectrum = fft.rfft(np.r_[x, np.diff(x, axis=0)], round(padded * rate_hz))[:, : 40 * padded]
        spectra.append(
            spectrum
            * np.exp(2j * np.pi * np.arange(spectrum.shape[1]) / padded * (position - at[0]) / rate_hz)
        )
    width, misfits = max(4 * padded, round(20 * padded / seconds)), [1.0]
    powers = np.vander(np.linspace(-1, 1, width), 4)
    for low in range(padded, min(each.shape[1] for each in spectra) - width + 1, width // 2):
        first, second = (each[:, low : low + width] for each in spectra)
        # Each bin weighs the same, or a tone would hide the rest.
        size = np.sqrt(np.abs(first) * np.abs(second)) + 1e-30
        basis, target = np.linalg.qr((second / size)[..., None] * powers)[0], (first / size)[..., None]
        left = np.linalg.norm(target - basis @ (basis.conj().swapaxes(1, 2) @ target), axis=(1, 2))
        shares = (left + 1e-30) / (np.linalg.norm(target, axis=(1, 2)) + 1e-30)
        misfits += [np.median(view) for view in np.split(shares, [len(tape.x)]) if len(view)]
    return float(min(misfits))
