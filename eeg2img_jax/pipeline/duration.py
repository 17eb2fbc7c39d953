"""How long a run will take."""

import numpy as np

from eeg2img_jax.decoders import decoder_of
from eeg2img_jax.encoders import encoder_of
from eeg2img_jax.models import sharding
from eeg2img_jax.models.classifiers import ImageClassifier
from eeg2img_jax.runtime import console
from eeg2img_jax.training.cost import forward_flops, peak_flops
from eeg2img_jax.training.fit import Spec

_SHARE_OF_PEAK = 0.4  # of a large matrix product's speed, as measured over whole runs
_JUDGES_FLOPS = 14e9  # for one image
_MOST_FOR_SMALL = 2e14
_WORTH_SAYING = 1e13  # shorter runs end before an estimate would be of use


def announce_duration(spec: Spec) -> None:
    """On a CPU, a rough time for a run from its start."""
    config, decoder = spec.config, decoder_of(spec.config)
    if not sharding.on_cpu() or decoder is None or (flops := decoder.flops(spec)) < _WORTH_SAYING:
        return
    size, classifier = config["data"]["image_size"], config["classifier"]
    blank = np.zeros((1, size, size, 3), np.uint8)
    one_image = 0 if spec.paired else forward_flops(ImageClassifier(len(spec.classes)), blank)
    flops += encoder_of(spec).flops(spec) + 6 * classifier["steps"] * classifier["batch_size"] * one_image
    if config["eval"]["pretrained"] and not spec.paired:
        flops += _JUDGES_FLOPS * (config["eval"]["samples"] or 1000) * 2
    minutes = 1 + flops / (_SHARE_OF_PEAK * peak_flops()) / 60
    duration = f"{minutes / 60:.1f} hours" if minutes > 90 else f"{minutes:.0f} minutes"
    advice = " The preset `small` is sized for a CPU." * (minutes > 90 and flops > _MOST_FOR_SMALL)
    console.say(f"On this CPU the whole run takes roughly {duration}.{advice}")
