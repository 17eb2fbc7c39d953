"""The verdict, which rests on the cheap models and the design."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from eeg2img_jax.audit.contrasts import contrast_classes
from eeg2img_jax.audit.design import check_design
from eeg2img_jax.audit.evidence import Evidence, gather, held_out_parts
from eeg2img_jax.audit.exchange import Exchange, exchange, labelled_in_order
from eeg2img_jax.audit.permutation import permutation_test
from eeg2img_jax.data.design import Indices
from eeg2img_jax.data.records import Split, Windows
from eeg2img_jax.evaluate.audit_results import ALPHA, Judgement, PermutationTest, PersonVerdict, Verdict
from eeg2img_jax.evaluate.cheap import honest_split
from eeg2img_jax.evaluate.views import Views

_MOST_SHARED_WINDOWS = 3000


class Draws(NamedTuple):
    folds: int
    permutations: int
    seed: int


class _Tested(NamedTuple):
    test: PermutationTest
    by_person: dict[int, float]
    evidence: list[Evidence]


def _subset(windows: Windows, views: Views, rows: Indices) -> tuple[Windows, Views]:
    return labelled_in_order(windows.take(rows)), {name: values[rows] for name, values in views.items()}


def _test(
    windows: Windows, views: Views, kind: str, parts: Sequence[Indices], swaps: Exchange, draws: Draws
) -> _Tested | None:
    evidence = gather(views, windows, parts, swaps) if parts else []
    if not any(fold.weight for fold in evidence):
        return None
    found = permutation_test(evidence, draws.permutations, draws.seed)
    test = PermutationTest(kind, list(views)[found.model], found.p, found.least_p, swaps.among)
    return _Tested(test, found.by_person, evidence)


def _honest_test(windows: Windows, views: Views, kind: str, draws: Draws) -> _Tested | None:
    parts = held_out_parts(windows, kind, draws.folds, draws.seed)
    return _test(windows, views, kind, parts, exchange(windows), draws)


def apart(windows: Windows) -> list[int]:
    """As many windows as possible that share no sample."""
    rows, free_from, places = [], -np.inf, windows.places()
    for row in np.argsort(places):
        if places[row] >= free_from:
            rows.append(row)
            free_from = places[row] + windows.x.shape[-1]
    return rows


def _shared_test(windows: Windows, views: Views, draws: Draws) -> PermutationTest | None:
    """On random windows. It takes none that overlap, for overlap makes even noise decodable."""
    rows = np.random.default_rng(draws.seed).permutation(apart(windows))[:_MOST_SHARED_WINDOWS]
    each = np.arange(len(rows))
    parts, swaps = np.array_split(each, min(draws.folds, len(rows))), Exchange(each, 0 * each, "windows")
    tested = _test(*_subset(windows, views, rows), "window", parts, swaps, draws)
    return tested.test if tested else None


def _test_without(name: str, windows: Windows, views: Views, kind: str, draws: Draws) -> _Tested | None:
    """One class, such as a rest at the start, can be tied to position while the others are not."""
    rows = np.flatnonzero(windows.label != windows.classes.index(name))
    if len(np.unique(windows.label[rows])) < 2:
        return None
    windows, views = _subset(windows, views, rows)
    design = check_design(windows, draws.permutations, draws.seed)
    if design.order.tied or design.classes_in_runs or design.one_class_recordings:
        return None
    return _honest_test(windows, views, kind, draws)


def judge(windows: Windows, views: Views, draws: Draws) -> Judgement:
    """`windows` come from `labelled_in_order`."""
    split, design = honest_split(windows, draws.seed), check_design(windows, draws.permutations, draws.seed)
    honest = _honest_test(windows, views, split.kind, draws) if isinstance(split, Split) else None
    order, shared, set_aside = design.order, None, None

    verdict: Verdict
    if honest and honest.test.passed:
        verdict = "confounded" if order.tied else "decodable"
        if order.tied and order.of == "trials" and order.most_tied_class is not None:
            rest = _test_without(order.most_tied_class, windows, views, honest.test.split, draws)
            if rest and rest.test.passed:
                verdict, honest, set_aside = "decodable", rest, order.most_tied_class
    else:
        shared = _shared_test(windows, views, draws)
        leaks = (shared and shared.passed) or (order.tied and design.one_class_recordings)
        verdict = "confounded" if leaks else "no-signal"

    by_person = honest.by_person if honest and not design.one_class_people else {}
    decodable = honest if verdict == "decodable" else None
    return Judgement(
        verdict=verdict,
        honest=honest.test if honest else None,
        no_honest_split=None if honest else "too_little" if isinstance(split, Split) else split,
        shared=shared,
        permutations=draws.permutations,
        design=design,
        set_aside=set_aside,
        contrasts=contrast_classes(decodable.evidence, windows.classes) if decodable else None,
        by_person=tuple(
            PersonVerdict(person, "no-signal" if decodable and p > ALPHA else verdict, p)
            for person, p in by_person.items()
        ),
    )
