"""The same samples never lie on both sides, and clean sets lose nothing. All signals are simulated."""

import mne
import numpy as np
import pytest
from recording_files import RATE, as_raw, inspect, settings, windows_of, write_edf
from scipy.signal import butter, lfilter, resample_poly, sosfilt, sosfiltfilt

from eeg2img_jax.data.prepare import load_windows
from eeg2img_jax.data.split import folds, make_split
from eeg2img_jax.runtime.errors import UserError

NAMES = ("O1", "O2", "Pz", "Cz")


def noise(seconds, seed, *shape):
    return lfilter([1], [1, -0.9], np.random.default_rng(seed).normal(0, 4, (*shape, 4, seconds * RATE)))


def band(x, low, high, method=sosfiltfilt):
    return method(butter(4, [low, high], "band", fs=RATE, output="sos"), x)


def session(x, rate=RATE, order=None):
    """A trial each second."""
    count = x.shape[1] // rate
    order = np.arange(count) % 2 if order is None else order
    raw = mne.io.RawArray(x * 1e-6, mne.create_info(list(NAMES), rate, "eeg"), verbose="error")
    return raw.set_annotations(mne.Annotations(np.arange(count), 0, np.array(order).astype(str)))


def arrays(x, y, **more):
    return {"x": x, "y": y, "rate_hz": RATE, "channels": NAMES} | more


def slid(x, step, length=RATE):
    return np.stack([x[:, start : start + length] for start in range(0, x.shape[1] - length + 1, step)])


def share_samples(windows, first, second):
    """From the values alone, whatever the windows say of their places."""
    return bool(np.isin(windows.x[first, 0], windows.x[second, 0]).mean() > 0.002)


def assert_apart(windows, splits):
    assert splits
    for split in splits:
        assert not share_samples(windows, split.test, np.r_[split.train, split.validation])
        assert not share_samples(windows, split.validation, split.train)


COPIES = {
    "same": session,
    "rescaled": lambda x: session(4200 - x * np.array([[1], [2], [3], [0.1]])),
    "filtered": lambda x: session(band(x, 1, 40).round()),
    "causal": lambda x: session(band(x, 0.5, 12, sosfilt)),
    "alpha": lambda x: session(band(x, 8, 12)),
    "resampled": lambda x: session(resample_poly(x, 100, RATE, axis=1), 100),
    "referenced": lambda x: session(band(x - x.mean(axis=0), 1, 30)),
    "cropped": lambda x: session(band(x, 1, 40)[:, 1001 : 1001 + 6 * RATE]),
    "epochs": lambda x: arrays(slid(x, 137)[::-1], np.arange(28) % 2),
    "filtered epochs": lambda x: arrays(slid(band(x, 1, 30), 137), np.arange(28) % 2),
}


@pytest.mark.parametrize("kind", COPIES)
def test_a_copy_is_used_once(kind):
    x = noise(30, 0)
    windows = load_windows(settings(), [session(x), session(noise(30, 1)), COPIES[kind](x)])
    assert windows.handling.copies == (("eeg[2]", "eeg[0]"),)
    assert (windows.recordings, len(windows)) == (("eeg[0]", "eeg[1]"), 60)


def test_a_copy_under_another_person_and_class_leaves_training_and_not_the_test(tmp_path):
    for seed, name in enumerate(("al_cat", "al_dog", "bo_cat", "bo_dog", "cy_cat", "cy_dog")):
        write_edf(tmp_path / f"{name}.edf", 4200 + noise(8, seed), NAMES)
    write_edf(tmp_path / "di_dog.edf", 4200 + band(noise(8, 4), 1, 40), NAMES)
    found = inspect(tmp_path)
    assert (found["copies"], len(found["recordings"]), found["windows"]) == (
        {"di_dog.edf": "cy_cat.edf"},
        6,
        48,
    )
    windows = windows_of(tmp_path, test="di_*,bo_*")
    assert windows.handling.copies == (("cy_cat.edf", "di_dog.edf"),)
    assert not any(name in " ".join(windows.handling.sentences()) for name in ("cy", "di_"))


@pytest.mark.parametrize("change", [np.copy, lambda x: band(x, 1, 40)])
def test_recordings_that_overlap_in_part_keep_the_rest(change):
    x = noise(60, 0)
    windows = load_windows(settings(), [session(x[:, : 40 * RATE]), session(change(x)[:, 25 * RATE :])])
    seconds = (windows.start // RATE + 25 * windows.recording).tolist()
    assert len(set(seconds)) == len(seconds) >= 58 and windows.handling.copied_trials >= 15


def test_trials_that_were_repeated_to_balance_the_classes_count_once():
    x, rows = noise(1, 0, 40), np.r_[:40, 30:40, 30:40]
    windows = load_windows(settings(), arrays(x[rows], rows // 30))
    np.testing.assert_allclose(windows.x, x, atol=1e-4)
    assert windows.handling.copied_trials == 20


@pytest.mark.parametrize(
    "each",
    [np.copy, lambda x: (x - x.mean(2, keepdims=True)) / x.std(2, keepdims=True), lambda x: band(x, 1, 40)],
)
def test_shuffled_windows_become_the_trials_that_they_were_slid_over(each):
    x = np.concatenate([slid(trial, 16) for trial in noise(2, 0, 20)])
    rows = np.random.default_rng(0).permutation(len(x))
    windows = load_windows(settings(), arrays(each(x[rows]), rows // 9 % 2))
    source = rows[windows.start // RATE] // 9
    assert len(set(zip(source, windows.trial, strict=True))) == len(set(windows.trial)) == 20
    split = make_split(windows, "auto", 0)
    assert not set(source[split.test]) & set(source[np.r_[split.train, split.validation]])


def test_windows_slid_over_one_stretch_a_class_allow_no_honest_split():
    x = np.concatenate([slid(stretch, 16) for stretch in noise(20, 0, 2)])
    rows = np.random.default_rng(0).permutation(len(x))
    windows = load_windows(settings(), arrays(x[rows], 2 * rows // len(x)))
    with pytest.raises(UserError, match="nothing independent"):
        make_split(windows, "auto", 0)
    assert_apart(windows, folds(windows, "time", 0))


@pytest.mark.parametrize("form", ["epochs", "array", "raw", "given"])
def test_trials_of_a_quick_series_share_no_sample_across_any_fold(form):
    x, rng = noise(45, 0), np.random.default_rng(0)
    starts, y = 100 + 26 * np.arange(200), rng.integers(1, 3, 200)
    trials, rows = np.stack([x[:, start : start + RATE] for start in starts]), rng.permutation(200)
    if form == "epochs":
        events = np.c_[starts + 300, 0 * y, y]
        eeg = mne.Epochs(as_raw(x, NAMES), events, tmin=-0.2, tmax=0.8, baseline=None, verbose="error")
    elif form == "raw":
        eeg = as_raw(
            x, NAMES, [(start / RATE, 0, str(label)) for start, label in zip(starts, y, strict=True)]
        )
    elif form == "array":
        eeg = arrays(trials[rows], y[rows])
    else:
        train, test = rows[:190], rows[190:]
        eeg = {"x_train": trials[train], "y_train": y[train], "x_test": trials[test], "y_test": y[test]}
        eeg["rate_hz"] = RATE
    windows = load_windows(settings(), eeg)
    assert windows.handling.overlapping_trials == len(set(windows.trial)) == 200
    splits = folds(windows, "auto", 0)
    assert_apart(windows, splits)
    assert min(len(split.train) for split in splits) > 70


def test_made_up_onsets_are_no_overlap():
    info = mne.create_info(list(NAMES), RATE, "eeg")
    events = np.c_[np.arange(30), np.zeros(30, int), np.arange(30) % 2 + 1]
    windows = load_windows(settings(), mne.EpochsArray(noise(1, 0, 30) * 1e-6, info, events, verbose="error"))
    assert (len(windows), windows.place, windows.handling.overlapping_trials) == (30, None, 0)


TIME = np.arange(30 * RATE) / RATE
ORDER = np.random.default_rng(0).permutation(np.arange(30) % 3)
IN_EVERY_RECORDING = {
    "response": lambda x: x + np.hstack(noise(1, 99, 3)[ORDER]),
    "strong response": lambda x: x + 10 * np.hstack(noise(1, 99, 3)[ORDER]),
    "flicker": lambda x: x / 100 + 20 * np.sin(2 * np.pi * 11.3 * TIME),
    "railed hum": lambda x: (x + 3000 * np.sin(2 * np.pi * 50 * TIME)).clip(-1000, 1000).round(),
    "flat": lambda x: x * np.array([[0], [0], [1], [1]]) * (TIME > 10),
}


@pytest.mark.parametrize("kind", IN_EVERY_RECORDING)
def test_what_recordings_have_in_common_is_no_copy(kind):
    sessions = [session(IN_EVERY_RECORDING[kind](noise(30, seed)), order=ORDER) for seed in range(3)]
    windows = load_windows(settings(), sessions)
    assert (len(windows), windows.handling.sentences()) == (90, [])


def test_the_untidy_study(shared_data):
    found = inspect(shared_data / "studies/faces-untidy", "--config.data.trial_seconds=0.5")
    assert found["copies"] == {"subject3/session2/run02.csv": "subject3/session1/run02.csv"}
    assert (len(found["recordings"]), found["windows"]) == (5, 194 + 196 + 199 + 7 + 1)
