"""One run from its config to its results."""

import inspect
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import flax.linen as nn
import numpy as np
from ml_collections import ConfigDict

from eeg2img_jax.config import repeat_command
from eeg2img_jax.decoders.gan.step import ExtraLoss
from eeg2img_jax.encoders import check_window
from eeg2img_jax.evaluate import check_available
from eeg2img_jax.pipeline import notices
from eeg2img_jax.pipeline.inputs import InputCache
from eeg2img_jax.pipeline.scores import score_run
from eeg2img_jax.pipeline.stages import Job, train_stages
from eeg2img_jax.pipeline.workdir import claim, is_finished, locked, publish, versions
from eeg2img_jax.report import RunEvidence, Samples, write_run_report, write_samples
from eeg2img_jax.runtime import console, hosts
from eeg2img_jax.runtime.files import content_hash, read_json, write_json
from eeg2img_jax.saved.model import save_model
from eeg2img_jax.training import checkpoint

_SAMPLES_A_CLASS = 10


def _python_only(job: Job) -> str:
    given = {"eeg": job.inputs.from_python, "encoder": job.encoder, "extra_loss": job.extra_loss}
    names = ", ".join(f"{name}=" for name, value in given.items() if value)
    return f"\n# These keys alone do not repeat the run: it was started from Python, with {names}" * bool(
        names
    )


def _code_hash(own: Any) -> str:
    """Tells one user's module or function from another, by its settings and any source it has."""
    if own is None:
        return ""
    try:
        source = inspect.getsource(own if inspect.isroutine(own) else type(own))
    except (OSError, TypeError):
        source = ""
    return content_hash(re.sub(r" at 0x\w+", "", repr(own)), source)


def check_job(job: Job) -> None:
    """Raises for whatever would stop the run later, and then claims the workdir."""
    notices.check_losses(job.config)
    if job.encoder is None:
        check_window(job.config.encoder, job.inputs.windows.x.shape[-1])
    check_available(job.config.eval)
    used = any(checkpoint.saved_steps(folder) for folder in job.workdir.glob("checkpoints/*"))
    hashes = job.inputs.hashes | {
        "encoder": _code_hash(job.encoder),
        "extra_loss": _code_hash(job.extra_loss),
    }
    hosts.on_first_process(lambda: claim(job.workdir, job.config, hashes, used))


def finish_job(job: Job, report: bool) -> dict[str, Any]:
    """Does what is left of a checked job, and gives its scores."""
    config, windows, needed = (
        job.config,
        job.inputs.windows,
        ("samples.png", "report.html" if report else "samples.npz"),
    )
    if hosts.on_any_process(hosts.is_first_process() and is_finished(job.workdir, config, needed)):
        console.say(f"{job.workdir} is already finished.")
        return hosts.json_from_first_process(
            hosts.on_first_process(lambda: read_json(job.workdir / "scores.json"))
        )
    trained = train_stages(job)
    scores, evidence = score_run(job, trained)
    # The scored windows are in random order, so the first of each class are random too.
    label = windows.label[evidence.windows]
    shown = np.concatenate(
        [np.flatnonzero(label == k)[:_SAMPLES_A_CLASS] for k in range(len(windows.classes))]
    )
    chosen = evidence.windows[shown]
    samples = Samples(chosen, label[shown], evidence.judged[shown], trained.draw(chosen))

    def write(folder: Path) -> None:
        own_encoder = type(job.encoder).__name__ if job.encoder else ""
        save_model(
            folder / "model", replace(trained.model, scores=scores), trained.params, own_encoder, versions()
        )
        write_json(folder / "scores.json", scores)
        write_json(folder / "config.json", config.to_dict())
        write_samples(folder / "samples.png", samples, windows.classes, scores)
        if report:
            run = RunEvidence(
                config=config.to_dict(),
                command=repeat_command("train", config) + _python_only(job),
                scores=scores,
                history=job.history,
                windows=windows,
                split=job.inputs.split,
                codes=trained.codes,
                predicted=trained.predicted,
                samples=samples,
                images=evidence,
            )
            write_run_report(folder, run)
        else:
            np.savez(folder / "samples.npz", **samples._asdict())

    hosts.on_first_process(lambda: publish(job.workdir, write))
    return scores


def run(
    config: ConfigDict, workdir: Path, eeg: Any, encoder: nn.Module | None, extra_loss: ExtraLoss | None
) -> dict[str, Any]:
    job = Job(config, InputCache(eeg).read(config), workdir, encoder, extra_loss)
    with locked(job.workdir):
        check_job(job)
        notices.announce_devices(config)
        notices.announce_split(job.inputs.split)
        if not job.checkpoints("encoder").exists():
            notices.announce_duration(config, job.inputs, job.encoder_module)
        return finish_job(job, report=True)
