import jax
import numpy as np
import pytest
from safetensors.numpy import load_file
from sklearn.datasets import load_sample_image

from eeg2img_jax.config import default_config, override
from eeg2img_jax.evaluate.judges import check_available
from eeg2img_jax.runtime.errors import UserError
from eeg2img_jax.vision import inception, resnet, resnet_cpu, weights
from eeg2img_jax.vision.cache import cached_features
from eeg2img_jax.vision.pretrained import Dino, Inception, ResNet

# What timm 1.0.32 gives for `waves()`: the logits of every 200th class, and the length of the features.
TIMM_LOGITS = [0.4423, -0.7381, 1.7116, -1.3884, 1.4235]
TIMM_LENGTH = 20.1768
# From transformers 5.27: every 80th feature. From timm 1.1, at twice the size: each stage's length.
TRANSFORMERS_DINO = [-0.98322, 2.50354, 2.01974, 1.34498, 2.37027]
TIMM_RESNET = [625.6245, 285.4355, 152.3818, 43.7931]


def waves():
    row, column, channel = np.indices((32, 32, 3))
    return ((row * column + 37 * channel * row + 11 * column) % 256).astype(np.uint8)[None]


def settings(**keys):
    return override(default_config(), {f"eval.{name}": value for name, value in keys.items()}).eval


def weights_of(network):
    try:
        return weights.find_weights(network=network)
    except UserError as error:
        pytest.skip(str(error))


def test_dino_agrees_with_transformers():
    features = Dino(weights_of(Dino.release)).features(waves())
    np.testing.assert_allclose(features[0, ::80], TRANSFORMERS_DINO, atol=1e-3)


def test_resnet_agrees_with_timm():
    params = resnet.params_from_torch(load_file(weights_of(ResNet.release)))
    images = waves().repeat(2, 1).repeat(2, 2) / np.float32(127.5) - 1
    stages = jax.jit(resnet.resnet_stages)(params, images)
    np.testing.assert_allclose([np.linalg.norm(maps) for maps in stages], TIMM_RESNET, rtol=5e-3)


def test_resnet_for_the_cpu_gives_the_same_maps_and_gradient():
    random = np.random.default_rng(0)

    def layer(size, inputs, outputs):
        kernel = random.standard_normal((size, size, inputs, outputs), np.float32) / size / inputs**0.5
        return {"kernel": kernel, "bias": random.standard_normal(outputs, np.float32) / 4}

    def block(inputs, outputs):
        down = {"down": layer(1, inputs, outputs)} if inputs != outputs else {}
        return {"first": layer(3, inputs, outputs), "second": layer(3, outputs, outputs), **down}

    def results(form, params):
        stages, backward = jax.vjp(lambda images: form.resnet_stages(params, images), images)
        return *stages, *backward(stages)

    params = {"stem": layer(7, 3, 4), "stages": [[block(4, 4)], [block(4, 6)], [block(6, 8)], [block(8, 10)]]}
    images = random.uniform(-1, 1, (2, 64, 64, 3)).astype(np.float32)
    run = jax.jit(results, static_argnums=0)
    for ours, plain in zip(run(resnet_cpu, resnet_cpu.prepare(params, 64)), run(resnet, params), strict=True):
        assert np.linalg.norm(ours - plain) < 1e-3 * np.linalg.norm(plain)


def test_inception_agrees_with_timm():
    network = Inception(weights_of(Inception.release))
    features = network.features(waves())
    assert np.linalg.norm(features) == pytest.approx(TIMM_LENGTH, rel=1e-4)
    np.testing.assert_allclose(network.logits(features)[0, ::200], TIMM_LOGITS, atol=1e-3)


@pytest.mark.parametrize("shape", [(427, 640), (20, 31)])
@pytest.mark.parametrize(("network", "method"), [(Inception, "bilinear"), (Dino, "bicubic")])
def test_the_host_resizes_as_the_network_does(shape, network, method):
    image = load_sample_image("china.jpg")[-shape[0] :, : shape[1]]
    expected = jax.image.resize(image.astype(np.float32), (network.side, network.side, 3), method)
    np.testing.assert_allclose(network.resize(image), expected, atol=0.02)


def test_missing_or_other_weights_are_refused(tmp_path):
    with pytest.raises(UserError, match=r"eval\.weights: there is no .*model\.safetensors"):
        check_available(settings(weights=tmp_path))
    (tmp_path / "model.safetensors").write_bytes(b"another network")
    with pytest.raises(UserError, match="not the weights of timm/inception_v3"):
        check_available(settings(weights=tmp_path))


def test_a_failed_download_matters_only_if_the_weights_are_wanted(monkeypatch):
    def offline(network):
        raise ConnectionError

    monkeypatch.setattr(weights, "_download", offline)
    check_available(settings(pretrained=False))
    with pytest.raises(UserError, match=r"could not be downloaded.*eval\.pretrained=False"):
        check_available(settings())


def test_the_cache_goes_by_content_and_by_network(tmp_path, monkeypatch):
    monkeypatch.setenv("EEG2IMG_CACHE", str(tmp_path))
    pixels, computed = np.random.default_rng(0).integers(256, size=(5, 2, 2, 3), dtype=np.uint8), []

    def compute(batch):
        computed.append(len(batch))
        return batch.reshape(len(batch), -1)

    for rows, network in (([0, 1, 2], "a"), ([4, 2, 0, 4], "a"), ([1, 4], "a"), ([1, 4], "b")):
        features = cached_features(compute, pixels[rows], network)
        np.testing.assert_array_equal(features, pixels[rows].reshape(len(rows), -1))
    assert computed == [3, 1, 2]


def test_a_damaged_or_unwritable_cache_changes_no_result(tmp_path, monkeypatch):
    monkeypatch.setenv("EEG2IMG_CACHE", str(tmp_path))
    random, computed = np.random.default_rng(0), []
    pixels = random.integers(256, size=(20, 4, 4, 3), dtype=np.uint8)

    def compute(batch):
        computed.append(len(batch))
        return batch.reshape(len(batch), -1)

    def check():
        np.testing.assert_array_equal(cached_features(compute, pixels, "a"), pixels.reshape(20, -1))

    check()
    (path,) = tmp_path.rglob("*.sqlite")
    whole = np.fromfile(path, np.uint8)
    for place in random.choice(np.flatnonzero(whole), 60):
        np.where(np.arange(len(whole)) == place, ~whole, whole).tofile(path)
        check()
    path.write_text("damaged " * 100)
    check()
    computed.clear()
    check()
    assert not computed, "a cache that cannot be read is made anew"
    monkeypatch.setenv("EEG2IMG_CACHE", str(path))
    check()


def test_an_offline_folder_holds_networks_by_name(tmp_path):
    networks = weights.INCEPTION, weights.DINO, weights.RESNET
    (tmp_path / "model.safetensors").touch()
    assert [weights.has_weights(tmp_path, network) for network in networks] == [True, False, False]
    (tmp_path / "dinov2-small").mkdir()
    (tmp_path / "dinov2-small/model.safetensors").touch()
    assert [weights.has_weights(tmp_path, network) for network in networks] == [True, True, False]
    with pytest.raises(UserError, match=r"no .*resnet18\.a1_in1k.model\.safetensors.*huggingface"):
        weights.find_weights(tmp_path, network=weights.RESNET)


@pytest.mark.parametrize("shape", [(1, 7), (7, 1), (3, 3)])
@pytest.mark.parametrize("padding", ["SAME", "VALID"])
def test_inceptions_fast_filters_equal_plain_ones(shape, padding):
    side, padding = (35, padding) if shape == (3, 3) else (17, "SAME")
    random = np.random.default_rng(0)
    x, kernel = (random.standard_normal(size, np.float32) for size in ((2, side, side, 33), (5, 33, *shape)))
    norm = {f"a.bn.{part}": np.ones(5, np.float32) for part in ("weight", "bias", "running_mean")}
    tensors = norm | {"a.conv.weight": kernel, "a.bn.running_var": np.full(5, 0.999, np.float32)}
    prepared = inception.params_from_torch(tensors)["stem"]["a"]["kernel"]
    plain = jax.lax.conv_general_dilated(
        x, kernel, (1, 1), padding, dimension_numbers=("NHWC", "OIHW", "NHWC")
    )
    fast = jax.jit(lambda: inception._convolve(x, prepared, padding=padding))()
    np.testing.assert_allclose(fast, plain, atol=1e-3)
