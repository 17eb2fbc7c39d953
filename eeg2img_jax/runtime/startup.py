"""What a job sets for its process. Importing the package sets none of it."""

import functools

from eeg2img_jax.runtime.allocator import keep_freed_memory
from eeg2img_jax.runtime.compile_cache import keep_compiled_programs
from eeg2img_jax.runtime.devices import make_cores_devices


@functools.cache
def setup(batch_size: int = 0) -> None:
    """Settings for speed, to be made before JAX's first computation. `batch_size` is the GAN's."""
    keep_freed_memory()
    keep_compiled_programs()
    make_cores_devices(batch_size)
