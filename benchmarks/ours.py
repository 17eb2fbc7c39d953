"""The work that we time, through the product's own stages. Each function gives a call that does it once."""

from functools import partial
from typing import Any

import jax
import numpy as np
from ml_collections import ConfigDict

from benchmarks.shapes import Shape, Work, random_pixels, random_trials
from eeg2img_jax.config import override
from eeg2img_jax.data.prepare import load_windows
from eeg2img_jax.data.records import ImageSet
from eeg2img_jax.data.split import make_split
from eeg2img_jax.decoders.gan.condition import fit_code_statistics
from eeg2img_jax.decoders.gan.stage import Conditions, gan_recipe, gan_stage
from eeg2img_jax.encoders import build_encoder
from eeg2img_jax.encoders.stage import encoder_stage
from eeg2img_jax.models.classifiers import ImageClassifier
from eeg2img_jax.models.layers import to_pixels
from eeg2img_jax.models.sharding import on_cpu
from eeg2img_jax.runtime import devices
from eeg2img_jax.saved import functions
from eeg2img_jax.saved.model import Model
from eeg2img_jax.training.classifier import classifier_stage
from eeg2img_jax.training.loop import Observer, Stage, stage_functions, stage_runner, stage_seed


def stepping(stage: Stage) -> Work:
    """`steps_a_call()` steps, as the training loop takes them."""
    seed = stage_seed(0, stage.name)
    carry, done = devices.replicate(jax.jit(stage_functions(stage)[0])(seed)), 0
    run = stage_runner(stage, seed, from_host=False)

    def steps() -> Any:
        nonlocal carry, done
        stop = done + steps_a_call()
        while done < stop:
            carry, done = run(carry, done, stop)
        return carry.step.block_until_ready()

    return steps


def steps_a_call() -> int:
    return 1 if on_cpu() else Observer.log_every


def _images(config: ConfigDict, shape: Shape) -> ImageSet:
    classes = tuple(map(str, range(shape.classes)))
    return ImageSet(random_pixels(256, config.data.image_size), np.arange(256) % shape.classes, classes)


def gan_step(config: ConfigDict, shape: Shape) -> Work:
    images = _images(config, shape)
    classifier = jax.jit(ImageClassifier(shape.classes).init)(jax.random.key(0), images.pixels[:1])
    conditions = Conditions(
        np.random.default_rng(0).standard_normal((999, 100), np.float32), np.arange(999) % shape.classes
    )
    return stepping(gan_stage(config, conditions, conditions, images, classifier))


def encoder_step(config: ConfigDict, shape: Shape) -> Work:
    windows = load_windows(override(config, {"data.window": shape.samples}).data, random_trials(shape, 999))
    return stepping(encoder_stage(config, windows, make_split(windows, "recording", 0)))


def classifier_step(config: ConfigDict, shape: Shape) -> Work:
    return stepping(
        classifier_stage(config, "classifier", ImageClassifier(shape.classes), _images(config, shape))
    )


def generation(config: ConfigDict, shape: Shape, count: int, batch_size: int) -> Work:
    """From windows on the host to bytes on the host."""
    windows: Any = random_trials(shape, count)["x"]
    encoder, generator = (
        build_encoder(config.encoder, shape.classes),
        gan_recipe(config, shape.classes).generator,
    )
    model = Model(
        config=override(config, {"data.images": "random"}).to_dict(),
        classes=("",) * shape.classes,
        channels=("",) * shape.channels,
        rate_hz=128.0,
        window=shape.samples,
    )
    codes, key = np.eye(config.encoder.code_size, dtype=np.float32), jax.random.key(0)
    params = {
        "encoder": jax.jit(encoder.init)(key, windows[:1]),
        "condition": fit_code_statistics(codes, codes[:, : shape.classes])._asdict(),
        "generator": jax.jit(generator.init)(key, codes, codes[:, :0]),
    }

    def draw(params: Any, eeg: Any) -> Any:
        return to_pixels(functions.generate(model, params, functions.encode(model, params, eeg)))

    if count > 1:
        return partial(devices.batched(draw, params, batch_size), windows)
    params, compiled = jax.device_put(params), jax.jit(draw)
    return lambda: np.asarray(compiled(params, windows))
