"""Pooling a model's windows until they are enough."""

from collections import OrderedDict, deque
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from scipy.special import softmax

from eeg2img_jax.live.schedule import Layout, Slot

_MOST_TRIALS = 20  # If so many repeats leave it unsure, the earliest are stale.
_MOST_MARKERS = 4096
_SLIDING_WINDOWS = 3  # windows' lengths


class Pooled(NamedTuple):
    probabilities: Float[np.ndarray, " classes"]
    code: Float[np.ndarray, " code"]
    windows: int
    trials: int
    is_sure: bool


@dataclass
class _Trial:
    number: int
    logits: list[np.ndarray] = field(default_factory=list)
    codes: list[np.ndarray] = field(default_factory=list)


@dataclass
class _Pool:
    trials: deque[_Trial] = field(default_factory=lambda: deque(maxlen=_MOST_TRIALS))
    is_sure: bool = False


class Evidence:
    """Repeats of a marker add their logits, until the answer is sure; its next trial then starts afresh.

    Neighbours in ongoing activity share their errors, so a model that slides gets their mean instead.
    """

    def __init__(self, layout: Layout, sure: float) -> None:
        """`sure` is the least probability of an answer."""
        self._layout, self._sure = layout, sure
        self._pools: OrderedDict[str, _Pool] = OrderedDict()
        self._recent: deque[tuple[Slot, np.ndarray, np.ndarray]] = deque()

    def add(self, slot: Slot, logits: np.ndarray, code: np.ndarray, names_a_class: bool) -> Pooled:
        if self._layout.slides:
            return self._slide(slot, logits, code)
        pool = self._pools[slot.marker] = self._pools.pop(slot.marker, _Pool())
        if len(self._pools) > _MOST_MARKERS:
            self._pools.popitem(last=False)
        if not (trial := next((each for each in pool.trials if each.number == slot.trial), None)):
            # Where all trials have one marker, it does not say that they are repeats.
            if pool.is_sure or not (names_a_class or len(self._pools) > 1):
                pool.trials.clear()
            pool.trials.append(trial := _Trial(slot.trial))
        # Samples that windows share count once.
        trial.logits.append(logits * (min(self._layout.step / self._layout.window, 1) if trial.logits else 1))
        trial.codes.append(code)
        codes = [code for each in pool.trials for code in each.codes]
        pooled = self._judge(
            np.sum([row for each in pool.trials for row in each.logits], 0), codes, len(pool.trials)
        )
        pool.is_sure = pooled.is_sure
        return pooled

    def _slide(self, slot: Slot, logits: np.ndarray, code: np.ndarray) -> Pooled:
        recent, earliest = self._recent, slot.start - (_SLIDING_WINDOWS - 1) * self._layout.window
        recent.append((slot, logits, code))
        while recent[0][0].start < earliest or recent[0][0].trial != slot.trial:
            recent.popleft()
        return self._judge(np.mean([each[1] for each in recent], 0), [each[2] for each in recent], 1)

    def _judge(self, logits: np.ndarray, codes: list[np.ndarray], trials: int) -> Pooled:
        probabilities = softmax(logits.astype(float))
        return Pooled(
            probabilities, np.mean(codes, 0), len(codes), trials, bool(probabilities.max() >= self._sure)
        )
