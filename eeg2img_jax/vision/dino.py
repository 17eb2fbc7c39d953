"""DINOv2-small (Oquab et al., 2024) for inference, from the weights in Hugging Face's layout."""

from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Shaped

from eeg2img_jax.vision.resnet import standardised

SIDE = 112
WIDTH = 384
_PATCH, _HEADS, _BLOCKS = 14, 6, 12
_GRID = SIDE // _PATCH

Params = dict[str, Any]
Tokens = Float[Array, "tokens width"]


def _dense(x: Tokens, layer: Params) -> Tokens:
    return jnp.dot(x, layer["kernel"], precision="highest") + layer["bias"]


def _normalise(x: Tokens, layer: Params) -> Tokens:
    x -= x.mean(-1, keepdims=True)
    return x * jax.lax.rsqrt(jnp.square(x).mean(-1, keepdims=True) + 1e-6) * layer["scale"] + layer["bias"]


def _attend(x: Tokens, images: int, kept: slice) -> Tokens:
    query, key, value = x.reshape(images, -1, 3, _HEADS, WIDTH // _HEADS).transpose(2, 0, 3, 1, 4)
    scores = jnp.matmul(query[:, :, kept], key.swapaxes(2, 3), precision="highest") * query.shape[-1] ** -0.5
    return jnp.matmul(jax.nn.softmax(scores), value, precision="highest").swapaxes(1, 2).reshape(-1, WIDTH)


def dino_features(
    params: Params, pixels: Shaped[Array, "images height width 3"]
) -> Float[Array, "images 384"]:
    """Pixels from 0 to 255, of any size, to the class token after the last normalisation."""
    images = len(pixels)
    x = standardised(jax.image.resize(pixels / 127.5 - 1, (images, SIDE, SIDE, 3), "bicubic"))
    patches = x.reshape(images, _GRID, _PATCH, _GRID, -1).swapaxes(2, 3).reshape(images * _GRID**2, -1)
    x = _dense(patches, params["patches"]).reshape(images, -1, WIDTH)
    x = (jnp.pad(x, ((0, 0), (1, 0), (0, 0))) + params["places"]).reshape(-1, WIDTH)
    for block in params["blocks"]:
        kept = slice(1 if block is params["blocks"][-1] else None)  # only the class token is read at the end
        attended = _attend(_dense(_normalise(x, block["norm1"]), block["qkv"]), images, kept)
        x = x.reshape(images, -1, WIDTH)[:, kept].reshape(-1, WIDTH) + _dense(attended, block["mix"])
        hidden = jax.nn.gelu(_dense(_normalise(x, block["norm2"]), block["fc1"]), approximate=False)
        x += _dense(hidden, block["fc2"])
    return _normalise(x, params["norm"])


def _bicubic(old: int, new: int) -> Float[np.ndarray, "new old"]:
    """PyTorch's, which the reference uses on the position embeddings: a = −0.75, and no antialiasing."""
    centres = (np.arange(new) + 0.5) * old / new - 0.5
    taps = np.floor(centres).astype(int)[:, None] + np.arange(-1, 3)
    x = np.abs(taps - centres[:, None])
    weights = np.where(x <= 1, (1.25 * x - 2.25) * x**2 + 1, -0.75 * (x - 1) * (x - 2) ** 2)
    return np.einsum("nt,nto->no", weights, np.eye(old)[taps.clip(0, old - 1)])


def params_from_torch(tensors: Mapping[str, np.ndarray]) -> Params:
    """Folds each layer scale into its dense layer, and the class token into the position embeddings."""

    def dense(*names: str, scale: Any = 1) -> Params:
        kernel, bias = (
            np.concatenate([tensors[f"{n}.{part}"] for n in names]) for part in ("weight", "bias")
        )
        kernel = np.moveaxis(kernel, 1, -1).reshape(len(kernel), -1)
        return {"kernel": np.ascontiguousarray(kernel.T * scale), "bias": bias * scale}

    def norm(name: str) -> Params:
        return {"scale": tensors[f"{name}.weight"], "bias": tensors[f"{name}.bias"]}

    def block(name: str) -> Params:
        return {
            "norm1": norm(f"{name}.norm1"),
            "qkv": dense(*(f"{name}.attention.attention.{part}" for part in ("query", "key", "value"))),
            "mix": dense(f"{name}.attention.output.dense", scale=tensors[f"{name}.layer_scale1.lambda1"]),
            "norm2": norm(f"{name}.norm2"),
            "fc1": dense(f"{name}.mlp.fc1"),
            "fc2": dense(f"{name}.mlp.fc2", scale=tensors[f"{name}.layer_scale2.lambda1"]),
        }

    first, grid = np.split(tensors["embeddings.position_embeddings"][0], [1])
    resize = _bicubic(round(len(grid) ** 0.5), _GRID)
    places = [first + tensors["embeddings.cls_token"][0], np.kron(resize, resize) @ grid]
    return {
        "patches": dense("embeddings.patch_embeddings.projection"),
        "places": np.concatenate(places, dtype=np.float32),
        "blocks": [block(f"encoder.layer.{index}") for index in range(_BLOCKS)],
        "norm": norm("layernorm"),
    }
