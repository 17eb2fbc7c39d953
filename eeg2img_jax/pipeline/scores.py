"""The contents of scores.json."""

from typing import Any

import numpy as np

from eeg2img_jax.evaluate import ImageEvidence, evaluate_images
from eeg2img_jax.evaluate.intervals import accuracy_interval
from eeg2img_jax.evaluate.outcome import Outcome
from eeg2img_jax.models.classifiers import ImageClassifier, LocalJudge
from eeg2img_jax.pipeline.job import Job
from eeg2img_jax.training.classifier import fit_classifier, frozen, paper_classifier

FORMAT = 1


def against_chance(accuracy: float, interval: tuple[float, float], chance: float, majority: float) -> str:
    """Always naming the commonest class takes no EEG, so that is the level to beat."""
    (low, high), level = interval, max(chance, majority)
    figure = f"The encoder gets {accuracy:.1%} of test windows right (95% interval {low:.1%} to {high:.1%})"
    beside = f"chance, {chance:.1%}"
    if majority > chance + 0.01:
        beside += f", or {majority:.1%} for always naming the commonest class"
    if high < level:
        return f"{figure}, which is below {beside}."
    if low <= level:
        return f"{figure}, which cannot be told from {beside}."
    return f"{figure}, which is {100 * (accuracy - level):.1f} points above {beside}."


def score_run(job: Job, trained: Outcome) -> tuple[dict[str, Any], ImageEvidence]:
    config, inputs = job.config, job.inputs
    windows, split, drawing = inputs.windows, inputs.split, trained.drawing
    assert drawing
    heldout, classes = drawing.heldout_images, len(windows.classes)
    paper, local_judge = paper_classifier(job.trainer, drawing.training_images), None
    classifier = frozen(ImageClassifier(classes), paper.params)
    if not config.eval.pretrained:
        judge = fit_classifier(job.trainer, "judge", LocalJudge(classes), drawing.training_images)
        local_judge = frozen(LocalJudge(classes), judge.params)
    fits = {"encoder": trained.encoder, "classifier": paper, "generator": drawing.fit}
    facts = {name: {"parameters": fit.parameters, "kept_step": fit.kept_step} for name, fit in fits.items()}
    correct, chance = trained.predicted == windows.label, 1 / len(windows.classes)
    accuracy = float(correct[split.test].mean())
    interval = accuracy_interval(correct[split.test], windows, split, config.seed)
    majority = float(np.bincount(windows.label[split.test]).max() / len(split.test))
    evidence = evaluate_images(
        draw=drawing.draw,
        has_noise=drawing.has_noise,
        windows=windows,
        split=split,
        predicted=trained.predicted,
        training_images=drawing.training_images,
        heldout_images=heldout,
        paper_classifier=classifier,
        local_judge=local_judge,
        settings=config.eval,
        seed=config.seed,
    )
    classifier_accuracy = (classifier(heldout.pixels)[1].argmax(-1) == heldout.label).mean()
    scores = {
        "format": FORMAT,
        "seed": config.seed,
        "split": split.kind,
        "mixed": split.mixed,
        "split_description": split.description,
        "windows": {"train": len(split.train), "validation": len(split.validation), "test": len(split.test)},
        "chance": chance,
        "majority": majority,
        "encoder": {
            "accuracy": accuracy,
            "accuracy_interval": list(interval),
            "accuracy_train": float(correct[split.train].mean()),
            "above_chance": bool(interval[0] > max(chance, majority)),
            "sentence": against_chance(accuracy, interval, chance, majority),
            **facts["encoder"],
        },
        "baselines": inputs.cheap_models,
        "classifier": {"accuracy": float(classifier_accuracy), **facts["classifier"]},
        "generator": {"steps": drawing.fit.steps, **facts["generator"]},
        "images": evidence.scores,
    }
    return scores, evidence
