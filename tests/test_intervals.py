import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import balanced_accuracy_score

from eeg2img_jax.data.records import Windows
from eeg2img_jax.evaluate.intervals import accuracy, balanced_accuracy


def study(people, recordings=1, trials=100, windows=1, classes=(0, 1), one_class=False):
    trial = np.arange(people * recordings * trials).repeat(windows)
    recording = trial // trials
    label = np.array(classes)[(recording if one_class else trial) % len(classes)]
    names = tuple(map(str, range(max(classes) + 1)))
    origin = recording // recordings, recording, trial, np.arange(len(trial))
    return Windows(np.empty((len(trial), 1, 1)), label, *origin, names, (), (), (), 1.0, np.empty(0))


def everything(windows):
    return np.arange(len(windows))


@pytest.mark.parametrize(("right", "windows_a_trial"), [(70, 1), (70, 8), (100, 1), (100, 8), (0, 1)])
def test_windows_that_agree_within_a_trial_give_wilsons_interval_of_the_trials(right, windows_a_trial):
    windows = study(1, windows=windows_a_trial)
    share = accuracy(windows.trial < right, windows, everything(windows))
    assert share.interval == pytest.approx(
        stats.binomtest(right, 100).proportion_ci(method="wilson"), abs=0.003
    )
    assert share.standard_error == pytest.approx((right * (100 - right)) ** 0.5 / 1000, abs=0.001)


def test_many_images_of_one_window_count_as_that_window():
    windows = study(1)
    once = accuracy(windows.trial < 70, windows, everything(windows))
    often = accuracy((windows.trial < 70).repeat(50), windows, everything(windows).repeat(50))
    assert often.interval == pytest.approx(once.interval, abs=0.003)


def test_balanced_accuracy_is_scikit_learns_and_the_commonest_class_does_not_clear_chance():
    windows = study(1, trials=400, classes=(0, 0, 0, 0, 0, 0, 1, 2))
    predicted = np.where(np.random.default_rng(0).random(400) < 0.5, windows.label, 0)
    share = balanced_accuracy(predicted == windows.label, windows, everything(windows))
    assert share.value == pytest.approx(balanced_accuracy_score(windows.label, predicted))
    lazy = balanced_accuracy(windows.label == 0, windows, everything(windows))
    assert lazy.low < lazy.value == pytest.approx(1 / 3)


@pytest.mark.parametrize(
    ("people", "recordings", "about"),
    [(1, 1, "trials"), (1, 2, "trials"), (1, 4, "recordings"), (4, 1, "trials"), (5, 1, "people")],
)
def test_the_interval_says_what_it_is_about_and_one_person_can_clear_chance(people, recordings, about):
    windows = study(people, recordings)
    share = balanced_accuracy(
        np.random.default_rng(0).random(len(windows)) < 0.7, windows, everything(windows)
    )
    assert (share.about, share.people, share.recordings) == (about, people, people * recordings)
    assert share.low > 0.5


def test_two_recordings_of_one_class_each_are_two_guesses():
    windows = study(1, 2, one_class=True)
    assert balanced_accuracy(np.ones(len(windows), bool), windows, everything(windows)).low < 0.5


@pytest.mark.parametrize("people", [1, 2, 3, 5, 10])
def test_the_stated_quantity_is_covered_when_people_differ(people):
    windows, rng, covered = study(people, windows=3), np.random.default_rng(people), 0
    for _ in range(200):
        own = rng.normal(0.7, 0.1, people).clip(0, 1)
        correct = rng.random(100 * people).repeat(3) < own[windows.person]
        share = balanced_accuracy(correct, windows, everything(windows))
        covered += share.low <= (0.7 if share.about == "people" else own.mean()) <= share.high
    assert 184 <= covered < 200
