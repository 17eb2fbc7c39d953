"""The saved model: `model.json` and `weights.safetensors`, in a folder that can be moved."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import flax.linen as nn
import jax
import numpy as np
import safetensors.numpy
from flax.traverse_util import flatten_dict, unflatten_dict

from eeg2img_jax.decoders.gan.generators import GENERATORS
from eeg2img_jax.encoders import build_encoder
from eeg2img_jax.runtime.errors import UserError
from eeg2img_jax.runtime.files import content_hash, read_json, write_json

FORMAT = 1
# "encoder" and "generator" hold those modules' variables, and "condition" the code's statistics.
Params = dict[str, Any]


@jax.tree_util.register_static
@dataclass(frozen=True, eq=False)
class Model:
    """All about a trained model but its arrays. JAX treats it as a constant, so `jit` takes it as it is."""

    encoder: nn.Module
    generator: nn.Module
    classes: tuple[str, ...]
    channels: tuple[str, ...]
    rate_hz: float
    window: int  # samples
    config: dict[str, Any]  # nested, as in config.json
    scores: dict[str, Any]  # as in scores.json

    @property
    def noise_dim(self) -> int:
        return self.config["gan"]["noise_dim"]


def _checksum(arrays: dict[str, np.ndarray]) -> str:
    return content_hash(*(part for name in sorted(arrays) for part in (name, arrays[name])))


def save_model(
    folder: Path, model: Model, params: Params, own_encoder: str, versions: dict[str, str]
) -> None:
    """`own_encoder` names the user's encoder class, if there is one. Its code is never stored."""
    arrays = {name: np.array(array, order="C") for name, array in flatten_dict(params, sep="/").items()}
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "weights.safetensors").write_bytes(safetensors.numpy.save(arrays))
    facts = {name: getattr(model, name) for name in ("classes", "channels", "rate_hz", "window")}
    write_json(
        folder / "model.json",
        {
            "format": FORMAT,
            **facts,
            "own_encoder": own_encoder,
            "checksum": _checksum(arrays),
            "versions": versions,
            "config": model.config,
            "scores": model.scores,
        },
    )


def load_model(path: str | Path, encoder: nn.Module | None = None) -> tuple[Model, Params]:
    """Opens a `model/` folder, or the workdir around one. Pass `encoder` if you trained your own module."""
    folder = Path(path) / "model" if (Path(path) / "model" / "model.json").is_file() else Path(path)
    if not (folder / "model.json").is_file():
        raise UserError(f"{path} holds no model.json. Name the model/ folder of a finished run.")
    try:
        facts = read_json(folder / "model.json")
        if facts["format"] > FORMAT:
            raise UserError(f"{folder} has model format {facts['format']}. Upgrade eeg2img-jax to open it.")
        if facts["own_encoder"] and encoder is None:
            raise UserError(
                f"{folder} was trained with your own encoder, {facts['own_encoder']}. "
                "Open it from Python: load_model(path, encoder=your_module)."
            )
        if encoder is not None and not facts["own_encoder"]:
            raise UserError(f"{folder} was trained with a built-in encoder. Leave out `encoder`.")
        arrays = safetensors.numpy.load_file(folder / "weights.safetensors")
        if _checksum(arrays) != facts["checksum"]:
            raise ValueError("the weights do not match their checksum")
        config, classes = facts["config"], tuple(facts["classes"])
        model = Model(
            encoder or build_encoder(config["encoder"], len(classes)),
            GENERATORS[config["gan"]["generator"]](config["gan"]["width"], config["data"]["image_size"]),
            classes,
            tuple(facts["channels"]),
            facts["rate_hz"],
            facts["window"],
            config,
            facts["scores"],
        )
    except (OSError, ValueError, KeyError, TypeError, safetensors.SafetensorError) as error:
        raise UserError(f"{folder} is damaged ({error}). Copy the whole model/ folder again.") from error
    return model, unflatten_dict(arrays, sep="/")
