"""Arrays and batches on devices. The only user of `pmap`."""

import contextlib
import functools
import os
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
import psutil
from jax.experimental import multihost_utils

AXIS = "batch"  # clu assumes this name


def make_cores_devices() -> None:
    """The user's own number of CPU devices wins."""
    chosen = "xla_force_host_platform_device_count" in os.environ.get("XLA_FLAGS", "")
    if not chosen and jax.config.values["jax_num_cpu_devices"] < 0:
        # XLA runs most of a step on one core, so each core becomes a device. 4 divides the usual batches.
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        with contextlib.suppress(RuntimeError):  # JAX has started already, and keeps its devices
            jax.config.update("jax_num_cpu_devices", max(count for count in (1, 2, 4) if count <= cores))


def whole_batch(size: int) -> int:
    """The least batch of at least `size` that the devices can share evenly."""
    return -(-size // jax.device_count()) * jax.device_count()


def replicate(tree: Any) -> Any:
    """A copy on each local device, laid out as `pmap` returns it, so that a step compiles once."""
    local = jax.local_devices()
    sharding = jax.NamedSharding(jax.sharding.Mesh(np.array(local), (AXIS,)), jax.P(AXIS))

    def place(leaf: Any) -> jax.Array:
        # A copy for each device: on a CPU a buffer may alias its NumPy array, and the step donates it.
        copies = [jax.device_put(np.array(leaf)[None], device) for device in local]
        return jax.make_array_from_single_device_arrays((len(local), *np.shape(leaf)), sharding, copies)

    return jax.tree.map(place, tree)


def unreplicate(tree: Any) -> Any:
    """The first local device's copy, in NumPy."""
    shards = jax.device_get(jax.tree.map(lambda leaf: leaf.addressable_data(0), tree))
    return jax.tree.map(lambda shard: np.array(shard[0]), shards)


def sharded(function: Callable[..., Any], donate_first: bool = False) -> Any:
    return jax.pmap(function, AXIS, donate_argnums=(0,) if donate_first else ())


_sharded_once = functools.lru_cache(maxsize=32)(sharded)


def batched(function: Callable[..., Any], params: Any, batch_size: int) -> Callable[..., Any]:
    """Turns `function(params, *batch)` into a function of NumPy arrays of any length above 0.

    All devices of all hosts share each batch, and every row is returned once. The last batch is padded,
    so there is one compilation for each `function` object and a row's result never depends on the others.
    """
    params, size, mapped = replicate(params), whole_batch(batch_size), _sharded_once(function)

    def local_rows(array: np.ndarray, first: int) -> np.ndarray:
        rows = np.minimum(np.arange(first, first + size), len(array) - 1)
        return array[rows.reshape(jax.process_count(), jax.local_device_count(), -1)[jax.process_index()]]

    def collect(result: Any) -> Any:
        result = jax.device_get(result)
        if jax.process_count() > 1:
            result = multihost_utils.process_allgather(result, tiled=True)
        return jax.tree.map(lambda leaf: leaf.reshape(size, *leaf.shape[2:]), result)

    def run(*arrays: np.ndarray) -> Any:
        count = len(arrays[0])
        parts = [
            collect(mapped(params, *(local_rows(array, first) for array in arrays)))
            for first in range(0, count, size)
        ]
        return jax.tree.map(lambda *leaves: np.concatenate(leaves)[:count], *parts)

    return run


def map_batches(function: Callable[..., Any], params: Any, *arrays: np.ndarray, batch_size: int) -> Any:
    """`batched`, for a single use."""
    return batched(function, params, batch_size)(*arrays)


def device_memory() -> float:
    """Bytes that one device can hold. CPU devices share the machine's memory with the host's own copy."""
    statistics = jax.local_devices()[0].memory_stats()
    if statistics and "bytes_limit" in statistics:
        return statistics["bytes_limit"]
    return psutil.virtual_memory().total / (jax.local_device_count() + 1)
