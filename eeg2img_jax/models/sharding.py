"""What lets a step give the same result on any number of devices.

Each function also works outside `pmap`, where the batch at hand is the whole batch.
"""

from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray

from eeg2img_jax.runtime.devices import AXIS


def on_cpu() -> bool:
    return jax.default_backend() == "cpu"


def training_dtype(name: str = "auto") -> Any:
    """The type of activations, from the value of the key `dtype`."""
    return jnp.dtype(name if name != "auto" else "float32" if on_cpu() else "bfloat16")


def shard_count() -> int:
    try:
        return jax.lax.axis_size(AXIS)
    except NameError:
        return 1


def device_mean(tree: Any) -> Any:
    return jax.lax.pmean(tree, AXIS) if shard_count() > 1 else tree


def local_share(whole_batch: Array) -> Array:
    """This device's rows of an array that every device has drawn alike."""
    if shard_count() == 1:
        return whole_batch
    rows = len(whole_batch) // shard_count()
    return jax.lax.dynamic_slice_in_dim(whole_batch, rows * jax.lax.axis_index(AXIS), rows)


def example_keys(key: PRNGKeyArray, local_examples: int) -> PRNGKeyArray:
    """A key for each of this device's examples, set by its place in the whole batch."""
    return local_share(jax.random.split(key, local_examples * shard_count()))
