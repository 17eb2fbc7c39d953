"""The pretrained networks with their weights, from images to NumPy features on every device."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, UInt8
from PIL import Image
from safetensors.numpy import load_file

from eeg2img_jax.models.sharding import on_cpu
from eeg2img_jax.runtime import devices
from eeg2img_jax.vision import dino, inception, resnet, resnet_cpu
from eeg2img_jax.vision.cache import Features, Pixels, cached_features
from eeg2img_jax.vision.weights import DINO, INCEPTION, RESNET, Release

_RESNET_SIDE = 64


class Extractor:
    """Each subclass takes the path that `find_weights(folder, network=Subclass.release)` gives."""

    release: ClassVar[Release]
    side: ClassVar[int]
    resampling: ClassVar[Image.Resampling] = Image.Resampling.BILINEAR
    method: ClassVar[str]  # how pixels reach the network, for reports and for the cache

    def __init__(self, function: Callable[[Any, Array], Array], params: Any, cpu_batch: int) -> None:
        # Small batches stay in a CPU's cache.
        batch_size = (cpu_batch if jax.default_backend() == "cpu" else 64) * jax.device_count()
        self._features = devices.batched(function, params, batch_size)

    @classmethod
    def resize(cls, image: UInt8[np.ndarray, "height width 3"]) -> Float[np.ndarray, "side side 3"]:
        """The network's own resize, done on the host so that images of any size can share a batch."""
        planes = (Image.fromarray(plane.astype(np.float32)) for plane in np.moveaxis(image, -1, 0))
        return np.dstack([np.asarray(plane.resize((cls.side, cls.side), cls.resampling)) for plane in planes])

    def features(self, pixels: Pixels) -> Features:
        """Pixels run from 0 to 255, at any size."""
        return self._features(pixels)

    def cached_features(self, pixels: Pixels) -> Features:
        """For real images, which come again."""
        if jax.process_count() > 1:  # Hosts must run the same batches, and their caches may differ.
            return self.features(pixels)
        return cached_features(self.features, pixels, identity=f"{self.release.sha256} {self.method}")


class Inception(Extractor):
    release, side = INCEPTION, inception.SIDE
    method = "bilinear to 299×299, antialiased when shrinking, no crop, range [-1, 1]"

    def __init__(self, weights: Path) -> None:
        tensors = load_file(weights)
        self._kernel, self._bias = tensors["fc.weight"].T, tensors["fc.bias"]
        super().__init__(inception.inception_features, inception.params_from_torch(tensors), cpu_batch=4)

    def logits(self, features: Features) -> Float[np.ndarray, "images 1000"]:
        return features @ self._kernel + self._bias


class Dino(Extractor):
    release, side, resampling = DINO, dino.SIDE, Image.Resampling.BICUBIC
    method = "bicubic to 112×112, antialiased when shrinking, no crop, ImageNet's mean and deviation"

    def __init__(self, weights: Path) -> None:
        super().__init__(dino.dino_features, dino.params_from_torch(load_file(weights)), cpu_batch=8)


def _pooled_stages(params: resnet.Params, pixels: Array) -> Float[Array, "images values"]:
    count = len(pixels)
    images = jax.image.resize(pixels / 127.5 - 1, (count, _RESNET_SIDE, _RESNET_SIDE, 3), "bilinear")
    grids = [
        maps.reshape(count, 2, maps.shape[1] // 2, 2, maps.shape[1] // 2, -1).mean((2, 4))
        for maps in (resnet_cpu if on_cpu() else resnet).resnet_stages(params, images)
    ]
    return jnp.concatenate([grid.reshape(count, -1) for grid in grids], axis=1)


class ResNet(Extractor):
    """Its features are the four stages' maps, each averaged within the image's four quarters."""

    release, side = RESNET, _RESNET_SIDE
    method = "bilinear to 64×64, antialiased when shrinking, no crop, means of each stage's quarters"

    def __init__(self, weights: Path) -> None:
        params = resnet.params_from_torch(load_file(weights))
        super().__init__(
            _pooled_stages, resnet_cpu.prepare(params, _RESNET_SIDE) if on_cpu() else params, cpu_batch=32
        )
