"""A run's figures as tables of text."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from eeg2img_jax.data.records import Windows
from eeg2img_jax.evaluate.results import Decoding, ImageScores, RunScores
from eeg2img_jax.report.audit_terms import CHEAP_TITLES
from eeg2img_jax.report.formats import Table
from eeg2img_jax.report.words import is_imbalanced, number, share

_PARTS = {"train": "Training", "validation": "Validation", "test": "Test"}
_MOST_ROWS = 60


def split_table(windows: Windows, parts: Mapping[str, np.ndarray]) -> Table:
    rows = []
    for name, part in parts.items():
        units = (len(np.unique(unit[part])) for unit in (windows.trial, windows.recording, windows.person))
        rows += [[_PARTS[name], *(f"{count:,}" for count in (len(part), *units))]] * bool(len(part))
    return Table(["Part", "Windows", "Trials", "Recordings", "People"], rows)


def decoding_table(scores: RunScores) -> Table:
    encoder, cheap = scores.encoder, scores.baselines
    honest = cheap.honest.balanced_accuracy if cheap.honest else {}
    rows: list[Any] = [("The encoder", encoder.balanced_accuracy, encoder.auc, encoder.accuracy, None)]
    rows += [
        (CHEAP_TITLES[key], cheap.balanced_accuracy[key], cheap.auc[key], plain, honest.get(key))
        for key, plain in cheap.accuracy.items()
    ]
    if is_imbalanced(scores.majority, scores.chance):
        rows.append(("Always the commonest class", encoder.balanced_chance, 0.5, scores.majority, None))
    rows.append(("Chance", encoder.balanced_chance, 0.5, scores.chance, scores.chance))
    header = ["Model", "Balanced accuracy", "AUC", "Plain accuracy", "Balanced, on an honest split"]
    cells = [[name, share(first), number(area), *map(share, rest)] for name, first, area, *rest in rows]
    return Table(header[: 4 + bool(honest)], [row[: 4 + bool(honest)] for row in cells])


def by_name_table(what: str, results: Mapping[str, Decoding]) -> Table:
    rows = [
        [name, share(each.balanced_accuracy), number(each.auc), f"{each.windows:,}"]
        for name, each in results.items()
    ]
    note = f"The first {_MOST_ROWS} of {len(rows):,}; scores.json has all." * (len(rows) > _MOST_ROWS)
    return Table([what, "Balanced accuracy", "AUC", "Windows"], rows[:_MOST_ROWS], note=note)


def pooled_table(pooled: Mapping[str, float]) -> Table:
    return Table(
        ["Trials pooled", "Balanced accuracy"], [[count, share(value)] for count, value in pooled.items()]
    )


def right_class_table(images: ImageScores) -> Table:
    hits = {
        "From test EEG": (images.dino_class_accuracy, images.class_accuracy),
        "From test EEG that the encoder gets right": (
            images.dino_class_accuracy_when_decoded,
            images.class_accuracy_when_decoded,
        ),
        "From training EEG": (None, images.class_accuracy_train),
        "Held-out real images": (images.dino_judge_accuracy, images.judge_accuracy),
    }
    header = ["Images", "DINOv2", "Local judge" if images.judged_locally else "Inception", "Count"]
    rows = [
        [title, share(dino.value if dino else None), share(plain.value), f"{plain.samples:,}"]
        for title, (dino, plain) in hits.items()
    ]
    header, *rows = (row if images.dino_class_accuracy else [row[0], *row[2:]] for row in (header, *rows))
    return Table(header, rows)


def quality_table(images: ImageScores) -> Table:
    measures = {
        "KID by DINOv2 ↓": images.dino_kid,
        "KID ↓": images.kid,
        "FID ↓": images.fid,
        "Inception Score, test EEG ↑": images.inception_score,
        "Inception Score, all EEG ↑": images.inception_score_all,
        "Precision ↑": images.precision,
        "Recall ↑": images.recall,
    }
    rows = [
        [title, number(each.value) + f" ± {number(each.std)}" * (each.std is not None), number(each.real)]
        for title, each in measures.items()
        if each and each.value is not None
    ]
    by_class = {
        "Diversity, by the paper's classifier ↓": images.diversity,
        "Diversity, by the judge ↓": images.diversity_judge,
        "Variety within a class": images.variety,
    }
    rows += [[title, number(each.value), number(each.real)] for title, each in by_class.items()]
    return Table(["Score", "Generated", "Real images"], rows)
