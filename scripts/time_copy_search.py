"""Times the search for copies and overlaps on simulated sets of two sizes, and checks what it finds."""

import time
from collections.abc import Iterator

import numpy as np
from scipy.signal import butter, lfilter, sosfiltfilt

from eeg2img_jax.data.copies import use_once
from eeg2img_jax.data.records import Event, Recording

RATE, SECONDS, CHANNELS = 256, 120, tuple("abcdefgh")


def noise(rng: np.random.Generator) -> np.ndarray:
    return lfilter([1], [1, -0.9], rng.normal(0, 4, (len(CHANNELS), SECONDS * RATE)))


def recording(x: np.ndarray, name: str, in_trials: bool = False) -> Recording:
    events = tuple(Event(start, RATE, "a") for start in range(0, x.shape[1], RATE))
    return Recording(x.astype(np.float32), CHANNELS, RATE, events, in_trials=in_trials, name=name)


def with_copies(count: int, rng: np.random.Generator) -> Iterator[Recording]:
    """Every tenth recording is a filtered copy of the one before."""
    sos, x = butter(4, [1, 40], "band", fs=RATE, output="sos"), noise(rng)
    for index in range(count):
        x = sosfiltfilt(sos, x) if index % 10 == 9 else noise(rng)
        yield recording(x, f"{index:04}")


def with_overlaps(count: int, rng: np.random.Generator) -> Iterator[Recording]:
    """Shuffled windows that overlap by three quarters."""
    for index in range(count):
        x, starts = noise(rng), rng.permutation(SECONDS) * RATE // 4
        yield recording(np.hstack([x[:, start : start + RATE] for start in starts]), f"{index:04}", True)


def main() -> None:
    for make in (with_copies, with_overlaps):
        for count in (30, 300):
            recordings = list(make(count, np.random.default_rng(0)))
            started = time.process_time()
            found = use_once(recordings, recordings, [r.x for r in recordings].__getitem__, CHANNELS, set())
            seconds = time.process_time() - started
            steps = [np.diff(sorted(placed.values())) for placed in found.seconds.values()]
            print(
                f"{make.__name__}, {count * SECONDS / 3600:g} h: {seconds:.1f} CPU s, "
                f"{len(found.copies)} copies, "
                f"{sum(np.isclose(each, 0.25).all() for each in steps)} recordings put back in order"
            )


if __name__ == "__main__":
    main()
