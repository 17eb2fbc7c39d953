from dataclasses import replace

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from eeg2img_jax.data.records import ImageSet, Windows
from eeg2img_jax.data.split import KINDS, auto_kind, folds, make_split, split_images
from eeg2img_jax.runtime.errors import UserError

CLASSES, LENGTH = 3, 8


def layout(people, recordings, trials, *, one_class=False, in_runs=False, cuts=6, step=4, overlap=0):
    """Empty windows: `recordings` for each person, `trials` in each recording, `cuts` in each trial."""
    rng, rows = np.random.default_rng(0), []
    for recording in range(people * recordings):
        order = np.arange(trials) % CLASSES
        order = np.sort(order) if in_runs else rng.permutation(order)
        for trial, cut in np.ndindex(trials, cuts):
            start = trial * (LENGTH + (cuts - 1) * step - overlap) + cut * step
            label = recording % CLASSES if one_class else order[trial]
            rows.append((label, recording // recordings, recording, recording * trials + trial, start))
    names = [tuple(map(str, range(count))) for count in (CLASSES, 1, people, people * recordings)]
    x = np.zeros((len(rows), 1, LENGTH), np.float32)
    return Windows(x, *np.array(rows).T, *names, 128.0, np.full(people * recordings, np.nan))


def samples(windows, part):
    return {(windows.recording[i], windows.start[i] + k) for i in part for k in range(LENGTH)}


def is_ample(windows):
    """Several trials in each recording, and several windows in each trial."""
    return np.bincount(windows.trial).min() >= 2 and len(set(windows.trial)) >= 3 * len(windows.recordings)


def allows(windows, kind):
    """Whether there is anything of that kind to hold out, by the design alone."""
    if kind == "time":
        return True
    unit = getattr(windows, kind)
    return all(len(set(unit[windows.label == label])) >= 2 for label in set(windows.label))


designs = st.builds(
    layout,
    st.integers(1, 4),
    st.integers(3, 6),
    st.integers(2, 9),
    one_class=st.booleans(),
    in_runs=st.booleans(),
    cuts=st.integers(1, 6),
    step=st.integers(1, 9),
    overlap=st.integers(0, 4),
)


@pytest.mark.parametrize("kind", KINDS[:-1])
@example(layout(3, 3, 9, overlap=4), 0)
@given(designs, st.integers(0, 99))
def test_no_sample_crosses_into_the_test_part(kind, windows, seed):
    splits = folds(windows, kind, seed)
    assert splits or not (allows(windows, kind) and is_ample(windows))
    for split in splits:
        fitted = np.concatenate([split.train, split.validation])
        assert len(split.train) and len(split.validation) and len(split.test)
        assert len(set(fitted)) == len(fitted)
        assert not samples(windows, split.train) & samples(windows, split.validation)
        assert not samples(windows, fitted) & samples(windows, split.test)
        if kind != "time":
            unit = getattr(windows, kind)
            assert not set(unit[fitted]) & set(unit[split.test])
    tested = [index for split in splits for index in split.test]
    assert len(set(tested)) == len(tested)


@given(designs, st.integers(0, 99))
def test_auto_never_cuts_a_trial_or_lets_a_recording_stand_for_its_class(windows, seed):
    try:
        split = make_split(windows, "auto", seed)
    except UserError as error:
        assert "data.split" in str(error)
        assert not (is_ample(windows) and (allows(windows, "recording") or len(windows.people) >= 3))
        return
    assert not set(windows.trial[split.train]) & set(windows.trial[split.test])
    assert set(windows.label[split.train]) == set(windows.label)
    for shared in set(windows.recording[split.train]) & set(windows.recording[split.test]):
        assert len(set(windows.label[windows.recording == shared])) > 1


@pytest.mark.parametrize(
    ("windows", "kind"),
    [
        (layout(5, 5, 3), "recording"),
        (layout(4, 1, 30), "trial"),
        (layout(1, 2, 30), "trial"),
        (layout(4, 1, 30, in_runs=True), "person"),
        (layout(3, 3, 1, one_class=True), "person"),
        (layout(2, 6, 4, one_class=True), "recording"),
    ],
)
def test_auto_holds_out_and_validates_at_the_level_that_the_design_asks_for(windows, kind):
    split = make_split(windows, "auto", 0)
    assert (split.kind, split.mixed) == (kind, False)
    unit = getattr(windows, kind)
    assert not set(unit[split.train]) & set(unit[split.validation])


def test_auto_says_why_it_stops_and_the_named_ways_out_are_mixed():
    windows = layout(1, 3, 5, one_class=True)
    with pytest.raises(UserError, match="time or window"):
        auto_kind(windows)
    with pytest.raises(UserError, match="two people"):
        make_split(windows, "person", 0)
    for kind in ("trial", "time", "window"):
        split = make_split(windows, kind, 0)
        assert split.mixed and "shared between training and test" in split.description


def test_trials_that_come_in_runs_are_mixed():
    assert make_split(layout(1, 1, 30, in_runs=True), "auto", 0).mixed


def test_recordings_come_evenly_from_each_person_and_folds_test_everything():
    windows = layout(5, 5, 3)
    splits = folds(windows, "recording", 0)
    assert sorted(np.concatenate([split.test for split in splits])) == list(range(len(windows)))
    assert all(np.bincount(windows.person[split.test]).tolist() == [18] * 5 for split in splits)


def test_time_holds_out_the_end():
    windows = layout(1, 3, 1, one_class=True, cuts=50)
    split = make_split(windows, "time", 0)
    assert windows.start[split.train].max() + LENGTH <= windows.start[split.validation].min()
    assert windows.start[split.validation].max() + LENGTH <= windows.start[split.test].min()


def test_a_given_split_is_kept_and_unlabelled_windows_are_left_out():
    windows = layout(1, 1, 30)
    index = np.arange(len(windows))
    windows = replace(windows, given_test=index >= 150, label=np.where(index < 6, -1, windows.label))
    split = make_split(windows, "auto", 0)
    assert (split.kind, split.mixed, split.test.tolist()) == ("given", True, list(range(150, 180)))
    assert not samples(windows, split.train) & samples(windows, split.validation)
    assert sorted([*split.train, *split.validation]) == list(range(6, 150))


def test_a_fifth_of_each_image_class_is_held_out():
    label = np.repeat([0, 1, 2], [50, 20, 2])
    training, heldout = split_images(ImageSet(np.arange(72), label, ("a", "b", "c")), 0)
    assert np.bincount(heldout.label).tolist() == [10, 4, 1]
    assert sorted([*training.pixels, *heldout.pixels]) == list(range(72))


def test_a_person_who_is_a_class_gives_no_honest_split():
    windows = layout(3, 4, 2)
    windows = replace(windows, label=windows.person)
    with pytest.raises(UserError, match="each person has one class"):
        make_split(windows, "auto", 0)
    for split in (
        make_split(windows, "recording", 0),
        make_split(replace(windows, test_recordings=(0, 4)), "auto", 0),
    ):
        assert split.mixed and "recognising the person" in split.description


def test_groups_of_people_are_told_apart_on_new_people_only():
    windows = layout(6, 3, 2)
    split = make_split(replace(windows, label=windows.person % 2), "auto", 0)
    assert (split.kind, split.mixed) == ("person", False) and "one class" in split.description


def test_people_with_different_classes_make_a_split_mixed():
    windows = layout(2, 4, 6)
    split = make_split(replace(windows, label=windows.label + 3 * windows.person), "auto", 0)
    assert split.mixed and "different classes" in split.description


@pytest.mark.parametrize("fixed", [True, False])
def test_a_fixed_order_of_the_classes_is_said(fixed):
    windows = layout(12, 3, 1, one_class=True)
    times = np.arange(36.0) if fixed else np.random.default_rng(0).random(36)
    split = make_split(replace(windows, recorded_at=times), "auto", 0)
    assert (split.kind, split.mixed, "same order" in split.description) == ("person", False, fixed)


def test_a_recording_of_a_few_trials_is_no_test_part():
    windows = layout(1, 4, 30, cuts=1)
    windows = windows.take(np.flatnonzero(windows.trial < 93))
    for seed in range(8):
        split = make_split(windows, "auto", seed)
        assert min(len(split.test), len(split.validation)) >= 30
