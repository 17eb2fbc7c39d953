"""Training a classifier, of EEG windows or of images.

A network is a linen module whose `__call__(inputs, train)` gives `(features, logits)`.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, Int, PRNGKeyArray

from eeg2img_jax.models.sharding import device_mean, local_share
from eeg2img_jax.runtime import devices
from eeg2img_jax.training.loop import Source, Stage, Variables


class Examples(NamedTuple):
    """The first `count` entries of `order` are the training rows. Folds of one set thus share one shape."""

    inputs: Array | np.ndarray
    labels: Int[Array | np.ndarray, " examples"]
    order: Int[Array | np.ndarray, " examples"]
    count: Int[Array | np.ndarray, ""]  # type: ignore[assignment]  # hides tuple.count


class Network(NamedTuple):
    """A network in training."""

    variables: Variables
    optimizer: optax.OptState


# (key, examples, rows of this device's batch) -> inputs, and labels or [batch, classes] probabilities
MakeBatch = Callable[[PRNGKeyArray, Examples, Int[Array, " batch"]], tuple[Array, Array]]


def plain_batch(key: PRNGKeyArray, examples: Examples, rows: Int[Array, " batch"]) -> tuple[Array, Array]:
    return jnp.asarray(examples.inputs)[rows], jnp.asarray(examples.labels)[rows]


def update(
    network: Network, optimizer: optax.GradientTransformation, gradients: Any, changed: Any
) -> Network:
    """Applies the mean gradient over devices. `changed` holds the collections that the pass rewrote."""
    params = network.variables["params"]
    updates, optimizer_state = optimizer.update(device_mean(gradients), network.optimizer, params)
    variables = {**network.variables, **changed, "params": optax.apply_updates(params, updates)}
    return Network(variables, optimizer_state)


def adamw(learning_rate: float, steps: int, weight_decay: float) -> optax.GradientTransformation:
    """A tenth of the steps warm up, and the rest fall as a cosine. Only matrices decay."""
    schedule = optax.warmup_cosine_decay_schedule(learning_rate / 20, learning_rate, steps // 10, steps + 1)
    return optax.adamw(schedule, weight_decay=weight_decay, mask=partial(jax.tree.map, lambda p: p.ndim > 1))


def _step_keys(key: PRNGKeyArray) -> PRNGKeyArray:
    """For the rows, for `make_batch` and for dropout."""
    return jax.random.split(key, 3)


def draw_examples(
    examples: Examples, key: PRNGKeyArray, *, batch_size: int, make_batch: MakeBatch = plain_batch
) -> tuple[Array, Array]:
    rows_key, batch_key, _ = _step_keys(key)
    drawn = local_share(jax.random.randint(rows_key, (batch_size,), 0, examples.count))
    return make_batch(batch_key, examples, jnp.asarray(examples.order)[drawn])


def classification_step(
    state: Network,
    examples: Examples,
    key: PRNGKeyArray,
    *,
    module: nn.Module,
    optimizer: optax.GradientTransformation,
    batch_size: int,
    make_batch: MakeBatch = plain_batch,
) -> tuple[Network, dict[str, Float[Array, ""]]]:
    """`classification_update` on a batch that is drawn on the device."""
    batch = draw_examples(examples, key, batch_size=batch_size, make_batch=make_batch)
    return classification_update(state, batch, key, module=module, optimizer=optimizer)


def classification_update(
    state: Network,
    batch: tuple[Array, Array],
    key: PRNGKeyArray,
    *,
    module: nn.Module,
    optimizer: optax.GradientTransformation,
) -> tuple[Network, dict[str, Float[Array, ""]]]:
    """One step of cross-entropy."""
    (inputs, labels), dropout_key = batch, _step_keys(key)[2]

    def objective(params: Any) -> tuple[Array, Any]:
        variables = {**state.variables, "params": params}
        (_, logits), changed = module.apply(
            variables, inputs, train=True, rngs={"dropout": dropout_key}, mutable=["batch_stats"]
        )
        logits = logits.astype(jnp.float32)
        targets = labels if labels.ndim == 2 else jax.nn.one_hot(labels, logits.shape[-1])
        loss = optax.softmax_cross_entropy(logits, targets).mean()
        accuracy = (logits.argmax(-1) == targets.argmax(-1)).mean()
        return loss, (changed, {"loss": loss, "accuracy": accuracy})

    gradients, (changed, metrics) = jax.grad(objective, has_aux=True)(state.variables["params"])
    return update(state, optimizer, gradients, changed), device_mean(metrics)


def classification_stage(
    name: str,
    module: nn.Module,
    inputs: np.ndarray,
    labels: np.ndarray,
    train: np.ndarray,
    validation: np.ndarray | None,
    *,
    steps: int,
    batch_size: int,
    optimizer: optax.GradientTransformation,
    make_batch: MakeBatch = plain_batch,
    fitted: Variables | None = None,
    memory_keys: str = "its batch_size",
) -> Stage:
    """Trains on the rows `train`, and keeps the weights that do best on the rows `validation`.

    `fitted` holds collections that are set from the training data beforehand, such as a scaler.
    """

    def init(key: PRNGKeyArray) -> Network:
        variables = dict(module.init(key, jnp.zeros((1, *inputs.shape[1:]), inputs.dtype), train=False))
        return Network(variables | (fitted or {}), optimizer.init(variables["params"]))

    def logits_of(variables: Variables, batch: Array) -> Array:
        outputs: Any = module.apply(variables, batch, train=False)
        return outputs[1].astype(jnp.float32)

    def evaluate(variables: Variables) -> dict[str, float]:
        logits = devices.map_batches(logits_of, variables, inputs[validation], batch_size=256)
        accuracy = (logits.argmax(-1) == labels[validation]).mean()
        return {"accuracy": accuracy, "score": accuracy}

    order = np.resize(train, len(inputs)).astype(np.int32)
    return Stage(
        name=name,
        steps=steps,
        init=init,
        step=partial(classification_update, module=module, optimizer=optimizer),
        source=Source(
            Examples(inputs, labels.astype(np.int32), order, np.array(len(train))),
            partial(draw_examples, batch_size=devices.whole_batch(batch_size), make_batch=make_batch),
        ),
        memory_keys=memory_keys,
        metrics=("loss", "accuracy"),
        weights=lambda state: state.variables,
        evaluate=evaluate if validation is not None and len(validation) else None,
        evaluate_every=max(steps // 10, 1),
    )
