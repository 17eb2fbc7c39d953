"""How often is the audit's verdict wrong on simulated recordings? Exits 1 if too often."""

import os
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

import mne
import numpy as np
from scipy.signal import lfilter

from eeg2img_jax.audit.exchange import labelled_in_order
from eeg2img_jax.audit.judgement import Draws, judge
from eeg2img_jax.audit.simulate import DESIGNS, simulate
from eeg2img_jax.config import default_config, load_config
from eeg2img_jax.data.prepare import load_windows
from eeg2img_jax.data.records import Windows
from eeg2img_jax.evaluate.views import cheap_views
from eeg2img_jax.runtime import console

CHANNELS, RATE_HZ = ["O1", "O2", "Pz", "Cz"], 128


def designed(seed: int, **signal: float) -> Windows:
    """The seeds take turns at the designs."""
    return simulate(seed, list(DESIGNS)[seed % len(DESIGNS)], **signal)


def noise(rng: np.random.Generator, trials: int = 60, seconds_apart: float = 1.0) -> mne.io.RawArray:
    samples = int((trials * seconds_apart + 3) * RATE_HZ)
    x = lfilter([1], [1, -0.9], rng.normal(0, 4e-6, (len(CHANNELS), samples)))
    classes = rng.permutation(np.resize(["cat", "dog", "owl"], trials))
    markers = mne.Annotations(1 + seconds_apart * np.arange(trials), 0, classes)
    return mne.io.RawArray(x, mne.create_info(CHANNELS, RATE_HZ, "eeg")).set_annotations(markers)


def write_copies(folder: Path, seed: int) -> None:
    """By turns: a file twice, a filtered copy of each file, and each file again without its start."""
    rng = np.random.default_rng(seed)
    for run in range(3):
        raw = noise(rng)
        raw.save(folder / f"p1_run{run}_raw.fif")
        if seed % 3:
            changed = raw.filter(1, 40) if seed % 3 == 1 else raw.crop(10.5)
            changed.save(folder / f"p1_other{run}_raw.fif")
    if not seed % 3:
        shutil.copy(folder / "p1_run0_raw.fif", folder / "p1_again_raw.fif")


def write_overlaps(folder: Path, seed: int) -> None:
    """By turns: epochs that overlap, and shuffled windows that slide over long trials."""
    rng = np.random.default_rng(seed)
    if seed % 2:
        raw = noise(rng, 300, seconds_apart=0.2)
        mne.Epochs(raw, tmin=-0.2, tmax=0.8, baseline=None).save(folder / "p1-epo.fif")
        return
    trials = lfilter([1], [1, -0.9], rng.normal(0, 4, (30, len(CHANNELS), 3 * RATE_HZ)))
    slid = np.lib.stride_tricks.sliding_window_view(trials, RATE_HZ, 2)[:, :, ::16].swapaxes(1, 2)
    order = rng.permutation(slid.shape[0] * slid.shape[1])
    x = np.concatenate(slid)[order].astype(np.float32)
    np.savez(folder / "p1.npz", x=x, y=order // slid.shape[1] % 3, rate_hz=RATE_HZ)


def from_files(write: Callable[[Path, int], None], seed: int) -> Windows:
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as cache:
        os.environ["EEG2IMG_CACHE"] = cache
        write(Path(folder), seed)
        return load_windows(load_config("default", {"data.eeg": folder}).data)


def verdicts(title: str, seeds: range, make: Callable[[int], Windows]) -> Counter[str]:
    settings, found = default_config().audit, Counter[str]()
    for seed in seeds:
        windows = labelled_in_order(make(seed))
        draws = Draws(settings.folds, settings.permutations, seed)
        found[judge(windows, cheap_views(windows), draws).verdict] += 1
    counts = ", ".join(f"{found[name]} {name}" for name in ("decodable", "confounded", "no-signal"))
    print(f"{len(seeds):3} simulated sets with {title}: {counts}", flush=True)
    return found


def main() -> None:
    console.mute()
    mne.set_log_level("error")
    drift = verdicts("drift and no class signal", range(100), designed)
    rare = verdicts("drift, rare classes and no signal", range(200, 300), partial(designed, rare=True))
    planted = (
        verdicts("drift and a planted waveform", range(100, 120), partial(designed, evoked=0.25)),
        verdicts("drift and a planted rhythm", range(120, 140), partial(designed, rhythm=0.5)),
        verdicts(
            "rare classes and a planted rhythm", range(160, 180), partial(designed, rhythm=1, rare=True)
        ),
    )
    noises = (
        verdicts("noise alone", range(140, 160), partial(designed, drift=0)),
        verdicts("noise and copies, from files", range(30), partial(from_files, write_copies)),
        verdicts("noise and overlaps, from files", range(30), partial(from_files, write_overlaps)),
    )
    if (
        max(drift["decodable"], rare["decodable"]) > 4
        or any(found["decodable"] < 19 for found in planted)
        or any(found.total() - found["no-signal"] > 2 for found in noises)
    ):
        sys.exit("The audit is not calibrated.")


if __name__ == "__main__":
    main()
