"""What a run tells its user before it trains."""

import time
from functools import partial
from pathlib import Path
from typing import Any

import flax.linen as nn
import jax
import numpy as np
from ml_collections import ConfigDict

from eeg2img_jax.data.records import Split
from eeg2img_jax.decoders.gan.stage import gan_recipe
from eeg2img_jax.models import sharding
from eeg2img_jax.pipeline.inputs import Inputs
from eeg2img_jax.runtime import console, devices
from eeg2img_jax.runtime.errors import UserError

_NVIDIA_DEVICE = Path("/dev/nvidiactl")
_SHARE_OF_PEAK = 0.4  # of a large matrix product's speed, as measured over whole runs
_INCEPTION_FLOPS = 11.4e9


def check_losses(config: ConfigDict) -> None:
    if not gan_recipe(config, 2).weights:
        raise UserError("Every loss of the generator has weight 0. Raise gan.adversarial_weight.")


def announce_devices(config: ConfigDict) -> None:
    count = jax.device_count()
    console.say(f"Running on {count} × {jax.devices()[0].device_kind}.")
    if sharding.on_cpu() and _NVIDIA_DEVICE.exists():
        console.say(
            "This machine has an NVIDIA GPU, but JAX runs on the CPU. "
            'To use the GPU, pip install "jax[cuda12]" and leave JAX_PLATFORMS unset.'
        )
    for stage in ("encoder", "classifier", "gan"):
        asked = config[stage].batch_size
        if (used := devices.whole_batch(asked)) != asked:
            console.say(
                f"{stage}.batch_size {asked} is rounded up to {used}, to divide among {count} devices."
            )


def announce_split(split: Split) -> None:
    console.say(f"Split by {split.kind}{' (MIXED)' if split.mixed else ''}: {split.description}")


def forward_flops(module: nn.Module, *examples: np.ndarray) -> float:
    """Arithmetic of one forward pass, as XLA counts it."""
    key = jax.random.key(0)
    variables = jax.eval_shape(module.init, key, *examples)
    lowered = jax.jit(partial(module.apply, rngs={"dropout": key})).lower(variables, *examples)
    cost: Any = lowered.cost_analysis()
    return cost["flops"]


def gan_step_flops(config: ConfigDict, classes: int) -> float:
    """A backward pass costs a forward pass for the inputs' gradient, and another for the weights'."""
    recipe, size = gan_recipe(config, classes), config.data.image_size
    rows = recipe.batch_size // jax.device_count()  # a layer's form can depend on its batch
    image = np.zeros((rows, size, size, 3), np.float32)
    code = np.zeros((rows, config.encoder.code_size), np.float32)
    flops = 3 * forward_flops(recipe.generator, code, np.zeros((rows, recipe.noise_dim), np.float32))
    flops += 8 * forward_flops(recipe.discriminator, image, np.zeros(rows, np.int32))
    if recipe.perceptual_weight or (recipe.class_weight and not recipe.class_head):
        flops += 2 * forward_flops(recipe.classifier, image)
    return flops * jax.device_count()


def peak_flops() -> float:
    """All local devices' speed on a large matrix product."""
    side, seconds = 1024 if sharding.on_cpu() else 8192, []
    matrix = devices.replicate(np.ones((side, side), sharding.compute_dtype()))
    square = devices.sharded(lambda x: x @ x)
    for _ in range(6):
        started = time.perf_counter()
        square(matrix).block_until_ready()
        seconds.append(time.perf_counter() - started)
    return len(matrix) * 2 * side**3 / min(seconds)


def announce_duration(config: ConfigDict, inputs: Inputs, encoder: nn.Module) -> None:
    """On a CPU, a rough time for a run from its start."""
    # Short runs end before an estimate would be of use.
    if not sharding.on_cpu() or config.gan.steps < 200:
        return
    classes, pixels = len(inputs.windows.classes), inputs.training_images.pixels
    flops = config.gan.steps * gan_step_flops(config, classes)
    for settings, module, example in (
        (config.encoder, encoder, inputs.windows.x[:1]),
        (config.classifier, gan_recipe(config, classes).classifier, pixels[:1]),
    ):
        flops += 6 * settings.steps * settings.batch_size * forward_flops(module, example)
    if config.eval.pretrained:
        flops += _INCEPTION_FLOPS * (config.eval.samples or 1000) * 2
    minutes = 1 + flops / (_SHARE_OF_PEAK * peak_flops()) / 60
    duration = f"{minutes / 60:.1f} hours" if minutes > 90 else f"{minutes:.0f} minutes"
    advice = (
        " The preset `small` gives recognisable objects within an hour on 2 cores." if minutes > 60 else ""
    )
    console.say(f"On this CPU the whole run takes roughly {duration}.{advice}")
