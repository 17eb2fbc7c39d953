"""Finds out how new recordings must be cut for a fitted encoder."""

import numpy as np

from eeg2img_jax.data.timing import Timing
from eeg2img_jax.evaluate.calibration import Labels, Logits, class_weights
from eeg2img_jax.evaluate.outcome import Outcome, outputs_of
from eeg2img_jax.evaluate.sampling import balanced_order

_MOST_WINDOWS = 1000
_LEAST_KEPT = 0.6  # of the accuracy above chance, by a model that may slide


def _above_chance(logits: Logits, label: Labels) -> float:
    return float(class_weights(label) @ (logits.argmax(-1) == label)) - 1 / logits.shape[-1]


def _needs_onsets(outcome: Outcome, held_out: tuple[Labels, Logits] | None) -> bool:
    """Turns training windows round in time, which keeps their rhythms and scatters an evoked response."""
    windows, train, random = (
        outcome.windows,
        outcome.split.train,
        np.random.default_rng(outcome.trainer.config.seed),
    )
    rows = train[balanced_order(windows.label[train], random)[:_MOST_WINDOWS]]
    # Much of the accuracy on training windows is memory, which turning them wipes out in any model.
    aligned = _above_chance(outcome.logits[rows], windows.label[rows])
    if held_out:
        aligned = min(aligned, _above_chance(held_out[1], windows.label[held_out[0]]))
    rows = np.resize(rows, _MOST_WINDOWS)
    x, ramp = windows.x[rows], np.linspace(0, 1, windows.x.shape[-1], dtype=np.float32)
    drift = (x[..., -1:] - x[..., :1]) * ramp  # stays in place, or the ends would meet in a step
    turned = np.stack([np.roll(each, random.integers(len(ramp)), -1) for each in x - drift]) + drift
    kept = _above_chance(outputs_of(outcome.spec, outcome.encoder.params, turned)[1], windows.label[rows])
    return aligned > 0 and kept < _LEAST_KEPT * aligned


def find_timing(outcome: Outcome, held_out: tuple[Labels, Logits] | None) -> Timing:
    """`held_out` are windows outside the test part, with logits from weights that had not seen them."""
    windows, window = outcome.windows, outcome.spec.window
    _, first, counts = np.unique(windows.trial, return_index=True, return_counts=True)
    step, trial_start = (
        outcome.spec.config["data"]["step"] or window,
        outcome.spec.config["data"]["trial_start"],
    )
    at_start = bool((windows.start[first] <= max(trial_start, 0) * windows.rate_hz + 1).all())
    return Timing(
        needs_onsets=outcome.spec.paired or _needs_onsets(outcome, held_out),
        trial_start=None if windows.event_seconds is None else 0.0 - windows.event_seconds,
        trial_seconds=float((int(np.median(counts)) - 1) * step + window) / windows.rate_hz,
        files_are_trials=at_start and len(first) == len(np.unique(windows.recording)),
        ignored_events=windows.handling.unused_events,
    )
