"""The rate and the gaps that time stamps show.

A stamp tells when a sample arrived, so stamps jitter both ways, and come in bursts. A gap is a jump after
which they stay shifted.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

# 250 and 256 Hz differ by 2.4%, so at most one of these is within `_NEAR` of an estimate.
USUAL_RATES = [50, 100, 125, 128, 160, 200, 220, 240, 250, 256, 300, 400, 500, 512, 600, 1000, 1024, 1200]
USUAL_RATES += [1600, 2000, 2048, 2400, 2500, 4000, 4096, 4800, 5000]
_NEAR = 0.011
_GAP_SECONDS = 0.1
_CATCH_UP_SECONDS = 2.0  # A stalled stream is back on time by then.


class Timing(NamedTuple):
    rate_hz: float  # 0 if the stamps give none
    breaks: tuple[int, ...] = ()  # rows before which time jumps


def read_stamps(seconds: np.ndarray, device_rates: Sequence[float] = ()) -> Timing:
    """`seconds` is NaN for rows with no stamp. `device_rates` are all that the headset can sample at."""
    rows = np.flatnonzero(np.isfinite(seconds))
    if len(rows) < 2:
        return Timing(0)
    times = seconds[rows] - seconds[rows[0]]
    steps = np.diff(times) / np.diff(rows)
    usual = float(np.median(steps))
    alike = np.abs(steps - usual) < 0.4 * usual
    waits = steps > max(np.mean(steps.clip(0, 1)) / 2, 0)
    if alike.mean() > 0.7 and (usual > 2e-4 or alike.mean() > 0.999):
        anchors, period, wait = np.arange(len(rows)), float(steps[alike].mean()), 0.0
    elif waits.sum() > 1:
        # Only the last sample of a burst is stamped on time.
        anchors, wait = np.flatnonzero(waits), float(np.median(np.diff(times)[waits]))
        period = float(np.median(_slopes(rows[anchors], times[anchors], longest=max(2 / wait, 1))))
    else:
        return Timing(0)
    if not period > 0:
        return Timing(0)
    jumps = _jumps(rows, times - rows * period, period, wait)
    parts = np.split(anchors, np.searchsorted(anchors, jumps))
    slopes = np.concatenate([_slopes(rows[part], times[part]) for part in parts])
    # Means cancel the jitter, and their median passes over the drift with which muselsl starts.
    overall = float(np.median([some.mean() for some in np.array_split(slopes, 9) if some.size] or [0]))
    overall = overall if overall > 0 else period
    # LSL stamps a packet's samples at the nominal rate, whatever is lost or late between packets.
    nominal = _nearest(USUAL_RATES, 1 / period, 1e-4) if not wait and abs(overall / period - 1) < 0.1 else 0
    is_exact = not wait and bool(np.ptp(steps[alike]) < 1e-3 * period) and alike.mean() > 0.99
    rate_hz = nominal or _nearest(device_rates, 1 / overall, 0.1) or _rounded(1 / overall, is_exact)
    return Timing(rate_hz, tuple(rows[jumps].tolist()))


def _slopes(rows: np.ndarray, times: np.ndarray, longest: float = math.inf) -> np.ndarray:
    """Seconds a row, between stamps that are a third of all apart."""
    lag = int(min(max(len(rows) // 3, 1), longest))
    return (times[lag:] - times[:-lag]) / (rows[lag:] - rows[:-lag])


def _jumps(rows: np.ndarray, delays: np.ndarray, period: float, wait: float) -> list[int]:
    """Places at which the least delay changes for good. `wait` is the usual time between bursts."""
    changes = np.diff(delays)
    reach_seconds = max(_CATCH_UP_SECONDS, 3 * wait)
    reach = max(round(reach_seconds / period / float(np.median(np.diff(rows)))), 1)
    small = np.abs(changes[np.abs(changes) < 0.5])
    jitter = max(wait, float(np.quantile(small, 0.99)) if small.size else 0)
    jumps = [0]
    for place in (np.flatnonzero(np.abs(changes) > _GAP_SECONDS - 1e-6) + 1).tolist():
        before, after = delays[max(place - reach, jumps[-1]) : place], delays[place : place + reach]
        # Near either end there is too little to tell jitter by.
        least = _GAP_SECONDS - 1e-6 + jitter * (min(place, len(delays) - place) < reach / 4)
        if changes[place - 1] > 0:
            stays = after.min() - before.min() > least
        else:
            stays = min(before.min() - after.min(), before.max() - after.max()) > least
        if stays or abs(changes[place - 1]) > reach_seconds:
            jumps.append(place)
    return jumps[1:]


def _nearest(rates: Sequence[float], estimate: float, within: float) -> float:
    nearest = min(rates, key=lambda rate: abs(estimate / rate - 1), default=math.inf)
    return float(nearest) if abs(estimate / nearest - 1) <= within else 0.0


def _rounded(estimate: float, is_exact: bool) -> float:
    """Stamps that a program computed are believed; a computer's clock gives only the nearest usual rate."""
    whole = [max(round(estimate), 1)]
    return (
        (is_exact and _nearest(whole, estimate, 1e-5))
        or _nearest(USUAL_RATES, estimate, _NEAR)
        or _nearest(whole, estimate, 0.005)
        or estimate
    )


def evenly_spaced(seconds: np.ndarray, breaks: Sequence[int]) -> np.ndarray:
    """The stamps without their jitter: a straight line between each gap and the next."""
    even = seconds.astype(float)
    for start, stop in pairwise([0, *breaks, len(seconds)]):
        if stop - start > 1:
            rows = np.arange(stop - start)
            even[start:stop] = np.polynomial.Polynomial.fit(rows, seconds[start:stop], 1)(rows)
    return even
