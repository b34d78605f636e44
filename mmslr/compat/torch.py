"""What torch lacks or gets wrong: facts about a device, one convolution, and SyncBN."""

import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, distributed, nn
from torch.distributed import _functional_collectives as collectives


def has_fast_bfloat16(device: str) -> bool:
    """Where the hardware lacks bfloat16, torch silently emulates it, far slower than float32.

    This can go when torch has a public test for CPUs.
    """
    if device.startswith('cuda'):
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device == 'cpu' and torch.cpu._is_avx512_bf16_supported()


def peak_mb(device: str) -> int | None:
    """The most memory in use since ``reset_peak``: by a GPU's tensors, or by the whole process.

    ``None`` on a CPU outside Linux, and on a device such as Apple's ``mps``.
    """
    if device.startswith('cuda'):
        return torch.cuda.max_memory_allocated(device) >> 20
    if device != 'cpu' or sys.platform != 'linux':
        return None
    found = re.search(r'VmHWM:\s*(\d+) kB', Path('/proc/self/status').read_text('utf-8'))
    return int(found[1]) >> 10 if found else None


def reset_peak(device: str) -> None:
    if device.startswith('cuda'):
        torch.cuda.reset_peak_memory_stats(device)
        return
    with suppress(OSError):
        Path('/proc/self/clear_refs').write_text('5')


class NarrowProjection(nn.Conv2d):
    """Drops the skipped pixels first, so that the convolution itself has no stride.

    On AVX2, oneDNN writes past its buffer in the backward pass of a strided 1×1 convolution of
    channels-last maps with fewer than 8 channels, and the process aborts later. Seen in torch
    2.14. This can go when the oldest supported torch is free of it.
    """

    def forward(self, x: Tensor) -> Tensor:
        down, across = self.stride
        return nn.functional.conv2d(x[:, :, ::down, ::across], self.weight, self.bias)


def projection(in_channels: int, out_channels: int, stride: int) -> nn.Conv2d:
    """A 1×1 convolution with no bias."""
    kind = NarrowProjection if in_channels < 8 else nn.Conv2d
    return kind(in_channels, out_channels, 1, stride, bias=False)


def make_traceable(network: nn.Module) -> None:
    """Swap in a SyncBN that ``torch.compile`` can trace, with the same weights and buffers.

    torch's own picks out the ranks that have data with a mask, which breaks the graph at every
    layer. The pieces have fixed shapes, and so are compiled again for each batch. This can go when
    torch's SyncBN compiles whole.
    """
    for module in network.modules():
        is_usual = type(module) is nn.SyncBatchNorm and module.process_group is None
        if is_usual and module.affine and module.track_running_stats and module.momentum:
            module.__class__ = _TraceableSyncBatchNorm


class _TraceableSyncBatchNorm(nn.SyncBatchNorm):
    def forward(self, x: Tensor) -> Tensor:
        if not self.training:
            return super().forward(x)
        values = x.to(self.weight.dtype)
        count, mean, variance = _statistics_of_all_ranks(values)
        self._track(mean.detach(), (variance * count / (count - 1)).detach())
        scale = self.weight * (variance + self.eps).rsqrt().to(values.dtype)
        by_channel = (-1, *[1] * (x.ndim - 2))
        centred = values - mean.to(values.dtype).view(by_channel)
        return (centred * scale.view(by_channel) + self.bias.view(by_channel)).to(x.dtype)

    def _track(self: Any, mean: Tensor, variance: Tensor) -> None:
        self.num_batches_tracked.add_(1)
        self.running_mean.lerp_(mean.to(self.running_mean), self.momentum)
        self.running_var.lerp_(variance.to(self.running_var), self.momentum)


def _statistics_of_all_ranks(x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Each channel's count, mean and variance, in float64, which keeps the difference exact."""
    variance, mean = torch.var_mean(x, [0, *range(2, x.ndim)], correction=0)
    mean = mean.double()
    moments = torch.stack([torch.ones_like(mean), mean, variance + mean.square()])
    count, total, squares = _SumOverRanks.apply(moments * (x.numel() // x.shape[1]))
    mean = total / count
    return count.detach(), mean, (squares / count - mean.square()).clamp(min=0)


class _SumOverRanks(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        return _all_reduce(x)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        return _all_reduce(gradient)


def _all_reduce(x: Tensor) -> Tensor:
    everyone: Any = distributed.group.WORLD
    return collectives.wait_tensor(collectives.all_reduce(x.contiguous(), 'sum', everyone))
