"""ResNet-18 (He et al., 2016), frozen, from the weights in timm's layout."""

from collections.abc import Mapping
from typing import Any

import flax.linen as nn
import jax
import numpy as np
from jax.typing import DTypeLike
from jaxtyping import Array, Float

WIDTHS = (64, 128, 256, 512)
_MEAN, _DEVIATION = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)

Maps = Float[Array, "images height width channels"]
Params = dict[str, Any]


def _convolve(x: Maps, layer: Params, stride: int = 1) -> Maps:
    padding = [(len(layer["kernel"]) // 2,) * 2] * 2
    layout = ("NHWC", "HWIO", "NHWC")
    kernel, bias = (layer[part].astype(x.dtype) for part in ("kernel", "bias"))
    return jax.lax.conv_general_dilated(x, kernel, (stride, stride), padding, dimension_numbers=layout) + bias


def standardised(images: Maps) -> Maps:
    """From [-1, 1] to the scale of networks trained on ImageNet."""
    return ((images + 1) / 2 - _MEAN) / _DEVIATION


def resnet_stages(
    params: Params, images: Float[Array, "images size size 3"], dtype: DTypeLike = np.float32
) -> list[Maps]:
    """Images in [-1, 1], at their own size, to the four stages' maps: 1/4 to 1/32 of that size."""
    x = nn.relu(_convolve(standardised(images).astype(dtype), params["stem"], 2))
    x, stages = nn.max_pool(x, (3, 3), (2, 2), [(1, 1)] * 2), []
    for blocks in params["stages"]:
        for block in blocks:
            stride = 2 if "down" in block else 1
            y = _convolve(nn.relu(_convolve(x, block["first"], stride)), block["second"])
            x = nn.relu(y + (_convolve(x, block["down"], 2) if "down" in block else x))
        stages.append(x)
    return stages


def params_from_torch(tensors: Mapping[str, np.ndarray]) -> Params:
    """Folds each BatchNorm into its convolution, and puts the kernels' channels last."""

    def layer(conv: str, norm: str) -> Params:
        scale = tensors[f"{norm}.weight"] / np.sqrt(tensors[f"{norm}.running_var"] + 1e-5)
        return {
            "kernel": np.ascontiguousarray(tensors[f"{conv}.weight"].transpose(2, 3, 1, 0) * scale),
            "bias": tensors[f"{norm}.bias"] - tensors[f"{norm}.running_mean"] * scale,
        }

    def block(name: str) -> Params:
        layers = {
            "first": layer(f"{name}.conv1", f"{name}.bn1"),
            "second": layer(f"{name}.conv2", f"{name}.bn2"),
        }
        if f"{name}.downsample.0.weight" in tensors:
            layers["down"] = layer(f"{name}.downsample.0", f"{name}.downsample.1")
        return layers

    return {
        "stem": layer("conv1", "bn1"),
        "stages": [[block(f"layer{stage}.{index}") for index in (0, 1)] for stage in (1, 2, 3, 4)],
    }
