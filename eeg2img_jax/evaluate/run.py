"""Every evaluator of a run, by the field of `RunScores` that it fills."""

from collections.abc import Callable
from typing import Any

import numpy as np

from eeg2img_jax.evaluate.cheap import CheapScores, cheap_models
from eeg2img_jax.evaluate.encoder import cross_validate, score_encoder
from eeg2img_jax.evaluate.images import evaluate_images
from eeg2img_jax.evaluate.judges import Classify, judges_for
from eeg2img_jax.evaluate.outcome import Drawing, Findings, Outcome
from eeg2img_jax.evaluate.pair_results import PairScores
from eeg2img_jax.evaluate.pair_run import PAIR_EVALUATORS
from eeg2img_jax.evaluate.results import (
    Baselines,
    ClassifierScores,
    GeneratorFacts,
    HonestBaselines,
    RunScores,
)
from eeg2img_jax.models.classifiers import ImageClassifier
from eeg2img_jax.training.classifier import frozen, paper_classifier


def _baselines(outcome: Outcome) -> Baselines:
    def figures(scores: CheapScores) -> dict[str, Any]:
        return {"accuracy": scores.accuracy, "balanced_accuracy": scores.balanced_accuracy, "auc": scores.auc}

    found, honest = cheap_models(outcome.windows, outcome.split, outcome.trainer.config.seed), None
    if found.honest:
        honest = HonestBaselines(
            split=found.honest.split, description=found.honest.description, **figures(found.honest)
        )
    elif found.no_honest_split:
        honest = HonestBaselines(split=None, reason=found.no_honest_split)
    return Baselines(honest=honest, **figures(found.scores))


def _paper_classifier(outcome: Outcome, drawing: Drawing) -> Classify:
    fit = paper_classifier(outcome.trainer, drawing.training_images)
    return frozen(ImageClassifier(len(outcome.windows.classes)), fit.params)


def _classifier(outcome: Outcome) -> ClassifierScores | None:
    if not (drawing := outcome.drawing) or drawing.real_pictures:
        return None
    fit, heldout = paper_classifier(outcome.trainer, drawing.training_images), drawing.heldout_images
    correct = _paper_classifier(outcome, drawing)(heldout.pixels)[1].argmax(-1) == heldout.label
    return ClassifierScores(float(correct.mean()), fit.parameters, fit.kept_step)


def _generator(outcome: Outcome) -> GeneratorFacts | None:
    if not (drawing := outcome.drawing):
        return None
    fit, pictures = drawing.fit, float(np.median(np.bincount(drawing.training_images.label)))
    return GeneratorFacts(
        fit.steps, fit.parameters, fit.kept_step, fit.control, drawing.real_pictures, pictures
    )


def _images(outcome: Outcome) -> Findings | None:
    if not (drawing := outcome.drawing):
        return None
    config = outcome.trainer.config
    scores, evidence = evaluate_images(
        draw=drawing.draw,
        has_noise=drawing.has_noise,
        windows=outcome.windows,
        split=outcome.split,
        predicted=outcome.predicted,
        judges=judges_for(outcome.trainer, drawing.training_images, drawing.heldout_images),
        paper_classifier=None if drawing.real_pictures else _paper_classifier(outcome, drawing),
        settings=config.eval,
        seed=config.seed,
    )
    return Findings(scores, evidence)


# Each gives a record, or `Findings` if it also has arrays for the report, or None if it does not apply.
EVALUATORS: dict[str, Callable[[Outcome], Any]] = {
    "encoder": score_encoder,
    "baselines": _baselines,
    "cross_validation": cross_validate,
    "classifier": _classifier,
    "generator": _generator,
    "images": _images,
}


def score_run(outcome: Outcome) -> tuple[RunScores | PairScores, dict[str, Any]]:
    """The scores, and each evaluator's evidence by its name."""
    windows, split, config = outcome.windows, outcome.split, outcome.trainer.config
    evaluators = PAIR_EVALUATORS if outcome.spec.paired else EVALUATORS
    found = {name: evaluate(outcome) for name, evaluate in evaluators.items()}
    evidence = {name: each.evidence for name, each in found.items() if isinstance(each, Findings)}
    found |= {name: found[name].scores for name in evidence} | {
        "seed": config.seed,
        "split": split.kind,
        "mixed": split.mixed,
        "split_description": split.description,
        "windows": {name: len(rows) for name, rows in outcome.parts.items()},
        "handling": tuple(windows.handling.sentences()),
    }
    if outcome.spec.paired:
        return PairScores(
            chance=1 / found["retrieval"].candidates, shuffled=config.pairs.shuffle, **found
        ), evidence
    majority = float(np.bincount(windows.label[split.test]).max() / len(split.test))
    return RunScores(chance=1 / len(windows.classes), majority=majority, **found), evidence
