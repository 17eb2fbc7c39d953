"""The evaluators of a run in which each trial is paired with its picture."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int, UInt8
from ml_collections import ConfigDict

from eeg2img_jax.data.pairs import gallery_of
from eeg2img_jax.data.split_pictures import picture_folds
from eeg2img_jax.encoders import PairFit
from eeg2img_jax.evaluate.drawings import score_drawings
from eeg2img_jax.evaluate.outcome import Findings, Outcome
from eeg2img_jax.evaluate.pair_results import ContrastiveFacts, Drawings, Finding, Retrieval
from eeg2img_jax.evaluate.picture_audit import encoder_fold, find
from eeg2img_jax.evaluate.results import GeneratorFacts
from eeg2img_jax.evaluate.retrieval import Codes, Places, Task, identify
from eeg2img_jax.evaluate.ridge import ridge_codes
from eeg2img_jax.evaluate.sampling import by_device
from eeg2img_jax.metrics.retrieval import best_matches, pool_repeats
from eeg2img_jax.vision.pretrained import Dino
from eeg2img_jax.vision.weights import find_weights, has_weights

_SHOWN, _MATCHES = 12, 3


class Examples(NamedTuple):
    """Random queries, each of one person's pooled repeats of a picture."""

    seen: UInt8[np.ndarray, "shown size size 3"]
    retrieved: UInt8[np.ndarray, "shown matches size size 3"]
    rank: Int[np.ndarray, " shown"]
    drawn: UInt8[np.ndarray, "shown size size 3"] | None


class PairEvidence(NamedTuple):
    examples: Examples
    embeddings: Float[np.ndarray, "pictures code"]
    best: Int[np.ndarray, " test"]  # into `Windows.pictures`
    cosine: Float[np.ndarray, " test"]  # of the best match
    rank: Int[np.ndarray, " test"]  # of the picture seen


def _fit(outcome: Outcome) -> PairFit:
    assert isinstance(outcome.encoder, PairFit)
    return outcome.encoder


def _task(outcome: Outcome) -> Task:
    return Task(outcome.windows, outcome.split.test, _fit(outcome).embeddings)


def _random_queries(outcome: Outcome, task: Task, most: int) -> tuple[Codes, Places]:
    pooled, first = pool_repeats(outcome.codes[task.tested], task.sitting)
    chosen = np.random.default_rng(outcome.trainer.config.seed).permutation(len(first))[:most]
    return pooled[chosen], first[chosen]


def _examples(outcome: Outcome, task: Task) -> Examples:
    (codes, places), pixels = _random_queries(outcome, task, _SHOWN), gallery_of(outcome.windows).pixels
    matches = best_matches(codes, task.embeddings[task.candidates], _MATCHES)[0]
    drawn = (
        outcome.drawing.from_codes(codes) if outcome.drawing and not outcome.drawing.real_pictures else None
    )
    seen, retrieved = (pixels[task.candidates[rows]] for rows in (task.truth[places], matches))
    return Examples(seen, retrieved, task.ranks(codes, places), drawn)


def _retrieval(outcome: Outcome) -> Findings:
    task, config = _task(outcome), outcome.trainer.config
    codes, band = outcome.codes[task.tested], (config.encoder.low_hz, config.encoder.high_hz)
    ridge = identify(task, ridge_codes(outcome.windows, outcome.split, task.embeddings, band), config.seed)
    scores = Retrieval(
        **vars(identify(task, codes, config.seed)), candidates=len(task.candidates), ridge=ridge
    )
    best, cosine = (part[:, 0] for part in best_matches(codes, task.embeddings[task.candidates], 1))
    rank = task.ranks(codes, np.arange(len(codes)))
    return Findings(
        scores, PairEvidence(_examples(outcome, task), task.embeddings, task.candidates[best], cosine, rank)
    )


def _cross_validation(outcome: Outcome) -> Finding | None:
    config = outcome.trainer.config
    if not config.eval.all_folds or config.pairs.shuffle:
        return None
    later = picture_folds(outcome.windows, config.data.split, config.seed)[1:]  # the first is the run's own
    folds = [(_task(outcome), outcome.codes[outcome.split.test])]
    folds += [encoder_fold(config, outcome.windows, split) for split in later]
    return find(folds, config.audit.permutations, config.seed)


def _generator(outcome: Outcome) -> GeneratorFacts | None:
    if not (drawing := outcome.drawing) or drawing.real_pictures:
        return None
    return GeneratorFacts(drawing.fit.steps, drawing.fit.parameters, drawing.fit.kept_step)


def judge_weights(settings: ConfigDict) -> Path | None:
    """Those of DINOv2, which neither the encoder's targets nor the GAN use."""
    if not (settings.pretrained and has_weights(settings.weights, Dino.release)):
        return None
    return find_weights(settings.weights, network=Dino.release)


def _drawings(outcome: Outcome) -> Drawings | None:
    if not (drawing := outcome.drawing) or drawing.real_pictures:
        return None
    task, config = _task(outcome), outcome.trainer.config
    codes, places = _random_queries(outcome, task, config.eval.samples or by_device(1_000, 10_000))
    judge = Dino(weights).features if (weights := judge_weights(config.eval)) else None
    return score_drawings(task, places, drawing.from_codes(codes), judge, config.seed)


def _encoder(outcome: Outcome) -> ContrastiveFacts:
    return ContrastiveFacts(_fit(outcome).parameters, _fit(outcome).kept_step, _fit(outcome).mix)


# By the field of `PairScores` that each fills.
PAIR_EVALUATORS: dict[str, Callable[[Outcome], Any]] = {
    "encoder": _encoder,
    "retrieval": _retrieval,
    "cross_validation": _cross_validation,
    "generator": _generator,
    "drawings": _drawings,
}
