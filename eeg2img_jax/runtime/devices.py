"""Arrays and batches on devices. The only user of `pmap`."""

import contextlib
import functools
import math
import os
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
import psutil
from jax.experimental import multihost_utils

AXIS = "batch"  # clu assumes this name
_ALIGNMENT = 64  # bytes


def devices_for(cores: int, batch_size: int) -> int:
    """XLA runs most of a step on one core, so cores become devices. Any others help with large operations.

    4 divides the usual batches. More must divide this one, and leave each enough to outweigh its own update.
    """
    counts = (2**power for power in range(cores.bit_length()))
    return max(
        count for count in counts if count <= 4 or (batch_size % count == 0 and batch_size >= 4 * count)
    )


def make_cores_devices(batch_size: int = 0) -> None:
    """The user's own number of CPU devices wins."""
    chosen = "xla_force_host_platform_device_count" in os.environ.get("XLA_FLAGS", "")
    if not chosen and jax.config.values["jax_num_cpu_devices"] < 0:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        with contextlib.suppress(RuntimeError):  # JAX has started already, and keeps its devices
            jax.config.update("jax_num_cpu_devices", devices_for(cores, batch_size))


def whole_batch(size: int) -> int:
    """The least batch of at least `size` that the devices can share evenly."""
    return -(-size // jax.device_count()) * jax.device_count()


def _stacked(parts: Sequence[np.ndarray]) -> jax.Array:
    """One part on each local device, laid out as `pmap` returns it, so that a step compiles once."""
    local = jax.local_devices()
    sharding = jax.NamedSharding(jax.sharding.Mesh(np.array(local), (AXIS,)), jax.P(AXIS))
    placed = [jax.device_put(part[None], device) for part, device in zip(parts, local, strict=True)]
    return jax.make_array_from_single_device_arrays((len(local), *parts[0].shape), sharding, placed)


def shard(by_device: np.ndarray) -> jax.Array:
    return _stacked([np.asarray(part) for part in by_device])


def replicate(tree: Any, read_only: bool = False) -> Any:
    """On each local device. CPU devices share one copy of what is `read_only`, which no step may donate."""

    def place(leaf: Any) -> jax.Array:
        if not read_only:  # on a CPU a buffer may alias its NumPy array
            return _stacked([np.array(leaf) for _ in jax.local_devices()])
        if jax.default_backend() == "cpu":  # XLA aliases only memory that is aligned as its own is
            leaf = jax.device_put(leaf)
        return _stacked([np.asarray(leaf)] * jax.local_device_count())

    return jax.tree.map(place, tree)


def unreplicate(tree: Any) -> Any:
    """The first local device's copy, in NumPy."""
    shards = jax.device_get(jax.tree.map(lambda leaf: leaf.addressable_data(0), tree))
    return jax.tree.map(lambda shard: np.array(shard[0]), shards)


def sharded(function: Callable[..., Any], donate_first: bool = False) -> Any:
    return jax.pmap(function, AXIS, donate_argnums=(0,) if donate_first else ())


def sharded_step(function: Callable[..., Any]) -> Callable[..., Any]:
    """For arguments of fixed shapes, of which the first is donated."""
    mapped = sharded(function, donate_first=True)
    if jax.default_backend() != "cpu" or jax.process_count() > 1:
        return mapped
    compiled: list[Any] = []

    def step(*arguments: Any) -> Any:
        # Under the usual schedule, devices take independent work in different orders and wait for each other.
        options = {"xla_cpu_scheduler_type": "CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED"}
        compiled[:] = compiled or [mapped.lower(*arguments).compile(options)]
        return compiled[0](*arguments)

    return step


_sharded_once = functools.lru_cache(maxsize=32)(sharded)


def _aligned(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """An empty array that CPU devices can read in place."""
    size = math.prod(shape) * dtype.itemsize
    room = np.empty(size + _ALIGNMENT, np.uint8)
    return room[-room.ctypes.data % _ALIGNMENT :][:size].view(dtype).reshape(shape)


def batched(function: Callable[..., Any], params: Any, batch_size: int) -> Callable[..., Any]:
    """Turns `function(params, *batch)` into a function of NumPy arrays of any length above 0.

    All devices of all hosts share each batch, and every row is returned once. The last batch is padded,
    so there is one compilation for each `function` object and a row's result never depends on the others.
    """
    params, size, mapped = replicate(params, read_only=True), whole_batch(batch_size), _sharded_once(function)

    def local_rows(array: np.ndarray, first: int) -> np.ndarray:
        rows = np.minimum(np.arange(first, first + size), len(array) - 1)
        return array[rows.reshape(jax.process_count(), jax.local_device_count(), -1)[jax.process_index()]]

    def collect(result: Any) -> Any:
        result = jax.device_get(result)
        if jax.process_count() > 1:
            result = multihost_utils.process_allgather(result, tiled=True)
        return jax.tree.map(lambda leaf: leaf.reshape(size, *leaf.shape[2:]), result)

    def run(*arrays: np.ndarray) -> Any:
        count, whole = len(arrays[0]), None
        for first in range(0, count, size):
            part = collect(mapped(params, *(local_rows(array, first) for array in arrays)))
            if whole is None:  # filled as it goes: joining the parts would hold all of them twice
                whole = jax.tree.map(lambda leaf: _aligned((count, *leaf.shape[1:]), leaf.dtype), part)
            for target, leaf in zip(jax.tree.leaves(whole), jax.tree.leaves(part), strict=True):
                target[first : first + size] = leaf[: count - first]
        return whole

    return run


def map_batches(function: Callable[..., Any], params: Any, *arrays: np.ndarray, batch_size: int) -> Any:
    """`batched`, for a single use."""
    return batched(function, params, batch_size)(*arrays)


def device_memory() -> float:
    """Bytes that one device can hold. CPU devices share the machine's memory."""
    statistics = jax.local_devices()[0].memory_stats() or {}
    return statistics.get("bytes_limit") or psutil.virtual_memory().total
