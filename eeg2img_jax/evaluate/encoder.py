"""How well the encoder names the class."""

from dataclasses import replace

import numpy as np
from jaxtyping import Int
from scipy import special

from eeg2img_jax.data.records import Windows
from eeg2img_jax.data.sessions import session_of
from eeg2img_jax.data.split import folds
from eeg2img_jax.encoders import encoder_of
from eeg2img_jax.evaluate import intervals
from eeg2img_jax.evaluate.calibration import Logits, calibration_error, class_weights
from eeg2img_jax.evaluate.cheap import auc
from eeg2img_jax.evaluate.outcome import Outcome, outputs_of
from eeg2img_jax.evaluate.pooling import accuracy_by_trials
from eeg2img_jax.evaluate.results import CrossValidation, Decoding, EncoderScores
from eeg2img_jax.runtime import console
from eeg2img_jax.training.trainer import Trainer

Rows = Int[np.ndarray, " tested"]


def _decoding(logits: Logits, label: np.ndarray) -> Decoding:
    correct = logits.argmax(-1) == label
    area = auc(special.log_softmax(logits.astype(float), -1), label)
    return Decoding(len(label), float(correct.mean()), float(class_weights(label) @ correct), area)


def _by_name(logits: Logits, label: np.ndarray, unit: np.ndarray, names: list[str]) -> dict[str, Decoding]:
    distinct, number = np.unique(names, return_inverse=True)
    members = {str(distinct[one]): number[unit] == one for one in dict.fromkeys(number[np.unique(unit)])}
    return {name: _decoding(logits[rows], label[rows]) for name, rows in members.items()}


def _by_person(logits: Logits, windows: Windows, tested: Rows) -> dict[str, Decoding]:
    return _by_name(logits, windows.label[tested], windows.person[tested], list(windows.people))


def score_encoder(outcome: Outcome) -> EncoderScores:
    windows, test, fit = outcome.windows, outcome.split.test, outcome.encoder
    correct, logits, label = outcome.predicted == windows.label, outcome.logits[test], windows.label[test]
    plain, balanced = (
        share(correct[test], windows, test) for share in (intervals.accuracy, intervals.balanced_accuracy)
    )
    guess, seed = 1 / len(np.unique(label)), outcome.trainer.config.seed
    return EncoderScores(
        accuracy=float(correct[test].mean()),
        accuracy_interval=plain.interval,
        accuracy_train=float(correct[outcome.split.train].mean()),
        above_chance=balanced.low > guess,
        parameters=fit.parameters,
        kept_step=fit.kept_step,
        balanced_accuracy=balanced.value,
        balanced_accuracy_interval=balanced.interval,
        balanced_accuracy_method=balanced,
        balanced_chance=guess,
        auc=_decoding(logits, label).auc,
        calibration_error=calibration_error(logits, label),
        by_person=_by_person(logits, windows, test),
        by_session=_by_name(logits, label, windows.recording[test], [*map(session_of, windows.recordings)]),
        pooled=accuracy_by_trials(logits, label, windows.person[test], windows.trial[test], seed),
        handled=fit.counts,
    )


def cross_validate(outcome: Outcome) -> CrossValidation | None:
    """With `eval.all_folds`, fits the encoder anew on each fold. The saved model is none of these."""
    config, spec = outcome.trainer.config, outcome.spec
    windows = replace(outcome.windows, test_recordings=())
    splits = folds(windows, config.data.split, config.seed) if config.eval.all_folds else []
    if not splits:
        return None
    answers = []
    for number, split in enumerate(splits, 1):
        console.say(f"Fold {number} of {len(splits)}.")
        fit = encoder_of(spec).fit(Trainer(config), spec, windows, split)
        answers.append(outputs_of(spec, fit.params, windows.x[split.test])[1])
    tested, logits = np.concatenate([split.test for split in splits]), np.concatenate(answers)
    share = intervals.balanced_accuracy(logits.argmax(-1) == windows.label[tested], windows, tested)
    each = [
        _decoding(answer, windows.label[split.test]) for answer, split in zip(answers, splits, strict=True)
    ]
    areas = [fold.auc for fold in each if fold.auc is not None]  # the folds' logits are not on one scale
    return CrossValidation(
        splits[0].kind,
        any(split.mixed for split in splits),
        share.value,
        share.interval,
        share,
        float(np.mean(areas)) if areas else None,
        [fold.balanced_accuracy for fold in each],
        _by_person(logits, windows, tested),
    )
