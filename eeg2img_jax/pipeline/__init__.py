"""A whole run: read, train, score, report."""

from eeg2img_jax.pipeline.run import train

__all__ = ["train"]
