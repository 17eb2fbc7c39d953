"""The paper's C-former."""

import flax.linen as nn
import jax.numpy as jnp
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from eeg2img_jax.encoders.parts import AttentionBlock, Sequence, convolve_in_time, in_groups
from eeg2img_jax.encoders.preprocess import Signal
from eeg2img_jax.models.layers import BatchNorm, scaled_normal

_TAPS, _HEADS, _STEPS_A_TOKEN = 5, 8, 14


def temporal_then_spatial(
    x: Signal, temporal: Float[Array, "taps filters"], spatial: Float[Array, "channels filters outputs"]
) -> Sequence:
    """The paper's two convolutions. Nothing lies between them, so they fold into one small kernel."""
    return convolve_in_time(x.swapaxes(1, 2), jnp.einsum("tf,cfo->tco", temporal, spatial))


class CFormer(nn.Module):
    """Temporal and spatial convolution, BatchNorm, pooling in time, and 8-head self-attention."""

    width: int
    depth: int
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, x: Signal, train: bool) -> Float[Array, "batch features"]:
        temporal = self.param("temporal", scaled_normal(), (_TAPS, self.width))
        spatial = self.param("spatial", scaled_normal(), (x.shape[1], self.width, self.width))
        steps = nn.relu(BatchNorm()(temporal_then_spatial(x.astype(self.dtype), temporal, spatial), train))
        tokens = in_groups(steps, min(_STEPS_A_TOKEN, steps.shape[1] // 2)).mean(2)
        for _ in range(self.depth):
            tokens = AttentionBlock(_HEADS, dtype=self.dtype)(tokens)
        return tokens.reshape(len(x), -1)
