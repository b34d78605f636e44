"""Layers on the N×K×C tokens of packed frames: the points of a body, or the cells of a map."""

import math

import torch
from torch import Tensor, nn

from mmslr.models.packing import map_clips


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
    """A convolution of each token through time, and BatchNorm. Each clip is padded with zeros."""

    def __init__(self, channels: int, kernel_size: int, stride: int = 1, bias: bool = True) -> None:
        super().__init__()
        self.layer = nn.Conv2d(
            channels, channels, (kernel_size, 1), (stride, 1), (kernel_size // 2, 0), bias=bias
        )
        self.norm = nn.BatchNorm1d(channels)

    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        return _normalize(self.norm, map_clips(self._convolve, x, lengths))

    def _convolve(self, clip: Tensor) -> Tensor:
        return self.layer(clip[None].permute(0, 3, 1, 2)).permute(0, 2, 3, 1)[0]


def _normalize(norm: nn.Module, x: Tensor) -> Tensor:
    return norm(x.flatten(0, -2)).view(x.shape)
