"""Encoders that are one network, trained by gradient descent: ours, the paper's and its baselines'."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from eeg2img_jax.data.records import Split, Windows
from eeg2img_jax.encoders import CodesAndLogits, Eeg, Encoder, EncoderFit, Person, encoder_of
from eeg2img_jax.encoders.cformer import CFormer
from eeg2img_jax.encoders.preprocess import BandPass, Signal, Standardise, TwoViews, check_window
from eeg2img_jax.encoders.published import EEGNet, ThoughtVizCNN
from eeg2img_jax.encoders.sourceformer import SourceFormer
from eeg2img_jax.models.layers import dense
from eeg2img_jax.training.cost import forward_flops
from eeg2img_jax.training.fit import Params, Spec

if TYPE_CHECKING:
    from eeg2img_jax.training.trainer import Trainer


class NetworkEncoder(nn.Module):
    """Preprocessing, a network, and two dense layers. The first of those gives the code."""

    preprocess: Standardise | BandPass
    body: nn.Module
    code_size: int
    classes: int
    # Training preprocesses its windows once, not at each step. The weights are the same either way.
    takes_preprocessed: bool = False
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(
        self, x: Signal, train: bool = False
    ) -> tuple[Float[Array, "batch code"], Float[Array, "batch classes"]]:
        x = jnp.asarray(x, jnp.float32)
        x = x if self.takes_preprocessed else self.preprocess(x)
        hidden = nn.gelu(
            dense(self.code_size, name="code", dtype=self.dtype)(self.body(x, train)).astype(jnp.float32)
        )
        # Mean 0 and deviation 1 within each code, like the noise that a generator usually gets.
        normalise = nn.LayerNorm(1e-5, use_bias=False, use_scale=False, use_fast_variance=False)
        code = normalise(hidden) if self.code_size > 2 else hidden
        return code, dense(self.classes, gain=0.1, name="logits", dtype=self.dtype)(code).astype(jnp.float32)


def module_of(spec: Spec) -> nn.Module:
    build = encoder_of(spec).module
    module = build(spec.config["encoder"], len(spec.classes)) if build else spec.own_encoder
    assert module is not None, "this encoder is no linen module"
    return module


def _fit(trainer: "Trainer", spec: Spec, windows: Windows, split: Split) -> EncoderFit:
    from eeg2img_jax.encoders.stage import encoder_stage, trains_on_validation  # optax, which `apply` spares

    config = trainer.config
    causes = config.encoder.to_dict(), trainer.hashes.get("eeg"), trainer.hashes.get("split")
    fit = trainer.run(encoder_stage(config, windows, split, spec.own_encoder), causes)
    return EncoderFit(**vars(fit), trained_on_validation=trains_on_validation(config.encoder, split))


def _apply(spec: Spec, params: Params, eeg_uv: Eeg, person: Person) -> CodesAndLogits:
    outputs: Any = module_of(spec).apply(params, eeg_uv, train=False)
    return outputs


def _flops(spec: Spec) -> float:
    settings, example = spec.config["encoder"], np.zeros((1, len(spec.channels), spec.window), np.float32)
    return 6 * settings["steps"] * settings["batch_size"] * forward_flops(module_of(spec), example)


def _band(settings: Any) -> tuple[float, float]:
    """By default it ends below the mains, which a network's short filters cannot cut out."""
    return settings["low_hz"], settings["high_hz"] or BandPass.high_hz


def _network(layers: Callable[[Any], tuple[Any, nn.Module]], least_samples: int) -> Encoder:
    """`layers` gives the preprocessing and the body from the `encoder` keys."""

    def check(spec: Spec) -> None:
        check_window(spec.config["encoder"]["model"], spec.window, least_samples)

    def module(settings: Any, classes: int) -> nn.Module:
        return NetworkEncoder(*layers(settings), settings["code_size"], classes)

    return Encoder(_fit, _apply, check=check, flops=_flops, module=module)


SOURCEFORMER = _network(lambda keys: (TwoViews(*_band(keys)), SourceFormer(keys["width"], keys["depth"])), 16)
CFORMER = _network(lambda keys: (Standardise(), CFormer(keys["width"], keys["depth"])), 8)
EEGNET = _network(lambda keys: (BandPass(*_band(keys)), EEGNet()), 32)
THOUGHTVIZ = _network(lambda keys: (Standardise(), ThoughtVizCNN()), 30)
OWN = Encoder(_fit, _apply)  # for `Spec.own_encoder`
