"""`predictions.csv`: a row for each window."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Float
from scipy.special import softmax

from eeg2img_jax.data.records import Windows
from eeg2img_jax.runtime.files import write_csv

_MOST_CLASSES = 200  # that get a column each


def write_predictions(
    path: Path,
    windows: Windows,
    classes: Sequence[str],
    logits: Float[np.ndarray, "windows classes"],
    parts: Sequence[str | None],
) -> None:
    """A window whose part is None is left out. Past 200 classes, only the answer's probability is written."""
    wide, labels = len(classes) <= _MOST_CLASSES, (*windows.classes, "")

    def rows() -> Iterator[Sequence[Any]]:
        shares = [f"p_{name}" for name in classes] if wide else ["probability"]
        yield ["recording", "person", "start", "part", "label", "predicted", *shares]
        for index in (index for index, part in enumerate(parts) if part is not None):
            origin = windows.recordings[windows.recording[index]], windows.people[windows.person[index]]
            answer, chances = logits[index].argmax(), softmax(logits[index].astype(float))
            figures = (f"{chance:.8g}" for chance in (chances if wide else [chances[answer]]))
            yield [
                *origin,
                windows.start[index],
                parts[index],
                labels[windows.label[index]],
                classes[answer],
                *figures,
            ]

    write_csv(path, rows())
