"""Accuracy under every split that the data allows, with the true classes and with redrawn ones."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from ml_collections import ConfigDict

from eeg2img_jax.audit.permutation import exchange, fit_folds, redraw
from eeg2img_jax.audit.smoothers import NAMES, Features, nearest, predict, trial_labels
from eeg2img_jax.audit.verdict import HELD_OUT
from eeg2img_jax.config import override
from eeg2img_jax.data.records import Split, Windows
from eeg2img_jax.data.split import KINDS, folds
from eeg2img_jax.encoders import build_encoder
from eeg2img_jax.encoders.stage import encoder_stage
from eeg2img_jax.evaluate.intervals import accuracy
from eeg2img_jax.runtime import console, devices
from eeg2img_jax.training.loop import run_stage

COLUMNS = NAMES | {"encoder": "Encoder"}
Row = dict[str, Any]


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


def encode_all(config: ConfigDict, windows: Windows, split: Split) -> tuple[Features, np.ndarray]:
    """Trains the encoder on a split, and gives every window's code and predicted class."""
    weights = run_stage(encoder_stage(config, windows, split), config.seed).weights
    module = build_encoder(config.encoder, len(windows.classes))
    codes, logits = devices.map_batches(module.apply, weights, windows.x, batch_size=256)
    return codes, logits.argmax(-1)


def pooled(predicted: Sequence[np.ndarray], windows: Windows, splits: Sequence[Split], seed: int) -> Row:
    """Accuracy and its interval, from the predictions for each fold's test windows."""
    tested = np.concatenate([split.test for split in splits])
    correct = np.concatenate(predicted) == windows.label[tested]
    return {"accuracy": float(correct.mean()), "interval": list(accuracy(correct, windows, tested).interval)}


def accuracy_rows(
    config: ConfigDict, windows: Windows, features: dict[str, Features], honest: str | None
) -> tuple[list[Row], Features | None]:
    """The table, and the codes from the honest split's encoder, or else from the strictest split's."""
    seed, rows, codes = config.seed, [], None
    short = override(config, {"encoder.steps": min(config.encoder.steps, max(config.audit.steps, 1))})
    drawn = redraw(trial_labels(windows), exchange(windows), 1, np.random.default_rng(seed))[0]
    versions = {"true": windows, "redrawn": replace(windows, label=drawn[windows.trial].astype(np.int32))}
    for kind, splits in possible_folds(windows, config.audit.folds, seed, honest).items():
        fits = fit_folds(features, windows, splits)
        for classes, version in versions.items():
            console.say(f"Holding out {HELD_OUT[kind]}, with the {classes} classes.")
            cells = {}
            for name in NAMES:
                predicted = [predict(name, f, version, s) for f, s in zip(fits[name], splits, strict=True)]
                cells[name] = pooled(predicted, version, splits, seed)
            if config.audit.steps:
                first = splits[: config.audit.encoder_folds]
                results = [encode_all(short, version, split) for split in first]
                predicted = [answers[split.test] for (_, answers), split in zip(results, first, strict=True)]
                cells["encoder"] = pooled(predicted, version, first, seed)
                if classes == "true" and (codes is None or kind == honest):
                    codes = results[0][0]
            facts = {"held_out": HELD_OUT[kind], "mixed": splits[0].mixed, "folds": len(splits)}
            rows.append({"split": kind, "classes": classes, **facts, "models": cells})
    return sorted(rows, key=lambda row: row["classes"] != "true"), codes


def identification(windows: Windows, sources: dict[str, Features], seed: int) -> dict[str, Row]:
    """How often the nearest earlier window, in each of `sources`, has the same person and recording."""
    splits = folds(windows, "time", seed)
    if not splits:
        return {}
    known, test = splits[0].train, splits[0].test
    found = {name: known[nearest(values[known], values[test])] for name, values in sources.items()}
    return {
        level: {"chance": 1 / len(np.unique(unit))}
        | {name: float((unit[rows] == unit[test]).mean()) for name, rows in found.items()}
        for level, unit in (("person", windows.person), ("recording", windows.recording))
        if len(np.unique(unit)) > 1
    }
