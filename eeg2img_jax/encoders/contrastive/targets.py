"""Frozen features of pictures: what the contrastive encoder learns to predict."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from jaxtyping import Float, Int, UInt8
from ml_collections import ConfigDict

from eeg2img_jax.data.pairs import gallery_of, pictures_of
from eeg2img_jax.data.records import Split, Windows
from eeg2img_jax.runtime import console
from eeg2img_jax.runtime.errors import UserError
from eeg2img_jax.vision.pretrained import ResNet
from eeg2img_jax.vision.weights import RESNET, find_weights

Pixels = UInt8[np.ndarray, "pictures size size 3"]
Features = dict[str, Float[np.ndarray, "pictures _"]]  # by target
Projections = dict[str, dict[str, np.ndarray]]  # by target: `mean` and `axes`

# Where each stage lies in `ResNet.features`. `blur` is the third stage of the blurred picture.
_STAGES = {"layer1": (0, 256), "layer2": (256, 768), "layer3": (768, 1792), "layer4": (1792, 3840)}
_STAGES["blur"] = _STAGES["layer3"]
TARGETS = ("pixels", "edges", *_STAGES)

_GRID = 16
_BLUR = 1 / 32  # the Gaussian's deviation, as a share of the side
_BLOCK, _FITTED_ON = 512, 4000  # pictures


def target_names(listed: str) -> tuple[str, ...]:
    """`pairs.targets`, checked and in one order."""
    names = {name.strip().lower() for name in listed.split(",")} - {""}
    if not names or not names <= set(TARGETS):
        raise UserError(f"pairs.targets={listed} must list one or more of {', '.join(TARGETS)}.")
    return tuple(name for name in TARGETS if name in names)


def network_weights(names: Sequence[str], folder: str) -> Path | None:
    """ResNet-18's file, if these targets need it."""
    if not _STAGES.keys() & set(names):
        return None
    try:
        return find_weights(folder, network=RESNET)
    except UserError as error:
        cause = str(error).replace("eval.pretrained=False", "pairs.targets=pixels,edges for a new model")
        raise UserError(cause) from error


def _coarse(planes: np.ndarray) -> np.ndarray:
    cell = planes.shape[1] // _GRID
    rows = planes.reshape(len(planes), _GRID, cell, -1).sum(2, dtype=np.float32)
    return rows.reshape(len(planes), _GRID, _GRID, cell, -1).sum(3).reshape(len(planes), -1) / cell**2


def _edges(pixels: Pixels) -> np.ndarray:
    """The strength of level and of upright edges. The cortex answers to contrast, whatever its sign."""
    slopes = np.gradient(pixels.mean(-1, dtype=np.float32), axis=(1, 2))
    return _coarse(np.abs(np.stack(slopes, -1)))


def _blurred(pixels: Pixels) -> Pixels:
    from scipy.ndimage import gaussian_filter

    return gaussian_filter(pixels, _BLUR * pixels.shape[1], axes=(1, 2))


def picture_features(pixels: Pixels, names: Sequence[str], weights_folder: str) -> Features:
    weights = network_weights(names, weights_folder)
    network = ResNet(weights) if weights else None
    parts: dict[str, list[np.ndarray]] = {name: [] for name in names}
    with console.progress("features", len(pixels), "picture") as bar:
        for first in range(0, len(pixels), _BLOCK):
            block, stages = pixels[first : first + _BLOCK], {}
            for name in names:
                if network is None or name not in _STAGES:
                    parts[name].append(_coarse(block) if name == "pixels" else _edges(block))
                    continue
                if (blur := name == "blur") not in stages:
                    stages[blur] = network.cached_features(_blurred(block) if blur else block)
                parts[name].append(stages[blur][:, slice(*_STAGES[name])].copy())
            bar.update(len(block))
    return {name: np.concatenate(parts.pop(name)) for name in names}


def fit_projections(features: Features, training: Int[np.ndarray, " chosen"], components: int) -> Projections:
    """Each target's principal components, scaled to a mean squared length of 1.

    They are whitened half way. Unwhitened, a few would decide every match; whitened, noise would.
    """
    from sklearn.utils.extmath import randomized_svd

    projections = {}
    for name, values in features.items():
        sample = values[training[:: -(-len(training) // _FITTED_ON)]]
        mean = sample.mean(0)
        _, spreads, axes = randomized_svd(sample - mean, min(components, *sample.shape), random_state=0)
        real = spreads > max(1e-3 * spreads[0], 1e-6)
        scaled = np.zeros((len(mean), components), np.float32)
        scaled[:, : real.sum()] = axes[real].T * np.sqrt(len(sample) / (spreads[real] * spreads[real].sum()))
        projections[name] = {"mean": mean, "axes": scaled}
    return projections


def project(
    features: Features, projections: Mapping[str, Mapping[str, np.ndarray]]
) -> Float[np.ndarray, "pictures targets components"]:
    parts = [
        (values - projections[name]["mean"]) @ projections[name]["axes"] for name, values in features.items()
    ]
    return np.stack(parts, 1)


def fit_targets(
    windows: Windows, split: Split, config: ConfigDict
) -> tuple[Projections, Float[np.ndarray, "pictures targets components"]]:
    """Projections that are fitted on the training pictures, and every picture under them."""
    features = picture_features(
        gallery_of(windows).pixels, target_names(config.pairs.targets), config.eval.weights
    )
    projections = fit_projections(
        features, np.unique(pictures_of(windows)[split.train]), config.pairs.components
    )
    return projections, project(features, projections)
