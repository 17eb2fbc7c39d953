"""Compares features with timm, and scores with torch-fidelity. Exits 1 if they disagree.

Needs the `peer` dependency group: python scripts/compare_scores.py PICTURES
"""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

import jax
import numpy as np
import timm
import torch
from safetensors.torch import load_file
from torch_fidelity import metric_fid, metric_isc, metric_kid, metric_prc

from eeg2img_jax import metrics
from eeg2img_jax.data.readers.images import list_images, read_image
from eeg2img_jax.runtime import startup
from eeg2img_jax.vision.pretrained import Inception
from eeg2img_jax.vision.weights import find_weights

Network = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
SEED = 0


def our_network(weights: Path) -> Network:
    inception = Inception(weights)
    return lambda pixels: (features := inception.features(pixels), inception.logits(features))


def timm_network(weights: Path) -> Network:
    device = "cuda" if jax.default_backend() == "gpu" else "cpu"
    torch.backends.cudnn.allow_tf32 = False
    model = timm.create_model("inception_v3")
    model.load_state_dict(load_file(weights))
    model = model.eval().to(device)

    @torch.inference_mode()
    def run(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        parts = []
        for batch in torch.from_numpy(pixels).split(8):
            x = batch.to(device).permute(0, 3, 1, 2) / 127.5 - 1
            x = torch.nn.functional.interpolate(x, 299, mode="bilinear", antialias=True)
            maps = model.forward_features(x)
            parts.append(model.forward_head(maps, pre_logits=True))
        features = torch.cat(parts)
        return features.cpu().numpy(), model.fc(features).cpu().numpy()

    return run


def score_pairs(x: np.ndarray, y: np.ndarray, logits: np.ndarray) -> dict[str, tuple[float, float]]:
    """Ours and torch-fidelity's. Its KID takes one subset, the whole set, so that no draw adds noise."""
    a, b = torch.from_numpy(x), torch.from_numpy(y)
    statistics = map(metric_fid.fid_features_to_statistics, (a, b))
    theirs = {
        **metric_isc.isc_features_to_metric(torch.from_numpy(logits), rng_seed=SEED),
        **metric_fid.fid_statistics_to_metric(*statistics, verbose=False),
        **metric_kid.kid_features_to_metric(a, b, kid_subsets=1, kid_subset_size=len(x), verbose=False),
        **metric_prc.prc_features_to_metric(a, b, verbose=False),
    }
    ours = {
        "inception_score_mean": metrics.inception_score(logits, seed=SEED)[0],
        "frechet_inception_distance": metrics.fid(x, y),
        "kernel_inception_distance_mean": metrics.kid(x, y),
        **dict(zip(("precision", "recall"), metrics.precision_recall(x, y), strict=True)),
    }
    return {name: (float(value), theirs[name]) for name, value in ours.items()}


def agreement(ours: Network, theirs: Network, pixels: np.ndarray) -> bool:
    results, agree = ours(pixels), True
    for name, a, b in zip(("features", "logits"), results, theirs(pixels), strict=True):
        error = (np.linalg.norm(a - b, axis=1) / np.linalg.norm(b, axis=1)).max()
        print(f"{name:32} largest relative error of an image: {error:.1e}")
        agree &= error <= 1e-3
    # Two sets that overlap in their classes but differ, so that no score lies near 0.
    half = len(pixels) // 2
    order = np.argsort(np.linspace(0, 1, len(pixels)) + np.random.default_rng(SEED).random(len(pixels)))
    x, y = results[0][order[:half]], results[0][order[-half:]]
    for name, (value, reference) in score_pairs(x, y, results[1]).items():
        error = abs(value - reference) / max(abs(reference), 1e-12)
        print(f"{name:32} {value:.7g} against {reference:.7g}: {error:.1e}")
        agree &= error <= 5e-3
    return bool(agree)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pictures", type=Path, help="a folder with one subfolder a class")
    parser.add_argument("--images", type=int, default=200)
    parser.add_argument("--size", type=int, default=64)
    parser.add_argument("--weights", default="")
    args = parser.parse_args()
    startup.setup()
    paths, weights = list_images(args.pictures), find_weights(args.weights, "--weights")
    chosen = np.sort(np.random.default_rng(SEED).permutation(len(paths))[: args.images])
    pixels = np.stack([read_image(paths[index], args.size) for index in chosen])
    agree = agreement(our_network(weights), timm_network(weights), pixels)
    sys.exit(0 if agree else "The results disagree.")


if __name__ == "__main__":
    main()
