"""An encoder or a decoder is one record, added in one place."""

import subprocess
import sys

import jax.numpy as jnp
import numpy as np
import pytest
from simulated import tiny_config

import eeg2img_jax as eeg2img
from eeg2img_jax.config import parts
from eeg2img_jax.config.key import Key
from eeg2img_jax.decoders import Decoder, DecoderFit
from eeg2img_jax.encoders import Encoder, EncoderFit
from eeg2img_jax.report import summarise_model


def spectrum(spec, eeg_uv):
    return jnp.abs(jnp.fft.rfft(eeg_uv)).mean(1)[:, 1 : 1 + spec.config["toy"]["bins"]]


def fit_templates(trainer, spec, windows, split):
    features, label = np.asarray(spectrum(spec, windows.x[split.train])), windows.label[split.train]
    return EncoderFit({"means": np.stack([features[label == k].mean(0) for k in range(len(spec.classes))])})


def apply_templates(spec, params, eeg_uv, person):
    logits = -jnp.linalg.norm(spectrum(spec, eeg_uv)[:, None] - params["means"], axis=-1)
    return logits, logits


def fit_means(trainer, spec, material):
    images = material.images
    means = [images.pixels[images.label == k].mean(0) / 127.5 - 1 for k in range(len(spec.classes))]
    return DecoderFit({"means": np.float32(means)})


def test_a_toy_encoder_and_decoder_train_save_load_and_score(tiny_data, tmp_path, monkeypatch):
    encoder = parts.Part(
        Encoder(fit_templates, apply_templates), {"toy": {"bins": Key(4, "Of the spectrum.")}}
    )
    decoder = parts.Part(
        Decoder(fit_means, lambda spec, params, codes, *_: jnp.asarray(params["means"])[codes.argmax(-1)])
    )
    monkeypatch.setitem(parts.ENCODERS, "templates", encoder)
    monkeypatch.setitem(parts.DECODERS, "means", decoder)

    config = tiny_config(tiny_data, {"encoder.model": "templates", "decoder.model": "means", "toy.bins": 8})
    scores = eeg2img.train_model(config, tmp_path)
    assert scores["encoder"]["balanced_accuracy"] == scores["images"]["class_accuracy"] == 1
    assert scores["images"]["variety"] == pytest.approx(0, abs=1e-3)

    model, params = eeg2img.load_model(tmp_path)
    eeg = eeg2img.read_windows(model, tiny_data / "recordings" / "name0_Car.edf").x
    chances = eeg2img.classify(model, params, eeg)[:, 1]
    assert chances.mean() == pytest.approx(13 / 15, abs=0.02)  # as sure as three validation trials allow
    colour = eeg2img.generate(model, params, eeg2img.encode(model, params, eeg)).mean((0, 1, 2))
    assert (params["encoder"]["means"].shape, colour.argmax()) == ((3, 8), 1)


def test_nearest_shows_real_pictures_of_the_class_and_says_so(tiny_data, tmp_path):
    scores = eeg2img.train_model(tiny_config(tiny_data, {"decoder.model": "nearest"}), tmp_path)
    assert scores["images"]["copied"] == scores["images"]["class_accuracy"] == 1
    assert scores["images"]["variety"] > 0 and not (tmp_path / "checkpoints" / "gan").exists()
    assert "REAL PICTURES" in summarise_model(eeg2img.load_model(tmp_path)[0].scores)[1]
    assert "REAL PICTURES" in (tmp_path / "report.html").read_text("utf-8")


def test_reading_the_packages_names_changes_nothing_in_the_process():
    code = (
        "import eeg2img_jax, jax; from eeg2img_jax.runtime import startup; before = dict(jax.config.values);"
        "startup.keep_freed_memory = None; eeg2img_jax.train_model;"
        "print(startup.setup.cache_info().misses, before == dict(jax.config.values))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["0", "True"]
