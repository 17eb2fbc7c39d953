"""What a split holds out, and what it lets a model recognise."""

import numpy as np

from eeg2img_jax.data.design import (
    Indices,
    classes_follow_order,
    classes_in_runs,
    in_chosen_test,
    one_class_people,
    one_class_recordings,
    person_tells_class,
    with_labels,
)
from eeg2img_jax.data.records import Windows


def describe_split(windows: Windows, kind: str, rest: Indices, test: Indices) -> tuple[bool, str]:
    """Whether the split is mixed, and the sentence that says so."""
    leak = "are shared between training and test, so accuracy can come from recognising the recording."
    if kind == "given":
        return True, (
            "The file's own test part is held out. It cannot be verified, as the file does not say where its "
            "windows came from: recordings may be shared between training and test."
        )
    if kind == "window":
        return True, f"Random windows are held out. Recordings {leak}"
    if kind == "time":
        return (
            True,
            f"The last part of each recording is held out. No sample is shared, but recordings {leak}",
        )
    unit = getattr(windows, kind)
    held, total = len(np.unique(unit[test])), len(np.unique(unit[windows.label >= 0]))
    name = {"person": "people", "recording": "recordings", "trial": "trials"}[kind]
    sentence = f"{held} of {total} {name} {'is' if held == 1 else 'are'} held out whole"
    by_choice = kind != "trial" and in_chosen_test(windows, with_labels(windows)) is not None
    sentence += ", as data.test chose." if by_choice else "."
    if person_tells_class(windows) and np.isin(windows.person[test], windows.person[rest]).any():
        flaw = "Each person has one class" if one_class_people(windows) else "People have different classes"
        return True, (
            f"{sentence} {flaw}, and people are shared between training and test, so "
            "accuracy can come from recognising the person."
        )
    if kind == "trial" and np.isin(windows.recording[test], windows.recording[rest]).any():
        if one_class_recordings(windows):
            return True, f"{sentence} Each recording holds one class, and recordings {leak}"
        if classes_in_runs(windows):
            return True, (
                f"{sentence} The classes come in runs, and runs are shared between training and test, so "
                "accuracy can come from slow drift."
            )
    if one_class_people(windows):
        sentence += (
            " Each person has one class, so whatever else sets those people apart passes for the class."
        )
    elif classes_follow_order(windows):
        sentence += (
            " The classes come in much the same order each time, so settling electrodes and tiredness can "
            "pass for the class."
        )
    return False, sentence
