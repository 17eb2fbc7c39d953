"""Scores that group images by class."""

from functools import partial

import jax
import jax.numpy as jnp
from jax.scipy.special import entr
from jaxtyping import Array, ArrayLike, Float, Int


@partial(jax.jit, static_argnames="num_classes")
def class_diversity(predicted: Int[ArrayLike, " images"], num_classes: int) -> Float[Array, ""]:
    """The paper's diversity score of one class's images: 0 if all agree, 1 if they spread evenly."""
    share = jnp.bincount(predicted, length=num_classes) / jnp.size(predicted)
    return entr(share).sum() / jnp.log(max(num_classes, 2))


@partial(jax.jit, static_argnames="num_classes")
def confusion_matrix(
    label: Int[ArrayLike, " images"], predicted: Int[ArrayLike, " images"], num_classes: int
) -> Int[Array, "classes classes"]:
    """Counts, with a row for each true class."""
    return jnp.zeros((num_classes, num_classes), int).at[label, predicted].add(1)


def _scatter_by_class(
    features: ArrayLike, label: ArrayLike, num_classes: int
) -> tuple[Float[Array, " classes"], Int[Array, " classes"]]:
    """Summed squared distances from each class's mean, and their degrees of freedom."""
    features = jnp.asarray(features, jnp.float32)
    count = jnp.bincount(label, length=num_classes)
    mean = jax.ops.segment_sum(features, label, num_classes) / jnp.maximum(count, 1)[:, None]
    squares = jnp.square(features - mean[label]).sum(axis=1)
    return jax.ops.segment_sum(squares, label, num_classes), jnp.maximum(count - 1, 0)


@partial(jax.jit, static_argnames="num_classes")
def variety_by_class(
    features: Float[ArrayLike, "images width"], label: Int[ArrayLike, " images"], num_classes: int
) -> Float[Array, " classes"]:
    """Root of each class's total variance. It is 0 for a class with fewer than two images."""
    scatter, freedom = _scatter_by_class(features, label, num_classes)
    return jnp.sqrt(scatter / jnp.maximum(freedom, 1))


@partial(jax.jit, static_argnames="num_classes")
def variety(
    features: Float[ArrayLike, "images width"], label: Int[ArrayLike, " images"], num_classes: int
) -> Float[Array, ""]:
    """Root of the pooled variance within classes: 0 if each class has collapsed to one image.

    Divide by that of real images. Label images by the class that they show, not by the EEG's: the
    encoder's mistakes would pass for variety.
    """
    scatter, freedom = _scatter_by_class(features, label, num_classes)
    return jnp.sqrt(scatter.sum() / jnp.maximum(freedom.sum(), 1))
