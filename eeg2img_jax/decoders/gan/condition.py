"""From an EEG code to what the generator is given."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

# Makes the encoder's leaning close to a decision, yet smooth, so codes can be blended and differentiated.
_SHARPNESS = 16.0
_FAINTER = 4


class CodeStatistics(NamedTuple):
    """Fitted on training codes."""

    mean: Float[Array | np.ndarray, " code"]
    scale: Float[Array | np.ndarray, ""]
    readout: Float[Array | np.ndarray, "code classes"]
    offset: Float[Array | np.ndarray, " classes"]


def fit_code_statistics(
    codes: Float[np.ndarray, "windows code"], logits: Float[np.ndarray, "windows classes"]
) -> CodeStatistics:
    """The readout recovers the encoder's logits from its code: exactly, if its last layer is linear."""
    mean, offset = codes.mean(0, dtype=np.float64), logits.mean(0, dtype=np.float64)
    scale = max((codes - mean).std(), 1e-6)
    readout = np.linalg.lstsq((codes - mean) / scale, logits - offset, rcond=1e-5)[0]
    return CodeStatistics(*(np.asarray(part, np.float32) for part in (mean, scale, readout, offset)))


def decisive(statistics: CodeStatistics, logits: Float[np.ndarray, "windows classes"]) -> CodeStatistics:
    """Statistics under which the class is clear however unsure the encoder is, and outweighs the code."""
    boost = np.float32(max(1 / max(logits.std(1).mean(), 1e-6), 1))
    mean, scale, readout, offset = statistics
    return CodeStatistics(mean, np.asarray(scale * _FAINTER), readout * boost * _FAINTER, offset * boost)


def make_condition(
    kind: str,
    statistics: CodeStatistics,
    codes: Float[Array, "*batch code"],
    labels: Int[Array, "*batch"] | None = None,
) -> Float[Array, "*batch condition"]:
    """`kind` is a value of `gan.condition`. Without `labels`, `true` takes the predicted class."""
    codes = (codes - statistics.mean) / statistics.scale
    if kind in ("code", "shuffled"):
        return codes
    logits = jnp.matmul(codes, statistics.readout, precision="highest") + statistics.offset
    if kind == "code_and_class":
        # Scaled to the length of a typical code, so that neither part drowns the other.
        return jnp.concatenate([codes, jax.nn.softmax(_SHARPNESS * logits) * codes.shape[-1] ** 0.5], -1)
    known = labels if kind == "true" and labels is not None else logits.argmax(-1)
    return jax.nn.one_hot(known, logits.shape[-1]) * codes.shape[-1] ** 0.5


def direction_of(codes: Float[Array | np.ndarray, "*batch code"]) -> Float[Array, "*batch code"]:
    """For codes that predict a picture's features. Pooling shortens them, so their length is set aside."""
    return jnp.asarray(codes) * jax.lax.rsqrt(jnp.square(codes).mean(-1, keepdims=True) + 1e-12)
