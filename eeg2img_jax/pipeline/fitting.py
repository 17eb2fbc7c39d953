"""Fits the encoder and then the decoder, and gives the model that they make."""

from dataclasses import replace
from functools import partial

import numpy as np

from eeg2img_jax.data.fingerprints import fingerprints
from eeg2img_jax.data.pairs import gallery_of, pictures_of
from eeg2img_jax.data.records import ImageSet
from eeg2img_jax.decoders import Material, decoder_of
from eeg2img_jax.encoders import PairFit, encoder_of
from eeg2img_jax.evaluate.calibration import Labels, Logits, fit_temperature
from eeg2img_jax.evaluate.outcome import Drawing, Outcome, outputs_of
from eeg2img_jax.pipeline.job import Job
from eeg2img_jax.pipeline.onsets import find_timing
from eeg2img_jax.runtime import devices
from eeg2img_jax.runtime.allocator import return_freed_memory
from eeg2img_jax.saved import functions
from eeg2img_jax.saved.gallery import gallery_params
from eeg2img_jax.saved.model import Model, Params
from eeg2img_jax.training.trainer import Trainer

_GALLERY_BYTES = 50 * 2**20


def _held_out(outcome: Outcome) -> tuple[Labels, Logits] | None:
    """Windows outside the test part, with logits from weights that had not seen them."""
    fit, split, spec, rows = outcome.encoder, outcome.split, outcome.spec, outcome.split.validation
    if fit.held_out or not len(rows) or (fit.calibrated and fit.trained_on_validation):
        return fit.held_out
    if not fit.trained_on_validation:
        return rows, outcome.logits[rows]
    without = replace(split, validation=rows[:0])
    twin = encoder_of(spec).fit(Trainer(outcome.trainer.config), spec, outcome.windows, without)
    return rows, outputs_of(spec, twin.params, outcome.windows.x[rows])[1]


def _fit_decoder(job: Job, model: Model, outcome: Outcome, gallery: Params) -> Drawing | None:
    if not (decoder := decoder_of(job.config)):
        return None
    windows, label = outcome.windows, outcome.windows.label
    if job.inputs.images:
        training, heldout = job.inputs.images
    else:
        pixels = gallery_of(windows).pixels
        training = heldout = ImageSet(pixels, np.zeros(len(pixels), np.int32), ("",))
    own = windows.picture if model.paired else None, windows.person
    material = Material(outcome.codes, outcome.logits, label, outcome.split, training, job.extra_loss, *own)
    fit = decoder.fit(job.trainer, model, material)
    given = outcome.codes if fit.code_of is None else outcome.codes[fit.code_of]
    draw_batches = devices.batched(partial(functions.draw_pixels, model), fit.params | gallery, batch_size=64)

    def draw(indices: np.ndarray, repeat: int = 0) -> np.ndarray:
        noise_ids = np.stack([np.full(len(indices), job.config.seed + 1000 * repeat), indices], 1)
        return draw_batches(given[indices], noise_ids.astype(np.uint32), label[indices])

    def from_codes(codes: np.ndarray) -> np.ndarray:
        noise_ids = np.stack([np.full(len(codes), job.config.seed), np.arange(len(codes))], 1)
        return draw_batches(codes, noise_ids.astype(np.uint32))

    return Drawing(fit, draw, from_codes, model.noise_dim > 0, decoder.shows_real_pictures, training, heldout)


def _test_gallery(outcome: Outcome) -> Params:
    """The candidates that a model of pairs is saved with."""
    assert isinstance(outcome.encoder, PairFit)
    gallery = gallery_of(outcome.windows)
    kept = np.unique(pictures_of(outcome.windows)[outcome.split.test])[
        : _GALLERY_BYTES // gallery.pixels[0].nbytes
    ]
    return gallery_params(gallery.take(kept), outcome.encoder.embeddings[kept])


def fit_model(job: Job) -> tuple[Model, Params, Outcome]:
    spec, windows, split = job.spec, job.inputs.windows, job.inputs.split
    return_freed_memory()
    encoder = encoder_of(spec).fit(job.trainer, spec, windows, split)
    return_freed_memory()
    outputs = outputs_of(spec, encoder.params, windows.x, windows.person if spec.paired else None)
    outcome = Outcome(spec, job.trainer, windows, split, encoder, *outputs)
    held_out, temperature = None if spec.paired else _held_out(outcome), np.ones((), np.float32)
    if held_out and not encoder.calibrated:
        rows, logits = held_out
        temperature *= fit_temperature(logits, windows.label[rows], len(np.unique(windows.trial[rows])))
    trained = fingerprints(windows, np.concatenate([split.train, split.validation]))
    model = Model(**vars(spec), timing=find_timing(outcome, held_out), fingerprints=trained)

    # The decoder gets the logits as they are: it is to draw the encoder's answer, however unsure.
    gallery = _test_gallery(outcome) if spec.paired else {}
    drawing = _fit_decoder(job, model, outcome, gallery)
    params = {"encoder": encoder.params, "calibration": {"temperature": temperature}, **gallery}
    params |= drawing.fit.params if drawing else {}
    return model, params, replace(outcome, logits=outcome.logits / temperature, drawing=drawing)
