"""What a fitted run hands to its evaluators."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int

from eeg2img_jax.data.records import ImageSet, Split, Windows
from eeg2img_jax.decoders import DecoderFit
from eeg2img_jax.encoders import EncoderFit
from eeg2img_jax.training.trainer import Trainer


@dataclass(frozen=True)
class Drawing:
    fit: DecoderFit
    draw: Callable[..., np.ndarray]  # (windows, repeat=0) -> pixels
    has_noise: bool
    training_images: ImageSet
    heldout_images: ImageSet


@dataclass(frozen=True)
class Outcome:
    trainer: Trainer  # for an evaluator that needs a network of its own
    windows: Windows
    split: Split
    encoder: EncoderFit
    codes: Float[np.ndarray, "windows code"]
    logits: Float[np.ndarray, "windows classes"]
    drawing: Drawing | None = None  # None in a run without pictures

    @property
    def predicted(self) -> Int[np.ndarray, " windows"]:
        return self.logits.argmax(-1)
