"""Compiled programs on disk."""

import jax

from eeg2img_jax.runtime.files import cache_dir


def keep_compiled_programs() -> None:
    """The user's own folder wins."""
    if not jax.config.values["jax_compilation_cache_dir"]:
        jax.config.update("jax_compilation_cache_dir", str(cache_dir("compiled")))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
