"""The GAN: the paper's, its baselines' and ours. Drawing imports no training library."""

from typing import TYPE_CHECKING, Any

import flax.linen as nn
from ml_collections import ConfigDict

from eeg2img_jax.decoders import Codes, Decoder, DecoderFit, Labels, Material, Noise
from eeg2img_jax.decoders.gan.condition import CodeStatistics, direction_of, make_condition
from eeg2img_jax.decoders.gan.generators import GENERATORS
from eeg2img_jax.models.convolution import Images
from eeg2img_jax.training.fit import Params, Spec

if TYPE_CHECKING:
    from eeg2img_jax.training.trainer import Trainer


def _generator(spec: Spec) -> nn.Module:
    settings = spec.config["gan"]
    return GENERATORS[settings["generator"]](settings["width"], spec.config["data"]["image_size"])


def _apply(spec: Spec, params: Params, codes: Codes, noise: Noise, labels: Labels | None) -> Images:
    if spec.paired:
        condition = direction_of(codes)
    else:
        statistics = CodeStatistics(**params["condition"])
        condition = make_condition(spec.config["gan"]["condition"], statistics, codes, labels)
    noise = noise * spec.config["gan"]["truncation"]
    images: Any = _generator(spec).apply(params["generator"], condition, noise)
    return images


def _fit(trainer: "Trainer", spec: Spec, material: Material) -> DecoderFit:
    from eeg2img_jax.decoders.gan.fit import fit_gan
    from eeg2img_jax.decoders.gan.paired import fit_paired_gan

    return (fit_paired_gan if spec.paired else fit_gan)(trainer, material)


def _check(spec: Spec) -> None:
    from eeg2img_jax.decoders.gan.fit import check_gan

    check_gan(spec)


def _settle(config: ConfigDict) -> ConfigDict:
    from eeg2img_jax.decoders.gan.fit import settle_gan

    return settle_gan(config)


def _flops(spec: Spec) -> float:
    from eeg2img_jax.decoders.gan.fit import gan_flops

    return gan_flops(spec)


GAN = Decoder(
    fit=_fit,
    apply=_apply,
    noise_dim=lambda spec: spec.config["gan"]["noise_dim"],
    settle=_settle,
    check=_check,
    flops=_flops,
    module=_generator,
)
