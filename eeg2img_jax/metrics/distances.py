"""Scores from all pairs of two sets of features. Memory grows with the product of their sizes."""

from functools import partial

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float, Int

Features = Float[ArrayLike, "images width"]


def _products(x: Features, y: Features) -> Float[Array, "x y"]:
    # By default accelerators multiply with too few bits for differences this small.
    return jnp.inner(jnp.asarray(x, jnp.float32), jnp.asarray(y, jnp.float32), precision="highest")


def _squared_distances(x: Features, y: Features) -> Float[Array, "x y"]:
    squares = jnp.square(x).sum(axis=1)[:, None] + jnp.square(y).sum(axis=1)
    return jnp.maximum(squares - 2 * _products(x, y), 0)


@jax.jit
def kid(generated: Features, real: Features) -> Float[Array, ""]:
    """Kernel Inception Distance: the unbiased squared MMD with the kernel (x·y / width + 1)³.

    It uses every pair, so it is the value that tools which average random subsets converge to.
    Each set needs two images. For sets from one distribution it is near 0 and may be negative.
    """

    def mean_kernel(x: Features, y: Features, same: bool) -> Float[Array, ""]:
        t = _products(x, y) / jnp.shape(x)[1]
        kernel = t * (3 + t * (3 + t))  # The constant 1 cancels; leaving it out keeps more digits.
        if same:
            return ((kernel.sum(axis=1) - kernel.diagonal()) / (len(kernel) - 1)).mean()
        return kernel.mean(axis=1).mean()

    within = mean_kernel(generated, generated, True) + mean_kernel(real, real, True)
    return within - 2 * mean_kernel(generated, real, False)


@partial(jax.jit, static_argnames="neighbours")
def precision_recall(
    generated: Features, real: Features, neighbours: int = 3
) -> tuple[Float[Array, ""], Float[Array, ""]]:
    """The share of generated images among the real ones, and of real images among the generated.

    A set covers a ball around each member that reaches its k-th neighbour (Kynkäänniemi et al., 2019).
    """

    def squared_radii(x: Features) -> Float[Array, " images"]:
        with_itself = min(neighbours + 1, jnp.shape(x)[0])
        return -jax.lax.top_k(-_squared_distances(x, x), with_itself)[0].min(axis=1)

    between = _squared_distances(generated, real)
    precision = (between <= squared_radii(real)).any(axis=1).mean()
    recall = (between <= squared_radii(generated)[:, None]).any(axis=0).mean()
    return precision, recall


@jax.jit
def nearest_neighbour(
    queries: Features, among: Features
) -> tuple[Int[Array, " queries"], Float[Array, " queries"]]:
    """For each query, the index of the nearest of `among`, and its cosine distance: 0 for a copy."""

    def unit(x: Features) -> Float[Array, "images width"]:
        return jnp.asarray(x) / jnp.maximum(jnp.linalg.norm(x, axis=1, keepdims=True), 1e-12)

    cosine = _products(unit(queries), unit(among))
    return cosine.argmax(axis=1), jnp.maximum(1 - cosine.max(axis=1), 0)
