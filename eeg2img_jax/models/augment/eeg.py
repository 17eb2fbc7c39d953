"""Augmentation of preprocessed EEG. Each function takes one window."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

Window = Float[Array, "*views channels samples"]

_JITTER_SECONDS = 0.008  # about the spread of early visual latencies between people


def blend(first: Window, second: Window, share: Float[Array, ""]) -> Window:
    """Mixup, with `share` of `second`. Unlike a mean, it keeps the power of independent signals."""
    return ((1 - share) * first + share * second) / jnp.hypot(1 - share, share)


def mix_channels(key: PRNGKeyArray, x: Window, strength: float) -> Window:
    """Leaks the channels into each other at random, as another head or a shifted cap would."""
    channels = x.shape[-2]
    leak = jax.random.uniform(key, (channels**2,), minval=-1).reshape(channels, channels)
    return (x + strength * (3 / channels) ** 0.5 * leak @ x) / (1 + strength**2) ** 0.5


def jitter(key: PRNGKeyArray, x: Window, most: int) -> Window:
    """Shifts by up to `most` samples, and fills the gap with zeros."""
    padded = jnp.pad(x, [(0, 0)] * (x.ndim - 1) + [(most, most)])
    return jax.lax.dynamic_slice_in_dim(padded, jax.random.randint(key, (), 0, 2 * most + 1), x.shape[-1], -1)


def mask_time(key: PRNGKeyArray, x: Window, share: float, pieces: int = 12) -> Window:
    """Silences `share` of the window's pieces, and keeps its power."""
    silent = round(share * pieces)
    kept = jnp.argsort(jax.random.uniform(key, (pieces,))) >= silent
    return x * kept[jnp.arange(x.shape[-1]) * pieces // x.shape[-1]] * (pieces / (pieces - silent)) ** 0.5


def augment(
    key: PRNGKeyArray, x: Window, partner: Window, strength: float, rate_hz: float
) -> tuple[Window, Float[Array, ""]]:
    """The changed window, and the share of `partner` in it. `strength` runs from 0 to 1."""
    share_key, channel_key, jitter_key, coin_key, mask_key = jax.random.split(key, 5)
    share = jax.random.uniform(share_key, maxval=strength / 2)
    x = blend(x, partner, share)
    moved = jitter(
        jitter_key, mix_channels(channel_key, x, strength), round(strength * _JITTER_SECONDS * rate_hz)
    )
    # Half the windows pass for a stranger's. The rest keep the exact topography and latency of known people.
    x = jnp.where(jax.random.bernoulli(coin_key), moved, x)
    return mask_time(mask_key, x, strength / 2), share
