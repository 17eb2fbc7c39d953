from functools import partial
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from sklearn.datasets import load_digits

from eeg2img_jax.config import load_config, stored_config
from eeg2img_jax.data.records import ImageSet
from eeg2img_jax.decoders.gan import GAN
from eeg2img_jax.decoders.gan.condition import decisive, fit_code_statistics, make_condition
from eeg2img_jax.decoders.gan.discriminators import DISCRIMINATORS, PaperDiscriminator
from eeg2img_jax.decoders.gan.generators import GENERATORS, PaperGenerator
from eeg2img_jax.decoders.gan.pictures import feature_anchors, image_anchors, with_mirror_images
from eeg2img_jax.decoders.gan.recipe import GanData, GanRecipe, draw_batch
from eeg2img_jax.decoders.gan.step import gan_init, gan_step
from eeg2img_jax.models.classifiers import ImageClassifier

KEY, RANDOM = jax.random.key(0), np.random.default_rng(0)


@pytest.mark.parametrize("size", [32, 64, 256])
@pytest.mark.parametrize("noise_dim", [0, 7])
def test_every_network_takes_every_size(size, noise_dim):
    def output(module, *inputs):
        return jax.eval_shape(module.init_with_output, KEY, *inputs)[0]

    for generator in GENERATORS.values():
        images = output(generator(4, size), np.ones((2, 9)), np.ones((2, noise_dim)))
        assert images.shape == (2, size, size, 3)
    for discriminator in DISCRIMINATORS.values():
        assert output(discriminator(4, 40), images, np.zeros(2, int)).real.shape == (2,)
    assert [part.shape for part in output(ImageClassifier(40), images)] == [(2, 64), (2, 40)]


def test_the_papers_networks_have_the_stated_layers():
    def kernels(module, *inputs):
        params = jax.eval_shape(module.init, KEY, *inputs)["params"]
        return sorted(layer["kernel"].shape for layer in params.values() if "kernel" in layer)

    assert kernels(PaperGenerator(), np.ones((1, 100)), np.ones((1, 0))) == [
        (3, 3, 64, 3), (3, 3, 128, 64), (3, 3, 256, 128), (3, 3, 512, 256), (100, 4 * 4 * 512),
    ]  # fmt: skip
    assert kernels(PaperDiscriminator(), np.ones((1, 64, 64, 3)), np.zeros(1, int)) == [
        (4, 4, 3, 64), (4, 4, 64, 128), (4, 4, 128, 256), (4, 4, 256, 512), (4 * 4 * 512, 1),
    ]  # fmt: skip


def test_the_step_equals_two_plain_alternating_updates():
    generator, discriminator, classifier = PaperGenerator(2, 32), PaperDiscriminator(2, 3), ImageClassifier(3)
    recipe = GanRecipe(
        generator, discriminator, classifier, optax.sgd(1.0), optax.sgd(0.5), 6, 2, 1.0, 0.5, 2.0
    )
    pixels = RANDOM.integers(0, 256, (6, 32, 32, 3), np.uint8)

    @jax.jit
    def both():
        frozen = classifier.init(KEY, pixels)
        features, labels = classifier.apply(frozen, pixels)[0], jnp.arange(9) % 3
        data = GanData(
            jnp.eye(9),
            labels,
            jnp.array(pixels),
            features,
            jnp.zeros((6, 2)),
            jnp.array([0, 1, 4]),
            jnp.array([1, 3, 2]),
            frozen,
        )
        state = gan_init(KEY, recipe=recipe, condition_size=9)
        batch = draw_batch(data, KEY, recipe=recipe)
        g, d = (network.variables["params"] for network in state[:2])

        def fake(g):
            variables = state.generator.variables | {"params": g}
            return generator.apply(variables, batch.conditions, batch.noise, True, mutable=True)[0]

        def realness(d, images):
            return jax.nn.sigmoid(discriminator.apply({"params": d}, images, batch.labels).real)

        def total(g):
            seen, logits = classifier.apply(frozen, fake(g))
            class_term = -jax.nn.log_softmax(logits)[jnp.arange(6), batch.labels].mean()
            perceptual_term = jnp.abs(seen - classifier.apply(frozen, batch.real)[0]).mean()
            return -jnp.log(realness(d, fake(g))).mean() + 0.5 * class_term + 2 * perceptual_term

        ascent = jax.grad(lambda d: jnp.log(realness(d, batch.real) * (1 - realness(d, fake(g)))).mean())(d)
        d = jax.tree.map(lambda weight, slope: weight + 0.5 * slope, d, ascent)
        g = jax.tree.map(jnp.subtract, g, jax.grad(total)(g))
        after = gan_step(state, data, KEY, recipe=recipe)[0]
        return [network.variables["params"] for network in after[:2]], [g, d], batch

    ours, plain, batch = both()
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=2e-4), ours, plain)
    drawn = np.abs(np.asarray(batch.real)[:, None] - (pixels / 127.5 - 1)).max((2, 3, 4)).argmin(1)
    np.testing.assert_array_equal(np.array([0, 1, 1, 1, 2, 2])[drawn], batch.labels)


def test_the_class_is_read_back_from_the_code():
    codes, head = RANDOM.normal(3, 2, (200, 12)), RANDOM.normal(size=(12, 4))
    statistics, labels = fit_code_statistics(codes[:100], codes[:100] @ head + 1), np.arange(100) % 4
    for kind, expected in (("predicted", (codes[100:] @ head).argmax(1)), ("true", labels)):
        np.testing.assert_array_equal(
            make_condition(kind, statistics, codes[100:], labels).argmax(1), expected
        )
    both = make_condition("code_and_class", statistics, codes[100:])
    np.testing.assert_array_equal(both[:, 12:].argmax(1), (codes[100:] @ head).argmax(1))


def test_anchors_are_white_within_a_class_and_follow_the_largest_difference():
    brightness = RANDOM.integers(0, 200, 43, np.uint8)
    pixels = brightness[:, None, None, None] + RANDOM.integers(0, 50, (43, 32, 32, 3), np.uint8)
    anchors = image_anchors(ImageSet(pixels, np.repeat([0, 1, 2], [40, 2, 1]), ("a", "b", "c")), 5, seed=0)
    np.testing.assert_allclose(anchors[:40].T @ anchors[:40] / 40, np.eye(5), atol=1e-4)
    assert abs(np.corrcoef(anchors[:40, 0], brightness[:40])[0, 1]) > 0.99
    assert np.isfinite(anchors).all()


def test_truncation_scales_the_noise_but_not_in_a_model_from_before_it():
    config = load_config(
        "default", {"gan.width": 2, "data.image_size": 32, "gan.condition": "code"}
    ).to_dict()
    older = config | {"gan": {name: value for name, value in config["gan"].items() if name != "truncation"}}
    codes, noise = np.eye(2, dtype=np.float32), RANDOM.normal(size=(2, 3)).astype(np.float32)
    shapes = jax.eval_shape(GENERATORS["styled"](2, 32).init, KEY, codes, noise)
    weights = jax.tree.map(lambda leaf: RANDOM.uniform(0, 0.02, leaf.shape).astype(np.float32), shapes)
    params = {"condition": fit_code_statistics(codes, codes)._asdict(), "generator": weights}

    def draw(config, noise):
        return jax.jit(partial(GAN.apply, SimpleNamespace(config=config, paired=False)))(
            params, codes, noise, None
        )

    np.testing.assert_allclose(
        draw(config, noise), draw(stored_config(older).to_dict(), 0.75 * noise), atol=1e-6
    )


def test_an_unsure_encoder_still_gives_one_clear_class():
    codes, head = RANDOM.normal(size=(200, 12)), RANDOM.normal(size=(12, 4)) / 1000
    statistics = decisive(fit_code_statistics(codes, codes @ head), codes @ head)
    leaning = make_condition("code_and_class", statistics, codes)[:, 12:] / 12**0.5
    np.testing.assert_array_equal(leaning.argmax(1), (codes @ head).argmax(1))
    assert np.median(leaning.max(1)) > 0.99


def test_feature_anchors_are_white_and_mean_the_same_in_each_class():
    label, brightness = np.repeat([0, 1, 2, 3], [60, 60, 3, 1]), RANDOM.integers(0, 200, 124, np.uint8)
    pixels = brightness[:, None, None, None] + RANDOM.integers(0, 50, (124, 32, 32, 3), np.uint8)
    features = RANDOM.normal(size=(124, 20)).astype(np.float32)
    anchors = feature_anchors(ImageSet(pixels, label, tuple("abcd")), features, 5, seed=0)
    for rows in (label == 0, label == 1):
        np.testing.assert_allclose(anchors[rows].T @ anchors[rows] / 60, np.eye(5), atol=1e-3)
    assert abs(np.corrcoef(anchors[:120, 0], brightness[:120])[0, 1]) > 0.95
    assert np.isfinite(anchors).all() and np.abs(anchors[120:]).min() > 0


def test_only_classes_that_face_both_ways_are_mirrored():
    digits = load_digits()
    pixels = np.kron(digits.images * 15, np.ones((4, 4)))[..., None].repeat(3, -1).astype(np.uint8)
    sevens, fours = pixels[digits.target == 7][:80], pixels[digits.target == 4][:80]
    sevens[::2], fours[::2] = 255 - sevens[::2], fours[::2, :, ::-1]
    images = ImageSet(
        np.concatenate([sevens, fours, fours[:4]]), np.repeat([0, 1, 2], [80, 80, 4]), tuple("abc")
    )
    extended = with_mirror_images(images)
    np.testing.assert_array_equal(extended.pixels, np.concatenate([images.pixels, fours[:, :, ::-1]]))
    assert np.bincount(extended.label).tolist() == [80, 160, 4]
