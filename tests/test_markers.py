"""Which markers are classes, and how long their trials last. All signals are simulated."""

import numpy as np
import pytest
from recording_files import RATE, as_raw, settings, signal

from eeg2img_jax.data.prepare import load_windows

ORDER = np.random.default_rng(0).permutation(["cat", "dog"] * 10).tolist()


def marked(names, spacing=1.0, seed=0, seconds=0, lasting=()):
    events = [(1 + place * spacing, spacing * (name in lasting), name) for place, name in enumerate(names)]
    return as_raw(signal(seconds or int(len(names) * spacing) + 3, seed), events=events)


def around(before=(), after=()):
    return [name for trial in ORDER for name in (*before, trial, *after)]


@pytest.mark.parametrize(
    ("names", "non_classes"),
    [
        (around(["fix"]), ("fix",)),
        (around(after=["press"])[:-1], ("press",)),
        (around(["beep", "fix"], ["press"]), ("beep", "fix", "press")),
        (["start", *around(["fix"]), "end"], ("end", "fix", "start")),
        (["cat", "dog"] * 10, ()),
        (["cat", "dog", "owl"] * 10, ()),
        ([name for trial in ORDER for name in ("common", "common", "common", trial)], ()),
    ],
)
def test_a_marker_that_only_accompanies_trials_is_no_class(names, non_classes):
    windows = load_windows(settings(), marked(names))
    assert windows.handling.non_classes == windows.handling.unused_events == non_classes
    assert [windows.classes[label] for label in windows.label] == [n for n in names if n not in non_classes]


def test_rest_stays_if_it_lasts_or_is_named():
    names, classes = around(["rest"]), ("cat", "dog", "rest")
    assert load_windows(settings(), marked(names, lasting=["rest"])).classes == classes
    assert load_windows(settings(classes="cat,dog,rest"), marked(names)).classes == classes


@pytest.mark.parametrize("names", [["cat"], ["cat", "dog"]])
def test_a_recording_that_lost_its_markers_keeps_the_pace_of_the_others(names):
    windows = load_windows(settings(), [marked(ORDER), marked(names, spacing=50, seed=1, seconds=120)])
    assert np.bincount(windows.recording).tolist() == [20, len(names)]


def test_one_marker_in_every_recording_begins_a_long_trial():
    recordings = [marked([name], seed=seed, seconds=21) for seed, name in enumerate(("cat", "dog"))]
    assert np.bincount(load_windows(settings(), recordings).label).tolist() == [20, 20]


@pytest.mark.parametrize("spacing", [0.125, 0.625])
def test_quick_events_get_a_window_around_the_response(spacing):
    raw = marked(ORDER, spacing)
    windows = load_windows(settings(), raw)
    assert (windows.x.shape[-1], windows.event_seconds, windows.handling.timing) == (115, 0.1, (-0.1, 0.9))
    assert windows.start.tolist() == [(1 + place * spacing) * RATE - 13 for place in range(20)]
    for keys in ({"find_timing": False}, {"window": int(spacing * RATE)}, {"trial_seconds": spacing}):
        plain = load_windows(settings(**keys), raw)
        assert (plain.x.shape[-1], plain.start[0], plain.event_seconds) == (spacing * RATE, RATE, 0)


def test_a_trial_that_the_end_cuts_off_shortens_no_other():
    raw = marked(ORDER, seconds=21).crop(tmax=20.85)
    assert load_windows(settings(trial_seconds=1), raw).x.shape[::2] == (19, RATE)
