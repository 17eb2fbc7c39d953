"""The encoder's lines in the table."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from ml_collections import ConfigDict

from eeg2img_jax.audit.cells import answers, pooled
from eeg2img_jax.config import override
from eeg2img_jax.data.records import Split, Windows
from eeg2img_jax.encoders import encoder_of, spec_for
from eeg2img_jax.evaluate.audit_results import Cell
from eeg2img_jax.evaluate.views import Features
from eeg2img_jax.runtime import devices
from eeg2img_jax.training.trainer import Trainer


class Encoded(NamedTuple):
    cell: Cell
    steps: int
    codes: Features | None  # of every window, from the first fold


def check_encoder(config: ConfigDict, windows: Windows) -> None:
    spec = spec_for(config.to_dict(), windows)
    encoder_of(spec).check(spec)


def score_encoder(config: ConfigDict, windows: Windows, splits: Sequence[Split], with_codes: bool) -> Encoded:
    config = override(config, {"encoder.steps": min(config.encoder.steps, config.audit.steps)})
    spec, found, codes = spec_for(config.to_dict(), windows), [], None
    encoder = encoder_of(spec)
    for split in splits[: config.audit.encoder_folds]:
        fit = encoder.fit(Trainer(config), spec, windows, split)
        apply = devices.batched(partial(encoder.apply, spec), fit.params, 256)
        person = windows.person[split.test]
        known = np.where(np.isin(person, windows.person[split.train]), person, -1)
        found.append(answers(apply(windows.x[split.test], known)[1], windows, split))
        if with_codes and codes is None:
            # The codes are searched for the person, so the encoder is not told who it is.
            codes = apply(windows.x, np.full_like(windows.person, -1))[0]
    return Encoded(pooled(found, windows), fit.steps, codes)
