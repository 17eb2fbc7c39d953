"""Shares of right answers, with 95% intervals that respect what windows have in common."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from jaxtyping import Int, Shaped
from scipy import special

from eeg2img_jax.data.design import one_class_people, one_class_recordings, pair_ids
from eeg2img_jax.data.records import Windows

Outcomes = Shaped[np.ndarray, " tested"]  # right or wrong, or a share of right from 0 to 1
Rows = Int[np.ndarray, " tested"]  # each outcome's window; a window may recur

# Below these, Student's t makes an interval so wide that a clear result could not be told from chance.
_LEAST_DEGREES = {"people": 3.05, "recordings": 2.05}
_LEAST_RUNS = 6
# A few people who all do well do not rule out the next, who may lose this much of their accuracy.
_UNSEEN_FAILURE = 0.5
_Z = float(special.ndtri(0.975))


@dataclass(frozen=True)
class Share:
    """`about` says what the interval holds for.

    people: others like those tested, which takes about five of them.
    recordings: further recordings of the people tested.
    trials: further trials in the recordings tested.
    """

    value: float
    low: float
    high: float
    standard_error: float
    about: Literal["people", "recordings", "trials"]
    people: int
    recordings: int

    @property
    def interval(self) -> tuple[float, float]:
        return self.low, self.high


def _numbered(first: np.ndarray, second: np.ndarray | None = None) -> np.ndarray:
    both = first if second is None else pair_ids(first, second)
    return np.unique(both, return_inverse=True)[1]


def _effective(weight: np.ndarray, unit: np.ndarray) -> float:
    """Kish's number of equal units that these are worth."""
    return float(1 / np.square(np.bincount(unit, weight)).sum())


def _variance(correct: np.ndarray, weight: np.ndarray, stratum: np.ndarray, unit: np.ndarray) -> float:
    """Of the weighted mean, if units are drawn anew: the sandwich with Bell and McCaffrey's correction."""
    total, cell = np.bincount(stratum, weight), _numbered(unit, stratum)
    leverage = np.bincount(cell, weight)[cell] / total[stratum]
    residual = correct - (np.bincount(stratum, weight * correct) / total)[stratum]
    # A stratum of one unit shows no spread of its own, so it is set against the mean of all.
    alone = leverage > 1 - 1e-9
    residual = np.where(
        alone, correct - weight @ correct, residual / np.sqrt(np.where(alone, 1, 1 - leverage))
    )
    return float(np.square(np.bincount(unit, weight * residual)).sum())


def _least_unit(label: np.ndarray, recording: np.ndarray, trial: np.ndarray) -> np.ndarray:
    """What was given a class as a whole: a trial, or a long run of trials, which shares its drift."""
    _, first, trial = np.unique(_numbered(recording, trial), return_index=True, return_inverse=True)
    run = np.cumsum(np.r_[False, (np.diff(label[first]) != 0) | (np.diff(recording[first]) != 0)])
    by_chance = len(first) - np.square(np.bincount(label[first])).sum() / len(first)
    return run[trial] if _LEAST_RUNS <= run[-1] + 1 < by_chance / 2 else trial


def _wilson(value: float, count: float) -> tuple[float, float]:
    pull = _Z**2 / count
    half = math.sqrt(pull * value * (1 - value) + pull**2 / 4)
    low, high = ((value + pull / 2 + sign * half) / (1 + pull) for sign in (-1, 1))
    return min(max(low, 0.0), value), max(min(high, 1.0), value)


def _share(correct: Outcomes, stratum: np.ndarray, windows: Windows, tested: Rows) -> Share:
    """Strata weigh the same. Korn and Graubard's way: a binomial interval at the effective count."""
    correct, sizes = np.asarray(correct, float), np.bincount(stratum)
    weight = 1 / (len(sizes) * sizes[stratum])
    value = float((np.bincount(stratum, correct) / sizes).mean())
    person, recording = _numbered(windows.person[tested]), _numbered(windows.recording[tested])
    people, recordings = _effective(weight, person), _effective(weight, recording)

    about: Literal["people", "recordings", "trials"]
    if (label := windows.label[tested]).min() < 0 or not np.ptp(windows.label[windows.label >= 0]):
        about, unit = "trials", _numbered(recording, windows.trial[tested])
    elif one_class_people(windows):
        about, unit = "people", person
    elif one_class_recordings(windows):
        about, unit = "recordings", recording
    else:
        about, unit = "trials", _least_unit(label, recording, windows.trial[tested])
    units = _effective(weight, unit)
    # One more unit, all right or all wrong, is imagined: a few that happen to agree prove little.
    doubt = 1 / (4 * units)
    variance = _variance(correct, weight, stratum, unit) + doubt / units
    count = min((value * (1 - value) + doubt) / variance, 1 / np.square(weight).sum())
    # A binomial count of the units themselves already allows for their being few.
    counts = [max(count * _shrinkage(units - 1), min(count, units))]
    variances = [value * (1 - value) / count]

    def widen(variance: float, degrees: float) -> None:
        variances.append(variance)
        if variance > 1e-12:
            counts.append(value * (1 - value) / variance * _shrinkage(degrees))

    if about == "trials" and recording.max() > person.max():
        enough = recordings - people > _LEAST_DEGREES["recordings"]
        about = "recordings" if enough else about
        within_people = _variance(correct, weight, _numbered(person, stratum), recording)
        widen(within_people, recordings - people if enough else math.inf)
    if people - 1 > _LEAST_DEGREES["people"] and unit is not person:
        about = "people"
        widen(_variance(correct, weight, stratum, person), people - 1)
    low, high = _wilson(value, float(min(counts)))
    if about == "people":
        low = min(low, value * (1 - _UNSEEN_FAILURE / people))
    counted = int(person.max()) + 1, int(recording.max()) + 1
    return Share(value, low, high, math.sqrt(max(variances)), about, *counted)


def _shrinkage(degrees: float) -> float:
    """By how much a count falls because its variance is itself an estimate."""
    return 1.0 if math.isinf(degrees) else float(_Z / special.stdtrit(max(degrees, 1), 0.975)) ** 2


def accuracy(correct: Outcomes, windows: Windows, tested: Rows) -> Share:
    """The share of outcomes that are right."""
    return _share(correct, np.zeros(len(tested), int), windows, tested)


def balanced_accuracy(correct: Outcomes, windows: Windows, tested: Rows) -> Share:
    """The mean of the shares right in each class that was tested."""
    return _share(correct, _numbered(windows.label[tested]), windows, tested)
