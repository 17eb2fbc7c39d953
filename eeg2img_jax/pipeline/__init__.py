"""A whole run: read, train, score, report."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from ml_collections import ConfigDict

from eeg2img_jax.config import load_config, override
from eeg2img_jax.runtime import hosts, startup
from eeg2img_jax.runtime.outputs import OutputFolder

if TYPE_CHECKING:
    import flax.linen as nn

    from eeg2img_jax.decoders import ExtraLoss


def train_model(
    config: ConfigDict | str | Path,
    workdir: str | Path,
    *,
    eeg: Any = None,
    encoder: "nn.Module | None" = None,
    extra_loss: "ExtraLoss | None" = None,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Reads, trains, scores and reports, and returns what `scores.json` holds. The same call again resumes.

    `config` is a config, or the name of a preset or file. `eeg` replaces `data.eeg` with arrays or MNE
    objects. `encoder` is your own linen module, and `extra_loss` is added to the generator's loss.
    `overwrite` replaces whatever is in the way in `workdir`.
    """
    config = override(config, {}) if isinstance(config, ConfigDict) else load_config(config)
    startup.setup(config.gan.batch_size)
    hosts.choose_first_process(Path(workdir))
    # Only now: these imports start a thread, after which the allocator cannot be set.
    from eeg2img_jax.pipeline.run import run

    return run(config, OutputFolder(Path(workdir), "train", overwrite), eeg, encoder, extra_loss)
