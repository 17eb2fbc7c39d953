"""From a window of EEG to a code and to a logit for each class. `config/parts.py` names every encoder."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import flax.linen as nn
import jax
import numpy as np
from jaxtyping import Array, Float, Int

from eeg2img_jax.config.parts import ENCODERS
from eeg2img_jax.data.records import Split, Windows
from eeg2img_jax.runtime.errors import UserError
from eeg2img_jax.training.fit import Arrays, Fit, Params, Spec, named_arrays, nested_params

if TYPE_CHECKING:
    from eeg2img_jax.training.trainer import Trainer

Eeg = Float[Array, "batch channels samples"]  # raw, in µV
Person = Int[Array, " batch"]  # into `Spec.people`; -1 if not told
CodesAndLogits = tuple[Float[Array, "batch code"], Float[Array, "batch classes"]]


@dataclass(frozen=True)
class EncoderFit(Fit):
    trained_on_validation: bool = False
    # Windows outside the test part, with logits from weights that had not seen them. They set the
    # temperature of the probabilities. None stands for the validation part, unless that was trained on.
    held_out: tuple[Int[np.ndarray, " held"], Float[np.ndarray, "held classes"]] | None = None
    calibrated: bool = False  # `apply` needs no temperature
    counts: dict[str, int] = field(default_factory=dict)  # faults of the signal that were handled, by kind


@dataclass(frozen=True, kw_only=True)
class PairFit(EncoderFit):
    """Of an encoder whose code lies near the picture seen."""

    embeddings: Float[np.ndarray, "pictures code"]  # of all `Windows.pictures`
    mix: dict[str, float]  # the weight of each target


@dataclass(frozen=True)
class Encoder:
    """`apply` is pure. `fit` may use the test windows for nothing."""

    fit: Callable[["Trainer", Spec, Windows, Split], EncoderFit]
    apply: Callable[[Spec, Params, Eeg, Person], CodesAndLogits]
    save: Callable[[Params], Arrays] = named_arrays
    load: Callable[[Spec, Arrays], Params] = nested_params
    check: Callable[[Spec], None] = lambda spec: None  # raises for what would stop `fit`
    flops: Callable[[Spec], float] = lambda spec: 0.0  # of `fit`, roughly
    module: Callable[[Any, int], nn.Module] | None = None  # from the `encoder` keys and the classes
    paired: bool = False  # it learns from each trial's own picture, and `fit` gives a `PairFit`


def encoder_of(spec: Spec) -> Encoder:
    if spec.own_encoder is not None:
        from eeg2img_jax.encoders.networks import OWN

        return OWN
    return ENCODERS[spec.config["encoder"]["model"]].load()


def apply_encoder(spec: Spec, params: Params, eeg_uv: Eeg, person: Person) -> CodesAndLogits:
    # By default accelerators multiply with too few bits for EEG beside its drift, and would answer otherwise.
    with jax.default_matmul_precision("highest"):
        codes, logits = encoder_of(spec).apply(spec, params, eeg_uv, person)
    return codes.astype(np.float32), logits.astype(np.float32)


def spec_for(config: dict[str, Any], windows: Windows, own_encoder: nn.Module | None = None) -> Spec:
    return Spec(
        config=config,
        classes=() if config["data"]["paired"] else windows.classes,
        channels=windows.channels,
        rate_hz=windows.rate_hz,
        window=windows.x.shape[-1],
        people=windows.people,
        own_encoder=own_encoder,
    )


def build_encoder(settings: Any, classes: int) -> nn.Module:
    """`settings` is the `encoder` section of a config, or a mapping with its keys."""
    module = ENCODERS[settings["model"]].load().module
    if module is None:
        raise UserError(f"encoder.model={settings['model']} is no linen module. Use `encode` with a model.")
    return module(settings, classes)
