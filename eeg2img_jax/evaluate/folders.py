"""Scores of any folder of images against a folder of real ones."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from eeg2img_jax.data.readers.images import list_images, read_image
from eeg2img_jax.evaluate.plain import to_plain
from eeg2img_jax.evaluate.quality import distance_scores, inception_score, network_method
from eeg2img_jax.evaluate.results import Measure, Quality
from eeg2img_jax.evaluate.sampling import by_device, chunks
from eeg2img_jax.evaluate.tally import FeatureTally, LogitTally
from eeg2img_jax.runtime.errors import UserError
from eeg2img_jax.vision.cache import Features
from eeg2img_jax.vision.pretrained import Dino, Extractor, Inception
from eeg2img_jax.vision.weights import find_weights, has_weights


def _choose(folder: str | Path, most: int | None, seed: int) -> list[Path]:
    """Up to `most` of the folder's images, in random order."""
    paths = list_images(Path(folder))
    if len(paths) < 2:
        raise UserError(f"{folder} holds {len(paths)} image(s). Scores need a folder with at least 2.")
    return [paths[index] for index in np.random.default_rng(seed).permutation(len(paths))[:most]]


def _features(
    name: str, paths: Sequence[Path], networks: Sequence[Extractor], cached: bool
) -> Iterator[list[Features]]:
    """For each chunk of images, each network's features."""
    for part in chunks(name, len(paths), by_device(64, 512)):
        resized = [
            [each.resize(image) for each in networks] for image in (read_image(p, None) for p in paths[part])
        ]
        yield [
            (each.cached_features if cached else each.features)(np.stack(pixels))
            for each, pixels in zip(networks, zip(*resized, strict=True), strict=True)
        ]


def score_folders(
    images: str | Path,
    reference: str | Path,
    *,
    samples: int | None = None,
    seed: int = 0,
    weights: str | Path = "",
) -> dict[str, Any]:
    """DINOv2's KID and Inception's scores of at most `samples` random images of each folder."""
    if samples is not None and samples < 2:
        raise UserError(f"--samples is {samples}, but scores need at least 2 images.")
    if not 0 <= seed < 2**31:
        raise UserError(f"--seed must be from 0 to {2**31 - 1}, not {seed}.")
    paths, real_paths = _choose(images, samples, seed), _choose(reference, samples, seed)
    inception = Inception(find_weights(weights, "--weights"))
    networks: list[Extractor] = [inception]
    if has_weights(weights, Dino.release):
        networks.append(Dino(find_weights(weights, "--weights", network=Dino.release)))

    real, stand_ins, rest, generated = ([FeatureTally() for _ in networks] for _ in range(4))
    real_logits, logits = LogitTally(min(len(paths), len(real_paths)), seed), LogitTally(len(paths), seed)
    standing_in = min(len(paths), len(real_paths) // 2)
    for chunk in _features("reference", real_paths, networks, cached=True):
        for index, features in enumerate(chunk):
            parts = np.split(features, [max(standing_in - real[index].images, 0)])
            for tallies, part in zip((real, stand_ins, rest), (features, *parts), strict=True):
                tallies[index].add(part)
        real_logits.add(inception.logits(chunk[0]))
    for chunk in _features("images", paths, networks, cached=False):
        for tally, features in zip(generated, chunk, strict=True):
            tally.add(features)
        logits.add(inception.logits(chunk[0]))

    def distances(index: int, *names: str) -> dict[str, Measure]:
        method = network_method(networks[index], seed)
        return distance_scores(generated[index], real[index], (stand_ins[index], rest[index]), method, names)

    quality = Quality(
        dino_kid=distances(1, "kid")["kid"] if len(networks) > 1 else None,
        inception_score=inception_score(logits, real_logits, network_method(inception, seed)),
        **distances(0, "fid", "kid", "precision", "recall"),
    )
    return to_plain(quality)
