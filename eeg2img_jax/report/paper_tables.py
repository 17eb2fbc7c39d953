"""The paper's Tables 1 and 2, with our figures beside the published ones."""

from collections.abc import Mapping
from typing import Any

from eeg2img_jax.report import published
from eeg2img_jax.report.formats import Table
from eeg2img_jax.report.words import number

_MOST_CLASSES = 40


def diversity_table(columns: Mapping[str, tuple[float, Mapping[str, float]]]) -> Table:
    """Each column is a mean and its figures by class. Published ones stand where a class has their name."""
    theirs = {name.casefold(): pair for name, pair in published.DIVERSITY.items()}
    classes = list(next(iter(columns.values()))[1])
    rows: list[Any] = [
        (
            name,
            *theirs.get(name.casefold(), (None, None)),
            *(by_class.get(name) for _, by_class in columns.values()),
        )
        for name in (classes if len(classes) <= _MOST_CLASSES else ())
    ]
    rows.append(("Mean", *published.MEAN_DIVERSITY, *(mean for mean, _ in columns.values())))
    return Table(
        ["Class", "The paper, published", "ThoughtViz, published", *columns],
        [[name, *(number(value, 4) for value in values)] for name, *values in rows],
        "The paper's Table 1: diversity score",
    )


def inception_table(ours: Mapping[str, tuple[float | None, float | None]]) -> Table:
    """Each pair is from all EEG and from test EEG."""
    systems = {**ours, **{f"{name}, published": pair for name, pair in published.INCEPTION_SCORE.items()}}
    rows = [[name, *(number(value, 2) for value in pair)] for name, pair in systems.items()]
    return Table(["System", "All EEG", "Test EEG"], rows, "The paper's Table 2: Inception Score")
