"""Which windows train a model, which choose it, and which score it."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

import numpy as np

from eeg2img_jax.data.design import (
    Indices,
    classes_in_runs,
    in_chosen_test,
    one_class_people,
    one_class_recordings,
    pair_ids,
    person_tells_class,
    typical_count,
    with_labels,
)
from eeg2img_jax.data.records import ImageSet, Split, Windows
from eeg2img_jax.data.split_words import describe_split
from eeg2img_jax.runtime.errors import UserError

KINDS = ("person", "recording", "trial", "time", "window")  # from the strictest to the laxest
_TEST_PARTS, _VALIDATION_PARTS = 5, 8  # a fifth of the data, and about a tenth
_NEVER_HELD_OUT = -1
_Choice = TypeVar("_Choice")
_LEAST_SHARE = 0.4  # of what a part should hold
_FEW_REPEATS = 20  # of a class in a recording
_NEEDS = {
    "person": "two people who have the same classes",
    "recording": "two recordings of a class",
    "trial": "two trials of a class",
    "time": "recordings that are several windows long",
    "window": "three windows of each class",
    "given": "a training part with several windows of every class, and a test part",
}


def auto_kind(windows: Windows) -> str:
    """The split that `data.split=auto` stands for."""
    if windows.given_test is not None:
        return "given"
    labelled = with_labels(windows)
    person, recording = windows.person[labelled], windows.recording[labelled]
    if (chosen := in_chosen_test(windows, labelled)) is not None:
        return "recording" if np.isin(person[chosen], person[~chosen]).any() else "person"
    wanted = ["person"] * (len(np.unique(person)) >= 3) + ["recording"]
    if not one_class_recordings(windows):
        repeats = typical_count(windows.trial[labelled], pair_ids(recording, windows.label[labelled])) > 1
        if typical_count(recording, person) >= 3:
            wanted.insert(0, "recording")
        elif repeats and not classes_in_runs(windows):
            wanted.insert(0, "trial")
        wanted.append("trial")
    possible = (kind for kind in wanted if _first_whole(windows, kind, seed=0) is not None)
    if person_tells_class(windows) and _first_whole(windows, "person", seed=0) is not None:
        return "person"
    if not one_class_people(windows) and (kind := next(possible, None)):
        return kind
    if one_class_people(windows):
        raise UserError(
            "data.split=auto finds nothing independent to hold out: each person has one class, and too few "
            "people share a class, so a model need only recognise the person. Record every class from every "
            "person, or set data.split to recording; accuracy is then marked as mixed."
        )
    raise UserError(
        "data.split=auto finds nothing independent to hold out: that takes three people, or several "
        "recordings of a class, or a recording in which the classes recur. Record more, or set data.split to "
        "time or window; accuracy can then come from recognising the recording, and is marked as mixed."
    )


def make_split(windows: Windows, kind: str, seed: int) -> Split:
    """About 70% to train on, 10% to validate and 20% to test. `kind` is a value of `data.split`."""
    kind = auto_kind(windows) if kind == "auto" else kind
    split = _first_whole(windows, kind, seed)
    if split is None and windows.test_recordings:
        raise UserError(
            f"data.test allows no split by {kind}: the other recordings must hold every class, with enough "
            f"left over to validate on{', and none of the test people' * (kind == 'person')}. Choose others."
        )
    if split is None:
        raise UserError(
            f"data.split={kind} is not possible here: it takes {_NEEDS[kind]}, with enough left over to "
            "validate on. Record more, or choose another data.split."
        )
    if windows.test_recordings and kind in ("person", "recording") and not np.ptp(windows.label[split.test]):
        raise UserError("data.test holds one class only, on which no score means anything. Choose more.")
    return split


def folds(windows: Windows, kind: str, seed: int, count: int = _TEST_PARTS) -> list[Split]:
    """Up to `count` splits with separate test parts; none if the data does not allow this kind."""
    return list(_splits(windows, auto_kind(windows) if kind == "auto" else kind, seed, count))


def split_images(images: ImageSet, seed: int) -> tuple[ImageSet, ImageSet]:
    """Four fifths of each class to train on, and the held-out rest."""
    rng, held = np.random.default_rng(seed), np.zeros(len(images), bool)
    for label in np.unique(images.label):
        members = rng.permutation(np.flatnonzero(images.label == label))
        held[members[: min(max(round(len(members) / 5), 1), len(members) - 1)]] = True
    return images.take(np.flatnonzero(~held)), images.take(np.flatnonzero(held))


def _deal(unit: np.ndarray, stratum: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Deals whole units to folds like cards, one stratum after another."""
    _, first, back = np.unique(unit, return_index=True, return_inverse=True)
    fold = np.empty(len(first), int)
    fold[np.lexsort((rng.random(len(first)), stratum[first]))] = np.arange(len(first)) % count
    return fold[back]


def _cut(unit: np.ndarray, stratum: np.ndarray, count: int) -> np.ndarray:
    """Cuts each stratum into consecutive stretches of units. Fold 0 is the last stretch."""
    _, first, back = np.unique(unit, return_index=True, return_inverse=True)
    _, group, sizes = np.unique(stratum[first], return_inverse=True, return_counts=True)
    from_end = np.empty(len(first), int)
    from_end[np.argsort(group, kind="stable")] = np.concatenate([np.arange(size)[::-1] for size in sizes])
    return np.where(sizes[group] > 1, from_end * count // sizes[group], _NEVER_HELD_OUT)[back]


def _fold_numbers(
    windows: Windows, pool: Indices, kind: str, count: int, rng: np.random.Generator, even: bool
) -> np.ndarray:
    """`even` lowers `count` until every fold takes something from each person or class."""
    label, person, recording = windows.label[pool], windows.person[pool], windows.recording[pool]
    if kind == "given":
        return np.where(np.asarray(windows.given_test)[pool], 0, _NEVER_HELD_OUT)
    if kind == "window":
        return _deal(pool, label, count, rng)
    if kind in ("person", "recording"):
        unit = person if kind == "person" else recording
        if (chosen := in_chosen_test(windows, pool)) is not None:
            whole = not np.isin(unit[chosen], unit[~chosen]).any()
            return np.where(chosen & whole, 0, _NEVER_HELD_OUT)
        by_class = typical_count(label, unit) < 1.5
        stratum = label if by_class else person if kind == "recording" else np.zeros_like(label)
        size = int(typical_count(unit, stratum))
        fold = _deal(unit, stratum, min(count, size) if even and size > 1 else count, rng)
        units_of_class = np.bincount(label[np.unique(pair_ids(label, unit), return_index=True)[1]])
        return np.where(np.isin(unit, unit[units_of_class[label] == 1]), _NEVER_HELD_OUT, fold)
    unit = windows.trial[pool] if kind == "trial" else pair_ids(recording, windows.places()[pool])
    strata = [pair_ids(recording, label), recording] + [label] * (kind == "trial")
    if windows.handling.overlapping_trials and typical_count(unit, strata[0]) < _FEW_REPEATS:
        # The last trials of each class would be strewn over the recording, and overlap most of the others.
        strata.insert(0, recording)
    fold = _cut(unit, next((s for s in strata if typical_count(unit, s) > 1), strata[0]), count)
    if kind == "trial" and typical_count(label, recording) >= 1.5:
        # Cutting the odd one-class recording would let it stand for its class.
        distinct = np.unique(pair_ids(recording, label), return_index=True)[1]
        fold[np.bincount(recording[distinct])[recording] == 1] = _NEVER_HELD_OUT
    return fold


def clear_of(windows: Windows, pool: Indices, held: Indices) -> Indices:
    """The windows of `pool` that share no sample with `held`."""
    length = windows.x.shape[-1]
    position = windows.places()
    starts = np.sort(position[held])
    before = np.searchsorted(starts, position[pool] - length, side="right")
    return pool[before == np.searchsorted(starts, position[pool] + length, side="left")]


def _partitions(
    windows: Windows,
    pool: Indices,
    kind: str,
    count: int,
    rng: np.random.Generator,
    even: bool = False,
    apart: bool = True,
) -> Iterator[tuple[Indices, Indices]]:
    """`apart` takes from the rest whatever shares samples with the part held out."""
    fold = _fold_numbers(windows, pool, kind, count, rng, even)
    for number in np.unique(fold[fold != _NEVER_HELD_OUT]):
        rest, held = pool[fold != number], pool[fold == number]
        rest = (
            clear_of(windows, rest, held) if apart and (windows.handling.tidy or kind != "window") else rest
        )
        if len(rest):
            yield rest, held


def _same_classes(windows: Windows, part: Indices, whole: Indices) -> bool:
    return len(np.unique(windows.label[part])) == len(np.unique(windows.label[whole]))


def _splits(windows: Windows, kind: str, seed: int, count: int) -> Iterator[Split]:
    if kind == "picture":
        raise UserError("data.split=picture takes trials that are paired with pictures. Use --config pairs.")
    if kind not in _NEEDS or (kind == "given" and windows.given_test is None):
        raise UserError(f"data.split must be auto or one of {', '.join(KINDS)}, not {kind!r}.")
    rng = np.random.default_rng(seed)
    levels = KINDS[KINDS.index(kind) :] if kind in KINDS else ("window",)
    if (
        kind == "given"
        and windows.handling.tidy
        and (np.diff(np.sort(windows.places())) < windows.x.shape[-1]).any()
    ):
        levels = KINDS[KINDS.index("trial") :]
    apart = kind != "window"
    for rest, test in _partitions(windows, with_labels(windows), kind, count, rng, even=True, apart=apart):
        # Validation moves to a laxer level only where this one would leave a class untrained.
        choices = (
            p
            for level in levels
            for p in _partitions(windows, rest, level, _VALIDATION_PARTS, rng, apart=apart)
        )
        whole = (p for p in choices if _same_classes(windows, p[0], rest))
        chosen = _first_ample(windows, ((p, len(p[1]) * _VALIDATION_PARTS / len(rest)) for p in whole))
        if chosen is not None:
            yield Split(kind, *chosen, test, *describe_split(windows, kind, rest, test))


def _first_whole(windows: Windows, kind: str, seed: int) -> Split | None:
    """The first fold that trains on every class."""
    splits, labelled = _splits(windows, kind, seed, _TEST_PARTS), with_labels(windows)
    whole = (split for split in splits if _same_classes(windows, split.train, labelled))
    return _first_ample(windows, ((split, len(split.test) * _TEST_PARTS / len(labelled)) for split in whole))


def _first_ample(windows: Windows, choices: Iterable[tuple[_Choice, float]]) -> _Choice | None:
    """Each choice comes with what it holds out, over what it should. A recording cut short scores nothing."""
    first = None
    for choice, share in choices:
        if share >= _LEAST_SHARE or not windows.handling.tidy:
            return choice
        first = first or choice
    return first
