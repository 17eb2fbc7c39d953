"""The stage that trains the EEG encoder."""

from dataclasses import replace
from functools import partial

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, PRNGKeyArray
from ml_collections import ConfigDict

from eeg2img_jax.data.records import Split, Windows
from eeg2img_jax.encoders import build_encoder
from eeg2img_jax.encoders.networks import NetworkEncoder
from eeg2img_jax.models.augment.eeg import augment
from eeg2img_jax.models.sharding import example_keys, training_dtype
from eeg2img_jax.runtime import devices
from eeg2img_jax.training.loop import Stage, Variables
from eeg2img_jax.training.supervised import Examples, adamw, classification_stage, plain_batch

_FITTED_ON = 2000  # windows, spread over the training part: plenty for one scale a channel


def _optimizer(settings: ConfigDict) -> optax.GradientTransformation:
    rate, steps = settings.learning_rate, settings.steps
    if settings.optimizer == "adamw":
        return adamw(rate, steps, settings.weight_decay)
    schedule = optax.warmup_cosine_decay_schedule(rate / 20, rate, steps // 10, steps + 1)
    return optax.contrib.muon(schedule, weight_decay=settings.weight_decay)


def _augmented_batch(
    key: PRNGKeyArray, examples: Examples, rows: Array, classes: int, strength: float, rate_hz: float
) -> tuple[Array, Array]:
    inputs, labels, order = map(jnp.asarray, examples[:3])

    def one(key: PRNGKeyArray, row: Array) -> tuple[Array, Array]:
        partner_key, augment_key = jax.random.split(key)
        # From all training rows: a partner from this device's batch would depend on the number of devices.
        partner = order[jax.random.randint(partner_key, (), 0, examples.count)]
        x, mixed_in = (inputs[index].astype(jnp.float32) for index in (row, partner))
        x, share = augment(augment_key, x, mixed_in, strength, rate_hz)
        own, other = (jax.nn.one_hot(labels[index], classes) for index in (row, partner))
        return x, (1 - share) * own + share * other

    return jax.vmap(one)(example_keys(key, len(rows)), rows)


def _preprocessed(module: NetworkEncoder, windows: Windows, split: Split) -> tuple[np.ndarray, Variables]:
    """Every window as the first layer sees it, in half precision, and the statistics behind that."""
    sample = windows.x[split.train[:: -(-len(split.train) // _FITTED_ON)]]
    fitted = module.preprocess.fit(sample, windows.rate_hz)

    def halved(variables: Variables, x: Array) -> Array:
        return jnp.asarray(module.preprocess.apply(variables, x), jnp.float16)

    inputs = devices.map_batches(halved, {"fitted": fitted}, windows.x, batch_size=256)
    return inputs, {"fitted": {"preprocess": fitted}}


def _balanced(rows: np.ndarray, label: np.ndarray) -> np.ndarray:
    """The rows, with those of rarer classes repeated until all classes are equally common."""
    members = [rows[label[rows] == one] for one in np.unique(label[rows])]
    most = max(map(len, members), default=0)
    return np.concatenate([rows[:0], *(np.resize(part, most) for part in members)])


def trains_on_validation(settings: ConfigDict, split: Split) -> bool:
    """One of four people teaches more as training data than as the judge of when to stop."""
    return len(split.validation) > settings.most_validation * (len(split.train) + len(split.validation))


def encoder_stage(
    config: ConfigDict, windows: Windows, split: Split, network: nn.Module | None = None
) -> Stage:
    """Its weights are the variables of `build_encoder(config.encoder, classes)`, or of `network`.

    `network(x_uv, train)` gives `(code, logits)`. It gets the windows as they are, with no augmentation.
    """
    settings, classes = config.encoder, len(windows.classes)
    inputs, fitted, make_batch = windows.x, None, plain_batch
    if network is None:
        module = build_encoder(settings, classes)
        assert isinstance(module, NetworkEncoder)
        inputs, fitted = _preprocessed(module, windows, split)
        dtype = training_dtype(config.dtype)
        network = module.clone(takes_preprocessed=True, dtype=dtype, body=module.body.clone(dtype=dtype))
        if settings.augment:
            make_batch = partial(
                _augmented_batch, classes=classes, strength=settings.augment, rate_hz=windows.rate_hz
            )
    train, validation = split.train, split.validation
    if trains_on_validation(settings, split):
        train, validation = np.concatenate([train, validation]), validation[:0]
    if settings.balance:
        validation = _balanced(validation, windows.label)
    stage = classification_stage(
        "encoder",
        network,
        inputs,
        windows.label,
        train,
        validation,
        steps=settings.steps,
        batch_size=settings.batch_size,
        optimizer=_optimizer(settings),
        make_batch=make_batch,
        fitted=fitted,
        memory_keys="encoder.batch_size or data.window",
    )
    if not settings.balance:
        return stage
    order = _balanced(train, windows.label)
    # One length for all folds of a set, which then share a compiled step.
    room = classes * np.bincount(windows.label[windows.label >= 0]).max()
    padded = np.resize(order, room).astype(np.int32)
    examples = Examples(inputs, windows.label.astype(np.int32), padded, np.array(len(order)))
    return replace(stage, source=stage.source._replace(data=examples))
