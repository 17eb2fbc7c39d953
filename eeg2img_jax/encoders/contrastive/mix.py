"""The contrastive loss, and the weights of the targets that make it least on validation pictures."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

SHARPNESS = 8.0  # the inverse temperature at the start


def contrastive_loss(
    own: Float[Array, " batch"],
    rivals: Float[Array, "batch rivals"],
    same: Bool[Array | np.ndarray, "batch rivals"],
) -> Float[Array, " batch"]:
    """InfoNCE, from logits. `same` marks rivals that are the window's own picture, and so do not count."""
    return jax.nn.logsumexp(jnp.column_stack([own, jnp.where(same, -jnp.inf, rivals)]), axis=1) - own


class _Products(NamedTuple):
    """All that the validation loss needs, target by target. Column 0 is each window's own picture."""

    products: Float[np.ndarray, "windows pictures targets"]
    code_squares: Float[np.ndarray, "windows targets"]
    picture_squares: Float[np.ndarray, "windows pictures targets"]
    same: Bool[np.ndarray, "windows rivals"]


@jax.jit
@partial(jax.value_and_grad, has_aux=True)
def _validation_loss(free: Array, given: _Products, may_mix: float) -> tuple[Array, tuple[Array, Array]]:
    """`free` is the log of the sharpness, then those of the targets' weights."""
    mix = jax.nn.softmax(may_mix * free[1:])
    squares = (given.code_squares @ mix)[:, None] * (given.picture_squares @ mix)
    logits = given.products @ mix * jax.lax.rsqrt(squares + 1e-20) * jnp.exp(free[0])
    loss = contrastive_loss(logits[:, 0], logits[:, 1:], given.same).mean()
    beaten = ((logits[:, :1] > logits[:, 1:]) & ~given.same).sum() / (~given.same).sum()
    # Where validation is too small to tell, the weights stay near equal.
    return loss + jnp.square(free[1:]).sum() / (2 * len(logits)), (mix, beaten)


def best_mix(
    codes: np.ndarray, targets: np.ndarray, picture: np.ndarray, rivals: np.ndarray, may_mix: bool
) -> tuple[float, np.ndarray, float]:
    """The least loss, the weights that give it, and two-way identification with them."""
    from scipy.optimize import minimize

    with_rivals = (codes.swapaxes(0, 1) @ targets[rivals].transpose(1, 2, 0)).transpose(1, 2, 0)
    with_own = (codes * targets[picture]).sum(-1)[:, None]
    columns = np.column_stack([picture, np.tile(rivals, (len(codes), 1))])
    squares = np.square(codes).sum(-1), np.square(targets).sum(-1)[columns]
    given = jax.device_put(
        _Products(np.hstack([with_own, with_rivals]), *squares, picture[:, None] == rivals)
    )

    def value_and_slope(free: np.ndarray) -> tuple[float, np.ndarray]:
        (loss, _), slope = _validation_loss(free, given, float(may_mix))
        return float(loss), np.asarray(slope, float)

    start = np.r_[np.log(SHARPNESS), np.zeros(codes.shape[1])]
    bounds = [(-6, 6)] * len(start)
    best = minimize(value_and_slope, start, jac=True, bounds=bounds, tol=1e-5, options={"maxiter": 25})
    (loss, (mix, beaten)), _ = _validation_loss(best.x, given, float(may_mix))
    return float(loss), np.asarray(mix), float(beaten)
