"""Whether EEG identifies pictures that a model never saw, over folds of pictures."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from ml_collections import ConfigDict

from eeg2img_jax.data.records import Split, Windows
from eeg2img_jax.encoders import PairFit, spec_for
from eeg2img_jax.encoders.contrastive import CONTRASTIVE
from eeg2img_jax.evaluate.outcome import outputs_of
from eeg2img_jax.evaluate.pair_results import Finding
from eeg2img_jax.evaluate.retrieval import Codes, Task
from eeg2img_jax.metrics.retrieval import pool_repeats, two_way, unit_length
from eeg2img_jax.training.trainer import Trainer


@dataclass(frozen=True)
class PictureAudit:
    verdict: str  # decodable, confounded or no-signal
    findings: dict[str, Finding]  # ridge, and where they apply ridge_before_onset and encoder
    mixed: bool
    permutations: int
    pictures: int
    windows: int
    people: int
    handling: tuple[str, ...]


def encoder_fold(config: ConfigDict, windows: Windows, split: Split) -> tuple[Task, Codes]:
    """Fits the encoder anew, and gives its codes of the test part."""
    spec = spec_for(config.to_dict(), windows)
    fit = CONTRASTIVE.fit(Trainer(config), spec, windows, split)
    assert isinstance(fit, PairFit)
    codes = outputs_of(spec, fit.params, windows.x[split.test], windows.person[split.test])[0]
    return Task(windows, split.test, fit.embeddings), codes


def _exchanged(blocks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A random order of pictures that keeps blocks whole: those of one size trade places."""
    size = np.bincount(blocks)[blocks]
    places = np.lexsort((blocks, size))
    order = np.empty(len(blocks), int)
    order[places] = np.lexsort((rng.random(len(blocks)), rng.random(blocks.max() + 1)[blocks], size))
    return order


def _matches(task: Task, codes: Codes, permutations: int, rng: np.random.Generator) -> np.ndarray:
    """The sum over pictures of the cosine with their EEG: as they are, and then in random orders."""
    asked, offered = unit_length(pool_repeats(codes, task.truth)[0]), task.embeddings[task.candidates]
    orders = [np.arange(len(asked)), *(_exchanged(task.blocks, rng) for _ in range(permutations))]
    return np.array([np.vdot(asked, offered[order]) for order in orders], float)


def find(folds: Sequence[tuple[Task, Codes]], permutations: int, seed: int) -> Finding:
    # What one fold tests, the others train on, so each chance likeness of two trials counts twice.
    rng, widening = np.random.default_rng(seed), math.sqrt(min(len(folds), 2))
    matches = np.sum([_matches(task, codes, permutations, rng) for task, codes in folds], 0)
    matches -= matches[1:].mean()
    single, ranks, candidates, places, done = [], [], [], [], 0
    for task, codes in folds:
        pooled, first = pool_repeats(codes, task.sitting)
        single.append(two_way(task.ranks(codes, np.arange(len(codes))), len(task.candidates)))
        ranks.append(task.ranks(pooled, first))
        candidates.append(np.full(len(first), len(task.candidates)))
        places.append(done + first)
        done += len(codes)
    whole = Task(task.windows, np.concatenate([task.tested for task, _ in folds]), task.embeddings)
    rank, among = np.concatenate(ranks), np.concatenate(candidates)
    share = whole.two_way_rate(two_way(rank, among), np.concatenate(places))
    low, high = (float(np.clip(share.value + widening * (b - share.value), 0, 1)) for b in share.interval)
    return Finding(
        folds=len(folds),
        two_way=share.value,
        two_way_interval=(low, high),
        two_way_single=float(np.concatenate(single).mean()),
        top1=float((rank == 1).mean()),
        chance=float((1 / among).mean()),
        p=float(1 + (widening * matches[1:] >= matches[0]).sum()) / (1 + permutations),
    )
