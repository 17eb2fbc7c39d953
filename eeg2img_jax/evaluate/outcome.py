"""What a fitted run hands to its evaluators."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int

from eeg2img_jax.data.records import ImageSet, Split, Windows
from eeg2img_jax.decoders import DecoderFit
from eeg2img_jax.encoders import EncoderFit, apply_encoder
from eeg2img_jax.runtime import devices
from eeg2img_jax.training.fit import Params, Spec
from eeg2img_jax.training.trainer import Trainer


@dataclass(frozen=True)
class Drawing:
    fit: DecoderFit
    draw: Callable[..., np.ndarray]  # (windows, repeat=0) -> pixels
    from_codes: Callable[[np.ndarray], np.ndarray]  # for codes that are no one window's
    has_noise: bool
    real_pictures: bool
    training_images: ImageSet
    heldout_images: ImageSet


@dataclass(frozen=True)
class Outcome:
    spec: Spec
    trainer: Trainer  # for an evaluator that needs a network of its own
    windows: Windows
    split: Split
    encoder: EncoderFit
    codes: Float[np.ndarray, "windows code"]
    logits: Float[np.ndarray, "windows classes"]  # calibrated
    drawing: Drawing | None = None  # None in a run without pictures

    @property
    def predicted(self) -> Int[np.ndarray, " windows"]:
        return self.logits.argmax(-1)

    @property
    def parts(self) -> dict[str, Int[np.ndarray, " part"]]:
        """The split as the encoder used it."""
        train, validation = self.split.train, self.split.validation
        if self.encoder.trained_on_validation:
            train, validation = np.concatenate([train, validation]), validation[:0]
        return {"train": train, "validation": validation, "test": self.split.test}


class Findings(NamedTuple):
    """An evaluator's record, and arrays that the report shows beside it."""

    scores: Any
    evidence: Any


def outputs_of(
    spec: Spec, params: Params, eeg_uv: np.ndarray, person: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The codes and logits of any number of windows, from an encoder's own `params`."""
    person = np.full(len(eeg_uv), -1, np.int32) if person is None else person
    return devices.map_batches(_applied(spec), params, eeg_uv, person, batch_size=256)


@functools.lru_cache(maxsize=1)  # the same function again is not compiled again
def _applied(spec: Spec) -> Callable[..., Any]:
    return functools.partial(apply_encoder, spec)
