"""The audit of trials that are paired with pictures: can pictures that no model saw be identified?"""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from eeg2img_jax.config import override, repeat_command
from eeg2img_jax.data.pairs import gallery_of, load_pairs, shuffle_pictures
from eeg2img_jax.data.records import Windows
from eeg2img_jax.data.split_pictures import picture_folds, split_pictures
from eeg2img_jax.encoders.contrastive.targets import fit_targets
from eeg2img_jax.evaluate.audit_results import ALPHA
from eeg2img_jax.evaluate.picture_audit import PictureAudit, encoder_fold, find
from eeg2img_jax.evaluate.retrieval import Task
from eeg2img_jax.evaluate.ridge import ridge_codes
from eeg2img_jax.metrics.retrieval import unit_length
from eeg2img_jax.pipeline.workdir import locked
from eeg2img_jax.report.pairs_audit import picture_audit_document, write_picture_audit_report
from eeg2img_jax.report.privacy import public_config
from eeg2img_jax.runtime.files import content_hash, write_json
from eeg2img_jax.runtime.outputs import OutputFolder

_LEAST_BASELINE_SECONDS = 0.1


def audit_pictures(config: ConfigDict, paired: Windows) -> PictureAudit:
    """The verdict rests on ridge regression, with the targets weighed equally."""
    settings, band = config.audit, (config.encoder.low_hz, config.encoder.high_hz)
    first = split_pictures(paired, config.data.split, config.seed)  # raises if there can be no split
    splits = picture_folds(paired, config.data.split, config.seed, settings.folds) or [first]
    baseline = paired.event_seconds or 0.0
    shorter = override(config, {"encoder.steps": min(settings.steps or 1, config.encoder.steps)})
    folds = defaultdict(list)
    for number, split in enumerate(splits):
        windows = shuffle_pictures(paired, split, config.seed) if config.pairs.shuffle else paired
        embeddings = unit_length(fit_targets(windows, split, config)[1].reshape(len(windows.pictures), -1))
        task = Task(windows, split.test, embeddings)
        folds["ridge"].append((task, ridge_codes(windows, split, embeddings, band)))
        if baseline >= _LEAST_BASELINE_SECONDS:
            before = replace(windows, x=windows.x[..., : round(baseline * windows.rate_hz)])
            folds["ridge_before_onset"].append((task, ridge_codes(before, split, embeddings, band)))
        if settings.steps and number < settings.encoder_folds:
            folds["encoder"].append(encoder_fold(shorter, windows, split))
    findings = {name: find(own, settings.permutations, config.seed) for name, own in folds.items()}
    mixed = any(split.mixed for split in splits)
    return PictureAudit(
        verdict="no-signal" if findings["ridge"].p > ALPHA else "confounded" if mixed else "decodable",
        findings=findings,
        mixed=mixed,
        permutations=settings.permutations,
        pictures=len(paired.pictures),
        windows=len(paired),
        people=len(paired.people),
        handling=tuple(paired.handling.sentences()),
    )


def run_picture_audit(config: ConfigDict, output: OutputFolder, eeg: Any) -> dict[str, Any]:
    windows = load_pairs(config.data, eeg)

    def write(folder: Path) -> None:
        write_json(folder / "config.json", config.to_dict())
        write_json(folder / "audit.json", document)
        write_picture_audit_report(folder, document, repeat_command("audit", public_config(config)))

    subject = content_hash(windows.x, windows.picture, gallery_of(windows).pixels, config.pairs.shuffle)
    with locked(output):
        output.claim(("audit.json", "config.json", "report.html"), subject=subject)
        document = picture_audit_document(audit_pictures(config, windows))
        output.publish(write)
    return document
