"""Means, intervals and paired differences over seeds, each shaped like scores.json."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy import stats

Scores = dict[str, Any]


def _combine(
    runs: Sequence[Scores], function: Callable[[np.ndarray], Any], keep_text: bool = False
) -> Scores:
    """Applies `function` to each number that all runs have. Methods, lists and seeds are left out."""
    combined: Scores = {}
    for name, first in runs[0].items():
        values = [run.get(name) for run in runs]
        if name in ("seed", "format") or name.endswith("method"):
            continue
        if all(isinstance(value, dict) for value in values):
            combined[name] = _combine(values, function, keep_text)  # type: ignore[arg-type]
        elif all(type(value) in (int, float) for value in values):
            combined[name] = function(np.array(values, float))
        elif keep_text and isinstance(first, str | bool) and values.count(first) == len(values):
            combined[name] = first
    return combined


def t_interval(values: np.ndarray) -> list[float] | None:
    """The 95% interval of the mean. One seed gives none."""
    if len(values) < 2:
        return None
    half = stats.t.ppf(0.975, len(values) - 1) * values.std(ddof=1) / np.sqrt(len(values))
    return [float(values.mean() - half), float(values.mean() + half)]


def summarise(runs: Sequence[Scores]) -> Scores:
    mean = _combine(runs, lambda values: float(values.mean()), keep_text=True)
    return {"mean": mean, "interval": _combine(runs, t_interval)}


def paired_difference(runs: Sequence[Scores], reference: Sequence[Scores]) -> Scores:
    """`runs` minus `reference`, seed by seed, so that the luck of a seed's split and encoder cancels."""
    pairs = zip(runs, reference, strict=True)
    return summarise([_combine(pair, lambda values: float(values[0] - values[1])) for pair in pairs])
