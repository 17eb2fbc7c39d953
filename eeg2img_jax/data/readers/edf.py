"""EDF and BDF. MNE reads the samples; this checks what it lets pass: length, units and pauses."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mne
import numpy as np

from eeg2img_jax.data.readers import mne_objects
from eeg2img_jax.data.readers.channels import MICROVOLTS_IN, pick_eeg, pick_markers
from eeg2img_jax.data.readers.signals import ReadOptions, check_size, scale_to_microvolts
from eeg2img_jax.data.readers.text import fold
from eeg2img_jax.data.records import Event, Recording
from eeg2img_jax.runtime.errors import UserError

# MNE turns these into volts, and leaves all other units as they stand.
_SCALED_BY_MNE = ("\u00b5V", "\x83\xcaV", "uV", "mV")
_OTHER_SPELLINGS = {"\x83\xcaV": "uV", "\xc2\xb5V": "uV", "\xce\xbcV": "uV", "?V": "uV"}
_ENTRY = re.compile(r"([+-][\d.]+)(?:\x15([\d.]+))?\x14([^\0]*)")


@dataclass(frozen=True)
class _Header:
    labels: list[str]
    units: list[str]
    record_samples: list[int]
    record_seconds: float
    records: int
    sample_bytes: int
    has_pauses: bool


def read_edf(path: Path, options: ReadOptions) -> Recording:
    header = _read_header(path)
    labels, is_bdf = header.labels, header.sample_bytes == 3
    signals = [label if not label.endswith("DF Annotations") else "" for label in labels]
    units = [_OTHER_SPELLINGS.get(unit, unit) for unit in header.units]
    picks = pick_eeg(signals, options.channels, [not unit or fold(unit) in MICROVOLTS_IN for unit in units])
    record_samples = max(header.record_samples[index] for index in picks)
    check_size(len(picks), record_samples * header.records)

    def open_channels(indices: list[int], stim: str | None = None) -> Any:
        # Other channels stay out, or MNE would resample the EEG to the fastest of them.
        read = mne.io.read_raw_bdf if is_bdf else mne.io.read_raw_edf
        mixed_rates = len({header.record_samples[index] for index in indices}) > 1
        return read(
            path,
            include=[labels[i] for i in indices],
            stim_channel=stim,
            preload=mixed_rates,
            encoding="latin-1",
        )

    raw = open_channels(picks)
    order = [raw.ch_names.index(labels[index]) for index in picks]
    in_volts = np.isin(header.units, list(_SCALED_BY_MNE))
    x = mne_objects.read_samples(raw, order, np.where(in_volts[picks, None], 1e6, 1))
    x_units = ["uV" if in_volts[index] else units[index] for index in picks]
    notes = scale_to_microvolts(x, x_units, options)

    triggered: tuple[Event, ...] = ()
    for index in pick_markers(signals, options.marker):
        is_status = is_bdf and labels[index].lower() == "status"
        codes = open_channels([index], labels[index] if is_status else None).get_data()[0]
        if header.units[index] in _SCALED_BY_MNE and not is_status:
            codes *= 1e6 / MICROVOLTS_IN[fold(units[index])]
        ratio = record_samples / header.record_samples[index]
        if found := mne_objects.trigger_events(codes, labels[index]):
            triggered = tuple(Event(round(e.start * ratio), round(e.length * ratio), e.name) for e in found)
            break

    marks, rate_hz, pauses = raw.annotations, raw.info["sfreq"], []
    starts = marks.onset * rate_hz
    if header.has_pauses:
        # Raw has dropped the annotations that lie beyond the length of the joined records.
        marks, record_seconds = _annotations(path, header)
        record_starts = record_seconds * rate_hz
        record = np.maximum(np.searchsorted(record_starts, marks.onset * rate_hz + 0.5) - 1, 0)
        within = np.minimum(marks.onset * rate_hz - record_starts[record], record_samples)
        starts = record * record_samples + within
        pauses = ((np.flatnonzero(np.diff(record_starts) > record_samples + 1) + 1) * record_samples).tolist()
    annotated, gaps = mne_objects.annotation_events(
        np.rint(starts), np.rint(marks.duration * rate_hz), map(_as_written, marks.description)
    )
    fields = mne_objects.described(raw.info, order)
    fields["left_out"] = tuple(name for index, name in enumerate(signals) if name and index not in picks)
    fields["notes"] += notes
    events = mne_objects.merge_events(annotated, triggered, options)
    return Recording(x, events=events, gaps=(*gaps, *((at, at) for at in pauses)), **fields)


def _read_header(path: Path) -> _Header:
    def number(field: bytes) -> float:
        try:
            return float(field.split(b"\0")[0].replace(b",", b"."))
        except ValueError:
            raise UserError(
                "has no whole EDF or BDF header, so it is damaged or of another format. Copy it again."
            ) from None

    with path.open("rb") as file:
        fixed = file.read(256)
        count = int(number(fixed[252:256]))
        rest = file.read(256 * max(count, 0))

    def column(offset: int, width: int) -> list[bytes]:
        return [rest[offset * count + width * index :][:width].strip() for index in range(count)]

    record_samples = [int(number(field)) for field in column(216, 8)]
    if min(record_samples, default=0) < 1:
        raise UserError("has a header that gives no samples. Copy or export it again.")
    sample_bytes = 3 if path.suffix.lower() == ".bdf" else 2
    if fixed.startswith(b"\xffBIOSEMI") and sample_bytes == 2:
        raise UserError("is a BDF file. Rename it to end in .bdf.")
    claimed = int(number(fixed[236:244]))  # -1 if the recorder did not know
    present = max(path.stat().st_size - 256 * (count + 1), 0) // (sample_bytes * sum(record_samples))
    if present < max(claimed, 1):
        raise UserError(
            f"is cut short: its header claims {claimed:,} data records, and it holds {present:,}. "
            "Copy or export it again."
        )
    return _Header(
        labels=[field.decode("latin-1") for field in column(0, 16)],
        units=[field.decode("latin-1") for field in column(96, 8)],
        record_samples=record_samples,
        record_seconds=number(fixed[244:252]),
        records=present,
        sample_bytes=sample_bytes,
        has_pauses=fixed[193:197] == b"DF+D" and b"DF Annotations" in rest,
    )


def _annotations(path: Path, header: _Header) -> tuple[mne.Annotations, np.ndarray]:
    """All annotations, and the start of each data record, in seconds from the first.

    `mne.read_annotations` searches the samples too, and takes no extension in capitals.
    """
    edges = np.cumsum([0, *header.record_samples]) * header.sample_bytes
    records = np.memmap(path, np.uint8, "r", 256 * (len(header.labels) + 1), (header.records, edges[-1]))
    signals = [index for index, label in enumerate(header.labels) if label.endswith("DF Annotations")]
    starts, marks = [], []
    for record in records:
        text = b"\0".join(record[edges[i] : edges[i + 1]].tobytes() for i in signals).decode("latin-1")
        entries = _ENTRY.findall(text)
        starts.append(float(entries[0][0]))  # EDF+ opens each record with its time.
        for onset, duration, names in entries:
            marks += [(float(onset) - starts[0], float(duration or 0), n) for n in names.split("\x14") if n]
    onsets, durations, descriptions = zip(*marks, strict=True) if marks else ((), (), ())
    return mne.Annotations(onsets, durations, descriptions), np.array(starts) - starts[0]


def _as_written(name: str) -> str:
    """The standard asks for UTF-8, but older recorders write Latin-1, which is how all text was read."""
    try:
        return name.encode("latin-1").decode()
    except UnicodeDecodeError:
        return name
