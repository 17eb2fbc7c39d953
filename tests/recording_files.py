"""Small recordings, written as each format stores them."""

import contextlib
import io
import json

import edfio
import mne
import numpy as np

from eeg2img_jax.cli import main
from eeg2img_jax.config import default_config, override
from eeg2img_jax.data.prepare import load_windows
from eeg2img_jax.data.readers.recordings import read_recordings
from eeg2img_jax.data.readers.signals import ReadOptions

RATE = 128
CHANNELS = ("O1", "O2", "Fz")


def signal(seconds=4, seed=0, channels=3, rate=RATE):
    """Multiples of 0.25 µV on an offset, which every format holds exactly."""
    return (4200 + np.random.default_rng(seed).integers(-200, 200, (channels, seconds * rate)) / 4).astype(
        "f4"
    )


def settings(**keys):
    return override(default_config(), {f"data.{name}": value for name, value in keys.items()}).data


def windows_of(path, **keys):
    return load_windows(settings(eeg=path, **keys))


def read(path, **options):
    (recording,) = read_recordings(path, "file", ReadOptions(**options))
    return recording


def timed(recording):
    return tuple(event[:3] for event in recording.events)


def inspect(path, *flags):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        main(["inspect", str(path), "--json", *flags])
    return json.loads(output.getvalue())


def edf_signal(values, label, rate=RATE, unit="uV"):
    ranges = {"physical_range": (0, 8000), "digital_range": (0, 32000)}
    return edfio.EdfSignal(np.asarray(values, float), rate, label=label, physical_dimension=unit, **ranges)


def write_edf(path, x=None, channels=CHANNELS, rate=RATE, events=None, extra=()):
    """`events` are (seconds, duration, name)."""
    x = signal() if x is None else x
    signals = [edf_signal(row, name, rate) for row, name in zip(x, channels, strict=True)]
    annotations = events and [edfio.EdfAnnotation(*event) for event in events]
    path.parent.mkdir(parents=True, exist_ok=True)
    edfio.Edf([*signals, *extra], annotations=annotations).write(path)
    return path


def write_table(path, columns, separator=",", decimal=".", above=""):
    def cell(value):
        return value if isinstance(value, str) else f"{value:.15g}".replace(".", decimal)

    rows = [list(columns), *zip(*columns.values(), strict=True)]
    path.write_text(above + "".join(separator.join(map(cell, row)) + "\n" for row in rows), encoding="utf-8")
    return path


def plain_columns(x=None, channels=CHANNELS):
    x = signal() if x is None else x
    return {"time": np.arange(x.shape[1]) / RATE} | dict(zip(channels, x, strict=True))


def as_raw(x=None, channels=CHANNELS, events=()):
    x = signal() if x is None else x
    info = mne.create_info(list(channels), RATE, "eeg")
    raw = mne.io.RawArray(x.astype(float) * 1e-6, info, first_samp=300, verbose="error")
    return raw.set_annotations(mne.Annotations(*zip(*events, strict=True))) if events else raw
