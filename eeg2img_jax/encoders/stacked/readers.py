"""The readers of a window, each of which scores every class. Some serve everyone, and some one person."""

from dataclasses import dataclass
from typing import Any

import jax
import numpy as np

from eeg2img_jax.encoders.stacked import evoked, power
from eeg2img_jax.encoders.stacked.arrays import Tensor, Weights, namespace, pieces, thinned
from eeg2img_jax.encoders.stacked.front import Views

_POWER_WINDOWS = 10_000


def single_precision(weights: Weights) -> Weights:
    return jax.tree.map(lambda leaf: np.ascontiguousarray(leaf, np.float32), weights)


def own_scores(weights: Weights, tones: Weights, white: Tensor, measures: list[Tensor]) -> Tensor:
    """[windows, classes, readers] of the readers that can be fitted to one person or to all."""
    scores = [evoked.template_scores(weights["templates"], white)]
    return namespace(white).stack(scores + power.power_scores(weights["power"], tones, measures), -1)


def shared_scores(weights: Weights, white: Tensor, measures: list[Tensor]) -> Tensor:
    """[windows, classes, readers] of the readers that serve everyone."""
    xp = namespace(white)
    pooled = own_scores(weights["pooled"], weights["tones"], white, measures)
    return xp.concatenate([pooled, xp.stack(evoked.head_scores(weights["heads"], white), -1)], -1)


@dataclass(frozen=True)
class Study:
    """The windows that may shape the encoder."""

    front: Weights
    views: Views
    label: np.ndarray
    person: np.ndarray
    classes: int
    step_hz: float

    def measures(self, tones: Weights, rows: np.ndarray) -> list[np.ndarray]:
        each = self.views.plain[0].size * 8
        parts = [
            power.power_measures(self.front, tones, self.views.take(rows[p])) for p in pieces(len(rows), each)
        ]
        return [np.concatenate(part) for part in zip(*parts, strict=True)]

    def fit(self, rows: np.ndarray, personal: list[int]) -> tuple[Weights, dict[int, Weights]]:
        """The shared readers, and those of each person in `personal` who is among `rows`."""

        def response(rows: np.ndarray) -> evoked.Response:
            return evoked.measure_response(
                self.views.white, rows, self.label[rows], self.classes, self.step_hz
            )

        def own(rows: np.ndarray, response: evoked.Response, others: np.ndarray | None = None) -> Weights:
            rows = rows[thinned(len(rows), _POWER_WINDOWS)]
            return {
                "templates": evoked.fit_templates(response, self.step_hz, others),
                "power": power.fit_power(tones, self.measures(tones, rows), self.label[rows], self.classes),
            }

        rows_of = {int(who): rows[self.person[rows] == who] for who in np.unique(self.person[rows])}
        pooled = response(rows)
        # Someone with a single class shows no difference between classes.
        varied = {who: part for who, part in rows_of.items() if np.ptp(self.label[part])}
        responses = [response(part) for part in varied.values()] if len(varied) > 1 else [pooled]
        parts = evoked.shared_waves(responses, self.step_hz)
        waves = parts.sum(0)
        some = rows[thinned(len(rows), power.TONE_WINDOWS)]
        tones = single_precision(
            power.find_tones(self.views.white[some], self.label[some], self.classes, self.step_hz)
        )
        shared = {
            "tones": tones,
            "pooled": own(rows, pooled),
            "heads": evoked.fit_heads(responses, waves, self.step_hz),
        }
        people = {
            who: single_precision(own(part, responses[place], waves - parts[place]))
            for place, (who, part) in enumerate(varied.items())
            if who in personal and len(varied) > 1
        }
        return single_precision(shared), people

    def scores(self, shared: Weights, people: dict[int, Weights], rows: np.ndarray) -> tuple[Any, Any]:
        """Of the shared readers, and of each window's own person's. Those are 0 for a person with none."""
        results = []
        for piece in pieces(len(rows), 100 * self.classes + self.views.white[0].size):
            white, person = self.views.white[rows[piece]], self.person[rows[piece]]
            measures = self.measures(shared["tones"], rows[piece])
            common = shared_scores(shared, white, measures)
            own = np.zeros_like(common[..., : -evoked.HEAD_SCORES])
            for who in people.keys() & set(person.tolist()):
                chosen = person == who
                own[chosen] = own_scores(
                    people[who], shared["tones"], white[chosen], [m[chosen] for m in measures]
                )
            results.append((common, own))
        common, own = map(np.concatenate, zip(*results, strict=True))
        return common, own
