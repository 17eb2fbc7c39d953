"""Finds out how new recordings must be cut for a fitted encoder."""

import numpy as np

from eeg2img_jax.data.timing import Timing
from eeg2img_jax.evaluate.calibration import Labels, Logits, class_weights
from eeg2img_jax.evaluate.outcome import Outcome, outputs_of
from eeg2img_jax.evaluate.sampling import balanced_order

_MOST_WINDOWS = 768
# Of its accuracy above chance, a model that may slide keeps this much from whole windows, and from halves.
_LEAST_OF_WHOLE, _LEAST_OF_HALF, _NOISE = 0.6, 0.25, 0.1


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
    rows, samples = np.resize(rows, _MOST_WINDOWS), windows.x.shape[-1]

    def kept(part: slice) -> float:
        """From that part of each window, repeated from a random sample on."""
        x = windows.x[rows, :, part]
        x = x - (x[..., -1:] - x[..., :1]) * np.linspace(0, 1, x.shape[-1], dtype=np.float32)  # the ends meet
        places = (random.integers(x.shape[-1], size=(len(x), 1, 1)) + np.arange(samples)) % x.shape[-1]
        logits = outputs_of(outcome.spec, outcome.encoder.params, np.take_along_axis(x, places, -1))[1]
        return _above_chance(logits, windows.label[rows])

    # A brief response may still show in the spectrum, but a window that starts at random would miss it.
    halves, least = (
        (slice(samples // 2), slice(samples // 2, None)),
        min(_LEAST_OF_HALF * aligned, aligned - _NOISE),
    )
    return aligned > 0 and (kept(slice(None)) < _LEAST_OF_WHOLE * aligned or min(map(kept, halves)) < least)


def find_timing(outcome: Outcome, held_out: tuple[Labels, Logits] | None) -> Timing:
    """`held_out` are windows outside the test part, with logits from weights that had not seen them."""
    windows, window = outcome.windows, outcome.spec.window
    _, first, counts = np.unique(windows.trial, return_index=True, return_counts=True)
    step, trial_start = (
        outcome.spec.config["data"]["step"] or window,
        outcome.spec.config["data"]["trial_start"],
    )
    at_start = bool((windows.start[first] <= max(trial_start, 0) * windows.rate_hz + 1).all())
    files_are_trials = at_start and len(first) == len(np.unique(windows.recording))
    # Windows that tile whole files never had an onset, so no new file can be asked for one.
    tiled = files_are_trials and np.median(counts) > 1
    return Timing(
        needs_onsets=outcome.spec.paired or (not tiled and _needs_onsets(outcome, held_out)),
        trial_start=None if windows.event_seconds is None else 0.0 - windows.event_seconds,
        trial_seconds=float((int(np.median(counts)) - 1) * step + window) / windows.rate_hz,
        files_are_trials=files_are_trials,
        ignored_events=windows.handling.unused_events,
    )
