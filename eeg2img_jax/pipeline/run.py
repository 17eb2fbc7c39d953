"""One run from its config to its results."""

from typing import Any

import flax.linen as nn
from ml_collections import ConfigDict

from eeg2img_jax.decoders import ExtraLoss, decoder_of
from eeg2img_jax.encoders import encoder_of
from eeg2img_jax.evaluate.judges import check_available
from eeg2img_jax.evaluate.pair_run import judge_weights
from eeg2img_jax.evaluate.run import score_run
from eeg2img_jax.pipeline import notices
from eeg2img_jax.pipeline.duration import announce_duration
from eeg2img_jax.pipeline.fitting import fit_model
from eeg2img_jax.pipeline.inputs import InputCache
from eeg2img_jax.pipeline.job import Job
from eeg2img_jax.pipeline.results import draw_samples, write_results
from eeg2img_jax.pipeline.workdir import claim, is_finished, locked, settled
from eeg2img_jax.runtime import console, hosts
from eeg2img_jax.runtime.errors import UserError
from eeg2img_jax.runtime.files import read_json
from eeg2img_jax.runtime.outputs import OutputFolder


def check_job(job: Job) -> None:
    """Raises for whatever would stop the run later, and then claims the workdir."""
    if job.spec.paired and not encoder_of(job.spec).paired:
        raise UserError("data.paired takes encoder.model=contrastive, and no other. Use --config pairs.")
    encoder_of(job.spec).check(job.spec)
    if decoder := decoder_of(job.config):
        decoder.check(job.spec)
        if not job.spec.paired:
            check_available(job.config.eval)
        elif not decoder.shows_real_pictures:
            judge_weights(job.config.eval)
    hosts.on_first_process(lambda: claim(job.folder, job.config, job.hashes))


def finish_job(job: Job, report: bool) -> dict[str, Any]:
    """Does what is left of a checked job, and gives the contents of its scores.json."""
    needed = ["report.html"] * report
    if decoder_of(job.config):
        needed += ["samples.png"] + ["samples.npz"] * (not report)
    if hosts.on_any_process(hosts.is_first_process() and is_finished(job.folder, job.config, needed)):
        console.say(f"{job.workdir} is already finished.")
    else:
        fitted = fit_model(job)
        scores, evidence = score_run(fitted[2])
        samples = draw_samples(fitted[2], evidence.get("images"))
        hosts.on_first_process(
            lambda: job.folder.publish(
                lambda draft: write_results(draft, job, fitted, scores, evidence, samples, report)
            )
        )
    return hosts.json_from_first_process(
        hosts.on_first_process(lambda: read_json(job.workdir / "scores.json"))
    )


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
