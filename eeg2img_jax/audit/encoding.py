"""The encoder's line in the table."""

from functools import partial

import numpy as np
from ml_collections import ConfigDict

from eeg2img_jax.data.records import Split, Windows
from eeg2img_jax.encoders import encoder_of, spec_for
from eeg2img_jax.evaluate.simple_models import Scores
from eeg2img_jax.evaluate.views import Features
from eeg2img_jax.runtime import devices
from eeg2img_jax.training.trainer import Trainer


def check_encoder(config: ConfigDict, windows: Windows) -> None:
    spec = spec_for(config.to_dict(), windows)
    encoder_of(spec).check(spec)


def fit_encoder(
    config: ConfigDict, windows: Windows, split: Split, with_codes: bool = False
) -> tuple[Scores, Features | None]:
    """The test part's logits and, if asked for, every window's code."""
    spec = spec_for(config.to_dict(), windows)
    encoder = encoder_of(spec)
    params = encoder.fit(Trainer(config), spec, windows, split).params
    apply = devices.batched(partial(encoder.apply, spec), params, 256)
    person = windows.person[split.test]
    logits = apply(windows.x[split.test], np.where(np.isin(person, windows.person[split.train]), person, -1))[
        1
    ]
    # The codes are searched for the person, so the encoder is not told who it is.
    return logits, apply(windows.x, np.full_like(windows.person, -1))[0] if with_codes else None
