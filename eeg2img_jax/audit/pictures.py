"""The audit of trials that are paired with pictures: can pictures that no model saw be identified?"""

from collections import defaultdict
from dataclasses import replace
from functools import partial

from ml_collections import ConfigDict

from eeg2img_jax.config import override
from eeg2img_jax.data.pairs import shuffle_pictures
from eeg2img_jax.data.records import Split, Windows
from eeg2img_jax.data.split_pictures import picture_folds, split_pictures
from eeg2img_jax.encoders import spec_for
from eeg2img_jax.encoders.contrastive import CONTRASTIVE, ContrastiveFit
from eeg2img_jax.encoders.contrastive.targets import fit_targets
from eeg2img_jax.evaluate.audit_results import ALPHA
from eeg2img_jax.evaluate.picture_audit import PictureAudit, find
from eeg2img_jax.evaluate.retrieval import Codes, Task
from eeg2img_jax.evaluate.ridge import ridge_codes
from eeg2img_jax.metrics.retrieval import unit_length
from eeg2img_jax.runtime import devices
from eeg2img_jax.training.trainer import Trainer

_LEAST_BASELINE_SECONDS = 0.1


def _encoder_fold(config: ConfigDict, windows: Windows, split: Split) -> tuple[Task, Codes]:
    config = override(config, {"encoder.steps": min(config.audit.steps, config.encoder.steps)})
    spec = spec_for(config.to_dict(), windows)
    fit = CONTRASTIVE.fit(Trainer(config), spec, windows, split)
    assert isinstance(fit, ContrastiveFit)
    inputs = windows.x[split.test], windows.person[split.test]
    codes = devices.map_batches(partial(CONTRASTIVE.apply, spec), fit.params, *inputs, batch_size=256)[0]
    return Task(windows, split.test, fit.embeddings), codes


def audit_pictures(config: ConfigDict, paired: Windows) -> PictureAudit:
    """The verdict rests on ridge regression, with the targets weighed equally."""
    settings, band = config.audit, (config.encoder.low_hz, config.encoder.high_hz)
    first = split_pictures(paired, config.data.split, config.seed)  # raises if there can be no split
    splits = picture_folds(paired, config.data.split, config.seed, settings.folds) or [first]
    baseline = paired.event_seconds or 0.0
    folds = defaultdict(list)
    for number, split in enumerate(splits):
        windows = shuffle_pictures(paired, split, config.seed) if config.pairs.shuffle else paired
        embeddings = unit_length(fit_targets(windows, split, config)[1].reshape(len(windows.pictures), -1))
        task = Task(windows, split.test, embeddings)
        folds["ridge"].append((task, ridge_codes(windows, split, embeddings, band)))
        if baseline >= _LEAST_BASELINE_SECONDS:
            before = replace(windows, x=windows.x[..., : round(baseline * windows.rate_hz)])
            folds["ridge_before_onset"].append((task, ridge_codes(before, split, embeddings, band)))
        if settings.steps and number < settings.encoder_folds:
            folds["encoder"].append(_encoder_fold(config, windows, split))
    findings = {name: find(own, settings.permutations, config.seed) for name, own in folds.items()}
    mixed = any(split.mixed for split in splits)
    return PictureAudit(
        verdict="no-signal" if findings["ridge"].p > ALPHA else "confounded" if mixed else "decodable",
        findings=findings,
        mixed=mixed,
        permutations=settings.permutations,
        pictures=len(paired.pictures),
        windows=len(paired),
        people=len(paired.people),
        handling=tuple(paired.handling.sentences()),
    )
