"""Runs the stages of one run, each once, with its checkpoints and logs."""

from dataclasses import dataclass, field
from pathlib import Path

import jax
from clu import parameter_overview
from ml_collections import ConfigDict

from eeg2img_jax.runtime.errors import RunError
from eeg2img_jax.runtime.files import content_hash
from eeg2img_jax.training.fit import Fit
from eeg2img_jax.training.keeper import Keeper
from eeg2img_jax.training.loop import Progress, Row, Stage, run_stage


@dataclass
class Trainer:
    """With no `workdir` nothing is written. In `shared`, runs that agree on a stage keep one copy of it."""

    config: ConfigDict
    workdir: Path | None = None
    shared: Path | None = None
    hashes: dict[str, str] = field(default_factory=dict)  # of the inputs: "eeg", "split" and "images"
    history: list[Row] = field(default_factory=list)
    _fits: dict[str, Fit] = field(default_factory=dict)

    def run(self, stage: Stage, causes: tuple[object, ...] = ()) -> Fit:
        """`causes` is all that the result depends on but the seed, as JSON. It lets runs share the stage."""
        if stage.name not in self._fits:
            progress = self._train(stage, causes)
            self.history += progress.history
            parameters = int(parameter_overview.count_parameters(progress.weights["params"]))
            self._fits[stage.name] = Fit(progress.weights, parameters, stage.steps, progress.kept["step"])
        return self._fits[stage.name]

    def _keeper(self, stage: Stage, causes: tuple[object, ...], workdir: Path) -> Keeper:
        config, folder = self.config, workdir / "checkpoints" / stage.name
        if self.shared and causes:
            folder = (
                self.shared
                / f"{stage.name}-{content_hash(config.seed, *causes, *{config.dtype} - {'auto'})[:12]}"
            )
        return Keeper(stage, folder, workdir, config.checkpoint_every, config.log_every)

    def _train(self, stage: Stage, causes: tuple[object, ...]) -> Progress:
        try:
            if self.workdir is None:
                return run_stage(stage, self.config.seed, from_host=self.config.feed_from_host)
            return self._keeper(stage, causes, self.workdir).run(self.config.seed, self.config.feed_from_host)
        except (MemoryError, jax.errors.JaxRuntimeError) as error:
            marks = ("RESOURCE_EXHAUSTED", "Out of memory")
            if isinstance(error, MemoryError) or any(mark in str(error) for mark in marks):
                advice = f"Lower {stage.memory_keys}, in a new workdir."
                raise RunError(f"The {stage.name} stage ran out of device memory. {advice}") from error
            raise
