"""Scores under every split that the data allows, with the true classes and with redrawn ones."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np
from ml_collections import ConfigDict
from tqdm import tqdm

from eeg2img_jax.audit.cells import Answers, answers, pooled
from eeg2img_jax.audit.encoding import score_encoder
from eeg2img_jax.audit.exchange import redrawn
from eeg2img_jax.data.records import Split, Windows
from eeg2img_jax.data.split import KINDS, folds
from eeg2img_jax.evaluate.audit_results import Cell, Classes, EncoderFits, Identity, Row
from eeg2img_jax.evaluate.simple_models import fit, nearest
from eeg2img_jax.evaluate.views import Features, Views
from eeg2img_jax.runtime import console

# Windows × classes. Beyond this, one fit of the encoder takes as long as all the cheap models.
_MOST_FOR_EVERY_ROW = 2_000_000

Versions = dict[Classes, Windows]
Cells = dict[Classes, dict[str, Cell]]  # then by model


class Table(NamedTuple):
    rows: tuple[Row, ...]
    encoder: EncoderFits | None
    codes: Features | None  # from the honest split's encoder, or else from the strictest split's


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


def _same_tests(first: Sequence[Split], second: Sequence[Split]) -> bool:
    return len(first) == len(second) and all(
        np.array_equal(one.test, other.test) for one, other in zip(first, second, strict=True)
    )


def _cheap_cells(versions: Versions, views: Views, splits: Sequence[Split], bar: tqdm) -> Cells:
    cells: Cells = {classes: {} for classes in versions}
    for view, features in views.items():
        found: dict[Classes, list[Answers]] = {classes: [] for classes in versions}
        for split in splits:
            scorer = fit(view, features, versions["true"], split)
            for classes, version in versions.items():
                found[classes].append(answers(scorer(version.label), version, split))
            bar.update()
        for classes, version in versions.items():
            cells[classes][view] = pooled(found[classes], version)
    return cells


def score_table(config: ConfigDict, windows: Windows, views: Views, honest: str | None) -> Table:
    versions: Versions = {"true": windows, "redrawn": replace(windows, label=redrawn(windows, config.seed))}
    kinds, encoder, codes = possible_folds(windows, config.audit.folds, config.seed, honest), None, None
    # Where a trial is one window, later windows are the same as new trials, and are scored once.
    same = {kind: next(k for k in kinds if _same_tests(kinds[k], kinds[kind])) for kind in kinds}
    distinct = {kind: kinds[kind] for kind in same.values()}
    with console.progress("Cheap models", sum(map(len, distinct.values())) * len(views), "fit") as bar:
        cells = {kind: _cheap_cells(versions, views, splits, bar) for kind, splits in distinct.items()}
    coded = same.get(honest or "", next(iter(same), None)), "true"
    once = len(windows) * len(windows.classes) > _MOST_FOR_EVERY_ROW
    for kind, classes in product(distinct if config.audit.steps else (), versions):
        if once and (kind, classes) != coded:
            continue
        console.say(f"Fitting the encoder: split by {kind}, {classes} classes.")
        found = score_encoder(config, versions[classes], kinds[kind], (kind, classes) == coded)
        cells[kind][classes]["encoder"], codes = found.cell, codes if found.codes is None else found.codes
        encoder = EncoderFits(config.encoder.model, found.steps, config.audit.encoder_folds, once)
    rows = [
        Row(kind, classes, splits[0].mixed, len(splits), cells[same[kind]][classes])
        for classes in versions
        for kind, splits in kinds.items()
    ]
    return Table(tuple(rows), encoder, codes)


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
