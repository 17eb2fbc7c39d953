"""Tells brain signal from leakage."""

from eeg2img_jax.audit.run import run_audit
from eeg2img_jax.audit.show import summarise_audit
from eeg2img_jax.evaluate.cheap import baselines
from eeg2img_jax.evaluate.intervals import accuracy_interval

__all__ = ["accuracy_interval", "baselines", "run_audit", "summarise_audit"]
