"""How a model's windows lay in their trials, which new recordings must repeat."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Timing:
    """The defaults are those of a model that records nothing: it goes by its config, and it slides."""

    needs_onsets: bool = False  # its windows no longer decode when they start at random
    trial_start: float | None = None  # seconds from an event to its first window
    trial_seconds: float = 0.0  # from there to the end of its last, in a usual trial
    files_are_trials: bool = False  # each file was one trial, from its first sample
    ignored_events: tuple[str, ...] = ()  # were in the training files, and began no trial
