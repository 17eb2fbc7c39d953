"""The stage that trains the contrastive encoder, and weighs its targets by validation pictures."""

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray
from ml_collections import ConfigDict

from eeg2img_jax.data.pairs import pictures_of
from eeg2img_jax.data.records import Split, Windows
from eeg2img_jax.encoders.contrastive.mix import SHARPNESS, best_mix, contrastive_loss
from eeg2img_jax.encoders.contrastive.network import (
    Contrastive,
    band_limit,
    build_network,
    fit_front,
    normalise,
)
from eeg2img_jax.encoders.contrastive.targets import target_names
from eeg2img_jax.models.sharding import device_mean, local_share
from eeg2img_jax.runtime import devices
from eeg2img_jax.training.loop import Source, Stage, Variables
from eeg2img_jax.training.supervised import Network, adamw, update

_STRANGERS = 0.1  # the share of training windows whose person is withheld
_RIVALS = 256  # pictures that a step sets against each window's own
_VALIDATION_WINDOWS, _VALIDATION_RIVALS = 4000, 100
_BLOCK = 2048


class Pairs(NamedTuple):
    """The training part."""

    x: Float[Array | np.ndarray, "windows channels samples"]  # band-limited, in float16 to spare memory
    person: Int[Array | np.ndarray, " windows"]
    picture: Int[Array | np.ndarray, " windows"]
    targets: Float[Array | np.ndarray, "pictures targets components"]


def weighed(params: Mapping[str, Any], targets: Any) -> Any:
    """The pictures' side: training learns how much each component counts."""
    return targets * jnp.exp(params["emphasis"])


class Batch(NamedTuple):
    x: Float[Array, "batch channels samples"]
    person: Int[Array, " batch"]
    keep: Float[Array, "batch sources samples"]  # dropout
    own: Float[Array, "batch targets components"]
    rivals: Float[Array, "rivals targets components"]
    same: Bool[Array, "batch rivals"]


def draw_pairs(data: Pairs, key: PRNGKeyArray, *, batch_size: int, sources: int, dropout: float) -> Batch:
    rows_key, rivals_key, stranger_key, dropout_key = jax.random.split(key, 4)
    x, person, picture, targets = map(jnp.asarray, data)
    rows = local_share(jax.random.randint(rows_key, (batch_size,), 0, len(x)))
    # Rivals from a device's own batch would make the loss depend on the number of devices.
    rivals = jax.random.randint(rivals_key, (_RIVALS,), 0, len(targets))
    stranger = local_share(jax.random.bernoulli(stranger_key, _STRANGERS, (batch_size,)))
    # Four chances from each random word: drawing is a good part of so small a step.
    size = sources * x.shape[-1]
    words = local_share(jax.random.bits(dropout_key, (batch_size, -(-size // 4))))
    chances = jax.lax.bitcast_convert_type(words, jnp.uint8).reshape(len(rows), -1)[:, :size]
    keep = (chances >= round(256 * dropout)).reshape(len(rows), sources, -1) / (1 - dropout)
    who, same = jnp.where(stranger, -1, person[rows]), picture[rows, None] == rivals
    return Batch(x[rows], who, keep, targets[picture[rows]], targets[rivals], same)


def contrastive_step(
    state: Network,
    batch: Batch,
    key: PRNGKeyArray,
    *,
    module: Contrastive,
    optimizer: optax.GradientTransformation,
    regression_weight: float,
) -> tuple[Network, dict[str, Float[Array, ""]]]:
    x, person, keep, own, rivals, same = batch

    def objective(params: Any) -> tuple[Array, dict[str, Array]]:
        predicted: Any = module.apply({**state.variables, "params": params["network"]}, x, person, keep)
        code = normalise(predicted.reshape(len(x), -1)) * SHARPNESS * jnp.exp(params["sharpness"])
        right, wrong = (normalise(weighed(params, t).reshape(len(t), -1)) for t in (own, rivals))
        terms = {
            "contrastive": contrastive_loss((code * right).sum(1), code @ wrong.T, same).mean(),
            # This keeps each target's prediction sound even where another already tells the pictures apart.
            "regression": jnp.square(predicted - own).sum(-1).mean(),
        }
        return terms["contrastive"] + regression_weight * module.targets * terms["regression"], terms

    gradients, metrics = jax.grad(objective, has_aux=True)(state.variables["params"])
    return update(state, optimizer, gradients, {}), device_mean(metrics)


def contrastive_stage(
    config: ConfigDict,
    windows: Windows,
    split: Split,
    targets: Float[np.ndarray, "pictures targets components"],
) -> Stage:
    """The figures of each validation hold the weight of every target, as `mix_NAME`."""
    settings, picture, names = config.encoder, pictures_of(windows), target_names(config.pairs.targets)
    module = build_network(config.to_dict(), len(windows.people), len(windows.channels))
    band = settings.low_hz, settings.high_hz
    fitted = fit_front(windows.x, windows.person, split.train, module.people, windows.rate_hz, band)
    optimizer = adamw(settings.learning_rate, settings.steps, settings.weight_decay)

    def prepared(rows: np.ndarray) -> Pairs:
        x = np.empty((len(rows), len(windows.channels), fitted["basis"].shape[1]), np.float16)
        for first in range(0, len(rows), _BLOCK):
            x[first : first + _BLOCK] = band_limit(fitted["basis"], windows.x[rows[first : first + _BLOCK]])
        own, counted = np.unique(picture[rows], return_inverse=True)
        return Pairs(x, windows.person[rows], counted.astype(np.int32), targets[own])

    random = np.random.default_rng(config.seed)
    held: Any = prepared(np.sort(random.permutation(split.validation)[:_VALIDATION_WINDOWS]))
    rivals = random.permutation(len(held.targets))[:_VALIDATION_RIVALS]

    def init(key: PRNGKeyArray) -> Network:
        network = module.init(key, held.x[:1], held.person[:1])["params"]
        params = {"network": network, "emphasis": jnp.zeros(targets.shape[1:]), "sharpness": jnp.zeros(())}
        return Network({"params": params, "fitted": fitted}, optimizer.init(params))

    def predict(variables: Variables, x: Array, person: Array) -> Any:
        return module.apply({**variables, "params": variables["params"]["network"]}, x, person)

    def evaluate(variables: Variables) -> dict[str, float]:
        codes = devices.map_batches(predict, variables, held.x, held.person, batch_size=256)
        pictures = np.asarray(weighed(variables["params"], held.targets))
        loss, mix, beaten = best_mix(codes, pictures, held.picture, rivals, config.pairs.mix)
        return {"score": -loss, "two_way": beaten} | {f"mix_{n}": w for n, w in zip(names, mix, strict=True)}

    return Stage(
        name="encoder",
        steps=settings.steps,
        init=init,
        step=partial(
            contrastive_step,
            module=module,
            optimizer=optimizer,
            regression_weight=config.pairs.regression_weight,
        ),
        source=Source(
            prepared(split.train),
            partial(
                draw_pairs,
                batch_size=devices.whole_batch(settings.batch_size),
                sources=module.sources,
                dropout=config.pairs.dropout,
            ),
        ),
        metrics=("contrastive", "regression"),
        weights=lambda state: state.variables,
        evaluate=evaluate,
        evaluate_every=max(settings.steps // 10, 1),
        memory_keys="encoder.batch_size or encoder.high_hz",
    )
