"""MNE's Raw and Epochs as recordings."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from eeg2img_jax.data.readers.channels import is_label, pick_eeg, pick_markers
from eeg2img_jax.data.readers.signals import ReadOptions, check_size, marker_events
from eeg2img_jax.data.readers.text import listed
from eeg2img_jax.data.records import Event, Recording

_BLOCK_VALUES = 2**23
_JOIN = re.compile(r"(?:edge |bad )?boundary|edge|new segment/?.*", re.IGNORECASE)
_BAD = re.compile(r"bad(?:[\W_].*)?", re.IGNORECASE)


def from_raw(raw: Any, options: ReadOptions, typed: bool = False) -> Recording:
    types = raw.get_channel_types()
    picks = pick_eeg(raw.ch_names, options.channels, [kind == "eeg" for kind in types], typed)
    x = read_samples(raw, picks, 1e6)
    marks, rate_hz = raw.annotations, raw.info["sfreq"]
    starts = np.rint((marks.onset - raw.first_time) * rate_hz)
    annotated, gaps = annotation_events(starts, np.rint(marks.duration * rate_hz), marks.description)
    stims = [] if options.marker else [index for index, kind in enumerate(types) if kind == "stim"]
    # Neuromag's STI 014 and STI101 sum up the single lines that come before them.
    stims.sort(key=lambda index: raw.ch_names[index] not in ("STI 014", "STI101"))
    triggered: tuple[Event, ...] = ()
    for index in dict.fromkeys([*stims, *pick_markers(raw.ch_names, options.marker)]):
        codes = raw.get_data([index])[0] * (1e6 if types[index] == "eeg" else 1)
        triggered = triggered or trigger_events(codes, raw.ch_names[index])
    events = merge_events(annotated, triggered, options)
    return Recording(x, events=events, gaps=gaps, **described(raw.info, picks))


def from_epochs(epochs: Any, options: ReadOptions) -> Recording:
    allowed = [kind == "eeg" for kind in epochs.get_channel_types()]
    picks = pick_eeg(epochs.ch_names, options.channels, allowed)
    # Loading drops rejected trials, so it comes before `events` is read.
    trials = epochs.get_data(picks, verbose="error")
    order, length = np.argsort(epochs.events[:, 0], kind="stable"), trials.shape[2]
    x = (trials[order] * 1e6).astype(np.float32).transpose(1, 0, 2).reshape(len(picks), -1)
    name_of = {code: str(name) for name, code in epochs.event_id.items()}
    codes = epochs.events[order, 2].tolist()
    events = tuple(Event(index * length, length, name_of[code]) for index, code in enumerate(codes))
    return Recording(x, events=events, in_trials=True, **described(epochs.info, picks))


def read_samples(raw: Any, picks: Sequence[int], factor: float | np.ndarray) -> np.ndarray:
    """Reads in blocks, since MNE gives float64. Scaling comes before the rounding to float32."""
    check_size(len(picks), int(raw.n_times))
    x, block = np.empty((len(picks), raw.n_times), np.float32), _BLOCK_VALUES // len(picks)
    for start in range(0, raw.n_times, block):
        x[:, start : start + block] = factor * raw.get_data(picks, start, min(start + block, raw.n_times))
    return x


def described(info: Any, picks: Sequence[int]) -> dict[str, Any]:
    """The fields of a Recording that MNE's Info gives."""
    channels = tuple(info["ch_names"][index] for index in picks)
    bad = [name for name in channels if name in info["bads"]]
    return {
        "channels": channels,
        "rate_hz": float(info["sfreq"]),
        "recorded_at": info["meas_date"].timestamp() if info["meas_date"] else math.nan,
        "left_out": tuple(name for name in info["ch_names"] if name not in channels),
        "notes": (f"marked bad, and kept unless data.channels omits it: {listed(bad)}",) if bad else (),
    }


def annotation_events(
    starts: Iterable[float], lengths: Iterable[float], names: Iterable[str]
) -> tuple[tuple[Event, ...], tuple[tuple[int, int], ...]]:
    """Events, and the gaps that joins and stretches marked bad leave."""
    events, gaps = [], set()
    for start, length, name in zip(starts, lengths, names, strict=True):
        event = Event(int(start), int(np.nan_to_num(length)), str(name).strip())
        if _JOIN.fullmatch(event.name):
            gaps.add((event.start, event.start))
        elif _BAD.fullmatch(event.name):
            gaps.add((event.start, event.start + event.length))
        elif event.name:
            events.append(event)
    return tuple(events), tuple(sorted(gaps - {(0, 0)}))


def trigger_events(codes: np.ndarray, channel: str) -> tuple[Event, ...]:
    whole = np.rint(np.nan_to_num(codes)).astype(np.int64)
    if channel.lower() == "status":
        # BioSemi keeps its own state above bit 16, and unconnected upper lines stay high.
        whole &= 0xFFFF & ~(np.bitwise_and.reduce(whole) & 0xFF00)
    return marker_events(whole, zero_is_class=is_label(channel))


def merge_events(
    annotated: tuple[Event, ...], triggered: tuple[Event, ...], options: ReadOptions
) -> tuple[Event, ...]:
    """A trigger that an annotation repeats counts once."""
    if options.marker:
        return triggered
    taken = {event.start + shift for event in annotated for shift in (-1, 0, 1)}
    return (*annotated, *(event for event in triggered if event.start not in taken))
