"""The saved model: `model.json` and `weights.safetensors`, in a folder that can be moved."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Annotated, Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import msgspec
import numpy as np
import safetensors.numpy

from eeg2img_jax.config import override, stored_config
from eeg2img_jax.data.timing import Timing
from eeg2img_jax.decoders import Decoder, decoder_of
from eeg2img_jax.encoders import encoder_of
from eeg2img_jax.evaluate.pair_results import read_scores
from eeg2img_jax.runtime.errors import UserError
from eeg2img_jax.runtime.files import content_hash, read_json, write_json
from eeg2img_jax.saved.names import read_key
from eeg2img_jax.training.fit import Arrays, Spec, named_arrays, nested_params
from eeg2img_jax.training.fit import Params as Params

FORMAT = 2
_ENCODER, _CALIBRATION = "encoder/", "calibration/"  # all other arrays are the decoder's


@jax.tree_util.register_static
@dataclass(frozen=True, eq=False, kw_only=True)
class Model(Spec):
    """All about a trained model but its arrays. JAX treats it as a constant, so `jit` takes it as it is."""

    scores: dict[str, Any] = field(default_factory=dict)  # as in scores.json
    timing: Timing = field(default_factory=Timing)
    fingerprints: tuple[str, ...] = ()  # of the recordings that it was trained on

    @property
    def needs_onsets(self) -> bool:
        return self.timing.needs_onsets

    @property
    def decoder(self) -> Decoder | None:
        """None if it was trained without pictures."""
        return decoder_of(self.config)

    @property
    def noise_dim(self) -> int:
        return self.decoder.noise_dim(self) if self.decoder else 0

    @property
    def encoder(self) -> nn.Module | None:
        module = encoder_of(self).module
        return module(self.config["encoder"], len(self.classes)) if module else self.own_encoder

    @property
    def generator(self) -> nn.Module | None:
        return self.decoder.module(self) if self.decoder and self.decoder.module else None


@dataclass
class _Description:
    """model.json. Format 1 lacks the keys that have a default."""

    format: int
    classes: tuple[str, ...]
    channels: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]
    rate_hz: Annotated[float, msgspec.Meta(ge=1, le=1e5)]
    window: Annotated[int, msgspec.Meta(ge=1, le=10**8)]
    own_encoder: str
    checksum: str
    versions: dict[str, str]
    config: dict[str, Any]
    scores: dict[str, Any]
    people: tuple[str, ...] = ()
    timing: Timing = field(default_factory=Timing)
    fingerprints: tuple[str, ...] = ()

    def checksum_of(self, arrays: Arrays) -> str:
        shape = [float(self.rate_hz), self.window, len(self.channels), len(self.classes)]
        weights = (part for name in sorted(arrays) for part in (name, arrays[name]))
        return content_hash(*weights, *shape * (self.format > 1))


_SHARED = ("classes", "channels", "rate_hz", "window", "scores", "people", "timing", "fingerprints")


def _arrays(model: Model, params: Params) -> Arrays:
    arrays = {_ENCODER + name: array for name, array in encoder_of(model).save(params["encoder"]).items()}
    own = {name: value for name, value in params.items() if name not in ("encoder", "calibration")}
    arrays |= model.decoder.save(own) if model.decoder else {}
    return arrays | named_arrays({"calibration": params.get("calibration", {})})


def _params(model: Model, arrays: Arrays) -> Params:
    def under(prefix: str) -> Arrays:
        return {name.removeprefix(prefix): a for name, a in arrays.items() if name.startswith(prefix)}

    params = {"encoder": encoder_of(model).load(model, under(_ENCODER))}
    if calibration := under(_CALIBRATION):
        params["calibration"] = nested_params(model, calibration)
    own = {name: array for name, array in arrays.items() if not name.startswith((_ENCODER, _CALIBRATION))}
    return params | (model.decoder.load(model, own) if model.decoder else {})


def save_model(folder: Path, model: Model, params: Params, versions: dict[str, str]) -> str:
    """Returns the checksum. Of the user's own encoder only the class's name is stored."""
    arrays, own = _arrays(model, params), type(model.own_encoder).__name__ if model.own_encoder else ""
    facts = {name: getattr(model, name) for name in (*_SHARED, "config")}
    description = _Description(format=FORMAT, own_encoder=own, checksum="", versions=versions, **facts)
    description.checksum = description.checksum_of(arrays)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "weights.safetensors").write_bytes(safetensors.numpy.save(arrays))
    write_json(folder / "model.json", asdict(description))
    return description.checksum


def _check_shapes(model: Model, params: Params) -> None:
    """Traces the model without running it. Raises if the description does not fit the weights."""

    def through(params: Params, eeg: Any) -> Any:
        codes, logits = encoder_of(model).apply(model, params["encoder"], eeg, jnp.full(1, -1))
        if model.decoder:
            model.decoder.apply(model, params, codes, jnp.zeros((1, model.noise_dim)), None)
        return logits

    eeg = jax.ShapeDtypeStruct((1, len(model.channels), model.window), np.float32)
    try:
        fits = jax.eval_shape(through, params, eeg).shape[-1] == len(model.classes)
    except Exception:  # flax and JAX raise many kinds for a shape that does not fit
        fits = False
    if not fits:
        raise ValueError("the window, channels, classes or config in model.json do not fit the weights")


def load_model(path: str | Path, encoder: nn.Module | None = None) -> tuple[Model, Params]:
    """Opens a `model/` folder, or the workdir around one. Pass `encoder` if you trained your own module."""
    folder = Path(path) / "model" if (Path(path) / "model" / "model.json").is_file() else Path(path)
    if not (folder / "model.json").is_file():
        raise UserError(f"{path} holds no model.json. Name the model/ folder of a finished run.")
    try:
        plain = read_json(folder / "model.json")
        if plain["format"] > FORMAT:
            raise UserError(f"{folder} has model format {plain['format']}. Upgrade eeg2img-jax to open it.")
        found = msgspec.convert(plain, _Description)
        if found.own_encoder and encoder is None:
            raise UserError(
                f"{folder} was trained with your own encoder, {found.own_encoder}. "
                "Open it from Python: load_model(path, encoder=your_module)."
            )
        if encoder is not None and not found.own_encoder:
            raise UserError(f"{folder} was trained with a built-in encoder. Leave out `encoder`.")
        arrays = safetensors.numpy.load_file(folder / "weights.safetensors")
        if found.checksum_of(arrays) != found.checksum:
            raise ValueError("the weights, window, rate, channels or classes do not match the checksum")
        facts = {name: getattr(found, name) for name in _SHARED}
        read_scores(found.scores)
        key = read_key(folder, found.checksum)
        facts["people"] = tuple(key.people.get(name, name) for name in found.people)
        config = override(stored_config(found.config), key.config)
        model = Model(config=config.to_dict(), own_encoder=encoder, **facts)
        params = _params(model, arrays)
        _check_shapes(model, params)
    except (
        OSError,
        ValueError,
        KeyError,
        TypeError,
        msgspec.MsgspecError,
        safetensors.SafetensorError,
    ) as error:
        raise UserError(f"{folder} is damaged ({error}). Copy the whole model/ folder again.") from error
    return model, params
