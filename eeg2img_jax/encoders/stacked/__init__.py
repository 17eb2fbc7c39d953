"""The default encoder: readers of waveforms, flicker and rhythms, weighted by cross-validation."""

from dataclasses import replace
from typing import TYPE_CHECKING

import jax
import jax.numpy as jnp
import numpy as np

from eeg2img_jax.data.design import one_class_recordings
from eeg2img_jax.data.records import Split, Windows
from eeg2img_jax.encoders import CodesAndLogits, Eeg, Encoder, EncoderFit, Person
from eeg2img_jax.encoders.preprocess import check_band, check_window
from eeg2img_jax.encoders.stacked.fitting import Examples, fit_stacked
from eeg2img_jax.encoders.stacked.front import passband
from eeg2img_jax.encoders.stacked.model import Stacked, encode
from eeg2img_jax.training.fit import Params, Spec

if TYPE_CHECKING:
    from eeg2img_jax.training.trainer import Trainer

_LEAST_SAMPLES = 16


def _units(windows: Windows, split: Split, rows: np.ndarray) -> np.ndarray:
    """Inner folds part what the split parts, so that readers are judged as the test part will judge them."""
    place = windows.places()[rows]
    if split.kind == "time":
        return place
    if split.kind == "window":
        return np.random.default_rng(0).permutation(len(rows))
    whole = split.kind != "trial" and one_class_recordings(replace(windows, x=windows.x[..., :0]).take(rows))
    _, first, back = np.unique(
        (windows.recording if whole else windows.trial)[rows], return_index=True, return_inverse=True
    )
    return place[first][back]


def _fit(trainer: "Trainer", spec: Spec, windows: Windows, split: Split) -> EncoderFit:
    rows = np.union1d(split.train, split.validation)
    label, person = windows.label[rows].astype(int), windows.person[rows].astype(int)
    examples = Examples(windows.x, rows, label, person, _units(windows, split, rows))
    sizes = len(spec.classes), len(windows.people), spec.rate_hz
    fitted = fit_stacked(examples, *sizes, spec.config["encoder"], for_strangers=split.kind == "person")
    return EncoderFit(
        params=fitted.variables,
        parameters=sum(leaf.size for leaf in jax.tree.leaves(fitted.variables["params"])),
        trained_on_validation=True,
        held_out=fitted.held_out,
        calibrated=True,
        counts=fitted.counts,
    )


def _apply(spec: Spec, params: Params, eeg_uv: Eeg, person: Person) -> CodesAndLogits:
    return encode(params, jnp.asarray(eeg_uv), jnp.asarray(person))


def _check(spec: Spec) -> None:
    settings = spec.config["encoder"]
    check_window(settings["model"], spec.window, _LEAST_SAMPLES)
    passed = passband(spec.window, spec.rate_hz, settings["low_hz"], settings["high_hz"])[1]
    check_band(passed, spec.window, spec.rate_hz)


STACKED = Encoder(
    _fit, _apply, check=_check, module=lambda keys, classes: Stacked(classes, keys["code_size"])
)
