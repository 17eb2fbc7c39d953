"""Our recipe's step and stage. Block means stand in for ResNet's stages."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from eeg2img_jax.config import load_config
from eeg2img_jax.config.gan import FROM_SCRATCH
from eeg2img_jax.data.records import ImageSet
from eeg2img_jax.decoders.gan import GAN, stage, views
from eeg2img_jax.decoders.gan.recipe import GanData, draw_batch
from eeg2img_jax.decoders.gan.step import gan_init, gan_step
from eeg2img_jax.decoders.gan.validation import Conditions
from eeg2img_jax.models import sharding
from eeg2img_jax.models.augment.images import differentiable_augment, nudge
from eeg2img_jax.models.layers import to_pixels
from eeg2img_jax.training.loop import run_stage, stage_functions, stage_seed

KEY = jax.random.key(0)
SMALL = {"data.image_size": 32, "gan.width": 4, "gan.batch_size": 8, "gan.noise_dim": 2}


@pytest.fixture(autouse=True)
def stand_in(monkeypatch):
    def stage_views(backbone, images, dtype=None):
        count = len(images)
        cells = [images.reshape(count, side, 32 // side, side, -1, 3).mean((2, 4)) for side in (16, 8, 4, 2)]
        return tuple(maps.reshape(count, -1, 3) for maps in cells)

    monkeypatch.setattr(views, "stage_views", stage_views)
    monkeypatch.setattr(views.resnet, "WIDTHS", (3, 3, 3, 3))
    monkeypatch.setattr(views, "load_backbone", lambda weights, pixels: views.Backbone({}, (), ()))
    monkeypatch.setattr(stage, "find_weights", lambda *folder, network: None)


def bars():
    """Red or green bars, on the left or on the right."""
    pixels, label, right = np.zeros((8, 32, 32, 3), np.uint8), np.arange(8) // 4, np.arange(8) % 2
    for image, colour, side in zip(pixels, label, right, strict=True):
        image[:, 16 * side : 16 * side + 16, colour] = 220
    return ImageSet(pixels, label, ("red", "green"))


def test_the_gan_learns_each_class_and_its_variety():
    config, images = load_config("default", SMALL | {"gan.steps": 300, "gan.learning_rate": 3e-3}), bars()
    windows = Conditions(np.eye(2, dtype=np.float32), np.arange(2))
    weights = run_stage(stage.gan_stage(config, windows, windows, images), seed=0).weights
    label, noise = np.arange(60) % 2, np.random.default_rng(0).standard_normal((60, 2), np.float32)
    drawn = to_pixels(
        jax.jit(stage.gan_recipe(config, 2).generator.apply)(weights, windows.values[label], noise)
    )
    errors = np.abs(np.float32(drawn)[:, None] - images.pixels).mean((2, 3, 4))
    nearest = errors.argmin(1)
    assert np.median(errors.min(1)) < 10  # the mean of a class would be 37 away
    np.testing.assert_array_equal(images.label[nearest], label)
    assert set(nearest) == {0, 1, 4, 5}


def test_a_window_with_its_own_picture_is_always_paired_with_it_on_any_device(monkeypatch):
    images, picture = ImageSet(bars().pixels, np.zeros(8, int), ("",)), np.array([5, 0, 4])
    windows = Conditions(np.eye(3, dtype=np.float32), np.zeros(3, int), picture)
    built = stage.gan_stage(load_config("default", SMALL), windows, windows, images)
    batch = jax.jit(built.source.batch)(built.source.data, KEY)
    np.testing.assert_array_equal(to_pixels(batch.real), images.pixels[picture[batch.conditions.argmax(1)]])
    np.testing.assert_allclose(batch.real_stages[3], views.stage_views(None, batch.real)[3], atol=1e-3)
    assert batch.anchored.all()
    built = stage.gan_stage(load_config("default", SMALL | {"dtype": "bfloat16"}), windows, windows, images)
    monkeypatch.setattr(sharding, "on_cpu", lambda: False)
    start, advance = stage_functions(built)
    carry = jax.eval_shape(start, stage_seed(0, "gan"))
    exported = jax.export.export(jax.jit(advance), platforms=["cuda", "tpu"])(carry, built.source.data)
    assert "bf16" in exported.mlir_module()
    assert [value.dtype for value in exported.out_avals] == [leaf.dtype for leaf in jax.tree.leaves(carry)]


def test_the_step_equals_plain_updates_with_anchors_augmentation_and_averaging():
    config = load_config("default", SMALL | {"gan.augment": 0.3, "gan.width": 2})
    recipe = replace(
        stage.gan_recipe(config, 2),
        generator_optimizer=optax.sgd(0.1),
        discriminator_optimizer=optax.sgd(0.5),
    )
    random = np.random.default_rng(0)
    pixels, anchors = random.integers(0, 256, (2, 32, 32, 3), np.uint8), np.float32([[9, 9], [-9, -9]])
    two = np.arange(2)
    data = GanData(np.eye(2), two, pixels, np.zeros((2, 0)), anchors, two, np.ones(2, int), {})
    _, real_key, fake_key, _ = jax.random.split(KEY, 4)

    def plain(state, batch):
        g, d = state.generator.variables, state.discriminator.variables

        def fake(params):
            return recipe.generator.apply(g | {"params": params}, *batch[:2], True, mutable=True)[0]

        def seen(images, nudged=False):
            images = images.at[1::2].set(nudge(fake_key, images)[1::2]) if nudged else images
            return views.views(None, differentiable_augment(jax.random.split(real_key)[0], images, 0.3))

        def heads(variables, maps):
            opinion, changed = recipe.discriminator.apply(variables, maps, batch.labels, mutable=["spectral"])
            return opinion.places, changed

        def hinge(params):
            on_real, changed = heads(d | {"params": params}, seen(batch.real))
            on_fake, _ = heads(d | {"params": params}, seen(fake(g["params"]), True))
            return sum(
                jax.nn.relu(x).mean() for a, b in zip(on_real, on_fake, strict=True) for x in (1 - a, 1 + b)
            ), changed

        slope, changed = jax.grad(hinge, has_aux=True)(d["params"])
        new_d = changed | {"params": jax.tree.map(lambda w, s: w - 0.5 * s, d["params"], slope)}

        def total(params):
            images = fake(params)
            pairs = zip(seen(images, True)[:4], seen(batch.real)[:4], strict=True)
            perceptual = sum(jnp.abs(a - b)[::2].mean() for a, b in pairs)
            adversarial = -sum(logits.mean() for logits in heads(new_d, seen(images, True))[0])
            return adversarial + 4 * perceptual + 30 * jnp.abs(images - batch.real)[::2].mean()

        new_g = jax.tree.map(lambda w, s: w - 0.1 * s, g["params"], jax.grad(total)(g["params"]))
        return new_d, new_g, jax.tree.map(lambda old, new: (old + 20 * new) / 21, g["params"], new_g)

    def both():
        state, batch = gan_init(KEY, recipe=recipe, condition_size=2), draw_batch(data, KEY, recipe=recipe)
        after = gan_step(state, data, KEY, recipe=recipe)[0]
        ours = after.discriminator.variables, after.generator.variables["params"], after.average["params"]
        return ours, plain(state, batch), batch

    ours, expected, batch = jax.jit(both, compiler_options={"xla_backend_optimization_level": 0})()
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=2e-4), ours, expected)
    assert np.abs(batch.noise[::2] - anchors[batch.labels[::2]]).max() < 2
    assert np.abs(batch.noise[1::2]).max() < 5


def test_without_resnet_a_run_takes_the_demos_recipe_and_says_so(tmp_path, capsys):
    def settled(**changes):
        keys = {f"eval.{name}": value for name, value in changes.items()}
        return GAN.settle(load_config("small", keys | {"gan.learning_rate": 1e-4})).gan

    assert settled().discriminator == "features" and not capsys.readouterr().err
    for gan in (settled(pretrained=False), settled(weights=str(tmp_path))):
        assert {name: gan[name] for name in FROM_SCRATCH} == FROM_SCRATCH | {"learning_rate": 1e-4}
    assert capsys.readouterr().err.count("the demo's recipe") == 2
    (tmp_path / "resnet18.a1_in1k").mkdir()
    (tmp_path / "resnet18.a1_in1k/model.safetensors").touch()
    assert settled(weights=str(tmp_path)).discriminator == "features"


def test_the_optimizer_without_momentum_is_adam():
    params, slopes = jnp.ones(5), np.random.default_rng(0).normal(size=(4, 5)).astype(np.float32)
    both = stage.gan_recipe(load_config("default"), 2).generator_optimizer, optax.adam(1e-3, 0.0, 0.99)
    states = [optimizer.init(params) for optimizer in both]
    for slope in slopes:
        updates, states = zip(
            *(o.update(slope, state) for o, state in zip(both, states, strict=True)), strict=True
        )
        np.testing.assert_allclose(*updates, rtol=1e-5)
