"""The Self-Emphasizing Network (Hu et al., AAAI 2023)."""

from typing import Any

import torch
from mmaction.registry import MODELS
from torch import Tensor, nn
from torchvision.models.resnet import BasicBlock

from mmslr.models.backbones.resnet import FrameResNet
from mmslr.models.layers import spatial_gate, temporal_gate


@MODELS.register_module()
class SENResNet(FrameResNet):
    """A ``FrameResNet`` with self-emphasis after the first ReLU of every block.

    The gates have no ImageNet weights, so they learn in frozen stages too.

    Args:
        options: The arguments of ``FrameResNet``.
    """

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        gates = [module for module in self.modules() if isinstance(module, _SelfEmphasis)]
        for gate in gates:
            gate.requires_grad_(True)
        self.reach = sum(gate.reach for gate in gates)

    def make_block(self, in_channels: int, channels: int, stride: int) -> nn.Module:
        shortcut = super().make_block(in_channels, channels, stride).downsample
        return _SENBlock(in_channels, channels, stride, shortcut)

    def forward_block(self, block: nn.Module, x: Tensor, lengths: Tensor) -> Tensor:
        return block(x, lengths)

    def stage_reach(self, stage: int) -> int:
        return sum(block.emphasis.reach for block in getattr(self, f'layer{stage}'))

    def is_pretrained(self, key: str) -> bool:
        return super().is_pretrained(key) and '.emphasis.' not in key


class _SelfEmphasis(nn.Module):
    """h + α·h·(σ(g) − 0.5), with one term that picks out places and one that picks out frames."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.spatial = spatial_gate(channels)
        self.temporal = temporal_gate(channels)
        self.spatial_alpha = nn.Parameter(torch.tensor(1.0))
        self.temporal_alpha = nn.Parameter(torch.tensor(0.0))
        self.reach = max(self.spatial.reach, self.temporal.reach)

    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        places = self.spatial(x, lengths)
        frames = self.temporal(x.mean(dim=(2, 3), keepdim=True), lengths)
        return x * (self.spatial_alpha * places + (1 + self.temporal_alpha * frames))


class _SENBlock(BasicBlock):
    def __init__(self, in_channels: int, channels: int, stride: int, shortcut: Any) -> None:
        super().__init__(in_channels, channels, stride, shortcut)
        self.emphasis = _SelfEmphasis(channels)

    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        hidden = self.emphasis(self.bn1(self.conv1(x)).relu(), lengths)
        shortcut = x if self.downsample is None else self.downsample(x)
        return (self.bn2(self.conv2(hidden)) + shortcut).relu()
