"""Putting trials that were cut from one signal back where they lay."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from eeg2img_jax.data.copies.tape import Tape
from eeg2img_jax.data.records import Recording

Links = Int[np.ndarray, "links 3"]  # two segments, and the samples from the first's start to the second's


class Layout(NamedTuple):
    chain: Int[np.ndarray, " segments"]  # the first segment of those that overlap it, directly or not
    offset: Int[np.ndarray, " segments"]  # samples from the chain's start
    seconds: Float[np.ndarray, " segments"]  # on one time line for the whole set


def links_of_matches(tape: Tape, pairs: np.ndarray) -> Links:
    both = tape.segment_at(pairs)
    within = pairs - tape.start[both]
    return np.c_[both, within[:, 0] - within[:, 1]]


def links_of_origins(tape: Tape, recordings: Sequence[Recording]) -> Links:
    """The overlaps that files state, which may be too short, or too altered, to find in the signal."""
    found, sizes = [np.zeros((0, 3), np.int64)], tape.stop - tape.start
    for index, recording in enumerate(recordings):
        own = tape.segments_of(index)
        if len(recording.origins) == own.stop - own.start:
            order = own.start + np.argsort(recording.origins, kind="stable")
            links = np.c_[order[:-1], order[1:], np.diff(np.sort(recording.origins))]
            found.append(links[links[:, 2] < sizes[links[:, 0]]])
    return np.concatenate(found)


def arrange(tape: Tape, links: Links) -> Layout:
    neighbours = defaultdict(list)
    for first, second, lag in links.tolist():
        neighbours[first].append((second, lag))
        neighbours[second].append((first, -lag))
    count = len(tape.start)
    chain, offset = np.arange(count), np.zeros(count, np.int64)
    for root in sorted(neighbours):
        if chain[root] != root:
            continue
        placed, waiting = {root: 0}, [root]
        for segment in waiting:
            for other, lag in neighbours[segment]:
                if other not in placed:
                    placed[other] = placed[segment] + lag
                    waiting.append(other)
        chain[waiting], offset[waiting] = root, np.array(list(placed.values())) - min(placed.values())
    rate_hz, room = tape.rate_hz[tape.recording], np.zeros(count)
    np.maximum.at(room, chain, np.ceil((offset + tape.stop - tape.start) / rate_hz) + 1)
    return Layout(chain, offset, (np.cumsum(room) - room)[chain] + offset / rate_hz)
