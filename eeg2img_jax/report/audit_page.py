"""The report of `eeg2img audit`."""

from pathlib import Path
from typing import Any

from eeg2img_jax.report.audit_document import without_repeats
from eeg2img_jax.report.page import data_uri, write_page

_NOT_SHOWN = {
    "decodable": "This does not show where the signal comes from: eyes and muscles also show in EEG.",
    "confounded": "So accuracy on these recordings, however high, does not show brain decoding.",
    "no-signal": "This does not show that there is no signal: more data or a stronger model may find one.",
}


def write_audit_report(folder: Path, audit: dict[str, Any], command: str, with_names: bool = False) -> None:
    """`audit` is what audit.json holds. `folder` holds `audit.png`."""
    write_page(
        folder,
        "audit.html",
        audit=audit,
        table=without_repeats(audit["table"]),
        opening=(audit["sentences"][0], _NOT_SHOWN[audit["verdict"]]),
        figure=data_uri((folder / "audit.png").read_bytes()),
        command=command,
        with_names=with_names,
    )
