"""One run: its config, its inputs and its folder."""

import inspect
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import flax.linen as nn
from ml_collections import ConfigDict

from eeg2img_jax.decoders import ExtraLoss
from eeg2img_jax.encoders import spec_for
from eeg2img_jax.pipeline.inputs import Inputs
from eeg2img_jax.runtime.files import content_hash
from eeg2img_jax.runtime.outputs import OutputFolder
from eeg2img_jax.training.fit import Spec
from eeg2img_jax.training.trainer import Trainer


@dataclass
class Job:
    """`shared` is a folder where runs that agree on a stage keep a single copy of it."""

    config: ConfigDict
    inputs: Inputs
    folder: OutputFolder
    encoder: nn.Module | None = None
    extra_loss: ExtraLoss | None = None
    shared: Path | None = None

    @property
    def workdir(self) -> Path:
        return self.folder.path

    @cached_property
    def spec(self) -> Spec:
        return spec_for(self.config.to_dict(), self.inputs.windows, self.encoder)

    @cached_property
    def trainer(self) -> Trainer:
        return Trainer(self.config, self.workdir, self.shared, self.inputs.hashes)

    @property
    def hashes(self) -> dict[str, str]:
        """Of all that shapes the weights beside the config."""
        own = {"encoder": _code_hash(self.encoder), "extra_loss": _code_hash(self.extra_loss)}
        return self.inputs.hashes | own


def _code_hash(own: Any) -> str:
    """Tells one user's module or function from another, by its settings and any source it has."""
    if own is None:
        return ""
    try:
        source = inspect.getsource(own if inspect.isroutine(own) else type(own))
    except (OSError, TypeError):
        source = ""
    return content_hash(re.sub(r" at 0x\w+", "", repr(own)), source)
