"""A decoder with no training: it shows a real picture of the class named, or the gallery's best match."""

from typing import TYPE_CHECKING

import jax.numpy as jnp
import numpy as np
from jax.scipy.special import ndtr

from eeg2img_jax.decoders import Codes, Decoder, DecoderFit, Labels, Material, Noise
from eeg2img_jax.decoders.gan.condition import CodeStatistics, fit_code_statistics, make_condition
from eeg2img_jax.models.convolution import Images
from eeg2img_jax.models.layers import from_pixels
from eeg2img_jax.training.fit import Params, Spec

if TYPE_CHECKING:
    from eeg2img_jax.training.trainer import Trainer

_MOST_A_CLASS, _MOST_BYTES = 50, 50 * 2**20  # the pictures travel in the saved model


def _fit(trainer: "Trainer", spec: Spec, material: Material) -> DecoderFit:
    if spec.paired:
        return DecoderFit({})
    images, train, random = material.images, material.split.train, np.random.default_rng(trainer.config.seed)
    room = np.clip(_MOST_BYTES // (images.pixels[0].nbytes * len(images.classes)), 1, _MOST_A_CLASS)
    members = [
        random.permutation(np.flatnonzero(images.label == k))[:room] for k in range(len(images.classes))
    ]
    counts = np.array([*map(len, members)], np.int32)
    pictures = {
        "pixels": images.pixels[np.concatenate(members)],
        "first": np.cumsum(counts, dtype=np.int32) - counts,
        "count": counts,
    }
    statistics = fit_code_statistics(material.codes[train], material.logits[train])
    return DecoderFit({"condition": statistics._asdict(), "pictures": pictures})


def _apply(spec: Spec, params: Params, codes: Codes, noise: Noise, labels: Labels | None) -> Images:
    """The noise chooses among the class's pictures."""
    if spec.paired:
        cosines = jnp.inner(codes, params["gallery"]["embeddings"], precision="highest")
        return from_pixels(jnp.asarray(params["gallery"]["pixels"])[cosines.argmax(-1)])
    named = make_condition("predicted", CodeStatistics(**params["condition"]), codes).argmax(-1)
    pixels, first, count = (jnp.asarray(params["pictures"][name]) for name in ("pixels", "first", "count"))
    place = jnp.minimum((ndtr(noise[:, 0]) * count[named]).astype(jnp.int32), count[named] - 1)
    return from_pixels(pixels[first[named] + place])


NEAREST = Decoder(_fit, _apply, noise_dim=lambda spec: 1, shows_real_pictures=True)
