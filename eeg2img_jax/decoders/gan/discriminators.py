"""Discriminators. Each takes images in [-1, 1] and their classes, which the published ones ignore."""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.typing import DTypeLike
from jaxtyping import Array, Float, Int

from eeg2img_jax.decoders.gan.generators import level_widths
from eeg2img_jax.decoders.gan.views import Views, detail_views
from eeg2img_jax.models.convolution import Images
from eeg2img_jax.models.layers import BatchNorm, Conv, Dropout, SpectralDense, dense, leaky_relu

Labels = Int[Array, " batch"]
# For each view's head, layer by layer: how many places it merges, and its channels as a multiple of `width`.
HEADS = [[(4, 2), (4, 3)], [(4, 4), (1, 4)], [(4, 5), (1, 5)], [(1, 5), (1, 5)], [(4, 2), (1, 1)]]


class Opinion(NamedTuple):
    real: Float[Array, " batch"]  # a logit
    class_logits: Float[Array, "batch classes"] | None = None
    places: tuple[Float[Array, "batch places"], ...] = ()  # logits of each head, for a hinge loss


class _Discriminator(nn.Module):
    width: int = 64
    classes: int = 10
    dtype: DTypeLike = jnp.float32

    @nn.nowrap
    def logits(self, x: Array, count: int) -> Float[Array, "batch count"]:
        return dense(count, gain=0.6, dtype=self.dtype)(x.reshape(len(x), -1)).astype(jnp.float32)

    @nn.nowrap
    def strided_trunk(self, x: Images, normalise: bool = False) -> Images:
        for layer, features in enumerate(reversed(level_widths(self.width, x.shape[1]))):
            # The first layer stays as it is: normalised, it would hide a batch's mean colour.
            normalised = normalise and layer > 0
            x = Conv(features, 4, 2, use_bias=not normalised, dtype=self.dtype)(x)
            x = leaky_relu(BatchNorm()(x, train=True) if normalised else x)
        return x


class PaperDiscriminator(_Discriminator):
    """4×4 convolutions of stride 2 down to 4×4. The last covers all that is left, so it is a dense layer."""

    @nn.compact
    def __call__(self, images: Images, labels: Labels) -> Opinion:
        return Opinion(self.logits(self.strided_trunk(images), 1)[:, 0])


class AcganDiscriminator(_Discriminator):
    """With a class head. As in AC-GAN, it has BatchNorm and dropout."""

    @nn.compact
    def __call__(self, images: Images, labels: Labels) -> Opinion:
        x = Dropout(0.25)(self.strided_trunk(images, normalise=True), train=True)
        return Opinion(self.logits(x, 1)[:, 0], self.logits(x, self.classes))


class ThoughtVizDiscriminator(_Discriminator):
    """Six 3×3 convolutions, of 16 to 512 channels at width 64, with dropout and BatchNorm."""

    @nn.compact
    def __call__(self, images: Images, labels: Labels) -> Opinion:
        x = images
        for layer, stride in enumerate((2, 1, 2, 2, 2, 1)):
            x = leaky_relu(Conv(max(self.width * 2**layer // 4, 1), 3, stride, dtype=self.dtype)(x))
            x = Dropout(0.25)(x, train=True)
            x = BatchNorm()(x, train=True) if 0 < layer < 5 else x
        return Opinion(self.logits(x, 1)[:, 0])


class ProjectionDiscriminator(_Discriminator):
    """The demo's: asks whether an image is a real one of its class, by adding a logit for that class."""

    @nn.compact
    def __call__(self, images: Images, labels: Labels) -> Opinion:
        x = self.strided_trunk(images, normalise=True)
        by_class = self.logits(x, self.classes)
        return Opinion(self.logits(x, 1)[:, 0] + jnp.take_along_axis(by_class, labels[:, None], 1)[:, 0])


class FeatureDiscriminator(_Discriminator):
    """Ours: a small head on each of the backbone's views, with a logit for each place and the class.

    Given images in place of views, it has only those of `detail_views`.
    """

    @nn.compact
    def __call__(self, seen: Views | Images, labels: Labels) -> Opinion:
        seen, places = seen if isinstance(seen, tuple) else detail_views(seen), []
        for x, layers in zip(seen, HEADS[-len(seen) :], strict=True):
            for merged, multiple in layers:
                x = x.reshape(len(x), -1, merged * x.shape[-1])
                x = leaky_relu(SpectralDense(multiple * self.width, dtype=self.dtype)(x))
            logits = dense(1 + self.classes, gain=0.6, dtype=self.dtype)(x).astype(jnp.float32)
            chosen = jax.nn.one_hot(labels + 1, 1 + self.classes).at[:, 0].set(1)
            places.append((logits * chosen[:, None]).sum(-1))
        return Opinion(jnp.stack([logits.mean(1) for logits in places]).sum(0), places=tuple(places))


DISCRIMINATORS = {
    "features": FeatureDiscriminator,
    "projection": ProjectionDiscriminator,
    "paper": PaperDiscriminator,
    "acgan": AcganDiscriminator,
    "thoughtviz": ThoughtVizDiscriminator,
}
