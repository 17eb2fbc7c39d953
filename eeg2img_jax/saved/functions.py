"""A trained model as pure functions. They take any leading axes, and work under `jit`, `vmap` and `grad`."""

import math
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float, Int, UInt8

from eeg2img_jax.decoders.gan.condition import CodeStatistics, make_condition
from eeg2img_jax.models.layers import to_pixels
from eeg2img_jax.runtime.errors import UserError
from eeg2img_jax.saved.model import Model, Params

Eeg = Float[ArrayLike, "*batch channels samples"]


def codes_and_logits(
    model: Model, params: Params, eeg_uv: Eeg
) -> tuple[Float[Array, "*batch code"], Float[Array, "*batch classes"]]:
    eeg, shape = jnp.asarray(eeg_uv, jnp.float32), (len(model.channels), model.window)
    if eeg.shape[-2:] != shape:
        raise UserError(
            f"This model takes windows of {shape[0]} channels × {shape[1]} samples, not {eeg.shape}. "
            f"Give µV at {model.rate_hz:g} Hz, with channels in the order of model.channels."
        )
    outputs: Any = model.encoder.apply(params["encoder"], eeg.reshape(-1, *shape), train=False)
    codes, logits = (part.astype(jnp.float32).reshape(*eeg.shape[:-2], -1) for part in outputs)
    return codes, logits


def encode(model: Model, params: Params, eeg_uv: Eeg) -> Float[Array, "*batch code"]:
    """The code of each window of raw EEG. All preprocessing is part of the encoder."""
    return codes_and_logits(model, params, eeg_uv)[0]


def classify(model: Model, params: Params, eeg_uv: Eeg) -> Float[Array, "*batch classes"]:
    """The probability of each of `model.classes`."""
    return jax.nn.softmax(codes_and_logits(model, params, eeg_uv)[1])


def generate(
    model: Model,
    params: Params,
    codes: Float[ArrayLike, "*batch code"],
    noise: Float[ArrayLike, "*batch noise"] | None = None,
    labels: Int[Array, "*batch"] | None = None,
) -> Float[Array, "*batch size size 3"]:
    """An image in [-1, 1] for each code.

    `noise` is standard normal, `model.noise_dim` values a code; left out, it is zero. `labels` matter only
    to a model that was trained with `gan.condition=true`.
    """
    statistics = CodeStatistics(**params["condition"])
    condition = make_condition(model.config["gan"]["condition"], statistics, jnp.asarray(codes), labels)
    batch = condition.shape[:-1]
    noise = jnp.broadcast_to(0.0 if noise is None else noise, (*batch, model.noise_dim))
    images: Any = model.generator.apply(
        params["generator"],
        condition.reshape(math.prod(batch), -1),
        noise.reshape(math.prod(batch), model.noise_dim),
    )
    return images.reshape(*batch, *images.shape[1:])


def draw_pixels(
    model: Model,
    params: Params,
    codes: Float[Array, "batch code"],
    noise_ids: Int[Array, "batch 2"],
    labels: Int[Array, " batch"] | None = None,
) -> UInt8[Array, "batch size size 3"]:
    """Images as bytes. Each one's noise follows from its own pair of integers, whatever else is drawn."""

    def noise_of(ids: Array) -> Array:
        return jax.random.normal(jax.random.fold_in(jax.random.key(ids[0]), ids[1]), (model.noise_dim,))

    return to_pixels(generate(model, params, codes, jax.vmap(noise_of)(noise_ids), labels))
