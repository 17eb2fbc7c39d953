"""XDF, which LabRecorder writes: one stream of EEG, and markers from any computer on the network."""

import logging
import math
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import pyxdf

from eeg2img_jax.data.readers.channels import channel_key, is_site, pick_eeg, pick_markers
from eeg2img_jax.data.readers.columns import is_no_signal
from eeg2img_jax.data.readers.mne_objects import annotation_events, merge_events, trigger_events
from eeg2img_jax.data.readers.signals import (
    ReadOptions,
    check_size,
    given_rate,
    rate_beside_stamps,
    scale_to_microvolts,
)
from eeg2img_jax.data.readers.stamps import evenly_spaced, read_stamps
from eeg2img_jax.data.readers.text import as_name, counted, fold, listed
from eeg2img_jax.data.records import Recording
from eeg2img_jax.runtime.errors import UserError

Stream = dict[str, Any]
_MARKER_TYPES = ("marker", "event", "trigger", "stim", "tag", "annotation")


def read_xdf(path: Path, options: ReadOptions) -> Recording:
    # What pyxdf has to skip shows as a gap. Its own smoothing would hide gaps of up to a second.
    logging.getLogger("pyxdf").setLevel(logging.CRITICAL)
    streams, header = pyxdf.load_xdf(path, dejitter_timestamps=False)
    streams = [stream for stream in streams if len(stream["time_stamps"])]
    eeg = _eeg_stream(streams, options)
    values, (names, kinds, units) = np.asarray(eeg["time_series"]).T, _channels(eeg)
    check_size(*values.shape)
    allowed = [
        fold(kind) in ("", "eeg") and (is_site(name) or not is_no_signal(row.astype(float)))
        for name, kind, row in zip(names, kinds, values, strict=True)
    ]
    picks = pick_eeg(names, options.channels, allowed)
    x = values[picks].astype(np.float32)
    notes = scale_to_microvolts(x, [units[index] for index in picks], options)

    nominal_hz, (stamped_hz, breaks) = _rate(eeg), read_stamps(eeg["time_stamps"])
    rate_hz = nominal_hz
    if not nominal_hz or (stamped_hz and abs(stamped_hz / nominal_hz - 1) > 0.1):
        rate_hz = rate_beside_stamps(options, stamped_hz) or given_rate(options)
        notes += (f"its stream claims {nominal_hz:g} Hz, but is taken at {rate_hz:g} Hz",) * bool(nominal_hz)

    times, labels = _markers([stream for stream in streams if stream is not eeg], options.marker)
    starts = _nearest_samples(evenly_spaced(eeg["time_stamps"], breaks), times, rate_hz)
    if lost := int(np.sum(starts < 0)):
        notes += (f"{counted(lost, 'marker')} at times with no EEG, and left out",)
    events, gaps = annotation_events(starts[starts >= 0], np.ones(len(starts) - lost), labels[starts >= 0])
    found = (trigger_events(values[index], names[index]) for index in pick_markers(names, options.marker))
    if triggered := next(filter(None, found), ()):
        events = merge_events(events, triggered, options)
    recording = Recording(
        x,
        tuple(names[index] for index in picks),
        rate_hz,
        events,
        tuple(sorted({*gaps, *((row, row) for row in breaks)})),
        left_out=tuple(name for index, name in enumerate(names) if index not in picks),
        notes=notes,
    )
    return replace(recording, recorded_at=_began(header))


def _field(node: Any, *keys: str) -> Any:
    """pyxdf gives each XML element as a list of one; "" if it is missing."""
    for key in keys:
        node = (node.get(key) or [None])[0] if isinstance(node, dict) else None
    return node or ""


def _name(stream: Stream) -> str:
    return _field(stream["info"], "name")


def _rate(stream: Stream) -> float:
    return float(_field(stream["info"], "nominal_srate") or 0)


def _channels(stream: Stream) -> tuple[list[str], list[str], list[str]]:
    """Names, types and units."""
    count = np.shape(stream["time_series"])[1]
    described = (_field(stream["info"], "desc", "channels") or {}).get("channel", [])
    described = described if len(described) == count else [{}] * count
    names = [_field(c, "label") or _field(c, "name") or f"ch{n + 1}" for n, c in enumerate(described)]
    return names, [_field(c, "type") for c in described], [_field(c, "unit") for c in described]


def _is_markers(stream: Stream) -> bool:
    values, kind = stream["time_series"], fold(_field(stream["info"], "type"))
    if isinstance(values, list) or any(word in kind for word in _MARKER_TYPES):
        return True
    return not _rate(stream) and values.shape[1] == 1 and values.dtype.kind in "iu"


def _eeg_stream(streams: list[Stream], options: ReadOptions) -> Stream:
    signals = [stream for stream in streams if not _is_markers(stream)]
    if options.stream:
        found = [stream for stream in signals if fold(_name(stream)) == fold(options.stream)]
    else:
        typed = [stream for stream in signals if fold(_field(stream["info"], "type")) in ("eeg", "exg")]
        named = [stream for stream in signals if any(map(is_site, _channels(stream)[0]))]
        found = typed or named or [stream for stream in signals if "eeg" in fold(_name(stream))]
        wanted = set(map(channel_key, options.channels))
        found = [s for s in found if wanted <= set(map(channel_key, _channels(s)[0]))] or found
    if len(found) == 1:
        return found[0]
    if not signals:
        raise UserError("has no stream with samples. In LabRecorder, tick the EEG stream before you start.")
    problem = f"{len(found)} streams" if found else "no stream"
    raise UserError(
        f"has {problem} {f'named {options.stream}' if options.stream else 'of EEG'} among "
        f"{listed(map(_name, signals))}. Name one, as in "
        f"--config.data.stream='{_name((found or signals)[0])}'."
    )


def _markers(streams: list[Stream], wanted: str) -> tuple[np.ndarray, np.ndarray]:
    """Times and names, from the stream that data.marker names, or else from all streams of markers."""
    times, names = [], []
    for stream in streams:
        if not (fold(_name(stream)) == fold(wanted) if wanted else _is_markers(stream)):
            continue
        stamps, values = stream["time_stamps"], [sample[0] for sample in stream["time_series"]]
        if _rate(stream) and not isinstance(stream["time_series"], list) and len(values) > _rate(stream):
            found = [(event.start, event.name) for event in trigger_events(np.array(values), "")]
        else:
            found = list(enumerate(as_name(value) for value in np.array(values).tolist()))
        times += [stamps[row] for row, _ in found]
        names += [name for _, name in found]
    return np.array(times, float), np.array(names, object)


def _nearest_samples(stamps: np.ndarray, times: np.ndarray, rate_hz: float) -> np.ndarray:
    """-1 for a time in a gap, or beyond either end."""
    rising = np.maximum.accumulate(stamps)
    places = np.rint(np.interp(times, rising, np.arange(len(stamps)))).astype(int)
    return np.where(np.abs(rising[places] - times) < max(0.05, 1 / rate_hz), places, -1)


def _began(header: Any) -> float:
    with suppress(ValueError):
        return datetime.fromisoformat(_field((header or {}).get("info"), "datetime")).timestamp()
    return math.nan
