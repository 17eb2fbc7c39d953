"""A bound on what XLA fuses."""

from collections.abc import Callable
from typing import Any

import jax
from jax.experimental.xla_metadata import set_xla_metadata
from jaxtyping import Array

from eeg2img_jax.models import sharding


def apart(function: Callable[..., Any], *arrays: Any) -> Any:
    """`function(*arrays)`, with the arrays stored first. Not for use under `grad`.

    On a CPU, XLA would work out an element anew each time that it is read, even across a barrier.
    """
    if not sharding.on_cpu():
        return function(*arrays)
    return set_xla_metadata(jax.jit(function)(*arrays), inlineable="false")


@jax.custom_vjp
def stored(x: Array) -> Array:
    """`x`, with no loop fused across it or its gradient. It keeps reordering out of loops of arithmetic."""
    return apart(jax.lax.optimization_barrier, x)


stored.defvjp(lambda x: (stored(x), None), lambda _, gradient: (stored(gradient),))
