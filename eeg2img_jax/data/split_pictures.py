"""Splits of trials that are paired with pictures. No picture, and no known sample, is in two parts."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from jaxtyping import Int

from eeg2img_jax.data.design import Indices, classes_in_runs, one_class_recordings
from eeg2img_jax.data.pairs import concepts_of, pictures_of
from eeg2img_jax.data.records import Split, Windows
from eeg2img_jax.data.split import clear_of
from eeg2img_jax.runtime.errors import UserError

KINDS = ("auto", "picture", "recording", "person")
_TEST_PARTS, _VALIDATION_PARTS = 5, 8
_LEAST_CONCEPTS = 5  # one to test on, one to validate on, and three to learn from
_LEAST_PICTURES = 2  # in each part: a picture is identified among others
_LEAST_KEPT = 0.7  # of the training trials, when those that overlap held-out ones go


def _deal(unit: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    units, back = np.unique(unit, return_inverse=True)
    return (rng.permutation(len(units)) % count)[back]


def _apart(windows: Windows, rest: Indices, held: Indices) -> tuple[Indices, Indices]:
    """Where pictures come fast and shuffled, nearly every trial overlaps a held-out one.

    Held-out trials are then taken from the end of each recording alone, and training gets what lies before.
    """
    order = held[np.lexsort((windows.places()[held], windows.recording[held]))]
    _, first, sizes = np.unique(windows.recording[order], return_index=True, return_counts=True)
    from_end = (np.repeat(first + sizes, sizes) - 1 - np.arange(len(order))) / np.repeat(sizes, sizes)
    for share in (1, 1 / 2, 1 / 3, 1 / 4, 1 / 8):
        held = np.sort(order[from_end < share])
        kept = clear_of(windows, rest, held) if len(held) else rest
        if len(kept) >= _LEAST_KEPT * len(rest):
            break
    return kept, held


def _count(windows: Windows, part: Indices) -> int:
    return len(np.unique(pictures_of(windows)[part]))


def _units(windows: Windows, kind: str) -> list[Int[np.ndarray, " windows"]]:
    """What may be held out whole, the strictest first."""
    concept, picture = concepts_of(windows), pictures_of(windows)
    by_concept = kind != "picture" and len(np.unique(concept)) >= _LEAST_CONCEPTS
    return [concept[picture]] * by_concept + [picture]


def _reserved(windows: Windows) -> np.ndarray | None:
    """The windows that `data.test`, or else the files, set aside for the test."""
    if windows.test_recordings:
        return np.isin(windows.recording, windows.test_recordings)
    return windows.given_test


def _sides(
    windows: Windows, kind: str, count: int, rng: np.random.Generator
) -> Iterator[tuple[Indices, Indices]]:
    """Each fold's windows outside the test part, and those in it."""
    units, may_train = _units(windows, kind), pictures_of(windows) >= 0
    may_test, reserved = may_train.copy(), _reserved(windows)
    for side in (reserved, windows.given_test):
        if side is not None and side.any():
            may_train, may_test = may_train & ~side, may_test & side
    if (kind == "person" and not windows.test_recordings) or (kind == "recording" and reserved is None):
        away = _deal(getattr(windows, kind), _TEST_PARTS, rng) == 0
        may_train, may_test = may_train & ~away, may_test & away
    if not (may_train & may_test).any():
        # The test part stays whole if training can spare what it shares with it.
        for unit in units:
            rest = np.flatnonzero(may_train & ~np.isin(unit, unit[may_test]))
            if may_test.any() and 2 * len(rest) >= may_train.sum():
                yield clear_of(windows, rest, np.flatnonzero(may_test)), np.flatnonzero(may_test)
                return
    fold = _deal(units[0], count, rng)
    for number in range(count):
        held = fold == number
        yield _apart(windows, np.flatnonzero(may_train & ~held), np.flatnonzero(may_test & held))


def picture_folds(windows: Windows, kind: str, seed: int, count: int = _TEST_PARTS) -> list[Split]:
    """Up to `count` splits with separate test pictures; just one where the data has a test part."""
    if kind not in KINDS:
        raise UserError(f"data.split={kind} holds out no pictures. Choose one of {', '.join(KINDS)}.")
    rng, splits = np.random.default_rng(seed), []
    for rest, test in _sides(windows, kind, count, rng):
        choices = (
            _apart(windows, rest[fold != number], rest[fold == number])
            for unit in _units(windows, kind)
            for parts in (_VALIDATION_PARTS, 3)
            for fold in [_deal(unit[rest], parts, rng)]
            for number in range(parts)
        )
        for train, validation in choices:
            if min(_count(windows, part) for part in (train, validation, test)) >= _LEAST_PICTURES:
                splits.append(_described(windows, train, validation, test))
                break
    return splits


def split_pictures(windows: Windows, kind: str, seed: int) -> Split:
    """About 70% of the pictures to train on, 10% to validate and 20% to test. `kind` is `data.split`."""
    splits = picture_folds(windows, kind, seed)
    if not splits:
        also = {"person": ", and two people", "recording": ", and two recordings"}.get(kind, "")
        raise UserError(
            f"The {len(windows.pictures):,} pictures cannot be split: training, validation and test "
            f"each need {_LEAST_PICTURES} of their own, in trials that do not overlap{also}. Show more "
            "pictures, or decode classes with --config default."
        )
    return splits[0]


def _concepts_held_out(windows: Windows, split: Split) -> bool:
    """Whether the test part has concepts of its own, and is more than the one folder of test pictures."""
    concept = concepts_of(windows)
    of_window = concept[pictures_of(windows)]
    shared = np.isin(of_window[split.test], of_window[np.r_[split.train, split.validation]]).any()
    return len(np.unique(concept)) >= _LEAST_CONCEPTS and not shared


def _in_blocks(windows: Windows) -> bool:
    """Whether a concept's trials follow each other, and so share the EEG's slow drift."""
    as_classes = replace(windows, label=concepts_of(windows)[pictures_of(windows)])
    return bool(np.ptp(as_classes.label)) and (
        one_class_recordings(as_classes) or classes_in_runs(as_classes)
    )


def blocks_of(windows: Windows) -> Int[np.ndarray, " pictures"]:
    """For each picture, what it shares its drift with: its concept if that was a block, or only itself."""
    return concepts_of(windows) if _in_blocks(windows) else np.arange(len(windows.pictures))


def _described(windows: Windows, train: Indices, validation: Indices, test: Indices) -> Split:
    split, rest = Split("picture", train, validation, test, False, ""), np.r_[train, validation]
    concept = concepts_of(windows)[pictures_of(windows)]
    by_concept, shared = _concepts_held_out(windows, split), np.isin(concept[test], concept[rest]).any()
    said = f"{_count(windows, test):,} of {len(windows.pictures):,} pictures are held out"
    said += ", with their whole concepts" * by_concept
    if _reserved(windows) is not None and np.asarray(_reserved(windows))[test].all():
        said += (
            ", in the recordings of data.test" if windows.test_recordings else ": the files' own test part"
        )
    said += "."
    if not np.isin(windows.person[test], windows.person[rest]).any():
        said += " So are the people who are tested."
    if unused := len(windows) - len(rest) - len(test):
        said += f" {unused:,} of {len(windows):,} trials are left out, to keep the parts apart."
    same_recordings = np.isin(windows.recording[test], windows.recording[rest]).any()
    mixed = bool(shared and same_recordings and _in_blocks(windows))
    if mixed:
        said += (
            " Each concept was shown in a block, and blocks are shared between training and test, so "
            "accuracy can come from slow drift."
        )
    return replace(split, mixed=mixed, description=said)
