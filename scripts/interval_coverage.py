"""How often does the 95% interval hold what it says it is about? Simulated. Exits 1 if under 92%."""

import sys
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

from eeg2img_jax.data.records import Windows
from eeg2img_jax.evaluate.intervals import accuracy, balanced_accuracy

SIMULATIONS, PEOPLE, PEOPLE_SPREAD, RECORDING_SPREAD = 500, (1, 2, 3, 5, 10), 0.1, 0.05


class Design(NamedTuple):
    recordings: int  # of a person
    trials: tuple[int, ...]  # of each class in a recording
    recalls: tuple[float, ...]  # of each class, in the population
    windows: int = 4  # of a trial
    one_class: bool = False  # each class has recordings of its own


DESIGNS = {
    "one recording each": Design(1, (25,) * 4, (0.7,) * 4),
    "two recordings each": Design(2, (50, 50), (0.7, 0.7), windows=1),
    "five recordings each": Design(5, (20, 20), (0.7, 0.7)),
    "classes 85 to 15": Design(4, (85, 15), (0.8, 0.55), windows=1),
    "classes 50 to 5 to 5": Design(1, (50, 5, 5), (0.8, 0.6, 0.6)),
    "one class a recording": Design(1, (4,) * 10, (0.4,) * 10, one_class=True),
    "nearly all right": Design(1, (10,) * 4, (0.95,) * 4),
}


def layout(design: Design, people: int, rng: np.random.Generator) -> Windows:
    classes, sittings = len(design.trials), people * design.recordings
    order = np.tile(np.repeat(np.arange(classes), design.trials), (sittings, 1))
    label = (order if design.one_class else rng.permuted(order, axis=1)).repeat(design.windows)
    trial = np.arange(len(label)) // design.windows
    sitting = trial // order.shape[1]
    recording = sitting * classes + label if design.one_class else sitting
    person, names = sitting // design.recordings, tuple(map(str, range(classes)))
    nothing = np.empty((len(label), 0, 0))
    return Windows(nothing, label, person, recording, trial, trial, names, (), (), (), 1.0, np.empty(0))


def around(mean: np.ndarray, spread: float, unit: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each unit's own share, from a beta distribution, which keeps the mean exactly."""
    _, first, back = np.unique(mean + 2 * unit, return_index=True, return_inverse=True)
    means = mean[first].clip(1e-6, 1 - 1e-6)
    size = np.maximum(means * (1 - means) / spread**2 - 1, 0.5)
    return betaincinv(means * size, (1 - means) * size, rng.random(unit.max() + 1)[unit[first]])[back]


def outcomes(share: np.ndarray, windows: Windows, rng: np.random.Generator) -> np.ndarray:
    """Most windows of a trial share their luck."""
    own, common = rng.random(len(share)), rng.random(windows.trial.max() + 1)[windows.trial]
    return np.where(rng.random(len(share)) < 0.7, common, own) < share


def rates(design: Design, people: int) -> np.ndarray:
    """Coverage for accuracy and for balanced accuracy, and how often guessing clears chance."""
    rng = np.random.default_rng(people)
    windows, found = layout(design, people, rng), np.zeros(3)
    rows, label, classes = np.arange(len(windows)), windows.label, len(design.trials)
    for _ in range(SIMULATIONS):
        truth = {"people": np.array(design.recalls)[label]}
        truth["recordings"] = around(truth["people"], PEOPLE_SPREAD, windows.person, rng)
        spread = 0.3 if design.one_class else RECORDING_SPREAD
        truth["trials"] = around(truth["recordings"], spread, windows.recording, rng)
        correct = outcomes(truth["trials"], windows, rng)
        plain, balanced = accuracy(correct, windows, rows), balanced_accuracy(correct, windows, rows)
        recalls = np.bincount(label, truth[balanced.about]) / np.bincount(label)
        # A model with no signal, and with favourite answers in each recording.
        liking = rng.dirichlet(np.ones(classes), windows.recording.max() + 1)[windows.recording, label]
        guessing = balanced_accuracy(outcomes(liking, windows, rng), windows, rows)
        found += (
            plain.low <= truth[plain.about].mean() <= plain.high,
            balanced.low <= recalls.mean() <= balanced.high,
            guessing.low > 1 / classes,
        )
    return found / SIMULATIONS


def main() -> None:
    print(f"Per cent of {SIMULATIONS}: accuracy covered / balanced accuracy covered / guessing clears chance")
    print(f"{'Test people':24}" + "".join(f"{people:>18}" for people in PEOPLE))
    table = []
    for name, design in DESIGNS.items():
        table.append([rates(design, people) for people in PEOPLE])
        cells = ("/".join(f"{100 * rate:.1f}" for rate in cell) for cell in table[-1])
        print(f"{name:24}" + "".join(f"{cell:>18}" for cell in cells), flush=True)
    if np.array(table)[..., :2].min() < 0.92 or np.array(table)[..., 2].max() > 0.05:
        sys.exit("The interval does not hold.")


if __name__ == "__main__":
    main()
