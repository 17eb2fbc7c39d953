"""Many processes: joining them, and what they must agree on."""

import json
from collections.abc import Callable
from typing import Any, TypeVar

import jax
import numpy as np
from jax.experimental import multihost_utils

from eeg2img_jax.runtime.errors import RunError

Result = TypeVar("Result")


def join_hosts(coordinator: str, processes: int | None, process_id: int | None) -> None:
    """Starts `jax.distributed`. `auto` takes everything from Slurm or from the TPU VM."""
    if coordinator == "auto":
        jax.distributed.initialize()
        return
    jax.distributed.initialize(
        coordinator,
        processes,
        process_id,
        coordinator_bind_address=coordinator,
        cluster_detection_method="deactivate",
    )


def is_first_process() -> bool:
    return jax.process_index() == 0


def from_first_process(tree: Any) -> Any:
    """The first process's arrays, on every process. All pass the same shapes."""
    if jax.process_count() == 1:
        return tree
    return jax.tree.map(np.asarray, multihost_utils.broadcast_one_to_all(tree))


def json_from_first_process(value: Any) -> Any:
    if jax.process_count() == 1:
        return value
    text = np.frombuffer(json.dumps(value).encode(), np.uint8)
    length = int(from_first_process(np.int32(len(text))))
    return json.loads(from_first_process(np.resize(text, length)).astype(np.uint8).tobytes())


def on_any_process(flag: bool) -> bool:
    return flag if jax.process_count() == 1 else bool(multihost_utils.process_allgather(np.array(flag)).any())


def on_first_process(action: Callable[[], Result]) -> Result | None:
    """Runs `action`, such as a write, on the first process alone. If it fails, every process stops."""
    try:
        result = action() if is_first_process() else None
    except Exception:
        on_any_process(True)
        raise
    if on_any_process(False):
        raise RunError("The first process stopped. Its output gives the cause.")
    return result
