"""A whole audit, from recordings to audit.json."""

from pathlib import Path
from typing import Any

import numpy as np
from ml_collections import ConfigDict

from eeg2img_jax.audit.encoding import check_encoder
from eeg2img_jax.audit.exchange import exchange, labelled_in_order
from eeg2img_jax.audit.judgement import Draws, apart, judge
from eeg2img_jax.audit.pictures import run_picture_audit
from eeg2img_jax.audit.table import identification, score_table
from eeg2img_jax.config import repeat_command
from eeg2img_jax.data.prepare import load_windows
from eeg2img_jax.data.records import Windows
from eeg2img_jax.data.split import make_split
from eeg2img_jax.evaluate.audit_results import Audit, Extent
from eeg2img_jax.evaluate.views import cheap_views
from eeg2img_jax.pipeline.workdir import locked
from eeg2img_jax.report.audit_document import audit_document
from eeg2img_jax.report.audit_figure import save_audit_figure
from eeg2img_jax.report.audit_page import write_audit_report
from eeg2img_jax.report.privacy import public_config
from eeg2img_jax.runtime import startup
from eeg2img_jax.runtime.errors import UserError
from eeg2img_jax.runtime.files import content_hash, read_json, write_json
from eeg2img_jax.runtime.outputs import OutputFolder

_RESULTS = ("audit.json", "audit.png", "audit.pdf", "config.json", "report.html")


def audit_windows(config: ConfigDict, windows: Windows) -> Audit:
    windows, settings = labelled_in_order(windows), config.audit
    make_split(windows, "window", config.seed)  # raises if there is too little for even the laxest split
    views = cheap_views(windows)
    judgement = judge(windows, views, Draws(settings.folds, settings.permutations, config.seed))
    table = score_table(config, windows, views, judgement.honest.split if judgement.honest else None)
    return Audit(
        judgement=judgement,
        rows=table.rows,
        redrawn_among=exchange(windows).among,
        identifies=identification(windows, views["channel_means"], table.codes, config.seed),
        majority=float(np.bincount(windows.label).max() / len(windows)),
        windows_overlap=len(apart(windows)) < len(windows),
        encoder=table.encoder,
        data=Extent(
            windows=len(windows),
            samples=windows.x.shape[-1],
            rate_hz=windows.rate_hz,
            trials=int(windows.trial.max()) + 1,
            recordings=len(windows.recordings),
            people=windows.people,
            classes=windows.classes,
            channels=windows.channels,
        ),
        handling=windows.handling,
    )


def _audited_by_first_release(workdir: Path, config: ConfigDict, windows: Windows) -> bool:
    """That release kept no list of its files and no hash, so the source and the counts must agree."""
    try:
        audit, source = read_json(workdir / "audit.json"), read_json(workdir / "config.json")["data"]["eeg"]
        facts = audit["format"], audit["data"]["windows"], tuple(audit["data"]["classes"]), source
    except (OSError, ValueError, KeyError, TypeError):
        return False
    return bool(source) and facts == (1, len(windows), windows.classes, config.data.eeg)


def run_audit(
    config: ConfigDict, workdir: str | Path, eeg: Any = None, *, overwrite: bool = False
) -> dict[str, Any]:
    """Writes audit.json, its figure and its report, and returns the first's contents.

    `eeg` replaces `data.eeg`, as in `train`. Only with `overwrite` does it replace an audit of other data,
    or files that it did not write.
    """
    output = OutputFolder(Path(workdir), "audit", overwrite)
    if not config.data.eeg and eeg is None:
        raise UserError("data.eeg is not set. Name your recordings with --config.data.eeg=DIR.")
    startup.setup()
    if config.data.paired:
        return run_picture_audit(config, output, eeg)
    windows = load_windows(config.data, eeg)
    if config.audit.steps:
        check_encoder(config, windows)

    def write(folder: Path) -> None:
        save_audit_figure(audit, folder / "audit.png", folder / "audit.pdf")
        write_json(folder / "config.json", config.to_dict())
        write_json(folder / "audit.json", document)
        command = repeat_command("audit", public_config(config))
        write_audit_report(folder, document, command, with_names=config.report.names)

    subject = content_hash(windows.x, windows.label, windows.person, windows.recording, windows.classes)
    with locked(output):
        output.claim(
            _RESULTS, subject=subject, earlier=_audited_by_first_release(output.path, config, windows)
        )
        audit = audit_windows(config, windows)
        document = audit_document(audit)
        output.publish(write)
    return document
