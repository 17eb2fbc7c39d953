"""The files that a finished run leaves in its workdir."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from eeg2img_jax.config import repeat_command
from eeg2img_jax.data.pairs import pictures_of
from eeg2img_jax.evaluate.images import ImageEvidence
from eeg2img_jax.evaluate.outcome import Outcome
from eeg2img_jax.evaluate.pair_results import PairScores
from eeg2img_jax.evaluate.pair_run import PairEvidence
from eeg2img_jax.evaluate.responses import class_responses
from eeg2img_jax.evaluate.results import RunScores
from eeg2img_jax.pipeline.job import Job
from eeg2img_jax.pipeline.workdir import versions
from eeg2img_jax.report import RunEvidence, Samples, pairs_files, write_run_report, write_samples
from eeg2img_jax.report.pairs_words import about_pictures
from eeg2img_jax.report.predictions import write_predictions
from eeg2img_jax.report.privacy import aliases, public_config
from eeg2img_jax.report.sheet import shown_classes
from eeg2img_jax.report.summary import scores_document
from eeg2img_jax.runtime.files import write_json
from eeg2img_jax.saved import names
from eeg2img_jax.saved.model import Model, Params, save_model

_SAMPLES_A_CLASS = 10


def draw_samples(outcome: Outcome, evidence: ImageEvidence | None) -> Samples | None:
    if not (evidence and outcome.drawing):
        return None
    # The scored windows are in random order, so the first of each class are random too.
    label = outcome.windows.label[evidence.windows]
    classes = shown_classes(label, len(outcome.windows.classes))
    shown = np.concatenate([np.flatnonzero(label == k)[:_SAMPLES_A_CLASS] for k in classes])
    chosen = evidence.windows[shown]
    return Samples(chosen, label[shown], evidence.judged[shown], outcome.drawing.draw(chosen))


def _command(job: Job) -> str:
    given = {"eeg": job.inputs.from_python, "encoder": job.encoder, "extra_loss": job.extra_loss}
    command = repeat_command("train", public_config(job.config))
    if own := ", ".join(f"{name}=" for name, value in given.items() if value):
        command += f"\n# These keys alone do not repeat the run: it was started from Python, with {own}"
    return command


def _write_pairs(
    folder: Path, job: Job, outcome: Outcome, scores: PairScores, found: PairEvidence, report: bool
) -> None:
    windows, parts, examples = outcome.windows, outcome.parts, found.examples
    stand_ins, config = aliases(windows, job.config), public_config(job.config).to_dict()
    pairs_files.write_ranks(folder / "predictions.csv", windows, parts, found)
    pairs_files.write_embeddings(
        folder / "embeddings.npz", outcome.codes, pictures_of(windows), windows.pictures, found.embeddings
    )
    pairs_files.write_examples(folder / "samples.png", examples, scores, about_pictures(config))
    if report:
        from eeg2img_jax.report.pairs_page import write_pairs_report  # matplotlib is slow to import

        public = stand_ins.scores(scores), job.trainer.history, stand_ins.windows(windows)
        write_pairs_report(folder, config, _command(job), *public, parts, examples)
    else:
        shown = examples.retrieved[:, 0] if examples.drawn is None else examples.drawn
        np.savez(folder / "samples.npz", seen=examples.seen, pixels=shown)


def write_results(
    folder: Path,
    job: Job,
    fitted: tuple[Model, Params, Outcome],
    scores: RunScores | PairScores,
    evidence: dict[str, Any],
    samples: Samples | None,
    report: bool,
) -> None:
    """`model/` and the report get stand-ins for names and paths. With no `report`, samples stay arrays."""
    (model, params, outcome), windows = fitted, job.inputs.windows
    stand_ins, config = aliases(windows, job.config), public_config(job.config).to_dict()
    public_windows = stand_ins.windows(windows)
    public_scores = stand_ins.scores(scores)  # type: ignore[type-var]  # each kind gives its own
    model = replace(model, config=config, people=public_windows.people, scores=scores_document(public_scores))
    write_json(folder / names.FILE, stand_ins.key(save_model(folder / "model", model, params, versions())))
    write_json(folder / "scores.json", scores_document(scores))
    write_json(folder / "config.json", job.config.to_dict())
    if isinstance(scores, PairScores):
        _write_pairs(folder, job, outcome, scores, evidence["retrieval"], report)
        return
    assert isinstance(public_scores, RunScores)
    part_of = {int(row): name for name, rows in outcome.parts.items() for row in rows}
    parts = [*map(part_of.get, range(len(windows)))]
    write_predictions(folder / "predictions.csv", windows, windows.classes, outcome.logits, parts)
    if samples:
        write_samples(folder / "samples.png", samples, windows.classes, scores)
    if report:
        run = RunEvidence(
            config=config,
            command=_command(job),
            scores=public_scores,
            history=job.trainer.history,
            windows=public_windows,
            parts=outcome.parts,
            codes=outcome.codes,
            predicted=outcome.predicted,
            responses=class_responses(windows, outcome.parts["train"], job.config.seed),
            samples=samples,
            images=evidence.get("images"),
        )
        write_run_report(folder, run)
    elif samples:
        np.savez(folder / "samples.npz", **samples._asdict())
