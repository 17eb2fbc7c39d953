"""Fits the stacked encoder, in NumPy and in closed form but for the weights of its readers."""

from collections import Counter
from typing import Any, NamedTuple

import jax
import numpy as np

from eeg2img_jax.encoders.stacked import front, people, weighing
from eeg2img_jax.encoders.stacked.arrays import Weights, leading_axes, pieces, thinned
from eeg2img_jax.encoders.stacked.power import covariances
from eeg2img_jax.encoders.stacked.readers import Study, single_precision

_FRONT_WINDOWS, _RECOGNISER_WINDOWS = 1000, 4000
_ENOUGH_HELD_OUT = 4000  # windows, to weigh some twenty readers
_MOST_SCORES = 2_000_000  # windows × classes that are held at once
_LEAST_FOR_A_PERSON = 20  # windows


class Examples(NamedTuple):
    """`x[rows]` may shape the encoder. The other arrays have an entry for each of `rows`."""

    x: np.ndarray
    rows: np.ndarray
    label: np.ndarray
    person: np.ndarray
    unit: np.ndarray  # rises with time; windows of one unit are never on both sides of a fold


class Fitted(NamedTuple):
    variables: Weights
    held_out: tuple[np.ndarray, np.ndarray]  # rows, and logits from readers that had not seen them
    counts: dict[str, int]


def _study(examples: Examples, classes: int, rate_hz: float, settings: Any) -> tuple[Study, dict[str, int]]:
    x, rows = examples.x, examples.rows
    sample = x[rows[thinned(len(rows), _FRONT_WINDOWS)]]
    fitted = single_precision(front.fit_front(sample, rate_hz, settings["low_hz"], settings["high_hz"]))
    views = front.Views(*np.empty((2, len(rows), *fitted["gain"].shape), np.float32))
    counts, swing = Counter[str](), front.usual_swing(fitted, sample)
    for piece in pieces(len(rows), 4 * x[0].size):
        raw = x[rows[piece]]
        views.white[piece], views.plain[piece] = front.views_of(fitted, raw)
        counts.update({kind: int(found.sum()) for kind, found in front.faults(fitted, raw, swing).items()})
    study = Study(fitted, views, examples.label, examples.person, classes, rate_hz / (2 * x.shape[-1]))
    return study, dict(counts)


def _cross_validated(
    study: Study, fold: np.ndarray, personal: list[int], readers: int
) -> tuple[np.ndarray, np.ndarray]:
    """Rows, and their [windows, classes, readers] scores. A large study needs only some of its folds."""
    most = min(_ENOUGH_HELD_OUT, _MOST_SCORES // study.classes)
    held, scores = [np.zeros(0, int)], [np.zeros((0, study.classes, readers), np.float32)]
    # Strangers differ a lot, so each fold of people has its say.
    each = most // weighing.FOLDS if _parts_people(study, fold) else most
    for number in np.unique(fold):
        rest, rows = np.flatnonzero(fold != number), np.flatnonzero(fold == number)
        if sum(map(len, held)) < most and len(np.unique(study.label[rest])) > 1:
            held.append(rows[thinned(len(rows), each)])
            scores.append(
                np.concatenate(study.scores(*study.fit(rest, personal), held[-1]), -1)[..., :readers]
            )
    return np.concatenate(held), np.concatenate(scores)


def _parts_people(study: Study, fold: np.ndarray) -> bool:
    return not np.isin(study.person[fold == fold[0]], study.person[fold != fold[0]]).any()


def _code_basis(logits: np.ndarray, size: int) -> np.ndarray:
    """[classes, size]: spreads the logits over a code, at a mean of 0 and a typical deviation of 1."""
    from scipy.fft import idct

    classes = logits.shape[1]
    rank = min(classes, max(size - 1, 1))
    axes = np.eye(classes) if rank == classes else leading_axes(logits.T @ logits, rank)[1]
    basis = axes @ idct(np.eye(rank, size, min(1, size - 1)), norm="ortho")
    return basis / max(np.sqrt(np.square(logits @ basis).sum() / max(len(logits) * size, 1)), 1e-4)


def _personal(study: Study, own: dict[int, Weights], everyone: int) -> Weights:
    """Who is who. `places` leads from an index of a person to their readers, or is -1."""
    places = np.full(everyone, -1)
    places[list(own)] = np.arange(len(own))
    rows = np.flatnonzero(places[study.person] >= 0)
    rows = rows[thinned(len(rows), _RECOGNISER_WINDOWS)]
    background = covariances(study.views.plain[rows], study.front["sources"], study.front["rhythms"])
    return {
        "places": places,
        "recogniser": people.fit_recogniser(background, places[study.person[rows]], len(own)),
    }


def fit_stacked(
    examples: Examples, classes: int, everyone: int, rate_hz: float, settings: Any, for_strangers: bool
) -> Fitted:
    """`everyone` counts the people that `person` may name. `for_strangers` fits no one's own readers."""
    study, counts = _study(examples, classes, rate_hz, settings)
    label, person, every = study.label, study.person, np.arange(len(study.label))
    several = len(np.unique(person)) > 1
    personal = [] if for_strangers else np.flatnonzero(np.bincount(person) >= _LEAST_FOR_A_PERSON).tolist()
    shared, own = study.fit(every, personal)
    common, particular = (part.shape[-1] for part in study.scores(shared, own, every[:1]))
    within = weighing.folds_within_people(examples.unit, person, label)

    # With two people, readers fitted to one say little about readers fitted to both.
    by_person = several and (for_strangers or len(own) > 2)
    rows, scores = _cross_validated(
        study, weighing.folds_of_people(person, label) if by_person else within, [], common
    )
    trust = weighing.weigh(scores, label[rows])
    params: Weights = {"shared": shared, "trust": trust}
    fitted: Weights = {"front": study.front}
    if len(own) > 1:
        rows, scores = _cross_validated(study, within, personal, common + particular)
        trust = weighing.weigh(scores, label[rows])
        params |= {"own": jax.tree.map(lambda *leaves: np.stack(leaves), *own.values()), "own_trust": trust}
        fitted |= _personal(study, own, everyone)
    logits = weighing.weighed(single_precision(trust), scores)
    fitted["code"] = _code_basis(logits, settings["code_size"])
    variables = single_precision({"params": params, "fitted": fitted})
    return Fitted(variables, (examples.rows[rows], logits), counts)
