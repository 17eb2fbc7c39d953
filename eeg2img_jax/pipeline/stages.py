"""Trains the stages in order, and gives the model that they make."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import flax.linen as nn
import jax
import numpy as np
from clu import parameter_overview
from ml_collections import ConfigDict

from eeg2img_jax.decoders.gan.condition import fit_code_statistics, make_condition
from eeg2img_jax.decoders.gan.stage import Conditions, gan_recipe, gan_stage
from eeg2img_jax.decoders.gan.step import ExtraLoss
from eeg2img_jax.encoders import build_encoder
from eeg2img_jax.encoders.stage import encoder_stage
from eeg2img_jax.models.classifiers import ImageClassifier, LocalJudge
from eeg2img_jax.pipeline.inputs import Inputs
from eeg2img_jax.runtime import console, devices
from eeg2img_jax.runtime.errors import RunError
from eeg2img_jax.runtime.files import content_hash
from eeg2img_jax.saved import functions
from eeg2img_jax.saved.model import Model, Params
from eeg2img_jax.training.classifier import Classify, classifier_stage, frozen
from eeg2img_jax.training.keeper import Keeper
from eeg2img_jax.training.loop import Progress, Row, Stage

_MEMORY_KEYS = {
    "encoder": "encoder.batch_size or data.window",
    "classifier": "classifier.batch_size or data.image_size",
    "judge": "classifier.batch_size or data.image_size",
    "gan": "gan.batch_size, gan.width or data.image_size",
}


@dataclass
class Job:
    """One run. `shared` is a folder where runs that agree on a stage keep a single copy of it."""

    config: ConfigDict
    inputs: Inputs
    workdir: Path
    encoder: nn.Module | None = None
    extra_loss: ExtraLoss | None = None
    shared: Path | None = None
    history: list[Row] = field(default_factory=list)

    @property
    def encoder_module(self) -> nn.Module:
        return self.encoder or build_encoder(self.config.encoder, len(self.inputs.windows.classes))

    def checkpoints(self, stage: str) -> Path:
        if self.shared is None or stage == "gan":
            return self.workdir / "checkpoints" / stage
        config, hashes = self.config, self.inputs.hashes
        if stage == "encoder":
            causes = config.encoder.to_dict(), hashes["eeg"], self.inputs.split.kind
        else:
            causes = config.classifier.to_dict(), hashes["images"], config.data.image_size
        return self.shared / f"{stage}-{content_hash(config.seed, *causes)[:12]}"

    def run(self, stage: Stage) -> Progress:
        config = self.config
        keeper = Keeper(
            stage, self.checkpoints(stage.name), self.workdir, config.checkpoint_every, config.log_every
        )
        try:
            progress = keeper.run(config.seed)
        except (MemoryError, jax.errors.JaxRuntimeError) as error:
            if (
                isinstance(error, MemoryError)
                or "RESOURCE_EXHAUSTED" in str(error)
                or "Out of memory" in str(error)
            ):
                advice = f"Lower {_MEMORY_KEYS[stage.name]}, in a new workdir."
                raise RunError(f"The {stage.name} stage ran out of device memory. {advice}") from error
            raise
        self.history += progress.history
        return progress


@dataclass(frozen=True)
class Trained:
    model: Model
    params: Params
    codes: np.ndarray  # of every window
    predicted: np.ndarray
    draw: Callable[..., np.ndarray]  # (windows, repeat=0) -> pixels
    classifier: Classify
    local_judge: Classify | None
    facts: dict[str, Any]  # by network: its size, and the step that was kept


def _facts(progress: Progress) -> dict[str, int]:
    parameters = parameter_overview.count_parameters(progress.weights["params"])
    return {"parameters": int(parameters), "kept_step": progress.kept["step"]}


def _shuffled_within_parts(job: Job) -> np.ndarray:
    """For each window, a random window of the same part of the split."""
    split, random = job.inputs.split, np.random.default_rng(job.config.seed)
    partner = np.arange(len(job.inputs.windows))
    for part in (split.train, split.validation, split.test):
        partner[part] = random.permutation(part)
    return partner


def train_stages(job: Job) -> Trained:
    config, windows, split, images = (
        job.config,
        job.inputs.windows,
        job.inputs.split,
        job.inputs.training_images,
    )
    classes = len(windows.classes)
    model = Model(
        job.encoder_module,
        gan_recipe(config, classes).generator,
        windows.classes,
        windows.channels,
        windows.rate_hz,
        windows.x.shape[-1],
        config.to_dict(),
        scores={},
    )
    encoder = job.run(encoder_stage(config, windows, split, job.encoder))
    params: Params = {"encoder": encoder.weights}
    codes, logits = devices.map_batches(
        partial(functions.codes_and_logits, model), params, windows.x, batch_size=256
    )
    predicted = logits.argmax(-1)
    console.say(f"Encoder accuracy on test windows: {(predicted == windows.label)[split.test].mean():.1%}.")

    classifier = job.run(classifier_stage(config, "classifier", ImageClassifier(classes), images))
    local_judge = None
    if not config.eval.pretrained:
        judge = job.run(classifier_stage(config, "judge", LocalJudge(classes), images))
        local_judge = frozen(LocalJudge(classes), judge.weights)

    statistics = fit_code_statistics(codes[split.train], logits[split.train])
    given = codes[_shuffled_within_parts(job)] if config.gan.condition == "shuffled" else codes
    conditions = np.asarray(
        jax.jit(partial(make_condition, config.gan.condition))(statistics, given, windows.label)
    )
    # Under `true` and `shuffled`, the encoder's answer for a window is not what the generator is given.
    by_label = config.gan.target == "label" or config.gan.condition in ("true", "shuffled")
    targets = windows.label if by_label else predicted
    training, validation = (
        Conditions(conditions[part], targets[part])
        for part in (split.train, split.validation if len(split.validation) else split.train)
    )
    gan = job.run(gan_stage(config, training, validation, images, classifier.weights, job.extra_loss))
    params |= {"condition": statistics._asdict(), "generator": gan.weights}
    draw_batches = devices.batched(partial(functions.draw_pixels, model), params, batch_size=64)

    def draw(indices: np.ndarray, repeat: int = 0) -> np.ndarray:
        noise_ids = np.stack([np.full(len(indices), config.seed + 1000 * repeat), indices], 1).astype(
            np.uint32
        )
        return draw_batches(given[indices], noise_ids, windows.label[indices])

    facts = {"encoder": _facts(encoder), "classifier": _facts(classifier), "generator": _facts(gan)}
    paper_classifier = frozen(ImageClassifier(classes), classifier.weights)
    return Trained(model, params, codes, predicted, draw, paper_classifier, local_judge, facts)
