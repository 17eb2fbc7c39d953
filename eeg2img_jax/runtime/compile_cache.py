"""Compiled programs, on disk and in memory."""

import contextlib
import os
from pathlib import Path

import jax

from eeg2img_jax.runtime.files import cache_dir

_MOST_MAPS = 20_000  # Linux allows 65,530


def keep_compiled_programs() -> None:
    """The user's own folder wins. A cache that cannot be written costs only time."""
    if jax.distributed.is_initialized():
        # Only one process fills the cache, and one that skips compiling can leave the others waiting.
        jax.config.update("jax_enable_compilation_cache", False)
        return
    with contextlib.suppress(OSError):
        if not jax.config.values["jax_compilation_cache_dir"] and os.access(
            folder := cache_dir("compiled"), os.W_OK
        ):
            jax.config.update("jax_compilation_cache_dir", str(folder))
            jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)


def forget_old_programs() -> None:
    """JAX keeps them all. On a CPU some 60 steps use up Linux's memory maps, and it crashes."""
    maps = Path("/proc/self/maps")
    if not maps.exists() or maps.read_bytes().count(b"\n") > _MOST_MAPS:
        jax.clear_caches()
