"""Layers on packed frames that the peers share.

The multi-scale gates take N×C×H×W maps. The token layers take N×K×C tokens, which are the points
of a body or the cells of a map.
"""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from mmslr.models.packing import map_clips

Triple = tuple[int, int, int]

_REDUCTION = 16


class Gate(nn.Module):
    """σ(g) − 0.5, where g mixes depthwise convolutions inside a C/16 bottleneck.

    ``kernel`` and each of ``dilations`` are over time, height and width. Every clip is padded
    with zeros on its own, so none sees the other clips of its batch.
    """

    def __init__(
        self, channels: int, kernel: Triple, dilations: Sequence[Triple], bias: bool = True
    ) -> None:
        super().__init__()
        width = max(channels // _REDUCTION, 1)
        self.reach = max(kernel[0] // 2 * dilation[0] for dilation in dilations)
        self.reduce = nn.Conv2d(channels, width, 1, bias=bias)
        self.branches = nn.ModuleList(_depthwise(width, kernel, step) for step in dilations)
        self.branch_weights = nn.Parameter(torch.full((len(dilations),), 1 / len(dilations)))
        self.expand = nn.Conv2d(width, channels, 1, bias=bias)

    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        """From the N×C×H×W frames of clips with B ``lengths`` to N×C×H×W."""
        return self.expand(map_clips(self._mix, self.reduce(x), lengths)).sigmoid() - 0.5

    def _mix(self, clip: Tensor) -> Tensor:
        volume = clip.transpose(0, 1)[None]
        scales = torch.stack([branch(volume)[0] for branch in self.branches])
        return (scales * self.branch_weights.view(-1, 1, 1, 1, 1)).sum(dim=0).transpose(0, 1)


def _depthwise(channels: int, kernel: Triple, dilation: Triple) -> nn.Conv3d:
    time, height, width = (size // 2 * step for size, step in zip(kernel, dilation, strict=True))
    return nn.Conv3d(channels, channels, kernel, 1, (time, height, width), dilation, channels)


def spatial_gate(channels: int, bias: bool = True) -> Gate:
    """A gate over nine frames, at three scales in space."""
    gate = Gate(channels, (9, 3, 3), [(1, step, step) for step in (1, 2, 3)], bias)
    for conv in (gate.reduce, *gate.branches, gate.expand):
        nn.init.kaiming_normal_(conv.get_parameter('weight'), mode='fan_out')
    return gate


def temporal_gate(channels: int) -> Gate:
    """A gate on frames that are pooled to one point, at five scales in time."""
    return Gate(channels, (3, 1, 1), [(step, 1, 1) for step in range(1, 6)])


def sinusoids(count: int, channels: int) -> Tensor:
    """The Transformer's count×channels encoding of positions, sines and cosines in turn."""
    rates = (torch.arange(0, channels, 2) * -(math.log(10000) / channels)).exp()
    angles = torch.arange(count)[:, None] * rates
    return torch.stack([angles.sin(), angles.cos()], dim=2).flatten(1)[:, :channels]


class TokenLinear(nn.Module):
    """A linear layer and BatchNorm, on each token."""

    def __init__(self, in_channels: int, channels: int) -> None:
        super().__init__()
        self.layer = nn.Linear(in_channels, channels)
        self.norm = nn.BatchNorm1d(channels)

    def forward(self, x: Tensor) -> Tensor:
        return _normalize(self.norm, self.layer(x))


class TokenConv(nn.Module):
    """A convolution of each token through time, and BatchNorm.

    Each clip is padded with zeros, or to ``hide_position`` with copies of its outer frames.
    """

    def __init__(
        self,
        channels: int,
        kernel_size: int,
        stride: int = 1,
        bias: bool = True,
        hide_position: bool = False,
    ) -> None:
        super().__init__()
        self.layer = nn.Conv2d(
            channels,
            channels,
            (kernel_size, 1),
            (stride, 1),
            (kernel_size // 2, 0),
            bias=bias,
            padding_mode='replicate' if hide_position else 'zeros',
        )
        self.norm = nn.BatchNorm1d(channels)

    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        return _normalize(self.norm, map_clips(self._convolve, x, lengths))

    def _convolve(self, clip: Tensor) -> Tensor:
        return self.layer(clip[None].permute(0, 3, 1, 2)).permute(0, 2, 3, 1)[0]


class ConvBranch(nn.Module):
    """On packed N×D steps: a projection, their positions, and a residual pair of convolutions.

    To ``hide_position``, it adds none, and pads a clip with copies of its outer steps.
    """

    def __init__(
        self,
        in_channels: int,
        channels: int,
        hidden: int,
        dropout: float,
        hide_position: bool = False,
    ) -> None:
        super().__init__()
        self.channels, self.hide_position = channels, hide_position
        padding_mode: Any = 'replicate' if hide_position else 'zeros'
        self.project = TokenLinear(in_channels, channels)
        self.dropout = nn.Dropout(dropout)
        self.norm_before = nn.LayerNorm(channels, eps=1e-6)
        self.expand = nn.Conv1d(channels, hidden, 3, padding=1, padding_mode=padding_mode)
        self.reduce = nn.Conv1d(hidden, channels, 3, padding=1, padding_mode=padding_mode)
        self.norm_after = nn.LayerNorm(channels, eps=1e-6)

    def forward(self, steps: Tensor, lengths: Tensor) -> Tensor:
        return map_clips(self._convolve, self.project(steps).relu(), lengths)

    def _convolve(self, clip: Tensor) -> Tensor:
        if not self.hide_position:
            clip = clip + sinusoids(clip.shape[0], self.channels).to(clip)
        x = self.dropout(clip)
        hidden = self.dropout(self.expand(self.norm_before(x).T[None]).relu())
        return self.norm_after(x + self.dropout(self.reduce(hidden))[0].T)


def _normalize(norm: nn.Module, x: Tensor) -> Tensor:
    return norm(x.flatten(0, -2)).view(x.shape)
