"""Checkpoints of one stage. The only user of orbax.

A checkpoint is a flat dict of NumPy arrays and a JSON record, so it opens on any number of devices.
"""

import logging
import shutil
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import jax
import numpy as np
import orbax.checkpoint as ocp

from eeg2img_jax.runtime import console
from eeg2img_jax.runtime.errors import RunError, UserError
from eeg2img_jax.runtime.files import content_hash

FORMAT = 1
_KEPT = 2  # the one before the newest stands in if the newest is damaged


def _named_arrays(tree: Any) -> dict[str, np.ndarray]:
    leaves = jax.tree.leaves_with_path(tree)
    return {jax.tree_util.keystr(path, simple=True, separator="-"): np.asarray(leaf) for path, leaf in leaves}


def _checksum(arrays: dict[str, np.ndarray], record: dict[str, Any]) -> str:
    return content_hash(record, *(arrays[name] for name in sorted(arrays)))


def saved_steps(folder: Path) -> list[int]:
    """Newest first."""
    return sorted((int(path.name) for path in folder.glob("*") if path.name.isdecimal()), reverse=True)


@contextmanager
def _manager(folder: Path, read_only: bool) -> Iterator[ocp.CheckpointManager]:
    options = ocp.CheckpointManagerOptions(
        read_only=read_only,
        save_interval_steps=int(not read_only),  # or orbax warns at every resume
        create=False,
        enable_async_checkpointing=False,
        cleanup_tmp_directories=not read_only,
        lightweight_initialize=True,
        # Only the first process touches the workdir, so hosts need not share a file system.
        multiprocessing_options=ocp.options.MultiprocessingOptions(
            primary_host=jax.process_index(),
            active_processes={jax.process_index()} if jax.process_count() > 1 else None,
        ),
    )
    # orbax logs tracebacks for the damage that `restore` reports in a line.
    logger = logging.getLogger("absl")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            ocp.CheckpointManager(folder.resolve(), options=options) as manager,
        ):
            yield manager
    finally:
        logger.setLevel(level)


def _delete(path: Path) -> None:
    # Renaming first means that a kill cannot leave half a checkpoint under a step's name.
    shutil.rmtree(path.with_name("deleting"), ignore_errors=True)
    shutil.rmtree(path.rename(path.with_name("deleting")))


def save(folder: Path, step: int, tree: Any, record: dict[str, Any]) -> None:
    """Older checkpoints go only once the new one is whole."""
    arrays = _named_arrays(tree)
    contents = {"format": FORMAT, "record": record, "checksum": _checksum(arrays, record)}
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with _manager(folder, read_only=False) as manager:
            items = ocp.args.Composite(arrays=ocp.args.StandardSave(arrays), json=ocp.args.JsonSave(contents))
            manager.save(step, args=items, force=True)
        for old in saved_steps(folder)[_KEPT:]:
            _delete(folder / str(old))
    except (OSError, ValueError) as error:  # tensorstore reports a failed write as a ValueError
        cause = str(error).split(" [")[0][-200:]
        raise RunError(
            f"Could not write checkpoint {folder / str(step)}: {cause}. Earlier checkpoints are whole. "
            "Free some space, and the same command resumes."
        ) from error


def _read(
    folder: Path, step: int, like: dict[str, np.ndarray]
) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    with _manager(folder, read_only=True) as manager:
        contents = manager.restore(step, args=ocp.args.Composite(json=ocp.args.JsonRestore()))["json"]
        if contents["format"] > FORMAT:
            raise UserError(f"{folder / str(step)} was written by a newer eeg2img-jax. Upgrade to resume it.")
        arrays = manager.restore(step, args=ocp.args.Composite(arrays=ocp.args.StandardRestore()))["arrays"]
    arrays = {name: np.asarray(array) for name, array in arrays.items()}
    if _checksum(arrays, contents["record"]) != contents["checksum"]:
        raise ValueError("its checksum differs")
    # Release 0.1.0 also stored Adam's first moments where β1 is 0, which no step reads.
    arrays = {name: array for name, array in arrays.items() if name in like or "-optimizer-0-mu-" not in name}
    if {name: array.shape for name, array in arrays.items()} != {name: a.shape for name, a in like.items()}:
        raise UserError(f"{folder / str(step)} holds another network than this run's. Use a new workdir.")
    return arrays, contents["record"]


def restore(folder: Path, like: Any) -> tuple[Any, dict[str, Any]] | None:
    """The newest whole checkpoint, in the structure of `like`. Damaged ones are set aside, not deleted."""
    expected = _named_arrays(like)
    for step in saved_steps(folder):
        try:
            arrays, record = _read(folder, step, expected)
        except (UserError, MemoryError, PermissionError):
            raise
        except Exception:  # orbax and tensorstore raise many types for a damaged file
            aside = folder / f"damaged-{step}-{len(list(folder.glob('damaged-*')))}"
            (folder / str(step)).rename(aside)
            earlier = saved_steps(folder)
            way_on = f"Falling back to step {earlier[0]}" if earlier else "This stage starts again"
            console.say(f"The checkpoint of step {step} is damaged, and is now {aside}. {way_on}.")
            continue
        return jax.tree.unflatten(jax.tree.structure(like), [arrays[name] for name in expected]), record
    return None
