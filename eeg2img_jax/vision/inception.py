"""Inception v3 for inference, with torchvision's layout and layer names."""

from collections.abc import Callable, Mapping
from functools import reduce

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Shaped

from eeg2img_jax.models import winograd
from eeg2img_jax.models.sharding import on_cpu

SIDE = 299
WIDTH = 2048
_BATCH_NORM_EPSILON = 1e-3
_LINE, _TAPS = 17, 7  # the side of the maps that the long filters meet, and their length

Maps = Float[Array, "images height width channels"]
Params = dict[str, dict[str, dict[str, np.ndarray]]]


def _fourier() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A filter of 7 taps over 17 places in 29 real products, where the plain form takes 119.

    Gives the matrices from the places and from the taps to those products, and from them back to places.
    """
    length = _LINE + _TAPS // 2
    spectra = np.fft.rfft(np.eye(length))
    x, taps, inner = spectra[:_LINE].T, spectra[_TAPS // 2 - np.arange(_TAPS)].T, slice(1, -1)
    real, imaginary = (np.fft.irfft(phase * np.eye(len(x)), length)[:, :_LINE] for phase in (1, 1j))
    # Gauss's three products for one of complex numbers. The first and last frequencies are real.
    return (
        np.vstack([x.real + x.imag, x.real[inner], x.imag[inner]]).astype(np.float32),
        np.vstack([taps.real, (taps.imag - taps.real)[inner], (taps.real + taps.imag)[inner]]).astype(
            np.float32
        ),
        np.vstack([real + imaginary, imaginary[inner], -real[inner]]).T.astype(np.float32, order="C"),
    )


def _filter_lines(x: Maps, kernel: Array, axis: int) -> Maps:
    """`kernel` is [products, inputs, outputs], from `_fourier`."""
    gather, _, scatter = _fourier()
    lines = jnp.moveaxis(x, axis, 0)
    with jax.default_matmul_precision("highest"):
        products = (gather @ lines.reshape(_LINE, -1)).reshape(len(gather), -1, x.shape[-1]) @ kernel
        return jnp.moveaxis(
            (scatter @ products.reshape(len(gather), -1)).reshape(*lines.shape[:3], -1), 0, axis
        )


def _convolve(x: Maps, kernel: Array, stride: int = 1, padding: str = "SAME") -> Maps:
    if kernel.shape[:2] == (1, 1):
        return jnp.dot(x, kernel[0, 0], precision="highest")
    if max(kernel.shape[:2]) > _TAPS:
        return _filter_lines(x, kernel.reshape(-1, *kernel.shape[2:]), axis=1 + (len(kernel) == 1))
    if on_cpu() and kernel.shape[:2] == (3, 3) and stride == 1 and min(x.shape[1:]) > 32:
        side, border, more = x.shape[1], int(padding == "VALID"), -x.shape[1] % winograd.TILE
        y = winograd.convolve(jnp.pad(x, [(0, 0), (0, more), (0, more), (0, 0)]), kernel, 1)
        return y[:, border : side - border, border : side - border]
    layout = ("NHWC", "HWIO", "NHWC")
    return jax.lax.conv_general_dilated(
        x, kernel, (stride, stride), padding, dimension_numbers=layout, precision="highest"
    )


def _pool(x: Maps, combine: Callable[[Maps, Maps], Maps], stride: int) -> Maps:
    """Over 3×3 windows. On a CPU, slices are faster than `reduce_window`."""
    x = reduce(combine, (x[:, start : x.shape[1] - 2 + start : stride] for start in range(3)))
    return reduce(combine, (x[:, :, start : x.shape[2] - 2 + start : stride] for start in range(3)))


def _max_pool(x: Maps) -> Maps:
    return _pool(x, jnp.maximum, stride=2)


def _average_pool(x: Maps) -> Maps:
    return _pool(jnp.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0))), jnp.add, stride=1) / 9


class _Block(nn.Module):
    """Convolutions with ReLU, by name. Their sizes are those of the weights."""

    def conv(self, x: Maps, *names: str, stride: int = 1, padding: str = "SAME") -> Maps:
        for name in names:
            layer: dict[str, Array] = self.get_variable("params", name)
            x = nn.relu(_convolve(x, layer["kernel"], stride, padding) + layer["bias"])
        return x

    def halve(self, x: Maps, name: str) -> Maps:
        return self.conv(x, name, stride=2, padding="VALID")

    def pooled(self, x: Maps) -> Maps:
        # Averaging commutes with a 1×1 convolution, after which there are far fewer channels.
        layer: dict[str, Array] = self.get_variable("params", "branch_pool")
        return nn.relu(_average_pool(_convolve(x, layer["kernel"])) + layer["bias"])


def _chain(branch: str, length: int) -> list[str]:
    return [f"branch{branch}_{step + 1}" for step in range(length)]


class _Stem(_Block):
    def __call__(self, x: Maps) -> Maps:
        x = self.conv(self.halve(x, "Conv2d_1a_3x3"), "Conv2d_2a_3x3", padding="VALID")
        x = _max_pool(self.conv(x, "Conv2d_2b_3x3"))
        return _max_pool(self.conv(x, "Conv2d_3b_1x1", "Conv2d_4a_3x3", padding="VALID"))


class _Mixed35(_Block):
    def __call__(self, x: Maps) -> Maps:
        chains = [["branch1x1"], _chain("5x5", 2), _chain("3x3dbl", 3)]
        return jnp.concatenate([*(self.conv(x, *chain) for chain in chains), self.pooled(x)], -1)


class _To17(_Block):
    def __call__(self, x: Maps) -> Maps:
        deep = self.halve(self.conv(x, *_chain("3x3dbl", 2)), "branch3x3dbl_3")
        return jnp.concatenate([self.halve(x, "branch3x3"), deep, _max_pool(x)], -1)


class _Mixed17(_Block):
    def __call__(self, x: Maps) -> Maps:
        chains = [["branch1x1"], _chain("7x7", 3), _chain("7x7dbl", 5)]
        return jnp.concatenate([*(self.conv(x, *chain) for chain in chains), self.pooled(x)], -1)


class _To8(_Block):
    def __call__(self, x: Maps) -> Maps:
        shallow = self.halve(self.conv(x, "branch3x3_1"), "branch3x3_2")
        deep = self.halve(self.conv(x, *_chain("7x7x3", 3)), "branch7x7x3_4")
        return jnp.concatenate([shallow, deep, _max_pool(x)], -1)


class _Mixed8(_Block):
    def __call__(self, x: Maps) -> Maps:
        shallow, deep = self.conv(x, "branch3x3_1"), self.conv(x, *_chain("3x3dbl", 2))
        forks = [self.conv(shallow, f"branch3x3_2{side}") for side in "ab"]
        forks += [self.conv(deep, f"branch3x3dbl_3{side}") for side in "ab"]
        return jnp.concatenate([self.conv(x, "branch1x1"), *forks, self.pooled(x)], -1)


_BLOCKS = {
    "stem": _Stem,
    **dict.fromkeys(["Mixed_5b", "Mixed_5c", "Mixed_5d"], _Mixed35),
    "Mixed_6a": _To17,
    **dict.fromkeys(["Mixed_6b", "Mixed_6c", "Mixed_6d", "Mixed_6e"], _Mixed17),
    "Mixed_7a": _To8,
    **dict.fromkeys(["Mixed_7b", "Mixed_7c"], _Mixed8),
}


class InceptionV3(nn.Module):
    """Pixels from 0 to 255, of any size, to the features before the last dense layer."""

    @nn.compact
    def __call__(self, pixels: Shaped[Array, "images height width 3"]) -> Float[Array, "images 2048"]:
        x = jax.image.resize(pixels / 127.5 - 1, (len(pixels), SIDE, SIDE, 3), "bilinear")
        for name, block in _BLOCKS.items():
            x = block(name=name)(x)
        return x.mean(axis=(1, 2))


def inception_features(
    params: Params, pixels: Shaped[Array, "images height width 3"]
) -> Float[Array, "images 2048"]:
    return jnp.asarray(InceptionV3().apply({"params": params}, pixels))


def params_from_torch(tensors: Mapping[str, np.ndarray]) -> Params:
    """Folds each BatchNorm into its convolution, and puts the kernels' channels last."""
    params: Params = {block: {} for block in _BLOCKS}
    for name in (name.removesuffix(".conv.weight") for name in tensors if name.endswith(".conv.weight")):
        scale = tensors[f"{name}.bn.weight"] / np.sqrt(
            tensors[f"{name}.bn.running_var"] + _BATCH_NORM_EPSILON
        )
        kernel = tensors[f"{name}.conv.weight"].transpose(2, 3, 1, 0) * scale
        if _TAPS in kernel.shape[:2]:
            axis = kernel.shape.index(_TAPS)
            kernel = np.moveaxis(np.tensordot(_fourier()[1], kernel, (1, axis)), 0, axis)
        block, _, layer = name.rpartition(".")
        params[block or "stem"][layer] = {
            "kernel": np.ascontiguousarray(kernel),
            "bias": tensors[f"{name}.bn.bias"] - tensors[f"{name}.bn.running_mean"] * scale,
        }
    return params
