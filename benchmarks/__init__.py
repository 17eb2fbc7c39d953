"""Speed beside PyTorch. Run `python -m benchmarks`."""

from eeg2img_jax import parallel

# Before other imports, as in the commands. The allocator's settings hold for PyTorch too.
parallel.setup()
