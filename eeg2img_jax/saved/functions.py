"""A trained model as pure functions. They take any leading axes, and work under `jit`, `vmap` and `grad`."""

import math

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float, Int, UInt8

from eeg2img_jax.encoders import apply_encoder
from eeg2img_jax.models.layers import to_pixels
from eeg2img_jax.runtime.errors import UserError
from eeg2img_jax.saved.model import Model, Params

Eeg = Float[ArrayLike, "*batch channels samples"]
Person = Int[ArrayLike, "*batch"] | int  # a place in `model.people`; -1 if that is not told


def codes_and_logits(
    model: Model, params: Params, eeg_uv: Eeg, person: Person = -1
) -> tuple[Float[Array, "*batch code"], Float[Array, "*batch classes"]]:
    eeg, shape = jnp.asarray(eeg_uv, jnp.float32), (len(model.channels), model.window)
    if eeg.shape[-2:] != shape:
        raise UserError(
            f"This model takes windows of {shape[0]} channels × {shape[1]} samples, not {eeg.shape}. "
            f"Give µV at {model.rate_hz:g} Hz, with channels in the order of model.channels."
        )
    people = jnp.broadcast_to(person, eeg.shape[:-2]).ravel()
    outputs = apply_encoder(model, params["encoder"], eeg.reshape(-1, *shape), people)
    codes, logits = (part.reshape(*eeg.shape[:-2], part.shape[-1]) for part in outputs)
    return codes, logits / params.get("calibration", {}).get("temperature", 1)


def encode(model: Model, params: Params, eeg_uv: Eeg, person: Person = -1) -> Float[Array, "*batch code"]:
    """The code of each window of raw EEG. All preprocessing is part of the encoder."""
    return codes_and_logits(model, params, eeg_uv, person)[0]


def classify(
    model: Model, params: Params, eeg_uv: Eeg, person: Person = -1
) -> Float[Array, "*batch classes"]:
    """The probability of each of `model.classes`."""
    if model.paired:
        raise UserError("This model finds pictures, and names no class. Pass its codes to `retrieve`.")
    return jax.nn.softmax(codes_and_logits(model, params, eeg_uv, person)[1])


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
    if model.decoder is None:
        raise UserError("This model was trained without pictures, and cannot draw. Train with data.images.")
    codes = jnp.asarray(codes)
    batch, count = codes.shape[:-1], math.prod(codes.shape[:-1])
    noise = jnp.broadcast_to(0.0 if noise is None else noise, (*batch, model.noise_dim))
    labels = None if labels is None else jnp.broadcast_to(labels, batch).ravel()
    images = model.decoder.apply(
        model, params, codes.reshape(count, -1), noise.reshape(count, model.noise_dim), labels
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
