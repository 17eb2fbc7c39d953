"""Runs every variant with every seed, and writes the comparison."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from ml_collections import ConfigDict

from eeg2img_jax.ablate.paper_tables import paper_tables
from eeg2img_jax.ablate.statistics import Scores, paired_difference, summarise
from eeg2img_jax.ablate.tables import answer, make_tables, write_tables
from eeg2img_jax.config import override
from eeg2img_jax.config.ablation import Ablation
from eeg2img_jax.pipeline import notices
from eeg2img_jax.pipeline.inputs import InputCache
from eeg2img_jax.pipeline.run import check_job, finish_job
from eeg2img_jax.pipeline.stages import Job
from eeg2img_jax.pipeline.workdir import locked, publish, refuse_other_results
from eeg2img_jax.report import write_ablation_report, write_sheet
from eeg2img_jax.runtime import console, hosts, startup
from eeg2img_jax.runtime.files import content_hash, write_json

FORMAT = 1
_GRID_COLUMNS = 20


def _folder_name(variant: str) -> str:
    """A name that stays inside the workdir, and apart from other names where letter case is ignored."""
    plain = re.sub(r"[^a-z0-9_]+", "-", variant.lower())[:60]
    return plain if plain == variant else f"{plain.strip('-')}-{content_hash(variant)[:6]}"


def _jobs(ablation: Ablation, changes: Mapping[str, Any], workdir: Path) -> dict[str, list[Job]]:
    def seeded(config: ConfigDict) -> list[ConfigDict]:
        return [override(config, {"seed": config.seed + offset}) for offset in range(ablation.seeds)]

    configs = {
        name: seeded(override(ablation.base, {**own, **changes})) for name, own in ablation.variants.items()
    }
    inputs, runs = InputCache(), workdir / "variants"
    return {
        name: [
            Job(
                config,
                inputs.read(config),
                runs / _folder_name(name) / f"seed-{config.seed}",
                shared=workdir / "shared",
            )
            for config in variant
        ]
        for name, variant in configs.items()
    }


def _write_grid(path: Path, jobs: Mapping[str, list[Job]], caption: str) -> None:
    rows = []
    for name, (job, *_) in jobs.items():
        with np.load(job.workdir / "samples.npz") as samples:
            label, pixels = samples["label"], samples["pixels"]
        each = max(_GRID_COLUMNS // len(np.unique(label)), 1)
        shown = np.concatenate([np.flatnonzero(label == k)[:each] for k in np.unique(label)[:_GRID_COLUMNS]])
        rows.append((name, pixels[shown]))
    classes = ", ".join(job.inputs.windows.classes[k] for k in np.unique(label[shown]))
    write_sheet(path, rows, f"A column is one random test window; {each} for each of {classes}. {caption}")


def run_ablation(
    ablation: Ablation, workdir: str | Path, changes: Mapping[str, Any] | None = None, command: str = ""
) -> Scores:
    """Returns what `ablation.json` holds. `changes` apply to every variant. The same call again resumes."""
    startup.setup()
    workdir = Path(workdir)
    jobs = _jobs(ablation, changes or {}, workdir)
    # Seed by seed, so that an interrupted ablation has whole pairs.
    order = [(name, variant[index]) for index in range(ablation.seeds) for name, variant in jobs.items()]
    first = order[0][1]
    with locked(workdir):
        if not hosts.on_any_process((workdir / "variants").exists()):
            hosts.on_first_process(lambda: refuse_other_results(workdir))
        # Used folders come first, so that a changed config stops before any new folder is claimed.
        for _, job in sorted(order, key=lambda entry: not entry[1].workdir.exists()):
            check_job(job)
        notices.announce_devices(first.config)
        notices.announce_split(first.inputs.split)
        runs: dict[str, list[Scores]] = {name: [] for name in jobs}
        for number, (name, job) in enumerate(order, 1):
            console.say(f"Run {number} of {len(order)}: {name}, seed {job.config.seed}.")
            runs[name].append(finish_job(job, report=False))

        reference, split = next(iter(runs.values())), first.inputs.split
        variants = {
            name: {"changes": dict(ablation.variants[name]), "seeds": seeds, **summarise(seeds)}
            | ({} if seeds is reference else {"difference": paired_difference(seeds, reference)})
            for name, seeds in runs.items()
        }
        mixed = any(job.inputs.split.mixed for _, job in order)
        mark = f"{'MIXED split' if mixed else 'Split'} by {split.kind}: {split.description}"
        tables = make_tables(variants) + paper_tables(variants, first.config)
        result = {
            "format": FORMAT,
            "question": ablation.question,
            "answer": [*answer(variants), mark],
            "split": split.kind,
            "mixed": mixed,
            "split_description": split.description,
            "tables": [table | {"note": f"{table['note']} {mark}"} for table in tables],
            "variants": variants,
        }

        def write(folder: Path) -> None:
            write_json(folder / "ablation.json", result)
            write_tables(folder, result)
            _write_grid(folder / "grid.png", jobs, mark)
            write_ablation_report(folder, result, command)

        hosts.on_first_process(lambda: publish(workdir, write))
    return result
