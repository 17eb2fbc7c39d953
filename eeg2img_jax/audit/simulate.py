"""Simulated recordings whose right verdict is known."""

import numpy as np
from scipy.signal import lfilter

from eeg2img_jax.data.records import Windows

# People, recordings for each person, trials in a recording
DESIGNS = {"one class a recording": (8, 4, 4), "shuffled trials": (3, 4, 12), "one session": (1, 1, 120)}
_CLASSES, _CHANNELS, _SAMPLES, _WINDOWS_A_TRIAL, _RATE_HZ = 4, 6, 64, 2, 128.0


def simulate(
    seed: int, design: str, drift: float = 1.0, evoked: float = 0.0, rhythm: float = 0.0, rare: bool = False
) -> Windows:
    """Coloured noise of about 10 µV, with classes in a random order.

    `drift` adds an offset to each recording, and makes each channel's level and gain wander. `evoked` gives
    each class a waveform, and `rhythm` a 10 Hz rhythm of random phase with a topography of its own. Both are
    amplitudes, as a share of the noise's. With `rare`, three quarters of the trials are of the first class.
    """
    rng = np.random.default_rng(seed)
    people, each, trials = DESIGNS[design]
    if rare and design == "one class a recording":
        each *= 3
    recordings, length = people * each, trials * _WINDOWS_A_TRIAL * _SAMPLES
    cycle = np.r_[np.arange(_CLASSES), np.zeros(2 * _CLASSES * rare, int)]
    if design == "one class a recording":
        order = rng.permuted(np.tile(np.resize(cycle, each), (people, 1)), axis=1).repeat(trials)
    else:
        order = rng.permuted(np.tile(np.resize(cycle, trials), (recordings, 1)), axis=1).ravel()
    label, index = order.repeat(_WINDOWS_A_TRIAL), np.arange(len(order) * _WINDOWS_A_TRIAL)

    def noise(memory: float, *shape: int) -> np.ndarray:
        return lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=shape))

    shape = (recordings, _CHANNELS, length)
    offset, gain = rng.normal(size=(2, recordings, _CHANNELS, 1))
    x = noise(0.7, *shape) * np.exp(0.2 * drift * (gain + noise(0.999, *shape)))
    x += drift * (5 * offset + 3 * noise(0.9995, *shape))
    x = x.reshape(recordings, _CHANNELS, -1, _SAMPLES).swapaxes(1, 2).reshape(-1, _CHANNELS, _SAMPLES)
    topographies = rng.normal(size=(_CLASSES + 1, _CHANNELS, 1))
    x += evoked * topographies[-1] * noise(0.7, _CLASSES, 1, _SAMPLES)[label]
    phase = 2 * np.pi * (10 * np.arange(_SAMPLES) / _RATE_HZ + rng.random((len(x), 1, 1)))
    x += rhythm * topographies[label] * np.sqrt(2) * np.sin(phase)

    recording, place = np.divmod(index, trials * _WINDOWS_A_TRIAL)
    classes, channels, persons, files = (
        tuple(map(str, range(n))) for n in (_CLASSES, _CHANNELS, people, recordings)
    )
    origin = recording // each, recording, index // _WINDOWS_A_TRIAL, place * _SAMPLES
    times = 600.0 * np.arange(recordings)
    return Windows(
        (10 * x).astype(np.float32), label, *origin, classes, channels, persons, files, _RATE_HZ, times
    )
