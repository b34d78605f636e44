"""The 1D CNN."""

from collections.abc import Sequence

import torch
from mmaction.registry import MODELS
from mmengine.model import BaseModule
from torch import Tensor, nn

from mmslr.models.packing import length_mask
from mmslr.safety import InputError
from mmslr.structures import StepMap


@MODELS.register_module()
class TemporalConv(BaseModule):
    """Convolution, BatchNorm, ReLU and max pooling, once for each of ``pools`` (equation 7).

    It does not pad: its input carries the margin that ``step_map`` states.

    Args:
        in_channels: The width of a frame's feature, which the recognizer supplies.
        channels: The width of each convolution.
        kernel_size: In frames, and later in pooled ones; odd.
        pools: The size of each pooling. Their product is the frames of one step.
    """

    def __init__(
        self,
        in_channels: int,
        channels: int = 1024,
        kernel_size: int = 5,
        pools: Sequence[int] = (2, 2),
    ) -> None:
        super().__init__()
        if kernel_size % 2 == 0:
            raise InputError(f'TemporalConv needs an odd kernel_size, not {kernel_size}.')
        self.out_channels = channels
        self.kernel_size = kernel_size
        self.pools = tuple(pools)
        widths = [in_channels] + [channels] * (len(pools) - 1)
        self.convs = nn.ModuleList(nn.Conv1d(width, channels, kernel_size) for width in widths)
        self.norms = nn.ModuleList(nn.BatchNorm1d(channels) for _ in pools)
        stride, margin = 1, 0
        for pool in pools:
            stride, margin = stride * pool, margin + stride * (kernel_size // 2)
        self.step_map = StepMap(stride, margin)

    def forward(self, x: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """From B×L×D features with B ``lengths`` to B×S×D and the steps of each clip."""
        x = x.transpose(1, 2)
        for conv, norm, pool in zip(self.convs, self.norms, self.pools, strict=True):
            x, lengths = conv(x), lengths - (self.kernel_size - 1)
            x = _normalize_real_steps(norm, x, lengths) if self.training else norm(x)
            x, lengths = nn.functional.max_pool1d(x.relu(), pool), lengths // pool
        return x.transpose(1, 2), lengths


def _normalize_real_steps(norm: nn.Module, x: Tensor, lengths: Tensor) -> Tensor:
    """BatchNorm of B×D×L whose statistics leave out the batch's padding."""
    steps = x.transpose(1, 2)
    real = length_mask(lengths, steps.shape[1]).nonzero(as_tuple=True)
    normalized = norm(steps[real])
    return torch.zeros_like(steps).index_put(real, normalized.to(x.dtype)).transpose(1, 2)
