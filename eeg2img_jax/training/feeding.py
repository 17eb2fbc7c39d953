"""Where a step's batch comes from: data that stays on the devices, or the host if it does not fit."""

import functools
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray

from eeg2img_jax.models import sharding
from eeg2img_jax.runtime import devices

_SHARE_OF_MEMORY = 0.4  # of a device; the rest is for weights and activations


class Source(NamedTuple):
    """Gives the batch of step n from that step's key, so that resuming needs no position in a stream."""

    data: Any
    # (data, key) -> batch. Every device gets the same key and draws its share of the batch.
    batch: Callable[[Any, PRNGKeyArray], Any]


def key_of(seed: Array | np.ndarray, step: Array | int) -> PRNGKeyArray:
    return jax.random.fold_in(jax.random.wrap_key_data(jnp.asarray(seed)), step)


def fits_a_device(source: Source) -> bool:
    """CPU devices read the host's own copy."""
    size = sum(np.asarray(leaf).nbytes for leaf in jax.tree.leaves(source.data))
    return sharding.on_cpu() or size < _SHARE_OF_MEMORY * devices.device_memory()


def fed_from_host(source: Source, seed: np.ndarray, last: int) -> Callable[[int], Any]:
    """Step -> its batch, on the devices. The next one is drawn meanwhile, by the source's own function."""
    host, local = jax.local_devices(backend="cpu")[0], jax.local_device_count()
    data = jax.tree.map(lambda leaf: jax.device_put(leaf, host), source.data)
    # What a source merely hands on, such as a frozen network's weights, is sent once.
    traced, shapes = jax.make_jaxpr(source.batch, return_shape=True)(data, key_of(seed, 0))
    given = dict(zip(map(id, traced.jaxpr.invars), jax.tree.leaves(source.data), strict=False))
    fixed = {
        at: devices.replicate(given[id(var)])
        for at, var in enumerate(traced.jaxpr.outvars)
        if id(var) in given
    }

    @jax.jit
    def draw(data: Any, step: Array) -> dict[int, Array]:
        @functools.partial(jax.vmap, axis_name=devices.AXIS, axis_size=jax.device_count())
        def shares() -> dict[int, Array]:
            leaves = jax.tree.leaves(source.batch(data, key_of(seed, step)))
            return {at: leaf for at, leaf in enumerate(leaves) if at not in fixed}

        return jax.tree.map(lambda leaf: leaf[jax.process_index() * local :][:local], shares())

    def send(step: int) -> Any:
        leaves = fixed | jax.tree.map(devices.shard, jax.device_get(draw(data, np.int32(step))))
        return jax.tree.unflatten(jax.tree.structure(shapes), [leaves[at] for at in sorted(leaves)])

    worker, ahead = ThreadPoolExecutor(1), dict[int, Future[Any]]()

    def batch_of(step: int) -> Any:
        ready = ahead.pop(step, None) or worker.submit(send, step)
        if step < last:
            ahead[step + 1] = worker.submit(send, step + 1)
        return ready.result()

    return batch_of
