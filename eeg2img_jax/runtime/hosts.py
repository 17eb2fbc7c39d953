"""Many processes: joining them, and what they must agree on."""

import contextlib
import ipaddress
import json
import os
import socket
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import jax
import numpy as np
from jax.experimental import multihost_utils

from eeg2img_jax.runtime import console
from eeg2img_jax.runtime.errors import RunError
from eeg2img_jax.runtime.outputs import LEDGER

Result = TypeVar("Result")


_first = 0  # the process that holds the workdir and speaks


def bind_address(coordinator: str) -> str:
    """Where the coordinator listens. Debian maps a machine's own name to loopback."""
    host, _, port = coordinator.rpartition(":")
    with contextlib.suppress(OSError):
        address = socket.gethostbyname(host)
        if host not in ("localhost", address) and ipaddress.ip_address(address).is_loopback:
            return f"[::]:{port}"
    return coordinator


def visible_devices() -> list[int] | None:
    """JAX takes the GPU of a task's local number, which is wrong where Slurm shows each task one GPU."""
    shown = os.environ.get("CUDA_VISIBLE_DEVICES", "")
    return [0] if shown and "," not in shown else None


def join_hosts(coordinator: str, processes: int | None, process_id: int | None) -> None:
    """Starts `jax.distributed`. `auto` takes everything from Slurm or from the TPU VM."""
    jax.config.update("jax_enable_preemption_service", False)  # it would swallow SIGTERM
    if coordinator == "auto":
        jax.distributed.initialize(local_device_ids=visible_devices())
        return
    jax.distributed.initialize(
        coordinator,
        processes,
        process_id,
        coordinator_bind_address=bind_address(coordinator),
        cluster_detection_method="deactivate",
    )


def choose_first_process(workdir: Path) -> None:
    """The process whose disk holds the most of this run. On a TPU slice, numbers can change at a restart."""
    global _first
    if jax.process_count() > 1:
        logged = sum(path.stat().st_size for path in workdir.glob("**/metrics.jsonl"))
        merit = (workdir / LEDGER).exists(), min(logged, 2**31 - 1), os.environ.get("TPU_WORKER_ID") == "0"
        merits = multihost_utils.process_allgather(np.array(merit, np.int32)).tolist()
        _first = merits.index(max(merits))
        if not is_first_process():
            console.mute()


def is_first_process() -> bool:
    return jax.process_index() == _first


def from_first_process(tree: Any) -> Any:
    """The first process's arrays, on every process. All pass the same shapes."""
    if jax.process_count() == 1:
        return tree
    return jax.tree.map(np.asarray, multihost_utils.broadcast_one_to_all(tree, is_first_process()))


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
