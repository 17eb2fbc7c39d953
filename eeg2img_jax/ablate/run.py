"""Runs every variant with every seed, and writes the comparison."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from eeg2img_jax.config import override
from eeg2img_jax.config.ablation import Ablation
from eeg2img_jax.decoders import decoder_of
from eeg2img_jax.evaluate.comparison import compare
from eeg2img_jax.evaluate.pair_results import PairScores, read_scores
from eeg2img_jax.evaluate.results import RunScores
from eeg2img_jax.pipeline import notices
from eeg2img_jax.pipeline.inputs import InputCache
from eeg2img_jax.pipeline.job import Job
from eeg2img_jax.pipeline.run import check_job, finish_job
from eeg2img_jax.pipeline.workdir import earlier_run, locked, settled
from eeg2img_jax.report import write_ablation_report, write_sheet
from eeg2img_jax.report.ablation_tables import ablation_document, write_tables
from eeg2img_jax.report.privacy import public_command
from eeg2img_jax.runtime import console, hosts, startup
from eeg2img_jax.runtime.files import content_hash, write_json
from eeg2img_jax.runtime.outputs import OutputFolder

_GRID_COLUMNS = 20
_RESULTS = (*(f"ablation.{kind}" for kind in ("json", "csv", "md", "tex")), "grid.png", "report.html")


def _folder_name(variant: str) -> str:
    """A name that stays inside the workdir, and apart from other names where letter case is ignored."""
    plain = re.sub(r"[^a-z0-9_]+", "-", variant.lower())[:60]
    return plain if plain == variant else f"{plain.strip('-')}-{content_hash(variant)[:6]}"


def _jobs(ablation: Ablation, changes: Mapping[str, Any], output: OutputFolder) -> dict[str, list[Job]]:
    inputs, jobs = InputCache(), dict[str, list[Job]]()
    for name, own in ablation.variants.items():
        base = override(ablation.base, {**own, **changes})
        for seed in range(base.seed, base.seed + ablation.seeds):
            workdir = output.path / "variants" / _folder_name(name) / f"seed-{seed}"
            config = settled(override(base, {"seed": seed}), workdir)
            folder = OutputFolder(workdir, "train", output.overwrite)
            jobs.setdefault(name, []).append(
                Job(config, inputs.read(config), folder, shared=output.path / "shared")
            )
    return jobs


def _claim(output: OutputFolder) -> None:
    began = any(map(earlier_run, output.path.glob("variants/*/seed-*")))
    # Release 0.1.0 wrote all its results together, at the end.
    ended = all((output.path / name).exists() for name in _RESULTS)
    output.claim(_RESULTS * ended, ("variants", "shared"), earlier=began)
    output.claim(_RESULTS)


def _write_pair_grid(path: Path, jobs: Mapping[str, Job], caption: str) -> None:
    rows, seen = [], None
    for name, job in jobs.items():
        with np.load(job.workdir / "samples.npz") as samples:
            if seen is None or not np.array_equal(seen, samples["seen"]):
                rows.append(("Seen", seen := samples["seen"]))
            rows.append((name, samples["pixels"]))
    write_sheet(path, rows, f"A column is a random test picture, from pooled repeats. {caption}")


def _write_grid(path: Path, jobs: Mapping[str, Job], caption: str) -> None:
    rows = []
    for name, job in jobs.items():
        with np.load(job.workdir / "samples.npz") as samples:
            label, pixels = samples["label"], samples["pixels"]
        each = max(_GRID_COLUMNS // len(np.unique(label)), 1)
        shown = np.concatenate([np.flatnonzero(label == k)[:each] for k in np.unique(label)[:_GRID_COLUMNS]])
        rows.append((name, pixels[shown]))
    classes = ", ".join(job.inputs.windows.classes[k] for k in np.unique(label[shown]))
    write_sheet(path, rows, f"A column is one random test window; {each} for each of {classes}. {caption}")


def run_ablation(
    ablation: Ablation,
    workdir: str | Path,
    changes: Mapping[str, Any] | None = None,
    command: str = "",
    overwrite: bool = False,
) -> dict[str, Any]:
    """Returns what `ablation.json` holds. `changes` apply to every variant. The same call again resumes."""
    startup.setup(override(ablation.base, changes or {}).gan.batch_size)
    workdir = Path(workdir)
    output = OutputFolder(workdir, "ablate", overwrite)
    jobs = _jobs(ablation, changes or {}, output)
    # Seed by seed, so that an interrupted ablation has whole pairs.
    order = [(name, variant[index]) for index in range(ablation.seeds) for name, variant in jobs.items()]
    first = order[0][1]
    with locked(output):
        hosts.on_first_process(lambda: _claim(output))
        # Used folders come first, so that a changed config stops before any new folder is claimed.
        for _, job in sorted(order, key=lambda entry: not entry[1].workdir.exists()):
            check_job(job)
        notices.announce_devices(first.config)
        notices.announce_split(first.inputs.split)
        runs: dict[str, list[RunScores | PairScores]] = {name: [] for name in jobs}
        for number, (name, job) in enumerate(order, 1):
            console.say(f"Run {number} of {len(order)}: {name}, seed {job.config.seed}.")
            runs[name].append(read_scores(finish_job(job, report=False)))

        variants = compare(runs, ablation.variants)
        result = ablation_document(ablation.question, variants, first.config.data.image_size)
        drawn = {name: seeds[0] for name, seeds in jobs.items() if decoder_of(seeds[0].config)}

        def write(folder: Path) -> None:
            write_json(folder / "ablation.json", result)
            write_tables(folder, result, variants)
            if drawn:
                (_write_pair_grid if first.spec.paired else _write_grid)(
                    folder / "grid.png", drawn, result["answer"][-1]
                )
            write_ablation_report(
                folder, result, command if first.config.report.names else public_command(command)
            )

        hosts.on_first_process(lambda: output.publish(write))
    return result
