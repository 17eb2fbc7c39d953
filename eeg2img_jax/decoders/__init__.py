"""From a code to a picture. `config/parts.py` names every decoder."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import flax.linen as nn
import numpy as np
from jaxtyping import Array, Float, Int
from ml_collections import ConfigDict

from eeg2img_jax.config.parts import DECODERS
from eeg2img_jax.data.records import ImageSet, Split
from eeg2img_jax.models.convolution import Images
from eeg2img_jax.training.fit import Arrays, Fit, Params, Spec, named_arrays, nested_params

if TYPE_CHECKING:
    from eeg2img_jax.training.trainer import Trainer

Codes = Float[Array, "batch code"]
Noise = Float[Array, "batch noise"]
Labels = Int[Array, " batch"]
# (generated images, real images of the same classes, classes) -> one value an example
ExtraLoss = Callable[[Images, Images, Labels], Float[Array, " batch"]]


@dataclass(frozen=True)
class Material:
    """What a decoder learns from. The test windows of `split` may shape nothing."""

    codes: Float[np.ndarray, "windows code"]
    logits: Float[np.ndarray, "windows classes"]
    label: Int[np.ndarray, " windows"]
    split: Split
    images: ImageSet  # the training part; of pairs, the whole gallery as one class
    extra_loss: ExtraLoss | None = None
    picture: Int[np.ndarray, " windows"] | None = None  # into `images`, if each window has its own
    person: Int[np.ndarray, " windows"] | None = None


@dataclass(frozen=True)
class DecoderFit(Fit):
    """`params` stand beside the model's "encoder", under names of the decoder's choosing."""

    control: str = ""  # "true" or "shuffled" if the pictures do not follow from their windows' EEG
    code_of: Int[np.ndarray, " windows"] | None = None  # whose code each window is drawn from, if not its own


@dataclass(frozen=True)
class Decoder:
    """`apply` is pure, and gives images in [-1, 1]. It gets the true classes where they are known."""

    fit: Callable[["Trainer", Spec, Material], DecoderFit]
    apply: Callable[[Spec, Params, Codes, Noise, Labels | None], Images]
    save: Callable[[Params], Arrays] = named_arrays
    load: Callable[[Spec, Arrays], Params] = nested_params
    noise_dim: Callable[[Spec], int] = lambda spec: 0
    settle: Callable[[ConfigDict], ConfigDict] = lambda config: config  # the config that can really run
    check: Callable[[Spec], None] = lambda spec: None  # raises for what would stop `fit`
    flops: Callable[[Spec], float] = lambda spec: 0.0  # of `fit`, roughly
    module: Callable[[Spec], nn.Module] | None = None
    shows_real_pictures: bool = False


def decoder_of(config: Any) -> Decoder | None:
    """None for a run without pictures. `config` is a config or a nested dict."""
    has_pictures = config["data"]["images"] or config["data"]["paired"]
    return DECODERS[config["decoder"]["model"]].load() if has_pictures else None
