"""ResNet-18 in the form that a CPU runs and differentiates fastest. It gives what `resnet.py` gives."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from eeg2img_jax.models import frozen
from eeg2img_jax.models.fusion import apart
from eeg2img_jax.models.winograd import moved
from eeg2img_jax.vision import resnet

_CELL = 4


def prepare(params: resnet.Params, size: int) -> resnet.Params:
    """For images of this size. Over cells of 4×4 pixels, the stem is a 3×3 convolution for each of the
    four places that it has in a cell."""

    def stem(row: int, column: int) -> frozen.Kernel:
        padding = [(1 + 2 * place, 4 - 2 * place) for place in (row, column)]
        kernel = np.pad(params["stem"]["kernel"], [*padding, (0, 0), (0, 0)])
        by_cell = kernel.reshape(3, _CELL, 3, _CELL * 3, -1).swapaxes(1, 2)
        return frozen.prepare(by_cell.reshape(3, 3, _CELL * _CELL * 3, -1), size // _CELL)

    def block(layers: resnet.Params, side: int) -> resnet.Params:
        strides = {"first": 2 if "down" in layers else 1, "second": 1}
        return layers | {
            name: layers[name] | {"kernel": frozen.prepare(layers[name]["kernel"], side * stride, stride)}
            for name, stride in strides.items()
        }

    return {
        "stem": params["stem"] | {"kernel": [[stem(row, column) for column in (0, 1)] for row in (0, 1)]},
        "stages": [
            [block(layers, size // _CELL >> index) for layers in blocks]
            for index, blocks in enumerate(params["stages"])
        ],
    }


def _moved(x: frozen.Maps, by: int, axis: int) -> frozen.Maps:
    if axis:
        return moved(x, by, axis)
    # XLA would fuse two shifts into a loop without vectors.
    return jnp.matmul(np.eye(len(x), k=-by, dtype=np.float32), x.reshape(len(x), -1)).reshape(x.shape)


def _pool_forward(even: frozen.Maps, odd: frozen.Maps, axis: int) -> tuple[frozen.Maps, Array]:
    before = _moved(odd, 1, axis)
    pooled = jnp.maximum(even, jnp.maximum(odd, before))
    return pooled, jnp.where(even == pooled, 0, jnp.where(odd == pooled, 1, 2)).astype(jnp.int8)


def _pool_backward(axis: int, winner: Array, gradient: frozen.Maps) -> tuple[frozen.Maps, frozen.Maps]:
    def share(winner: Array, gradient: frozen.Maps) -> tuple[frozen.Maps, frozen.Maps]:
        even, odd, before = (jnp.where(winner == place, gradient, 0) for place in range(3))
        return even, odd + apart(lambda x: _moved(x, -1, axis), before)

    return apart(share, winner, gradient)


@partial(jax.custom_vjp, nondiff_argnums=(2,))
def _pool(even: frozen.Maps, odd: frozen.Maps, axis: int) -> frozen.Maps:
    """The maximum of three neighbours. The zero that comes in at the edge is harmless before a ReLU."""
    return _pool_forward(even, odd, axis)[0]


_pool.defvjp(_pool_forward, _pool_backward)


@jax.custom_jvp
def _relu(x: Array) -> Array:
    """Its gradient reads the output, so the input need not be kept."""
    return jnp.maximum(x, 0)


_relu.defjvps(lambda tangent, y, x: jnp.where(y > 0, tangent, 0))


def resnet_stages(params: resnet.Params, images: Float[Array, "images size size 3"]) -> list[resnet.Maps]:
    def convolve(x: frozen.Maps, layer: resnet.Params, stride: int = 1) -> frozen.Maps:
        return frozen.convolve(x, layer["kernel"], stride) + layer["bias"]

    count, side, stem = len(images), images.shape[1] // _CELL, params["stem"]
    cells = resnet.standardised(images).reshape(count, side, _CELL, side, -1).transpose(1, 3, 0, 2, 4)
    cells = cells.reshape(side, side, count, -1)
    rows = [
        _pool(*(convolve(cells, stem | {"kernel": kernel}) for kernel in row), axis=1)  # type: ignore[misc, arg-type]
        for row in stem["kernel"]
    ]
    x, stages = _relu(_pool(rows[0], rows[1], axis=0)), []
    for blocks in params["stages"]:
        for block in blocks:
            down = block.get("down")
            y = convolve(_relu(convolve(x, block["first"], 2 if down else 1)), block["second"])
            x = _relu(y + (x[::2, ::2] @ down["kernel"][0, 0] + down["bias"] if down else x))
        stages.append(jnp.moveaxis(x, 2, 0))
    return stages
