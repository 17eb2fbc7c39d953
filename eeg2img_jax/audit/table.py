"""Scores under every split that the data allows, with the true classes and with redrawn ones."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
from ml_collections import ConfigDict

from eeg2img_jax.audit.exchange import redrawn
from eeg2img_jax.config import override
from eeg2img_jax.data.design import Indices
from eeg2img_jax.data.records import Split, Windows
from eeg2img_jax.data.split import KINDS, folds
from eeg2img_jax.encoders import build_encoder
from eeg2img_jax.encoders.stage import encoder_stage
from eeg2img_jax.evaluate.audit_results import Cell, Identity, Row
from eeg2img_jax.evaluate.cheap import auc
from eeg2img_jax.evaluate.intervals import accuracy, balanced_accuracy
from eeg2img_jax.evaluate.simple_models import Scores, fit, nearest
from eeg2img_jax.evaluate.views import Features
from eeg2img_jax.runtime import console, devices
from eeg2img_jax.training.loop import run_stage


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


def possible_folds(windows: Windows, count: int, seed: int, honest: str | None) -> dict[str, list[Split]]:
    """The folds of each kind of split, less the kinds that would repeat a stricter one."""
    people, recordings, trials = (
        len(np.unique(u)) for u in (windows.person, windows.recording, windows.trial)
    )
    repeats = {"recording": recordings == people, "trial": trials == recordings}
    kinds = [kind for kind in KINDS if kind == honest or not repeats.get(kind)]
    kinds = kinds if windows.given_test is None else ["given", "window"]
    classes = len(np.unique(windows.label))
    found = {kind: folds(windows, kind, seed, count) for kind in kinds}
    # The encoder takes the first fold, which should not lack a class.
    for splits in found.values():
        splits.sort(key=lambda split: len(np.unique(windows.label[split.train])) < classes)
    return {k: s for k, s in found.items() if s and len(np.unique(windows.label[s[0].train])) == classes}


def encode_all(config: ConfigDict, windows: Windows, split: Split) -> tuple[Features, Scores]:
    """Trains the encoder on a split, and gives every window's code and scores."""
    weights = run_stage(encoder_stage(config, windows, split), config.seed).weights
    module = build_encoder(config.encoder, len(windows.classes))
    return devices.map_batches(module.apply, weights, windows.x, batch_size=256)


def score_rows(
    config: ConfigDict, windows: Windows, views: dict[str, Features], honest: str | None
) -> tuple[list[Row], Features | None]:
    """The table, and the codes from the honest split's encoder, or else from the strictest split's."""
    versions: dict[Literal["true", "redrawn"], Windows]
    versions = {"true": windows, "redrawn": replace(windows, label=redrawn(windows, config.seed))}
    kinds, codes = possible_folds(windows, config.audit.folds, config.seed, honest), None
    found: dict[tuple[str, str], dict[str, list[Answers]]] = {(c, k): {} for c in versions for k in kinds}
    with console.progress("Cheap models", sum(map(len, kinds.values())) * len(views), "fit") as bar:
        for kind, split, view in ((k, s, v) for k in kinds for s in kinds[k] for v in views):
            scorer = fit(view, views[view], windows, split)
            for classes, version in versions.items():
                found[classes, kind].setdefault(view, []).append(
                    answers(scorer(version.label), version, split)
                )
            bar.update()
    if config.audit.steps:
        short = override(config, {"encoder.steps": min(config.encoder.steps, config.audit.steps)})
        fits = [(c, k, s) for k in kinds for c in versions for s in kinds[k][: config.audit.encoder_folds]]
        for number, (classes, kind, split) in enumerate(fits, 1):
            console.say(f"Encoder {number} of {len(fits)}: split by {kind}, {classes} classes.")
            code, scores = encode_all(short, versions[classes], split)
            fold = answers(scores[split.test], versions[classes], split)
            found[classes, kind].setdefault("encoder", []).append(fold)
            if classes == "true" and split is kinds[kind][0] and (codes is None or kind == honest):
                codes = code
    rows = []
    for classes, version in versions.items():
        for kind, splits in kinds.items():
            cells = {model: pooled(by_fold, version) for model, by_fold in found[classes, kind].items()}
            rows.append(Row(kind, classes, splits[0].mixed, len(splits), cells))
    return rows, codes


def identification(
    windows: Windows, channel_means: Features, codes: Features | None, seed: int
) -> dict[str, Identity]:
    levels = {"person": windows.person, "recording": windows.recording}
    levels = {level: unit for level, unit in levels.items() if np.ptp(unit)}
    if not levels or not (splits := folds(windows, "time", seed)):
        return {}
    known, test = splits[0].train, splits[0].test
    found = [known[nearest(v[known], v[test])[:, 0]] for v in (channel_means, codes) if v is not None]
    return {
        level: Identity(
            1 / len(np.unique(unit)), *(float((unit[rows] == unit[test]).mean()) for rows in found)
        )
        for level, unit in levels.items()
    }
