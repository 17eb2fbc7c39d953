"""The Inception Score, from sums that can be added batch by batch."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import entr
from jaxtyping import Array, ArrayLike, Float, Int


def assign_splits(images: int, splits: int, seed: int) -> Int[np.ndarray, " images"]:
    """Each image's split after a shuffle. For one seed they are the splits of torch-fidelity."""
    place = np.argsort(np.random.RandomState(seed).permutation(images))
    return np.searchsorted(np.arange(1, splits + 1) * images // splits, place, side="right")


@partial(jax.jit, static_argnames="splits")
def split_sums(
    logits: Float[ArrayLike, "images classes"], split: Int[ArrayLike, " images"], splits: int
) -> Float[Array, "splits classes+1"]:
    """For each split, the summed probability of every class and, last, the summed entropy."""
    probability = jax.nn.softmax(jnp.asarray(logits, jnp.float32))
    return jax.ops.segment_sum(jnp.column_stack([probability, entr(probability).sum(axis=1)]), split, splits)


@jax.jit
def split_scores(sums: Float[ArrayLike, "splits classes+1"]) -> Float[Array, " splits"]:
    """exp(mean KL(p(y|x) ‖ p(y))), which is exp(entropy of the mean - mean of the entropies)."""
    sums = jnp.asarray(sums)
    mean = sums / sums[:, :-1].sum(axis=1, keepdims=True)
    return jnp.exp(entr(mean[:, :-1]).sum(axis=1) - mean[:, -1])


@partial(jax.jit, static_argnames=("splits", "seed"))
def inception_score(
    logits: Float[ArrayLike, "images classes"], splits: int = 10, seed: int = 0
) -> tuple[Float[Array, ""], Float[Array, ""]]:
    """Mean and standard deviation over the splits. The shuffle matters if images are sorted by class."""
    images = jnp.shape(logits)[0]
    splits = min(splits, images)
    scores = split_scores(split_sums(logits, assign_splits(images, splits, seed), splits))
    return scores.mean(), scores.std()
