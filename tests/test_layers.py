"""Each fast form against the plain one, on values and gradients."""

from functools import partial

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from eeg2img_jax.models import frozen, sharding, winograd
from eeg2img_jax.models.augment import images as augment
from eeg2img_jax.models.convolution import convolve, convolve_transposed, upsample_convolve
from eeg2img_jax.models.layers import (
    BatchNorm,
    Conv,
    ConvTranspose,
    Dropout,
    PooledConv,
    SpectralDense,
    UpsampleConv,
    doubling,
    from_pixels,
    leaky_relu,
    max_pool,
    mix_places,
    to_pixels,
)


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def plain_convolve(x, kernel, stride=1):
    return jax.lax.conv_general_dilated(
        x, kernel, (stride, stride), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC")
    )


def assert_same_values_and_gradients(fast, plain, *inputs):
    def results(function):
        value, backward = jax.vjp(function, *inputs)
        return value, *backward(normal(*value.shape))

    for ours, theirs in zip(*jax.jit(lambda: (results(fast), results(plain)))(), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=2e-4)


@pytest.fixture(params=["cpu form", "accelerator form"])
def either_form(request, monkeypatch):
    monkeypatch.setattr(sharding, "on_cpu", lambda: request.param == "cpu form")


@pytest.mark.usefixtures("either_form")
@pytest.mark.parametrize(
    ("size", "stride", "inputs", "outputs"),
    [(3, 1, 3, 9), (3, 1, 5, 9), (3, 2, 9, 5), (4, 2, 3, 9), (5, 2, 9, 3)],
)
def test_convolution_and_its_transpose(size, stride, inputs, outputs):
    x, kernel = normal(2, 8, 6, inputs), normal(size, size, inputs, outputs)
    assert_same_values_and_gradients(
        lambda x, k: convolve(x, k, stride), lambda x, k: plain_convolve(x, k, stride), x, kernel
    )
    assert_same_values_and_gradients(
        lambda y, k: convolve_transposed(y, k, stride),
        lambda y, k: jax.linear_transpose(lambda x: plain_convolve(x, k, stride), x)(y)[0],
        normal(2, 8 // stride, 6 // stride, outputs),
        kernel,
    )


@pytest.mark.parametrize(("stride", "height", "width"), [(1, 8, 12), (2, 16, 24), (2, 8, 8)])
def test_minimal_filtering(stride, height, width):
    assert_same_values_and_gradients(
        lambda x, k: winograd.convolve(x, k, stride),
        lambda x, k: plain_convolve(x, k, stride),
        normal(2, height, width, 5),
        normal(stride + 2, stride + 2, 5, 7) / 5,
    )


@pytest.mark.parametrize(
    ("side", "size", "stride", "pays"),
    [(16, 3, 1, True), (16, 4, 2, True), (12, 4, 2, False), (16, 3, 2, False), (16, 5, 1, False)],
)
def test_minimal_filtering_takes_only_the_layers_that_it_fits(side, size, stride, pays):
    x = np.empty((16, side, side, 32), np.float32)
    assert winograd.pays(x, np.empty((size, size, 32, 32)), stride) == pays


@pytest.mark.usefixtures("either_form")
@pytest.mark.parametrize("outputs", [3, 17])
def test_folded_upsampling(outputs):
    assert_same_values_and_gradients(
        upsample_convolve,
        lambda x, kernel: plain_convolve(x.repeat(2, 1).repeat(2, 2), kernel),
        normal(2, 4, 5, 6),
        normal(3, 3, 6, outputs),
    )


@pytest.mark.usefixtures("either_form")
def test_an_image_smaller_than_the_kernel():
    assert_same_values_and_gradients(convolve, plain_convolve, normal(2, 2, 2, 4), normal(3, 3, 4, 5))


@pytest.mark.parametrize("x", [normal(2, 4, 6, 3), np.round(normal(2, 4, 6, 3))], ids=["distinct", "ties"])
def test_max_pool(x):
    assert_same_values_and_gradients(max_pool, lambda x: nn.max_pool(x, (2, 2), (2, 2)), x)


def test_batch_norm_matches_flax():
    x, ours, theirs = 3 * normal(6, 4, 5) + 1, BatchNorm(), nn.BatchNorm(momentum=0.9)
    variables = jax.tree.map(lambda leaf: leaf + 0.5, ours.init(jax.random.key(0), x, False))

    def flat(output, changed):
        return jnp.concatenate([output.ravel(), *jax.lax.stop_gradient(jax.tree.leaves(changed))])

    for train in (True, False):
        assert_same_values_and_gradients(
            lambda x, train=train: flat(*ours.apply(variables, x, train, mutable="batch_stats")),
            lambda x, train=train: flat(*theirs.apply(variables, x, not train, mutable="batch_stats")),
            x,
        )


def test_dropout_keeps_the_mean_and_has_a_mask_for_each_example():
    y = Dropout(0.25).apply({}, jnp.ones((2, 20_001)), True, rngs={"dropout": jax.random.key(0)})
    assert (y == 0).mean() == pytest.approx(0.25, abs=0.01)
    assert y.mean() == pytest.approx(1, abs=0.02)
    assert (y[0] != y[1]).any()


def test_bytes_survive_the_round_trip():
    pixels = jnp.arange(256, dtype=jnp.uint8)
    np.testing.assert_array_equal(to_pixels(from_pixels(pixels)), pixels)


def test_shift_moves_by_at_most_an_eighth_and_repeats_the_edge():
    image = normal(16, 16, 3)
    padded = np.pad(image, [(2, 2), (2, 2), (0, 0)], "edge")
    crops = np.stack([padded[i : i + 16, j : j + 16] for i in range(5) for j in range(5)])
    shifted = np.asarray(augment.shift(jax.random.key(0), jnp.tile(image, (200, 1, 1, 1))))
    errors = np.abs(shifted[:, None] - crops).max((2, 3, 4))
    assert errors.min(1).max() < 1e-5
    assert len(set(errors.argmin(1))) == 25


def test_leaky_relu_has_the_plain_derivative():
    assert_same_values_and_gradients(leaky_relu, lambda x: jax.nn.leaky_relu(x, 0.2), normal(50))


@pytest.mark.parametrize(("side", "stride"), [(2, 1), (4, 1), (8, 1), (4, 2), (16, 2)])
@pytest.mark.parametrize("outputs", [5, 40], ids=["many rows", "few rows"])
def test_frozen_convolution(side, stride, outputs):
    kernel, layout = normal(3, 3, 3, outputs) / 3, ("HWNC", "HWIO", "HWNC")
    assert_same_values_and_gradients(
        lambda x: frozen.convolve(x, frozen.prepare(kernel, side, stride), stride),
        lambda x: jax.lax.conv_general_dilated(
            x, kernel, (stride,) * 2, [(1, 1)] * 2, dimension_numbers=layout
        ),
        normal(side, side, 2, 3),
    )


def test_doubling_is_bilinear():
    images = normal(2, 4, 4, 3)
    expected = jax.image.resize(images, (2, 8, 8, 3), "bilinear")
    np.testing.assert_allclose(mix_places(doubling(4), images), expected, atol=1e-5)


def test_spectral_norm_divides_by_the_largest_singular_value():
    layer, kernel = SpectralDense(4), normal(6, 4)
    variables = layer.init(jax.random.key(0), np.eye(6)) | {"params": {"kernel": kernel, "bias": np.zeros(4)}}
    for _ in range(30):
        result, changed = layer.apply(variables, np.eye(6), mutable=["spectral"])
        variables |= changed
    np.testing.assert_allclose(result, kernel / np.linalg.norm(kernel, 2), atol=1e-3)


@pytest.mark.usefixtures("either_form")
@pytest.mark.parametrize(
    ("layer", "shape"),
    [
        (UpsampleConv(3), (2, 4, 4, 6)),
        (UpsampleConv(16), (2, 4, 4, 6)),
        (Conv(8, 4, 2), (2, 8, 8, 3)),
        (Conv(32, 4, 2), (16, 16, 16, 32)),
        (ConvTranspose(8, 5, 2), (2, 4, 4, 6)),
        (PooledConv(8), (2, 4, 4, 3)),
        (SpectralDense(8), (2, 4, 6)),
    ],
)
def test_layers_keep_bfloat16_and_stay_near_float32(layer, shape):
    x = normal(*shape).astype(jnp.bfloat16)
    variables = layer.init(jax.random.key(0), x)

    @partial(jax.jit, static_argnums=0)
    def results(dtype):
        y, backward = jax.vjp(lambda x: layer.clone(dtype=dtype).apply(variables, 2 * x), x.astype(dtype))
        return y, *backward(y)

    for low, exact in zip(results(jnp.bfloat16), results(jnp.float32), strict=True):
        assert low.dtype == jnp.bfloat16
        assert np.linalg.norm(np.float32(low) - exact) < 0.15 * np.linalg.norm(exact)
