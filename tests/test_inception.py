import jax
import numpy as np
import pytest
from sklearn.datasets import load_sample_image

from eeg2img_jax.config import default_config, override
from eeg2img_jax.evaluate import check_available
from eeg2img_jax.runtime.errors import UserError
from eeg2img_jax.vision import weights
from eeg2img_jax.vision.cache import cached_features
from eeg2img_jax.vision.pretrained import Inception, resize

# What timm 1.0.32 gives for `waves()`: the logits of every 200th class, and the length of the features.
TIMM_LOGITS = [0.4423, -0.7381, 1.7116, -1.3884, 1.4235]
TIMM_LENGTH = 20.1768


def waves():
    row, column, channel = np.indices((32, 32, 3))
    return ((row * column + 37 * channel * row + 11 * column) % 256).astype(np.uint8)[None]


def settings(**keys):
    return override(default_config(), {f"eval.{name}": value for name, value in keys.items()}).eval


def test_the_network_agrees_with_timm():
    try:
        inception = Inception(weights.find_weights())
    except UserError as error:
        pytest.skip(str(error))
    features = inception.features(waves())
    assert np.linalg.norm(features) == pytest.approx(TIMM_LENGTH, rel=1e-4)
    np.testing.assert_allclose(inception.logits(features)[0, ::200], TIMM_LOGITS, atol=1e-3)


@pytest.mark.parametrize("shape", [(427, 640), (20, 31)])
def test_the_host_resizes_as_the_network_does(shape):
    image = load_sample_image("china.jpg")[-shape[0] :, : shape[1]]
    expected = jax.image.resize(image.astype(np.float32), (299, 299, 3), "bilinear")
    np.testing.assert_allclose(resize(image), expected, atol=0.02)


def test_missing_or_other_weights_are_refused(tmp_path):
    with pytest.raises(UserError, match=r"eval\.weights: there is no .*model\.safetensors"):
        check_available(settings(weights=tmp_path))
    (tmp_path / "model.safetensors").write_bytes(b"another network")
    with pytest.raises(UserError, match="not the weights of timm/inception_v3"):
        check_available(settings(weights=tmp_path))


def test_a_failed_download_matters_only_if_the_weights_are_wanted(monkeypatch):
    def offline():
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

    for path in tmp_path.rglob("*.sqlite"):
        path.write_text("damaged " * 100)
    with pytest.raises(UserError, match="Delete that file"):
        cached_features(compute, pixels, "a")
