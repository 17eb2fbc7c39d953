"""The scores of a run in which each trial is paired with its picture."""

from dataclasses import dataclass
from typing import Any

from eeg2img_jax.evaluate.plain import Siblings, from_plain
from eeg2img_jax.evaluate.results import GeneratorFacts, Interval, RunScores, Scores


@dataclass(frozen=True)
class Rate(Siblings):
    """The interval holds for further pictures, seen by the people who were tested."""

    value: float
    interval: Interval


@dataclass(frozen=True, kw_only=True)
class Rates:
    queries: int
    top1: Rate
    top5: Rate
    two_way: Rate


@dataclass(frozen=True, kw_only=True)
class BothRates(Rates):
    """Of single trials, and of all a person's repeats of a picture together."""

    queries_pooled: int
    top1_pooled: Rate
    top5_pooled: Rate
    two_way_pooled: Rate


@dataclass(frozen=True, kw_only=True)
class Identification(BothRates):
    above_chance: bool
    by_person: dict[str, BothRates]
    by_repeats: dict[str, Rates]


@dataclass(frozen=True, kw_only=True)
class Retrieval(Identification):
    candidates: int
    ridge: Identification


@dataclass(frozen=True)
class Likeness(Siblings):
    value: float
    shuffled: float  # if each picture gets the drawing from the EEG of a random other picture


@dataclass(frozen=True, kw_only=True)
class Drawings:
    count: int
    pixel_correlation: Likeness
    ssim: Likeness
    two_way_pixels: Likeness
    two_way: Likeness | None = None  # by DINOv2, where that is at hand
    two_way_interval: Interval  # by DINOv2, or else by pixels


@dataclass(frozen=True)
class Finding:
    """One model's scores over folds of pictures, on pooled repeats but for `two_way_single`."""

    folds: int
    two_way: float
    two_way_interval: Interval
    two_way_single: float
    top1: float
    chance: float  # of top-1
    p: float


@dataclass(frozen=True)
class ContrastiveFacts:
    parameters: int
    kept_step: int
    mix: dict[str, float]  # the weight of each target


@dataclass(frozen=True, kw_only=True)
class PairScores(Scores):
    shuffled: bool  # the run is the control of `pairs.shuffle`
    encoder: ContrastiveFacts
    retrieval: Retrieval
    cross_validation: Finding | None = None
    generator: GeneratorFacts | None = None
    drawings: Drawings | None = None


def read_scores(plain: dict[str, Any]) -> RunScores | PairScores:
    """From the contents of any run's scores.json."""
    return from_plain(plain, PairScores) if "retrieval" in plain else from_plain(plain, RunScores)
