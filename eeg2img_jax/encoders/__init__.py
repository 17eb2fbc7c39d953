"""EEG encoders: `module.apply(variables, x_uv, train=False)` gives `(code, logits)`."""

from typing import Any

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Float

from eeg2img_jax.encoders.cformer import CFormer
from eeg2img_jax.encoders.preprocess import BandPass, Signal, Standardise, TwoViews
from eeg2img_jax.encoders.published import EEGNet, ThoughtVizCNN
from eeg2img_jax.encoders.sourceformer import SourceFormer
from eeg2img_jax.models.layers import dense
from eeg2img_jax.runtime.errors import UserError

LEAST_SAMPLES = {"sourceformer": 16, "cformer": 8, "eegnet": 32, "thoughtviz": 30}


class Encoder(nn.Module):
    """Preprocessing, a network, and two dense layers. The first of those gives the code."""

    preprocess: Standardise | BandPass
    body: nn.Module
    code_size: int
    classes: int
    # Training preprocesses its windows once, not at each step. The weights are the same either way.
    takes_preprocessed: bool = False

    @nn.compact
    def __call__(
        self, x: Signal, train: bool = False
    ) -> tuple[Float[Array, "batch code"], Float[Array, "batch classes"]]:
        x = x if self.takes_preprocessed else self.preprocess(jnp.asarray(x, jnp.float32))
        hidden = nn.gelu(dense(self.code_size, name="code")(self.body(x, train)).astype(jnp.float32))
        # Mean 0 and deviation 1 within each code, like the noise that a generator usually gets.
        normalise = nn.LayerNorm(1e-5, use_bias=False, use_scale=False, use_fast_variance=False)
        code = normalise(hidden) if self.code_size > 2 else hidden
        return code, dense(self.classes, gain=0.1, name="logits")(code).astype(jnp.float32)


def build_encoder(settings: Any, classes: int) -> Encoder:
    """`settings` is the `encoder` section of a config, or a mapping with its keys."""
    model, size = settings["model"], (settings["width"], settings["depth"])
    band = settings["low_hz"], settings["high_hz"]
    preprocess, body = {
        "sourceformer": (TwoViews(*band), SourceFormer(*size)),
        "cformer": (Standardise(), CFormer(*size)),
        "eegnet": (BandPass(*band), EEGNet()),
        "thoughtviz": (Standardise(), ThoughtVizCNN()),
    }[model]
    return Encoder(preprocess, body, settings["code_size"], classes)  # type: ignore[arg-type]


def check_window(settings: Any, samples: int) -> None:
    model = settings["model"]
    if samples < LEAST_SAMPLES[model]:
        raise UserError(
            f"Windows of {samples} samples are too short for encoder.model={model}. "
            f"Set data.window to at least {LEAST_SAMPLES[model]}."
        )
