"""The job behind `eeg2img live`."""

import base64
import io
import json
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from PIL import Image

from eeg2img_jax.data.readers.text import counted
from eeg2img_jax.live.decoding import Decision, DecodeOptions, StreamDecoder
from eeg2img_jax.live.monitor import Monitor
from eeg2img_jax.live.source import Marker, Source
from eeg2img_jax.live.viewer import Viewer
from eeg2img_jax.report import summarise_model
from eeg2img_jax.runtime.errors import RunError
from eeg2img_jax.saved.predictor import Predictor

_MOST_BARS = 10
_PATIENCE_SECONDS = 60  # of silence, where nobody watches a page


def _as_url(pixels: np.ndarray) -> str:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG", compress_level=1)
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"


@dataclass
class _Tally:
    labelled: int = 0
    right: int = 0

    def __str__(self) -> str:
        return f"Single windows that matched their marker: {self.right:,} of {self.labelled:,}." * bool(
            self.labelled
        )


class Watcher:
    """Decodes a source, for a page or else as lines of JSON."""

    def __init__(
        self, predictor: Predictor, source: Source, options: DecodeOptions, viewer: Viewer, lines: bool
    ) -> None:
        self._model, self._source, self._viewer, self._lines = predictor.model, source, viewer, lines
        self._decoder = StreamDecoder(predictor, source.stream, options, viewer.note)
        self._draws, self._tally = self._model.decoder is not None and not lines, _Tally()
        if self._draws:
            self._decoder.draw(self._decoder.example_code, 0)
        self._score, self._warning = summarise_model(self._model.scores)
        self.monitor = Monitor(source, viewer, self._decoder.keep_seconds)
        self.decisions = 0

    def watch(self, has_onsets: bool, other_markers: Callable[[], list[Marker]] = list) -> None:
        """Returns when the source ends."""
        self._decoder.follow(self.monitor.timeline, has_onsets)
        self._viewer.show(
            "model",
            score=f"The model's own test. {self._score}",
            warning=self._warning,
            draws=self._draws,
            waiting="for the first window" if self._decoder.layout.slides else "for the first trial",
        )
        while self.step(other_markers()):
            if self._lines and self._source.silent_seconds > _PATIENCE_SECONDS:
                raise RunError(
                    f"{self._source.stream.name} has sent nothing for {_PATIENCE_SECONDS} s. Check it."
                )
        ending = f"{self._source.stream.name} has ended, after {counted(self.decisions, 'window')}."
        self._viewer.status(f"{ending} {self._tally}".strip(), final=True)

    def step(self, other_markers: list[Marker]) -> bool:
        if (chunk := self._source.pull()) is None:
            return False
        if self.monitor.take(chunk):
            self._viewer.note("No window spans a dropout, or the end of a recording.")
        decision = None
        for decision in self._decoder.decide([*chunk.markers, *other_markers]):
            self.decisions += 1
            self._tally.labelled += decision.label is not None
            self._tally.right += decision.label == decision.predicted
            if self._lines:
                print(self._line(decision), flush=True)
        # Only the newest is drawn, so that drawing never holds up the stream.
        if decision and not self._lines:
            self._show(decision)
        self.monitor.draw()
        return True

    def _line(self, decision: Decision) -> str:
        pooled, slot = decision.pooled, decision.slot
        return json.dumps(
            {
                "predicted": decision.predicted,
                "probability": round(decision.probability, 4),
                "answer": decision.answer,
                "pooled": {
                    "predicted": self._model.classes[pooled.probabilities.argmax()],
                    "probability": round(pooled.probabilities.max(), 4),
                    "windows": pooled.windows,
                    "trials": pooled.trials,
                },
                "start": slot.start,
                "trial": slot.trial or None,
                "marker": slot.marker or None,
                "label": decision.label,
                "warning": self._warning or None,
            }
        )

    def _show(self, decision: Decision) -> None:
        pooled, slot, layout = decision.pooled, decision.slot, self._decoder.layout
        likeliest = np.sort(np.argsort(-pooled.probabilities)[:_MOST_BARS])
        evidence = f"From {counted(pooled.windows, 'window')}" + f" of {pooled.trials} trials" * (
            pooled.trials > 1
        )
        self._viewer.show(
            "decision",
            answer=decision.answer,
            label=decision.label,
            probabilities=[(self._model.classes[i], round(pooled.probabilities[i], 4)) for i in likeliest],
            evidence=f"{evidence}." + f" The marker says {slot.marker}." * bool(slot.marker),
            picture=_as_url(self._decoder.draw(pooled.code, slot.trial)) if self._draws else None,
            trial=slot.start // (3 * layout.window) if layout.slides else slot.trial,
            tally=str(self._tally),
        )
