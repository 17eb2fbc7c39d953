"""What tells the classes apart in the training windows themselves: when, and at which frequencies."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from scipy import fft, ndimage

from eeg2img_jax.data.records import Windows
from eeg2img_jax.evaluate.sampling import balanced_order

_MOST_VALUES, _MOST_CLASSES, _MOST_HZ, _SMOOTH_SECONDS, _ARTEFACT = 10**7, 10, 45, 0.02, 5


class Responses(NamedTuple):
    """A mean and a spectrum for each of `classes`, each at the channel where they differ most."""

    classes: Int[np.ndarray, " classes"]
    seconds: Float[np.ndarray, " samples"]  # after the event, if there is one
    mean_uv: Float[np.ndarray, "classes samples"]
    mean_channel: int
    contrast: Float[np.ndarray, " samples"]  # the F ratio, as a mean over channels: about 1 by chance
    hz: Float[np.ndarray, " bins"]
    power_db: Float[np.ndarray, "classes bins"]
    power_channel: int


def _means_and_ratio(x: np.ndarray, label: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each class's mean, and the variance between classes over that within them."""
    counts = np.bincount(label)
    means = np.stack([x[label == one].mean(0) for one in range(len(counts))])
    between = np.tensordot(counts, np.square(means - x.mean(0)), 1) / max(len(counts) - 1, 1)
    within = np.square(x - means[label]).sum(0) / max(len(x) - len(counts), 1)
    return means, between / (within + 1e-12)


def class_responses(windows: Windows, train: Int[np.ndarray, " train"], seed: int) -> Responses:
    random, (_, channels, samples), rate_hz = np.random.default_rng(seed), windows.x.shape, windows.rate_hz
    classes = np.sort(random.permutation(np.unique(windows.label[train]))[:_MOST_CLASSES])
    rows = train[np.isin(windows.label[train], classes)]
    rows = rows[balanced_order(windows.label[rows], random)[: max(_MOST_VALUES // (channels * samples), 40)]]
    label, ramp = np.searchsorted(classes, windows.label[rows]), np.linspace(-1, 1, samples, dtype=np.float32)
    x = windows.x[rows] - windows.x[rows].mean(-1, keepdims=True)
    x -= (x @ ramp)[..., None] * ramp / (ramp @ ramp)

    hz = fft.rfftfreq(samples, 1 / rate_hz)
    shown = (hz > 0) & (hz <= max(_MOST_HZ, hz[min(2, len(hz) - 1)]))
    spectrum = fft.rfft(x * np.hanning(samples + 2)[1:-1].astype(np.float32), norm="ortho")[..., shown]
    power, by_frequency = _means_and_ratio(10 * np.log10(np.square(np.abs(spectrum)) + 1e-6), label)

    x = ndimage.uniform_filter1d(x, max(round(_SMOOTH_SECONDS * rate_hz), 1))
    limit = _ARTEFACT * np.median(x.std(-1), 0)[:, None]  # or a few blinks would set the means
    means, by_time = _means_and_ratio(np.clip(x, -limit, limit), label)
    in_time, in_power = int(by_time.max(1).argmax()), int(by_frequency.max(1).argmax())
    seconds = np.arange(samples) / rate_hz - (windows.event_seconds or 0)
    return Responses(
        classes, seconds, means[:, in_time], in_time, by_time.mean(0), hz[shown], power[:, in_power], in_power
    )
