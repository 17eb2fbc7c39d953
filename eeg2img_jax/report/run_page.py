"""The report of `eeg2img train`."""

from pathlib import Path

from eeg2img_jax.report.evidence import RunEvidence
from eeg2img_jax.report.page import write_page
from eeg2img_jax.report.summary import summarise_run


def write_run_report(folder: Path, run: RunEvidence) -> None:
    """Writes `report.html`."""
    write_page(folder, "page.html", opening=summarise_run(run.scores).splitlines(), command=run.command)
