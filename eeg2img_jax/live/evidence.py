"""Pooling a model's windows until they are enough."""

from collections import OrderedDict, deque
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from scipy.special import softmax

from eeg2img_jax.evaluate.pooling import pooled_logits
from eeg2img_jax.live.schedule import Layout, Slot

_MOST_WINDOWS = 100  # If so many leave it unsure, the earliest are stale.
_MOST_MARKERS = 4096
_SLIDING_WINDOWS = 3  # windows' lengths


class Pooled(NamedTuple):
    probabilities: Float[np.ndarray, " classes"]
    code: Float[np.ndarray, " code"]
    windows: int
    trials: int
    is_sure: bool


class _Window(NamedTuple):
    slot: Slot
    logits: np.ndarray
    code: np.ndarray


@dataclass
class _Pool:
    windows: deque[_Window] = field(default_factory=lambda: deque(maxlen=_MOST_WINDOWS))
    is_sure: bool = False


class Evidence:
    """Repeats of a marker are pooled until the answer is sure; its next trial then starts afresh.

    For a model that slides, the last few windows count as one trial.
    """

    def __init__(self, layout: Layout, sure: float) -> None:
        """`sure` is the least probability of an answer."""
        self._layout, self._sure = layout, sure
        self._pools: OrderedDict[str, _Pool] = OrderedDict()

    def add(self, slot: Slot, logits: np.ndarray, code: np.ndarray, names_a_class: bool) -> Pooled:
        key = "" if self._layout.slides else slot.marker
        pool = self._pools[key] = self._pools.pop(key, _Pool())
        if len(self._pools) > _MOST_MARKERS:
            self._pools.popitem(last=False)
        windows = pool.windows
        if all(each.slot.trial != slot.trial for each in windows):
            # Where all trials have one marker, it does not say that they are repeats.
            is_repeat = not self._layout.slides and (names_a_class or len(self._pools) > 1)
            if pool.is_sure or not is_repeat:
                windows.clear()
        windows.append(_Window(slot, logits, code))
        earliest = slot.start - (_SLIDING_WINDOWS - 1) * self._layout.window
        while self._layout.slides and windows[0].slot.start < earliest:
            windows.popleft()
        trials = np.array([each.slot.trial for each in windows])
        probabilities = softmax(pooled_logits(np.array([each.logits for each in windows], float), trials))
        pool.is_sure = bool(probabilities.max() >= self._sure)
        code = np.mean([each.code for each in windows], 0)
        return Pooled(probabilities, code, len(windows), len(set(trials)), pool.is_sure)
