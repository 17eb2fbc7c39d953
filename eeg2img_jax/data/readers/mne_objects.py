"""MNE's Raw and Epochs as recordings."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, repeat
from typing import Any

import numpy as np

from eeg2img_jax.data.readers.channels import is_label, pick_eeg, pick_markers
from eeg2img_jax.data.readers.signals import ReadOptions, bad_channel_notes, check_size, marker_events
from eeg2img_jax.data.records import Event, Recording

_BLOCK_VALUES = 2**23
_JOIN = re.compile(r"(?:edge |bad )?boundary|edge|new segment/?.*", re.IGNORECASE)
_BAD = re.compile(r"bad(?:[\W_].*)?", re.IGNORECASE)


def from_raw(raw: Any, options: ReadOptions, unscaled: Mapping[str, float] | None = None) -> Recording:
    """`unscaled` has the µV in one unit of each channel of voltages that MNE did not take for EEG."""
    types, unscaled = raw.get_channel_types(), unscaled or {}
    allowed = [kind == "eeg" or name in unscaled for name, kind in zip(raw.ch_names, types, strict=True)]
    picks = pick_eeg(raw.ch_names, options.channels, allowed)
    x = read_samples(raw, picks, np.array([[unscaled.get(raw.ch_names[index], 1e6)] for index in picks]))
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
    origins = epochs.events[order, 0]
    return Recording(
        x,
        events=events,
        in_trials=True,
        origins=tuple(origins.tolist()) if _overlaps_are_real(x, origins) else (),
        event_seconds=max(-float(epochs.tmin), 0),
        **described(epochs.info, picks),
    )


def _overlaps_are_real(x: np.ndarray, origins: np.ndarray) -> bool:
    """EpochsArray numbers its events 0, 1, 2 unless told their samples, and those trials do not overlap."""
    trials, shifts = x.reshape(len(x), len(origins), -1), np.diff(origins)
    agreements = []
    for index in np.flatnonzero(shifts < trials.shape[2] - 8)[:50].tolist():
        # Differences, as each trial has its own baseline.
        end = np.diff(trials[:, index, shifts[index] :]).ravel()
        start = np.diff(trials[:, index + 1, : trials.shape[2] - shifts[index]]).ravel()
        agreements.append(np.linalg.norm(end - start) < 0.3 * np.linalg.norm(end))
    return 2 * sum(agreements) >= len(agreements)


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
    return {
        "channels": channels,
        "rate_hz": float(info["sfreq"]),
        "recorded_at": info["meas_date"].timestamp() if info["meas_date"] else math.nan,
        "left_out": tuple(name for name in info["ch_names"] if name not in channels),
        "notes": bad_channel_notes([name for name in channels if name in info["bads"]]),
    }


def is_gap(name: str) -> bool:
    return bool(_JOIN.fullmatch(name) or _BAD.fullmatch(name))


def annotation_events(
    starts: Iterable[float], lengths: Iterable[float], names: Iterable[str], pictures: Iterable[str] = ()
) -> tuple[tuple[Event, ...], tuple[tuple[int, int], ...]]:
    """Events, and the gaps that joins and stretches marked bad leave."""
    events, gaps = [], set()
    for start, length, name, picture in zip(
        starts, lengths, names, chain(pictures, repeat("")), strict=False
    ):
        event = Event(int(start), int(np.nan_to_num(length)), str(name).strip(), picture)
        if _JOIN.fullmatch(event.name):
            gaps.add((event.start, event.start))
        elif _BAD.fullmatch(event.name):
            gaps.add((event.start, event.start + event.length))
        elif event.name or picture:
            events.append(event)
    return tuple(events), tuple(sorted(gaps - {(0, 0)}))


def trigger_events(codes: np.ndarray, channel: str) -> tuple[Event, ...]:
    whole = np.rint(np.nan_to_num(codes)).astype(np.int64)
    if channel.lower() == "status":
        # BioSemi keeps its own state above bit 16, and unconnected upper lines stay high.
        whole &= 0xFFFF & ~(np.bitwise_and.reduce(whole) & 0xFF00)
    if whole.size and not is_label(channel):
        # A port may idle at any value, often with all lines high. In other channels that could be rest.
        values, counts = np.unique(whole, return_counts=True)
        idle, share = values[counts.argmax()], counts.max() / len(whole)
        is_port = channel.lower() == "status" or idle in (127, 255, 65_280, 65_535)
        if share > (0.5 if is_port else 0.9) and np.mean(whole == 0) < 0.01:
            whole[whole == idle] = 0
    return marker_events(whole, zero_is_class=is_label(channel))


def merge_events(
    annotated: tuple[Event, ...], triggered: tuple[Event, ...], options: ReadOptions
) -> tuple[Event, ...]:
    """A trigger that an annotation repeats counts once."""
    if options.marker:
        return triggered
    taken = {event.start + shift for event in annotated for shift in (-1, 0, 1)}
    return (*annotated, *(event for event in triggered if event.start not in taken))
