"""What a finished run hands to its report."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int, UInt8

from eeg2img_jax.data.records import Split, Windows

if TYPE_CHECKING:
    from eeg2img_jax.evaluate import ImageEvidence


class Samples(NamedTuple):
    """Random test windows, up to ten of each class, and their images."""

    windows: Int[np.ndarray, " shown"]
    label: Int[np.ndarray, " shown"]
    judged: Int[np.ndarray, " shown"]  # the class that the judge sees in the image
    pixels: UInt8[np.ndarray, "shown size size 3"]


@dataclass(frozen=True)
class RunEvidence:
    config: dict[str, Any]  # nested, as in config.json
    command: str
    scores: dict[str, Any]  # as in scores.json
    history: list[dict[str, Any]]  # the lines of metrics.jsonl
    windows: Windows
    split: Split
    codes: Float[np.ndarray, "windows code"]
    predicted: Int[np.ndarray, " windows"]
    samples: Samples
    images: "ImageEvidence"
