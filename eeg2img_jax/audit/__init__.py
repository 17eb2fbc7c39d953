"""Tells brain signal from leakage."""

from eeg2img_jax.audit.run import run_audit

__all__ = ["run_audit"]
