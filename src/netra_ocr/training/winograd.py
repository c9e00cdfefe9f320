"""Winograd convolution (Lavin and Gray 2016) for the wide model's 3 x 3 layers, which PyTorch lacks on a CPU.

Along one axis, a tile of outputs is `output.T @ ((kernel @ weights) * (input @ signal))` for the three matrices of
`_Transforms`. That takes fewer multiplications than direct convolution. Every step is a matrix product, so autograd
gives the backward pass the same saving.
"""

from functools import cache, partial
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

__all__ = ["convolve", "use_winograd"]

_KERNEL_SIZE = 3
_INTERPOLATION_POINTS = np.array([0, 1, -1, 2, -2, 0.5, -0.5])
# Larger tiles would lose precision.
_MAX_TILE_SIZE = 6
# With fewer input channels, the transforms cost more than they save.
_MIN_CHANNELS = 128

_Matrix = NDArray[np.floating]


class _Transforms(NamedTuple):
    """The transforms along one axis, each `[tiles, points, n]`. n is the length of the output, kernel or input."""

    output: Tensor
    kernel: Tensor
    input: Tensor


def use_winograd(model: nn.Module) -> None:
    """Make the wide 3 x 3 convolutions of `model` use `convolve`, which needs float32. The weights do not change."""
    for module in model.modules():
        if isinstance(module, nn.Conv2d) and _is_supported(module):
            module.forward = partial(_run_convolution, module)  # type: ignore[method-assign]


def _is_supported(module: nn.Conv2d) -> bool:
    return (
        module.in_channels >= _MIN_CHANNELS
        and module.bias is None
        and module.kernel_size == (_KERNEL_SIZE, _KERNEL_SIZE)
        and module.padding == (1, 1)
        and module.stride[1] == 1
    )


def _run_convolution(module: nn.Conv2d, features: Tensor) -> Tensor:
    return convolve(features, module.weight, module.stride[0])


def convolve(features: Tensor, weight: Tensor, stride: int) -> Tensor:
    """Compute `conv2d` with a 3 x 3 kernel and a padding of 1. `stride` is the vertical stride, 1 or 2."""
    batch_size, in_channels, height, width = features.shape
    out_channels = len(weight)

    vertical = _build_transforms(height, stride)
    vertical_output = vertical.output.flatten(0, 1)
    vertical_kernel = vertical.kernel.flatten(0, 1)
    vertical_input = vertical.input.flatten(0, 1)
    row_count = len(vertical_input)
    # Horizontally, the tile index is innermost, so that one matrix product applies a point's kernel to all tiles.
    horizontal = _build_transforms(width, 1)
    horizontal_output = horizontal.output.transpose(0, 1).flatten(0, 1)
    horizontal_kernel = horizontal.kernel[0]
    horizontal_input = horizontal.input.transpose(0, 1).flatten(0, 1)

    # 1. Transform the kernels, to `[points, in_channels, out_channels]`.
    flat_weight = weight.permute(2, 3, 1, 0).reshape(_KERNEL_SIZE**2, -1)
    kernels = (torch.kron(vertical_kernel, horizontal_kernel) @ flat_weight).view(-1, in_channels, out_channels)
    # 2. Transform the input along both axes.
    transformed = vertical_input @ features.permute(2, 3, 0, 1).reshape(height, -1)
    transformed = torch.bmm(horizontal_input.expand(row_count, -1, -1), transformed.view(row_count, width, -1))
    # 3. Multiply at each point, summing over the input channels.
    products = torch.bmm(transformed.view(len(kernels), -1, in_channels), kernels)
    # 4. Transform back along both axes.
    products = products.view(row_count, len(horizontal_output), -1)
    output = torch.bmm(horizontal_output.T.expand(row_count, -1, -1), products)
    output = vertical_output.T @ output.view(row_count, -1)
    return output.view(-1, width, batch_size, out_channels).permute(2, 3, 0, 1)


@cache
@torch.inference_mode(False)
def _build_transforms(input_size: int, stride: int) -> _Transforms:
    output_size = (input_size - 1) // stride + 1
    tile_size = max(size for size in range(1, _MAX_TILE_SIZE // stride + 1) if output_size % size == 0)
    tiles = [
        _build_tile_transforms(input_size, output_size, stride, tile_start, tile_size)
        for tile_start in range(0, output_size, tile_size)
    ]
    return _Transforms(*(torch.from_numpy(np.stack(matrices)).float() for matrices in zip(*tiles, strict=True)))


def _build_tile_transforms(
    input_size: int, output_size: int, stride: int, tile_start: int, tile_size: int
) -> list[_Matrix]:
    """Return one tile's output, kernel and input transforms, embedded in the whole axis.

    With a stride of 2, the center tap and the outer taps see different inputs. Each such phase is a separate filter.
    """
    output_selection = np.eye(output_size)[tile_start : tile_start + tile_size]
    phases = []
    for phase in range(stride):
        kernel_selection = np.eye(_KERNEL_SIZE)[phase::stride]
        output_transform, kernel_transform, input_transform = _build_toom_cook(tile_size, len(kernel_selection))
        padded_positions = phase + stride * (tile_start + np.arange(len(input_transform)))
        # Dropping the first and last column accounts for the zero padding.
        input_selection = np.eye(input_size + 2)[padded_positions, 1:-1]
        phases.append(
            (
                output_transform @ output_selection,
                kernel_transform @ kernel_selection,
                input_transform @ input_selection,
            )
        )
    return [np.vstack(matrices) for matrices in zip(*phases, strict=True)]


def _build_toom_cook(output_count: int, tap_count: int) -> tuple[_Matrix, _Matrix, _Matrix]:
    """Return the output, kernel and input transforms of the Toom-Cook algorithm, with one row for each point."""
    point_count = output_count + tap_count - 1
    output_transform = _build_vandermonde(point_count, output_count)
    kernel_transform = _build_vandermonde(point_count, tap_count)
    input_transform = np.linalg.inv(_build_vandermonde(point_count, point_count)).T
    return output_transform, kernel_transform, input_transform


def _build_vandermonde(point_count: int, term_count: int) -> _Matrix:
    """Return the matrix that evaluates a polynomial at `point_count - 1` finite points and at infinity."""
    finite_rows = _INTERPOLATION_POINTS[: point_count - 1, None] ** np.arange(term_count)
    infinity_row = np.eye(term_count)[-1:]
    return np.vstack([finite_rows, infinity_row])
