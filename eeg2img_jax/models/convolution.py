"""2-D convolution and its transpose, with "SAME" padding, on sizes that the stride divides.

On a CPU, XLA is fast only at the plain forward convolution and at matrix products, so both gradients
are written as those. Accelerators get XLA's own forms.
"""

import operator
from functools import partial, reduce

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float

from eeg2img_jax.models import sharding, winograd
from eeg2img_jax.models.fusion import apart, stored

Images = Float[Array, "batch height width channels"]
Kernel = Float[Array, "size size inputs outputs"]
_COLOURS = 3
_WIDE = 16  # output channels from which a matrix product for each tap fills the CPU's vectors


def convolve(x: Images, kernel: Kernel, stride: int = 1) -> Images:
    if not sharding.on_cpu():
        return _plain(x, kernel, stride)
    return (winograd.convolve if winograd.pays(x, kernel, stride) else _cpu_convolve)(x, kernel, stride)


def convolve_transposed(x: Images, kernel: Kernel, stride: int) -> Images:
    """The adjoint of `convolve`: from the kernel's outputs to its inputs, `stride` times as large."""
    return (_cpu_transposed if sharding.on_cpu() else _plain_transposed)(x, kernel, stride)


def upsample_convolve(x: Images, kernel: Float[Array, "3 3 inputs outputs"]) -> Images:
    """Nearest-neighbour doubling and then a 3×3 convolution, with neither done at the large size."""
    if sharding.on_cpu() and kernel.shape[-1] >= _WIDE:
        return _upsample_by_taps(x, kernel.astype(x.dtype))
    # Adding the taps that fall on copies of one pixel leaves 4/9 of the arithmetic.
    taps = np.array([[0, 0, 1], [0, 1, 1], [1, 1, 0], [1, 0, 0]], np.float32)
    folded = jnp.einsum("ai,bj,ijcd->abdc", taps, taps, kernel, precision="highest")
    return convolve_transposed(x, folded.astype(x.dtype), 2)


@jax.custom_vjp
def products(
    rows: Float[Array, "rows inputs"], kernels: Float[Array, "kernels inputs outputs"]
) -> list[Float[Array, "rows outputs"]]:
    """`rows @ kernel` for each kernel."""
    return [rows @ kernel for kernel in kernels]


def _products_backward(saved: tuple[Array, Array], gradients: list[Array]) -> tuple[Array, Array]:
    rows, kernels = saved
    # On a CPU, a product whose left side is transposed within it runs at half the speed.
    by_input = lax.optimization_barrier(rows.T) if sharding.on_cpu() else rows.T
    to_rows = reduce(operator.add, map(jnp.inner, gradients, kernels))
    return to_rows, jnp.stack([by_input @ gradient for gradient in gradients])


products.defvjp(lambda rows, kernels: (products(rows, kernels), (rows, kernels)), _products_backward)


def _upsample_by_taps(x: Images, kernel: Kernel) -> Images:
    """Each tap meets each small pixel once, at 1/4 of the arithmetic. Sums of neighbours do the rest."""

    def even_and_odd(before: Images, centre: Images, after: Images, axis: int) -> list[Images]:
        return [
            winograd.moved(before, 1, axis) + centre + after,
            before + centre + winograd.moved(after, -1, axis),
        ]

    (batch, height, width, inputs), rows = x.shape, []
    taps = products(x.reshape(-1, inputs), kernel.reshape(9, inputs, -1))
    for first in (0, 3, 6):
        left, centre, right = (tap.reshape(batch, height, width, -1) for tap in taps[first : first + 3])
        rows.append(jnp.concatenate(even_and_odd(left, centre, right, axis=2), -1))
    return jnp.stack(even_and_odd(rows[0], rows[1], rows[2], axis=1), 2).reshape(
        batch, 2 * height, 2 * width, -1
    )


def _padding(size: int, stride: int) -> tuple[int, int]:
    return (size - stride) // 2, (size - stride + 1) // 2


def _correlate(x: Images, kernel: Kernel, stride: int, padding: list[tuple[int, int]]) -> Images:
    if x.shape[1] < len(
        kernel
    ):  # XLA would swap the two, and end in a form that is 20 times as slow on a CPU
        x, padding = lax.optimization_barrier(jnp.pad(x, [(0, 0), *padding, (0, 0)])), [(0, 0)] * 2
    return lax.conv_general_dilated(
        x, kernel, (stride, stride), padding, dimension_numbers=("NHWC", "HWIO", "NHWC")
    )


def _plain(x: Images, kernel: Kernel, stride: int) -> Images:
    return _correlate(x, kernel, stride, [_padding(len(kernel), stride)] * 2)


def _plain_transposed(x: Images, kernel: Kernel, stride: int) -> Images:
    return lax.conv_transpose(x, kernel, (stride, stride), "SAME", transpose_kernel=True)


def _transposed_by_phases(x: Images, kernel: Kernel, stride: int) -> Images:
    """Each position within a stride × stride cell of the result is a small convolution of its own."""
    size, (batch, height, width, _) = len(kernel), x.shape
    phases = []
    for position in range(stride):
        reach, first = divmod(position + _padding(size, stride)[0], stride)
        phases.append((first, (len(range(first, size, stride)) - 1 - reach, reach)))
    kernel = kernel.swapaxes(2, 3)
    cells = [
        [
            _correlate(x, kernel[top::stride, left::stride][::-1, ::-1], 1, [above, beside])
            for left, beside in phases
        ]
        for top, above in phases
    ]
    rows = jnp.stack([jnp.concatenate(row, axis=-1) for row in cells], axis=2)
    return rows.reshape(batch, height * stride, width * stride, -1)


def _transposed_by_cells(x: Images, kernel: Kernel, stride: int) -> Images:
    """All phases in one convolution, which fills the CPU's vectors. `stride` divides the kernel's size."""
    (batch, height, width, _), (size, _, inputs, outputs) = x.shape, kernel.shape
    taps, first = size // stride, _padding(size, stride)[0]
    by_cell = kernel.reshape(taps, stride, taps, stride * inputs, outputs)[::-1, :, ::-1].transpose(
        0, 2, 4, 1, 3
    )
    cells = _correlate(x, by_cell.reshape(taps, taps, outputs, -1), 1, [(taps - 1, taps - 1)] * 2)
    rows = (
        cells.reshape(*cells.shape[:3], stride, -1).swapaxes(2, 3).reshape(batch, stride * cells.shape[1], -1)
    )
    inside = rows[:, first : first + height * stride, first * inputs : (first + width * stride) * inputs]
    return stored(inside).reshape(batch, height * stride, width * stride, inputs)


def _patches(x: Images, size: int, stride: int) -> Float[Array, "places values"]:
    (batch, height, width, inputs), (before, after) = x.shape, _padding(size, stride)
    layout = lax.GatherDimensionNumbers(
        offset_dims=(1, 2), collapsed_slice_dims=(0,), start_index_map=(0, 1, 2)
    )

    def gather(rows: Array) -> Array:
        starts = jnp.arange(batch), jnp.arange(0, height, stride), jnp.arange(0, width, stride) * inputs
        corners = jnp.stack(jnp.meshgrid(*starts, indexing="ij"), axis=-1).reshape(-1, 3)
        patches = lax.gather(rows, corners, layout, (1, size, size * inputs), mode="promise_in_bounds")
        return patches.reshape(len(patches), -1)

    border = [(0, 0), (before, after), (before * inputs, after * inputs)]
    return apart(gather, jnp.pad(x.reshape(batch, height, -1), border))


def _kernel_gradient(patches: Array, output_gradient: Images, shape: tuple[int, ...]) -> Kernel:
    # The barriers keep the product in the one layout that is fast.
    by_output = lax.optimization_barrier(output_gradient.reshape(len(patches), -1).T)
    return lax.optimization_barrier(by_output @ patches).T.reshape(shape)


def _convolve_forward(x: Images, kernel: Kernel, stride: int) -> tuple[Images, tuple[Array, Kernel]]:
    (batch, height, width, inputs), patches = x.shape, _patches(x, len(kernel), stride)
    if inputs > _COLOURS or stride == 1:
        return _plain(x, kernel, stride), (patches, kernel)
    rows = patches @ kernel.reshape(patches.shape[1], -1)
    return rows.reshape(batch, height // stride, width // stride, -1), (patches, kernel)


@partial(jax.custom_vjp, nondiff_argnums=(2,))
def _cpu_convolve(x: Images, kernel: Kernel, stride: int) -> Images:
    return _convolve_forward(x, kernel, stride)[0]


@partial(jax.custom_vjp, nondiff_argnums=(2,))
def _cpu_transposed(x: Images, kernel: Kernel, stride: int) -> Images:
    thin = kernel.shape[2] < _WIDE and stride > 1 and len(kernel) % stride == 0
    return (_transposed_by_cells if thin else _transposed_by_phases)(x, kernel, stride)


def _convolve_backward(stride: int, saved: tuple[Array, Kernel], gradient: Images) -> tuple[Images, Kernel]:
    patches, kernel = saved
    return _cpu_transposed(gradient, kernel, stride), _kernel_gradient(patches, gradient, kernel.shape)


def _transposed_backward(
    stride: int, saved: tuple[Images, Kernel], gradient: Images
) -> tuple[Images, Kernel]:
    x, kernel = saved
    to_x, (patches, _) = _convolve_forward(gradient, kernel, stride)
    return to_x, _kernel_gradient(patches, x, kernel.shape)


_cpu_convolve.defvjp(_convolve_forward, _convolve_backward)
_cpu_transposed.defvjp(lambda x, k, stride: (_cpu_transposed(x, k, stride), (x, k)), _transposed_backward)
