"""The audit of pairs, as audit.json, as text for the terminal and as a page."""

import textwrap
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from eeg2img_jax.evaluate.audit_results import ALPHA
from eeg2img_jax.report.audit_document import FORMAT, aligned
from eeg2img_jax.report.page import write_page
from eeg2img_jax.report.pairs_words import finding_sentence
from eeg2img_jax.report.words import share

if TYPE_CHECKING:
    from eeg2img_jax.evaluate.picture_audit import PictureAudit

_HEADLINES = {
    "decodable": "These recordings carry a signal that identifies pictures which a model never saw.",
    "confounded": "A model can score above chance here by slow drift, as each concept was shown in a block.",
    "no-signal": "Ridge regression finds nothing that identifies pictures which it never saw.",
}
_TITLES = {"ridge": "Ridge", "ridge_before_onset": "Ridge, before onset", "encoder": "Encoder"}


def picture_audit_document(audit: "PictureAudit") -> dict[str, Any]:
    rows = [
        [
            _TITLES[name],
            str(found.folds),
            f"{share(found.two_way)} ({'–'.join(f'{100 * bound:.1f}' for bound in found.two_way_interval)})",
            share(found.two_way_single),
            f"{share(found.top1)} ({share(found.chance)})",
            f"{found.p:.3f}",
        ]
        for name, found in audit.findings.items()
    ]
    return {
        "format": FORMAT,
        **asdict(audit),
        "alpha": ALPHA,
        "sentences": [_HEADLINES[audit.verdict], finding_sentence(audit.findings["ridge"]), *audit.handling],
        "table": [
            ["Model", "Folds", "Two-way, pooled", "Two-way, single", "Top-1, pooled (chance)", "p"],
            *rows,
        ],
        "caption": "Two-way is the share of other test pictures that the picture seen beats; chance is 50%. "
        f"p comes from {audit.permutations:,} random pairings of the test pictures. The verdict rests on "
        f"ridge regression, at p ≤ {ALPHA:g}.",
    }


def summarise_picture_audit(audit: dict[str, Any]) -> str:
    paragraphs = [audit["caption"], "", f"Verdict: {audit['verdict']}", *audit["sentences"]]
    return "\n".join([*aligned(audit["table"]), "", *(textwrap.fill(text, 100) for text in paragraphs)])


def write_picture_audit_report(folder: Path, audit: dict[str, Any], command: str) -> None:
    write_page(folder, "pairs_audit.html", audit=audit, opening=audit["sentences"][:2], command=command)
