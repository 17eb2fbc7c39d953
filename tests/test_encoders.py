from dataclasses import replace

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from eeg2img_jax.audit.simulate import simulate
from eeg2img_jax.config import load_config
from eeg2img_jax.config.encoder import PAPER
from eeg2img_jax.data.split import make_split
from eeg2img_jax.encoders import build_encoder, encoder_of
from eeg2img_jax.encoders.cformer import temporal_then_spatial
from eeg2img_jax.encoders.preprocess import BandPass, decorrelate
from eeg2img_jax.encoders.published import _filter_each
from eeg2img_jax.encoders.stage import encoder_stage
from eeg2img_jax.models.augment.eeg import augment
from eeg2img_jax.models.sharding import AXIS, local_share
from eeg2img_jax.runtime.errors import UserError
from eeg2img_jax.training.fit import Spec
from eeg2img_jax.training.loop import run_stage

SETTINGS = load_config().encoder.to_dict()
NETWORK = {"encoder.model": "sourceformer"}
LEAST_SAMPLES = {"sourceformer": 16, "cformer": 8, "eegnet": 32, "thoughtviz": 30}


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


def random_variables(module, x):
    """Drawn in NumPy, which spares each case the compilation of `init`."""
    shapes = jax.eval_shape(module.init, jax.random.key(0), x)
    variables = jax.tree.map(lambda leaf: np.ones(leaf.shape, np.float32), shapes)
    return variables | {"params": jax.tree.map(lambda leaf: normal(*leaf.shape) / 4, shapes["params"])}


@pytest.mark.parametrize("model", LEAST_SAMPLES)
def test_a_code_is_well_scaled_and_depends_on_its_own_window_alone(model):
    module, x = build_encoder(SETTINGS | {"model": model}, 7), 10 * normal(4, 3, LEAST_SAMPLES[model])
    x[1, 0], x[2] = 4200, 0  # a dead channel and a dead window
    variables, apply = random_variables(module, x), jax.jit(module.apply)
    code, logits = apply(variables, x)
    assert (code.shape, logits.shape) == ((4, 100), (4, 7)) and np.isfinite(logits).all()
    np.testing.assert_allclose([code[0].mean(), code[0].std()], [0, 1], atol=0.01)
    other_company = np.concatenate([x[:1], 1000 * normal(3, *x.shape[1:], seed=1)])
    np.testing.assert_allclose(apply(variables, other_company)[0][0], code[0], atol=1e-5)

    for shape in ((1, 1, 33), (2, 64, 500)):
        outputs, _ = jax.eval_shape(module.init_with_output, jax.random.key(0), np.zeros(shape, np.float32))
        assert outputs[0].shape == (shape[0], 100)
    config = {"encoder": {"model": model}}
    spec = Spec(config=config, classes=(), channels=(), rate_hz=128, window=LEAST_SAMPLES[model] - 1)
    with pytest.raises(UserError, match=f"data.window to at least {LEAST_SAMPLES[model]}"):
        encoder_of(spec).check(spec)


def test_the_folded_convolutions_equal_the_plain_ones_in_values_and_gradients():
    def plain(x, temporal, spatial):
        layout = {"window_strides": (1, 1), "padding": "VALID", "dimension_numbers": ("NHWC", "HWIO", "NHWC")}
        filtered = jax.lax.conv_general_dilated(x[..., None], temporal[None, :, None], **layout)
        return jax.lax.conv_general_dilated(filtered, spatial[:, None], **layout)[:, 0]

    def value_and_gradients(function):
        value, pull_back = jax.vjp(function, normal(2, 3, 12), normal(5, 4, seed=1), normal(3, 4, 6, seed=2))
        return value, *pull_back(normal(2, 8, 6, seed=3))

    folded, expected = jax.jit(lambda: tuple(map(value_and_gradients, (temporal_then_spatial, plain))))()
    for actual, wanted in zip(folded, expected, strict=True):
        np.testing.assert_allclose(actual, wanted, atol=1e-4)


@pytest.mark.parametrize(("samples", "taps"), [(40, 16), (33, 7), (8, 16)])
def test_eegnets_convolution_equals_a_depthwise_one(samples, taps):
    x, kernel = normal(2, samples, 3), normal(taps, 3, seed=1)
    layout = {"dimension_numbers": ("NWC", "WIO", "NWC"), "feature_group_count": 3}
    # XLA correlates, so its kernel is ours reversed.
    expected = jax.lax.conv_general_dilated(x, kernel[::-1, None], (1,), "SAME", **layout)
    np.testing.assert_allclose(jax.jit(_filter_each)(x, kernel), expected, atol=1e-4)


@pytest.mark.parametrize("balance", [True, False])
def test_a_network_meets_a_rare_class_as_often_as_the_others(balance):
    windows = simulate(0, "one session")
    windows = replace(windows, label=np.minimum(windows.label, 1), classes=("rare", "common"))
    split = make_split(windows, "auto", 0)
    config = load_config("default", {"encoder.model": "cformer", "encoder.balance": balance})
    examples = encoder_stage(config, windows, split).source.data
    drawn = examples.order[: examples.count]
    assert set(drawn) == set(split.train)
    assert windows.label[drawn].mean() == pytest.approx(0.5 if balance else 0.75, abs=0.03)


def test_the_band_pass_removes_offset_drift_and_mains_and_keeps_alpha():
    time = np.arange(500, dtype=np.float32) / 250
    alpha = np.cos(2 * np.pi * 10 * (time + 0.002))[None, None]
    x = alpha + 4200 + 300 * time + 5 * np.cos(2 * np.pi * 60 * (time + 0.002))
    fitted = BandPass().fit(x, 250)
    cleaned = jax.jit(BandPass().apply)({"fitted": fitted}, x) * fitted["scale"]
    np.testing.assert_allclose(cleaned, alpha, atol=0.02)


def test_decorrelation_equals_the_inverse_root_of_the_covariance():
    x = normal(8, 8) @ normal(1, 8, 400, seed=1)
    x /= np.sqrt(np.square(x).mean(-1, keepdims=True))
    values, vectors = np.linalg.eigh(x[0] @ x[0].T / 400 + (0.005 + 4 * (8 / 400) ** 2) * np.eye(8))
    np.testing.assert_allclose(
        jax.jit(decorrelate)(x), (vectors / np.sqrt(values)) @ vectors.T @ x, atol=0.02
    )


def test_augmentation_keeps_the_power_and_strength_0_changes_nothing():
    x, keys = normal(2, 8, 120), jax.random.split(jax.random.key(0), 200)

    def draws(strength):
        return jax.jit(jax.vmap(lambda key: augment(key, x, normal(2, 8, 120, seed=1), strength, 250)))(keys)

    changed, share = draws(1.0)
    assert np.square(changed).mean() == pytest.approx(1, abs=0.1) and 0.4 < share.max() <= 0.5
    np.testing.assert_allclose(draws(0.0)[0][0], x, atol=1e-6)


def test_batches_do_not_depend_on_the_devices_and_no_test_window_shapes_training():
    windows = simulate(0, "one session")
    split, config = make_split(windows, "auto", 0), load_config("default", NETWORK)
    poisoned = windows.x.copy()
    poisoned[split.test] = np.nan
    stage = encoder_stage(config, replace(windows, x=poisoned), split)

    def draw(_):
        return stage.source.batch.keywords["make_batch"](
            jax.random.key(0), stage.source.data, local_share(jnp.asarray(split.train[:64]))
        )

    whole, shared = jax.jit(draw)(0), jax.jit(jax.vmap(draw, axis_name=AXIS))(jnp.arange(4))
    for expected, actual in zip(whole, shared, strict=True):
        assert np.isfinite(expected).all()
        np.testing.assert_allclose(actual.reshape(expected.shape), expected, atol=1e-5)


def accuracy_after_training(windows, changes, network=None):
    config, split = load_config("default", NETWORK | changes), make_split(windows, "auto", 0)
    weights = run_stage(encoder_stage(config, windows, split, network), 0).weights
    module = network or build_encoder(config.encoder.to_dict(), len(windows.classes))
    logits = jax.jit(module.apply)(weights, windows.x[split.test])[1]
    return (logits.argmax(-1) == windows.label[split.test]).mean()


@pytest.mark.parametrize(
    ("signal", "least", "most"), [({"evoked": 0.4}, 0.85, 1), ({"rhythm": 1.0}, 0.85, 1), ({}, 0, 0.42)]
)
def test_a_planted_signal_is_learned_and_noise_is_not(signal, least, most):
    changes = {"encoder.steps": 150, "encoder.batch_size": 32}
    assert least <= accuracy_after_training(simulate(1, "shuffled trials", **signal), changes) <= most


def test_the_papers_encoder_keeps_offsets():
    windows = simulate(0, "shuffled trials", drift=0)
    windows = replace(windows, x=windows.x + 4200 + 30 * windows.label[:, None, None].astype(np.float32))
    small = {"encoder.steps": 60, "encoder.width": 16, "encoder.depth": 1, "encoder.batch_size": 32}
    assert accuracy_after_training(windows, PAPER | small) > 0.9


def test_a_users_own_module_trains_on_raw_windows():
    class Means(nn.Module):
        @nn.compact
        def __call__(self, x, train=False):
            return x.mean(-1), nn.Dense(4)(x.mean(-1))

    windows = simulate(0, "one session", drift=0)
    windows = replace(windows, x=windows.x + 30 * np.eye(6, dtype=np.float32)[windows.label][..., None])
    assert (
        accuracy_after_training(windows, {"encoder.steps": 60, "encoder.learning_rate": 0.1}, Means()) > 0.9
    )


def test_an_empty_band_names_its_keys():
    windows = simulate(0, "one session")
    with pytest.raises(UserError, match=r"encoder\.low_hz"):
        encoder_stage(
            load_config("default", NETWORK | {"encoder.low_hz": 50}), windows, make_split(windows, "auto", 0)
        )
