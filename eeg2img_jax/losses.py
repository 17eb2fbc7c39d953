"""The GAN's losses. Each gives one float32 value an example, and the caller takes the mean."""

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, Int

PerExample = Float[Array, " batch"]


def discriminator_loss(real_logits: PerExample, fake_logits: PerExample) -> PerExample:
    """−log D(x) − log(1 − D(G(z))): the paper's equation 1."""
    return jax.nn.softplus(-real_logits) + jax.nn.softplus(fake_logits)


def adversarial_loss(fake_logits: PerExample) -> PerExample:
    """−log D(G(z)): the generator's side of equation 1, in the form that does not saturate."""
    return jax.nn.softplus(-fake_logits)


def hinge_loss(
    real_logits: Float[Array, "batch places"], fake_logits: Float[Array, "batch places"]
) -> PerExample:
    """A discriminator's loss that stops at a margin of 1. The generator's side is −fake_logits."""
    return (jax.nn.relu(1 - real_logits) + jax.nn.relu(1 + fake_logits)).mean(-1)


def class_loss(logits: Float[Array, "batch classes"], labels: Int[Array, " batch"]) -> PerExample:
    """Cross-entropy against the EEG's class: equation 2."""
    return optax.softmax_cross_entropy_with_integer_labels(logits.astype(jnp.float32), labels)


def perceptual_loss(real: Float[Array, "batch features"], fake: Float[Array, "batch features"]) -> PerExample:
    """Mean absolute difference of the classifier's features: equation 3."""
    return jnp.abs(real.astype(jnp.float32) - fake.astype(jnp.float32)).mean(-1)


def anchor_loss(
    real: Float[Array, "batch size size 3"], fake: Float[Array, "batch size size 3"]
) -> PerExample:
    """Mean absolute difference of pixels, for an image that was drawn from a real one's anchor."""
    return jnp.abs(real.astype(jnp.float32) - fake.astype(jnp.float32)).mean((1, 2, 3))
