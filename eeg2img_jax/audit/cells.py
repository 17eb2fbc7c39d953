"""From a model's scores on some folds to a cell of the table."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from eeg2img_jax.data.design import Indices
from eeg2img_jax.data.records import Split, Windows
from eeg2img_jax.evaluate.audit_results import Cell
from eeg2img_jax.evaluate.cheap import auc
from eeg2img_jax.evaluate.intervals import accuracy, balanced_accuracy
from eeg2img_jax.evaluate.simple_models import Scores


class Answers(NamedTuple):
    """One model's, on one fold."""

    tested: Indices
    correct: np.ndarray
    auc: float | None


def answers(scores: Scores, windows: Windows, split: Split) -> Answers:
    label = windows.label[split.test]
    return Answers(split.test, scores.argmax(1) == label, auc(scores, label))


def pooled(by_fold: Sequence[Answers], windows: Windows) -> Cell:
    """AUC is the folds' mean, as their scores share no scale."""
    tested, correct = (
        np.concatenate([a.tested for a in by_fold]),
        np.concatenate([a.correct for a in by_fold]),
    )
    areas = [fold.auc for fold in by_fold if fold.auc is not None]
    shares = accuracy(correct, windows, tested), balanced_accuracy(correct, windows, tested)
    return Cell(*shares, float(np.mean(areas)) if areas else None)
