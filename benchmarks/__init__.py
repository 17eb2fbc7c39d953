"""Speed beside PyTorch. Run `python -m benchmarks`."""

from eeg2img_jax.runtime import startup

# Before other imports, as in the commands. The allocator's settings hold for PyTorch too.
startup.setup()
