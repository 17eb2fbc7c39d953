"""What people read: the terminal summary, sheets of images and `report.html`.

Importing this loads no matplotlib; the pages load it when they draw.
"""

from eeg2img_jax.report.ablation_page import write_ablation_report
from eeg2img_jax.report.audit_page import write_audit_report
from eeg2img_jax.report.evidence import RunEvidence, Samples
from eeg2img_jax.report.run_page import write_run_report
from eeg2img_jax.report.sheet import write_samples, write_sheet
from eeg2img_jax.report.summary import summarise_model, summarise_run

__all__ = [
    "RunEvidence",
    "Samples",
    "summarise_model",
    "summarise_run",
    "write_ablation_report",
    "write_audit_report",
    "write_run_report",
    "write_samples",
    "write_sheet",
]
