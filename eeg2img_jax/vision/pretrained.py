"""Inception v3 with its weights, from images to NumPy features on every device."""

from pathlib import Path

import jax
import numpy as np
from jaxtyping import Float, UInt8
from PIL import Image
from safetensors.numpy import load_file

from eeg2img_jax.runtime import devices
from eeg2img_jax.vision.cache import Features, Pixels, cached_features
from eeg2img_jax.vision.inception import SIDE, inception_features, params_from_torch
from eeg2img_jax.vision.weights import SHA256

RESIZE = "bilinear to 299×299, antialiased when shrinking, no crop, range [-1, 1]"


def resize(image: UInt8[np.ndarray, "height width 3"]) -> Float[np.ndarray, "299 299 3"]:
    """The network's own resize, done on the host so that images of any size can share a batch."""
    planes = (Image.fromarray(plane.astype(np.float32)) for plane in np.moveaxis(image, -1, 0))
    return np.dstack([np.asarray(plane.resize((SIDE, SIDE), Image.Resampling.BILINEAR)) for plane in planes])


class Inception:
    """Takes the path that `find_weights` gives."""

    def __init__(self, weights: Path) -> None:
        tensors = load_file(weights)
        self._kernel, self._bias = tensors["fc.weight"].T, tensors["fc.bias"]
        # Small batches stay in a CPU's cache.
        batch_size = (2 if jax.default_backend() == "cpu" else 64) * jax.device_count()
        self._features = devices.batched(inception_features, params_from_torch(tensors), batch_size)

    def features(self, pixels: Pixels) -> Features:
        return self._features(pixels)

    def cached_features(self, pixels: Pixels) -> Features:
        """For real images, which come again."""
        if jax.process_count() > 1:  # Hosts must run the same batches, and their caches may differ.
            return self.features(pixels)
        return cached_features(self.features, pixels, identity=f"{SHA256} {RESIZE}")

    def logits(self, features: Features) -> Float[np.ndarray, "images 1000"]:
        return features @ self._kernel + self._bias
