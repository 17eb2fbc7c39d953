"""Scores of any folder of images against a folder of real ones."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from eeg2img_jax.data.readers.images import list_images, read_image
from eeg2img_jax.evaluate.quality import distance_scores, inception_scores
from eeg2img_jax.evaluate.sampling import by_device, chunks
from eeg2img_jax.evaluate.tally import FeatureTally, LogitTally
from eeg2img_jax.runtime.errors import UserError
from eeg2img_jax.vision.cache import Features, Pixels
from eeg2img_jax.vision.pretrained import Inception, resize
from eeg2img_jax.vision.weights import find_weights


def _choose(folder: str | Path, most: int | None, seed: int) -> list[Path]:
    """Up to `most` of the folder's images, in random order."""
    paths = list_images(Path(folder))
    if len(paths) < 2:
        raise UserError(f"{folder} holds {len(paths)} image(s). Scores need a folder with at least 2.")
    return [paths[index] for index in np.random.default_rng(seed).permutation(len(paths))[:most]]


def _features(name: str, paths: Sequence[Path], compute: Callable[[Pixels], Features]) -> Iterator[Features]:
    for part in chunks(name, len(paths), by_device(64, 512)):
        yield compute(np.stack([resize(read_image(path, None)) for path in paths[part]]))


def score_folders(
    images: str | Path,
    reference: str | Path,
    *,
    samples: int | None = None,
    seed: int = 0,
    weights: str | Path = "",
) -> dict[str, Any]:
    """Inception Score, FID, KID, precision and recall of at most `samples` random images of each folder."""
    if samples is not None and samples < 2:
        raise UserError(f"--samples is {samples}, but scores need at least 2 images.")
    if not 0 <= seed < 2**31:
        raise UserError(f"--seed must be from 0 to {2**31 - 1}, not {seed}.")
    paths, real_paths = _choose(images, samples, seed), _choose(reference, samples, seed)
    inception = Inception(find_weights(weights, "--weights"))

    real, stand_ins, rest = FeatureTally(), FeatureTally(), FeatureTally()
    real_logits = LogitTally(min(len(paths), len(real_paths)), seed)
    standing_in = min(len(paths), len(real_paths) // 2)
    for features in _features("reference", real_paths, inception.cached_features):
        parts = np.split(features, [max(standing_in - real.images, 0)])
        for tally, part in zip((real, stand_ins, rest), (features, *parts), strict=True):
            tally.add(part)
        real_logits.add(inception.logits(features))

    generated, logits = FeatureTally(), LogitTally(len(paths), seed)
    for features in _features("images", paths, inception.features):
        generated.add(features)
        logits.add(inception.logits(features))
    scores = inception_scores("inception_score", logits, real_logits, seed)
    return scores | distance_scores(generated, real, (stand_ins, rest), seed)
