"""3×3 convolutions with a quarter of the multiplications, for CPUs.

This is F(4×4, 3×3) of Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks" (2016).
cuDNN has it built in, and PyTorch's CPU kernels do not. A 6×6 patch and a kernel are each mapped to
36 points, multiplied point by point, and mapped back to a 4×4 tile of the output. The result
differs from the direct convolution's by rounding only.
"""

import os
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from mmslr.models.backbones import winograd_tiles as tiles

# The mappings run on one thread, so with more than these the direct convolution wins.
_MAX_THREADS = 4
# Enough rows for an efficient matrix product, and few enough to stay in the cache.
_TILES_AT_ONCE = 192
_KERNEL_POINTS = np.kron(tiles.KERNEL, tiles.KERNEL)


class WinogradConv2d(nn.Conv2d):
    """Replaces a convolution and shares its weights. It uses Winograd's method where faster."""

    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__(conv.in_channels, conv.out_channels, 3, padding=1, device='meta')
        self.weight, self.bias = conv.weight, conv.bias
        self._frozen_kernels: tuple[tuple[int, int], Tensor] | None = None

    def forward(self, x: Tensor) -> Tensor:
        if not self._pays_on(x):
            return super().forward(x)
        return _Convolution.apply(x, self.weight, self.bias, self._kernels())

    def _pays_on(self, x: Tensor) -> bool:
        if torch.jit.is_tracing() or torch.compiler.is_compiling() or type(x) is not Tensor:
            return False
        return (
            x.is_cpu
            and x.dtype == self.weight.dtype == torch.float32
            and not torch.is_autocast_enabled('cpu')
            and torch.get_num_threads() <= _MAX_THREADS
            # Tiles that mostly overhang the map would waste the gain.
            and x.shape[2] * x.shape[3] >= 10 * _tiles_per_frame(x)
        )

    def _kernels(self) -> Tensor:
        """The kernels as 36×inputs×outputs. A frozen weight's are cached until it changes."""
        weight = self.weight
        if weight.requires_grad or weight.is_inference():
            return _kernel_points(weight.transpose(0, 1))
        version = weight.data_ptr(), weight._version
        if self._frozen_kernels is None or self._frozen_kernels[0] != version:
            self._frozen_kernels = version, _kernel_points(weight.transpose(0, 1))
        return self._frozen_kernels[1]


def use_winograd(network: nn.Module) -> None:
    """Replace each convolution that the method suits, unless ``MMSLR_WINOGRAD`` is 0."""
    if os.environ.get('MMSLR_WINOGRAD') == '0':
        return
    for parent in list(network.modules()):
        for name, child in parent.named_children():
            if type(child) is nn.Conv2d and _suits(child):
                setattr(parent, name, WinogradConv2d(child))


def _suits(conv: nn.Conv2d) -> bool:
    return (
        conv.kernel_size == (3, 3)
        and conv.stride == conv.padding == conv.dilation == (1, 1)
        and (conv.groups, conv.padding_mode) == (1, 'zeros')
        and conv.in_channels % tiles.LANES == conv.out_channels % tiles.LANES == 0
    )


class _Convolution(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None, kernels: Tensor
    ) -> Tensor:
        ctx.save_for_backward(x, weight)
        output = _empty_maps(x, len(weight))
        for source, target in _chunks(x, output):
            _write_product(_points(tiles.patch_points, source), kernels, target, bias)
        return output

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor | None, None]:
        """The input's gradient is a convolution with the flipped kernels. The same patches of
        ``gradient``, times the tiles of the input, give the gradient of those kernels."""
        x, weight = ctx.saved_tensors
        x_gradient = _empty_maps(x, x.shape[1])
        kernels = _kernel_points(weight.flip(2, 3))
        kernel_gradient = torch.zeros_like(kernels)
        for source, inputs, target in _chunks(gradient, x, x_gradient):
            points = _points(tiles.patch_points, source)
            _write_product(points, kernels, target)
            kernel_gradient.baddbmm_(points.mT, _points(tiles.tile_points, inputs))
        flipped = weight.new_tensor(_KERNEL_POINTS).T @ kernel_gradient.flatten(1)
        bias_gradient = gradient.sum(dim=(0, 2, 3)) if ctx.needs_input_grad[2] else None
        return x_gradient, flipped.flip(0).T.reshape(weight.shape), bias_gradient, None


def _tiles_per_frame(x: Tensor) -> int:
    return -(-x.shape[2] // 4) * -(-x.shape[3] // 4)


def _empty_maps(like: Tensor, channels: int) -> Tensor:
    shape = (len(like), channels, *like.shape[2:])
    return torch.empty(shape, dtype=like.dtype, memory_format=torch.channels_last)


def _chunks(*maps: Tensor) -> Iterator[tuple[Tensor, ...]]:
    frames = -(-_TILES_AT_ONCE // _tiles_per_frame(maps[0]))
    return zip(*(x.detach().split(frames) for x in maps), strict=True)


def _kernel_points(weight: Tensor) -> Tensor:
    """From rows×columns×3×3 to 36×rows×columns."""
    taps = weight.detach().permute(2, 3, 0, 1).reshape(9, -1)
    return (taps.new_tensor(_KERNEL_POINTS) @ taps).view(36, *weight.shape[:2])


def _empty_points(maps: Tensor) -> tuple[np.ndarray, Tensor]:
    """Room for the points of N×C×H×W maps: as rows, and the same memory as 36×tiles×C."""
    size = len(maps) * _tiles_per_frame(maps) * maps.shape[1]
    # Rows that lie a power of two apart would all compete for one set of the cache.
    rows = maps.new_empty(36, size + 16)
    return rows.numpy(), rows[:, :size].view(36, -1, maps.shape[1])


def _points(mapping: Callable[[np.ndarray, np.ndarray], None], maps: Tensor) -> Tensor:
    rows, points = _empty_points(maps)
    mapping(maps.permute(0, 2, 3, 1).contiguous().numpy(), rows)
    return points


def _write_product(
    points: Tensor, kernels: Tensor, target: Tensor, bias: Tensor | None = None
) -> None:
    rows, product = _empty_points(target)
    torch.bmm(points, kernels, out=product)
    if bias is not None:
        # The point (1, 1) goes into every pixel of its tile with a weight of one.
        product[7] += bias
    tiles.write_tiles(rows, target.permute(0, 2, 3, 1).numpy())
