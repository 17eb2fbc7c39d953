"""What a finished run hands to its report."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int, UInt8

from eeg2img_jax.data.records import Windows
from eeg2img_jax.evaluate.results import RunScores

if TYPE_CHECKING:
    from eeg2img_jax.evaluate.images import ImageEvidence
    from eeg2img_jax.evaluate.responses import Responses


class Samples(NamedTuple):
    """Random test windows, up to ten of each class, and their images."""

    windows: Int[np.ndarray, " shown"]
    label: Int[np.ndarray, " shown"]
    judged: Int[np.ndarray, " shown"]  # the class that the judge sees in the image
    pixels: UInt8[np.ndarray, "shown size size 3"]


@dataclass(frozen=True)
class RunEvidence:
    """Names and paths in it are already stand-ins."""

    config: dict[str, Any]  # nested, as in config.json
    command: str
    scores: RunScores
    history: list[dict[str, Any]]  # the lines of metrics.jsonl
    windows: Windows
    parts: dict[str, Int[np.ndarray, " part"]]  # train, validation and test, as the encoder used them
    codes: Float[np.ndarray, "windows code"]
    predicted: Int[np.ndarray, " windows"]
    responses: "Responses"
    samples: Samples | None  # None in a run without pictures
    images: "ImageEvidence | None"
