"""Finds what a set holds twice, from the signal itself. A copy is used once; overlaps get their places."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from eeg2img_jax.data.copies.exact import exact_matches, matched_stretches
from eeg2img_jax.data.copies.filtered import copied_stretches
from eeg2img_jax.data.copies.landmarks import Hits, find_hits
from eeg2img_jax.data.copies.overlaps import Layout, arrange, links_of_matches, links_of_origins
from eeg2img_jax.data.copies.tape import Stretch, Tape, lay_out
from eeg2img_jax.data.readers.channels import channel_key
from eeg2img_jax.data.readers.text import natural_order
from eeg2img_jax.data.records import Recording
from eeg2img_jax.data.windows import WHOLE_TRIAL_SECONDS

_WHOLE = 0.9  # of a recording's samples; the rest is a filter's edges, and what the search missed


class Unique(NamedTuple):
    recordings: list[Recording]  # without the trials and stretches that others have
    copies: dict[int, int]  # each recording that is left with nothing, and the one that has its samples
    copied_trials: int  # in the other recordings
    seconds: dict[int, dict[int, float]]  # by recording and first sample of a segment; empty if none overlap


def use_once(
    read: Sequence[Recording],
    labelled: Sequence[Recording],
    samples_of: Callable[[int], np.ndarray],
    channels: Sequence[str],
    tested: set[str],
) -> Unique:
    """`read` are the recordings as the files hold them, and `labelled` the same with trials as events."""

    def precedence(index: int) -> tuple:
        # Test recordings stay as they were chosen. Copies tend to be shorter, and to have longer names.
        r, trials = read[index], len(labelled[index].events)
        is_test = bool(r.given_test) or r.name in tested
        return (
            not is_test,
            r.in_trials,
            -round(r.samples / r.rate_hz),
            -trials,
            len(r.name),
            natural_order(r.name),
        )

    wanted = set(map(channel_key, channels))
    usable = (i for i, r in enumerate(labelled) if r.events and wanted <= set(map(channel_key, r.channels)))
    order = sorted(usable, key=precedence)
    in_order = [read[index] for index in order]
    tape = lay_out(in_order, lambda place: samples_of(order[place]), channels)
    layout, stretches = _search(tape, in_order)

    recordings, copies, copied_trials = list(labelled), {}, 0
    for place, own in stretches.items():
        index, begin = order[place], tape.bounds[place]
        copied = np.zeros(read[index].samples, bool)
        for _, start, stop, _ in own:
            copied[max(start - begin, 0) : max(stop - begin, 0)] = True
        original = Counter(stretch.original for stretch in own).most_common(1)[0][0]
        recordings[index] = _without(labelled[index], copied)
        if original != place and (copied.mean() >= _WHOLE or not recordings[index].events):
            recordings[index], copies[index] = replace(labelled[index], events=()), order[original]
        else:
            copied_trials += len(labelled[index].events) - len(recordings[index].events)
    seconds: dict[int, dict[int, float]] = defaultdict(dict)
    if len(np.unique(layout.chain)) < len(layout.chain):
        for place, start, at in zip(
            tape.recording, tape.start - tape.bounds[tape.recording], layout.seconds, strict=True
        ):
            seconds[order[place]][int(start)] = float(at)
    return Unique(recordings, dict(sorted(copies.items())), copied_trials, seconds)


def _search(tape: Tape, recordings: Sequence[Recording]) -> tuple[Layout, dict[int, list[Stretch]]]:
    """Where the trials lay, and for each recording the stretches that come earlier on the tape too."""
    pairs = exact_matches(tape)
    of_trials = tape.is_trial[tape.segment_at(pairs)].all(axis=1)
    layout = arrange(
        tape, np.r_[links_of_matches(tape, pairs[of_trials]), links_of_origins(tape, recordings)]
    )
    original, copy = tape.recording_at(pairs[~of_trials]).T
    exact = np.column_stack([copy, *matched_stretches(tape, pairs[~of_trials]), original])
    found = [*_repeated_trials(tape, layout), *map(Stretch._make, exact.tolist())]
    if len(recordings) > 1:
        hits = find_hits(tape)
        here, there = tape.segment_at(hits.here), tape.segment_at(hits.there)
        settled = tape.is_trial[here] & (layout.chain[here] == layout.chain[there])
        found += copied_stretches(tape, Hits(*(column[~settled] for column in hits)), layout.seconds)
    stretches = defaultdict(list)
    for stretch in found:
        stretches[int(stretch.recording)].append(stretch)
    return layout, stretches


def _repeated_trials(tape: Tape, layout: Layout) -> Iterator[Stretch]:
    """Trials that lie wholly within one that comes earlier on the tape."""
    end = layout.offset + tape.stop - tape.start
    order = np.lexsort((-end, layout.offset, layout.chain)).tolist()
    holder = order[0]
    for segment in order[1:]:
        if layout.chain[segment] != layout.chain[holder] or end[segment] > end[holder]:
            holder = segment
        elif holder < segment:
            yield Stretch(
                tape.recording[segment], tape.start[segment], tape.stop[segment], tape.recording[holder]
            )


def _without(recording: Recording, copied: np.ndarray) -> Recording:
    """A trial that touches a copied stretch goes. One that lasts many seconds only gets a gap."""
    before = np.r_[0, np.cumsum(copied)]
    kept = []
    for trial in recording.events:
        start, stop = np.clip([trial.start, trial.start + trial.length], 0, recording.samples)
        lost = before[stop] - before[start]
        if not lost or trial.length - lost > WHOLE_TRIAL_SECONDS * recording.rate_hz:
            kept.append(trial)
    edges = np.flatnonzero(np.diff(copied, prepend=False, append=False)).reshape(-1, 2).tolist()
    gaps = [*recording.gaps, *((start, stop) for start, stop in edges)]
    return replace(recording, events=tuple(kept), gaps=tuple(sorted(gaps)))
