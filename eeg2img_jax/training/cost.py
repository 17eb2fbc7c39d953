"""Arithmetic, and how fast this machine does it."""

import time
from functools import partial
from typing import Any

import flax.linen as nn
import jax
import numpy as np

from eeg2img_jax.models import sharding
from eeg2img_jax.runtime import devices


def forward_flops(module: nn.Module, *examples: np.ndarray) -> float:
    """Arithmetic of one forward pass, as XLA counts it."""
    key = jax.random.key(0)
    variables = jax.eval_shape(module.init, key, *examples)
    lowered = jax.jit(partial(module.apply, rngs={"dropout": key})).lower(variables, *examples)
    cost: Any = lowered.cost_analysis()
    return cost["flops"]


def peak_flops() -> float:
    """All local devices' speed on a large matrix product."""
    side, seconds = 1024 if sharding.on_cpu() else 8192, []
    matrix = devices.replicate(np.ones((side, side), sharding.training_dtype()))
    square = devices.sharded(lambda x: x @ x)
    for _ in range(6):
        started = time.perf_counter()
        square(matrix).block_until_ready()
        seconds.append(time.perf_counter() - started)
    return len(matrix) * 2 * side**3 / min(seconds)
