"""Fits the encoder and then the decoder, and gives the model that they make."""

from dataclasses import replace
from functools import partial

import numpy as np

from eeg2img_jax.decoders import Material, decoder_of
from eeg2img_jax.encoders import encoder_of
from eeg2img_jax.evaluate.outcome import Drawing, Outcome
from eeg2img_jax.pipeline.job import Job
from eeg2img_jax.runtime import devices
from eeg2img_jax.saved import functions
from eeg2img_jax.saved.model import Model, Params


def fit_model(job: Job) -> tuple[Model, Params, Outcome]:
    inputs, model = job.inputs, Model(**vars(job.spec))
    windows, split = inputs.windows, inputs.split
    encoder = encoder_of(model).fit(job.trainer, model, windows, split)
    params: Params = {"encoder": encoder.params}
    codes, logits = devices.map_batches(
        partial(functions.codes_and_logits, model), params, windows.x, batch_size=256
    )
    outcome = Outcome(job.trainer, windows, split, encoder, codes, logits)

    if (decoder := decoder_of(job.config)) and inputs.images:
        training, heldout = inputs.images
        material = Material(codes, logits, windows.label, split, training, job.extra_loss)
        fit = decoder.fit(job.trainer, model, material)
        params |= fit.params
        given = codes if fit.code_of is None else codes[fit.code_of]
        draw_batches = devices.batched(partial(functions.draw_pixels, model), params, batch_size=64)

        def draw(indices: np.ndarray, repeat: int = 0) -> np.ndarray:
            noise_ids = np.stack([np.full(len(indices), job.config.seed + 1000 * repeat), indices], 1)
            return draw_batches(given[indices], noise_ids.astype(np.uint32), windows.label[indices])

        outcome = replace(outcome, drawing=Drawing(fit, draw, model.noise_dim > 0, training, heldout))
    return model, params, outcome
