"""One run from its config to its results."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import flax.linen as nn
import numpy as np
from ml_collections import ConfigDict

from eeg2img_jax.config import repeat_command
from eeg2img_jax.decoders import ExtraLoss, decoder_of
from eeg2img_jax.encoders import encoder_of
from eeg2img_jax.evaluate import check_available
from eeg2img_jax.pipeline import notices
from eeg2img_jax.pipeline.duration import announce_duration
from eeg2img_jax.pipeline.fitting import fit_model
from eeg2img_jax.pipeline.inputs import InputCache
from eeg2img_jax.pipeline.job import Job
from eeg2img_jax.pipeline.scores import score_run
from eeg2img_jax.pipeline.workdir import claim, is_finished, locked, settled, versions
from eeg2img_jax.report import RunEvidence, Samples, write_run_report, write_samples
from eeg2img_jax.runtime import console, hosts
from eeg2img_jax.runtime.files import read_json, write_json
from eeg2img_jax.runtime.outputs import OutputFolder
from eeg2img_jax.saved.model import save_model

_SAMPLES_A_CLASS = 10


def _python_only(job: Job) -> str:
    given = {"eeg": job.inputs.from_python, "encoder": job.encoder, "extra_loss": job.extra_loss}
    names = ", ".join(f"{name}=" for name, value in given.items() if value)
    return f"\n# These keys alone do not repeat the run: it was started from Python, with {names}" * bool(
        names
    )


def check_job(job: Job) -> None:
    """Raises for whatever would stop the run later, and then claims the workdir."""
    encoder_of(job.spec).check(job.spec)
    if decoder := decoder_of(job.config):
        decoder.check(job.spec)
        check_available(job.config.eval)
    hosts.on_first_process(lambda: claim(job.folder, job.config, job.hashes))


def finish_job(job: Job, report: bool) -> dict[str, Any]:
    """Does what is left of a checked job, and gives its scores."""
    config, windows, needed = (
        job.config,
        job.inputs.windows,
        ("samples.png", "report.html" if report else "samples.npz"),
    )
    if hosts.on_any_process(hosts.is_first_process() and is_finished(job.folder, config, needed)):
        console.say(f"{job.workdir} is already finished.")
        return hosts.json_from_first_process(
            hosts.on_first_process(lambda: read_json(job.workdir / "scores.json"))
        )
    model, params, outcome = fit_model(job)
    scores, evidence = score_run(job, outcome)
    assert outcome.drawing
    # The scored windows are in random order, so the first of each class are random too.
    label = windows.label[evidence.windows]
    shown = np.concatenate(
        [np.flatnonzero(label == k)[:_SAMPLES_A_CLASS] for k in range(len(windows.classes))]
    )
    chosen = evidence.windows[shown]
    samples = Samples(chosen, label[shown], evidence.judged[shown], outcome.drawing.draw(chosen))

    def write(folder: Path) -> None:
        save_model(folder / "model", replace(model, scores=scores), params, versions())
        write_json(folder / "scores.json", scores)
        write_json(folder / "config.json", config.to_dict())
        write_samples(folder / "samples.png", samples, windows.classes, scores)
        if report:
            run = RunEvidence(
                config=config.to_dict(),
                command=repeat_command("train", config) + _python_only(job),
                scores=scores,
                history=job.trainer.history,
                windows=windows,
                split=job.inputs.split,
                codes=outcome.codes,
                predicted=outcome.predicted,
                samples=samples,
                images=evidence,
            )
            write_run_report(folder, run)
        else:
            np.savez(folder / "samples.npz", **samples._asdict())

    hosts.on_first_process(lambda: job.folder.publish(write))
    return scores


def run(
    config: ConfigDict,
    folder: OutputFolder,
    eeg: Any,
    encoder: nn.Module | None,
    extra_loss: ExtraLoss | None,
) -> dict[str, Any]:
    config = settled(config, folder.path)
    job = Job(config, InputCache(eeg).read(config), folder, encoder, extra_loss)
    with locked(folder):
        check_job(job)
        notices.announce_devices(config)
        notices.announce_split(job.inputs.split)
        if not (folder.path / "checkpoints").exists():
            announce_duration(job.spec)
        return finish_job(job, report=True)
