"""Variants of a run over seeds: means, intervals and paired differences."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from flax.traverse_util import flatten_dict
from scipy import special

from eeg2img_jax.evaluate.pair_results import PairScores
from eeg2img_jax.evaluate.plain import to_plain
from eeg2img_jax.evaluate.results import RunScores

Key = tuple[str, ...]  # a score's place in scores.json
Numbers = dict[Key, float]


class Estimate(NamedTuple):
    mean: float
    interval: tuple[float, float] | None  # 95%; one seed gives none


Summary = dict[Key, Estimate]


@dataclass(frozen=True)
class Variant:
    changes: Mapping[str, Any]
    seeds: Sequence[RunScores | PairScores]
    summary: Summary
    difference: Summary | None  # from the first variant


def numbers(scores: RunScores | PairScores) -> Numbers:
    leaves = flatten_dict(to_plain(scores, methods=False))
    return {key: value for key, value in leaves.items() if type(value) in (int, float)}


def _estimate(values: np.ndarray) -> Estimate:
    mean = float(values.mean())
    if len(values) < 2:
        return Estimate(mean, None)
    half = float(special.stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) / np.sqrt(len(values)))
    return Estimate(mean, (mean - half, mean + half))


def summarise(runs: Sequence[Numbers]) -> Summary:
    """Of each number that all runs have."""
    shared = [key for key in runs[0] if all(key in run for run in runs)]
    return {key: _estimate(np.array([run[key] for run in runs], float)) for key in shared}


def paired_difference(runs: Sequence[Numbers], reference: Sequence[Numbers]) -> Summary:
    """`runs` minus `reference`, seed by seed, so that the luck of a seed's split and encoder cancels."""
    pairs = zip(runs, reference, strict=True)
    return summarise([{key: run[key] - base[key] for key in run if key in base} for run, base in pairs])


def compare(
    runs: Mapping[str, Sequence[RunScores | PairScores]], changes: Mapping[str, Mapping[str, Any]]
) -> dict[str, Variant]:
    figures = {name: [*map(numbers, seeds)] for name, seeds in runs.items()}
    first = next(iter(figures.values()))
    return {
        name: Variant(
            changes[name], runs[name], summarise(own), None if own is first else paired_difference(own, first)
        )
        for name, own in figures.items()
    }
