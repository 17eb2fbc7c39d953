"""What `eeg2img generate` says and shows of its answers."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from eeg2img_jax.data.readers.text import counted, listed
from eeg2img_jax.evaluate.generated import Answers
from eeg2img_jax.report.sheet import shown_classes, write_sheet
from eeg2img_jax.report.summary import summarise_model
from eeg2img_jax.report.words import share
from eeg2img_jax.runtime.files import write_csv

_SHOWN_A_CLASS = 10


def accuracy_sentences(answers: Answers) -> list[str]:
    """Recordings that were in training are counted apart, since the model has seen their answers."""
    sentences = []
    for chosen, where in (
        (~answers.in_training, "On these recordings"),
        (answers.in_training, "On those from training"),
    ):
        if chosen is answers.in_training and chosen.any():
            seen = counted(
                len({name for name, old in zip(answers.recordings, chosen, strict=True) if old}), "recording"
            )
            sentences.append(f"IN TRAINING: {seen}. That is no test of the model.")
        if found := answers.accuracy(chosen):
            count, balanced, plain = found
            sentences.append(
                f"{where}, balanced accuracy is {share(balanced)}; {share(plain)} of "
                f"{counted(count, 'labelled answer')} are right."
            )
    return sentences


def summarise_answers(answers: Answers, scores: dict[str, Any]) -> str:
    seen = dict.fromkeys(
        name for name, old in zip(answers.recordings, answers.in_training, strict=True) if old
    )
    lines = ["The model's own test:", *summarise_model(scores), *accuracy_sentences(answers)]
    return "\n".join(filter(None, [*lines, f"In training: {listed(seen, 5)}." * bool(seen)]))


def write_manifest(path: Path, answers: Answers, classes: Sequence[str]) -> None:
    columns: dict[str, Any] = {
        "file": answers.files or [""] * len(answers.starts),
        "recording": answers.recordings,
        "start": answers.starts,
        "predicted_class": [classes[label] for label in answers.predicted],
        "probability": [f"{value:.4f}" for value in answers.probabilities.max(-1)],
        "label": answers.labels,
        "in_training": answers.in_training,
    }
    write_csv(path, [list(columns), *zip(*columns.values(), strict=True)])


def write_contact_sheet(
    path: Path, answers: Answers, classes: Sequence[str], scores: dict[str, Any], seed: int
) -> None:
    order, predicted, rows, missed = (
        np.random.default_rng(seed).permutation(len(answers.files)),
        answers.predicted,
        [],
        [],
    )
    for label in np.intersect1d(shown_classes(predicted[order], len(classes)), predicted):
        members = order[predicted[order] == label]
        shown = members[:_SHOWN_A_CLASS]
        pixels = np.stack([np.asarray(Image.open(path.parent / answers.files[index])) for index in shown])
        rows.append((f"{classes[label]} ({len(members):,})", pixels))
        missed.append(answers.missed[shown])
    record, warning = summarise_model(scores)
    known = (
        "✕ marks a wrong answer." if (answers.truth >= 0).any() else "No label tells which answers are wrong."
    )
    caption = [
        "Random images, a row for each predicted class, with its count.",
        known,
        *accuracy_sentences(answers),
    ]
    write_sheet(
        path, rows, " ".join([*caption, f"The model's own test: {record}"]), warning=warning, missed=missed
    )
