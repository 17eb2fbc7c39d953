"""The verdict, which rests on the cheap models and the design, and its reasons in plain words."""

from dataclasses import replace
from typing import Any

import numpy as np

from eeg2img_jax.audit.design import check_design
from eeg2img_jax.audit.permutation import (
    ALPHA,
    exchange,
    fit_folds,
    permutation_test,
    shared_recordings_test,
    take,
)
from eeg2img_jax.audit.smoothers import NAMES, Features, honest_split
from eeg2img_jax.data.records import Windows
from eeg2img_jax.data.split import folds

HELD_OUT = {
    "person": "new people",
    "recording": "new recordings",
    "trial": "new trials",
    "time": "later windows",
    "window": "random windows",
    "given": "the file's test part",
}
_HEADLINES = {
    "decodable": "These recordings carry a signal that tells the classes apart.",
    "confounded": "A model can score above chance here without reading the class from the brain.",
    "no-signal": "The cheap models find nothing that tells the classes apart.",
}


def labelled_in_order(windows: Windows) -> Windows:
    """The labelled windows, with their trials numbered from 0 by recording and then by time."""
    if (windows.label < 0).any():
        windows = take(windows, np.flatnonzero(windows.label >= 0))
    place = windows.recording.astype(np.int64) * (int(windows.trial.max()) + 1) + windows.trial
    return replace(windows, trial=np.unique(place, return_inverse=True)[1])


def _above_chance(test: dict[str, Any] | None) -> bool:
    return test is not None and test["p"] <= ALPHA


def _evidence(honest: dict[str, Any] | None, shared: dict[str, Any] | None, no_split: str) -> list[str]:
    sentences = [no_split]
    if honest:
        sentences = [
            f"On {HELD_OUT[honest['split']]}, the best cheap model ({NAMES[honest['model']].lower()}) has a "
            f"balanced accuracy of {honest['balanced_accuracy']:.1%}, against {honest['null_mean']:.1%} with "
            f"the classes permuted among {honest['permuted_among']}. That is "
            f"{'not ' * (not _above_chance(honest))}above chance (p = {honest['p']:.3f}, α = {ALPHA})."
        ]
        if honest["least_p"] > ALPHA:
            sentences.append(
                "With so few recordings or trials, not even a strong signal could pass this test."
            )
    if shared:
        meaning = "So it recognises the recording or the trial, or a pattern that does not outlast them."
        if not _above_chance(shared):
            overlap = " A higher figure in the table comes from windows that overlap."
            meaning = "That is not above chance." + overlap * shared["left_out_overlaps"]
        sentences.append(
            "With recordings shared between training and test, but no samples, the best has "
            f"{shared['balanced_accuracy']:.1%} (p = {shared['p']:.3f}). {meaning}"
        )
    return sentences


def _flaws(design: dict[str, Any]) -> list[tuple[str, str]]:
    """What is wrong with the design, each with what to change."""
    flaws, order = [], design["order"]
    interleave = "Show every class many times within each recording, in short trials that are shuffled."
    if design["one_class_people"]:
        finding = "Each person has one class, so any difference between the people passes for the class."
        flaws.append((finding, "Record every class from every person."))
    if design["one_class_recordings"]:
        flaws.append(
            ("Each recording holds one class, so whatever marks a recording marks its class.", interleave)
        )
    if design["classes_in_runs"]:
        finding = "The trials of a class come in runs, so slow drift can pass for the class."
        flaws.append((finding, f"{interleave} If the trials were sorted afterwards, restore their order."))
    if order["tied"]:
        first = f"{order['first_class']} comes first in {order['first_share']:.0%} of cases"
        finding = (
            f"Class is tied to position in the order of the {order['of']} (p = {order['p']:.3f}): "
            f"{'the order is always the same, and ' * order['same_for_all']}{first}. Settling electrodes and "
            "tiredness can then pass for the class, even in new people."
        )
        flaws.append((finding, "Draw a new random order of the classes for each person and each recording."))
    if not order["known"] and design["one_class_recordings"]:
        finding = "The files give no usable start times, so the order of the classes could not be checked."
        flaws.append((finding, "Keep each recording's start time in its file."))
    return flaws


def judge(
    windows: Windows, features: dict[str, Features], fold_count: int, permutations: int, seed: int
) -> dict[str, Any]:
    """`windows` come from `labelled_in_order`."""
    split, description = honest_split(windows, seed)
    honest = None
    if split and (splits := folds(windows, split.kind, seed, fold_count)):
        fits = fit_folds(features, windows, splits)
        honest = permutation_test(fits, windows, splits, exchange(windows), permutations, seed)
    shared = None if _above_chance(honest) else shared_recordings_test(features, windows, permutations, seed)
    design = check_design(windows, permutations, seed)
    if _above_chance(honest):
        verdict = "confounded" if design["order"]["tied"] else "decodable"
    else:
        tied_recordings = design["order"]["tied"] and design["one_class_recordings"]
        verdict = "confounded" if _above_chance(shared) or tied_recordings else "no-signal"

    flaws = _flaws(design)
    advice = [remedy for _, remedy in flaws]
    if honest is None or honest["least_p"] > ALPHA:
        advice.append("Record more people, or more sessions with the headset put on anew.")
    if verdict == "confounded":
        advice.append("Do not report accuracy from a mixed split as decoding.")
    if verdict != "decodable" and not flaws:
        advice.append(
            "Check the electrodes' contact and the events' timing, record more trials, and try classes that "
            "are known to show in EEG, such as flicker or movement."
        )
    return {
        "verdict": verdict,
        "sentences": [_HEADLINES[verdict], *_evidence(honest, shared, description), *(f for f, _ in flaws)],
        "advice": advice,
        "honest_split": honest["split"] if honest else None,
        "tests": {"alpha": ALPHA, "permutations": permutations, "honest": honest, "shared": shared},
        "design": design,
    }
