"""CorrNet (Hu et al., CVPR 2023)."""

import torch
from mmaction.registry import MODELS
from torch import Tensor, nn

from mmslr.models.gates import spatial_gate
from mmslr.models.packing import continues_clip
from mmslr.safety import InputError


@MODELS.register_module()
class CorrelationNeck(nn.Module):
    """x + α·F·M, with the trajectories F of the correlation module and the gate M.

    F sums (σ(x·y) − 0.5)·y over all positions of both neighbouring frames, where y is a
    projection of x. At either end of a clip, a frame is its own neighbour.

    Args:
        in_channels: The width of the stage before it, which the recognizer supplies.
        alpha: Where α starts.
    """

    default_stages = (2, 3, 4)

    def __init__(self, in_channels: int, alpha: float = 0.0) -> None:
        super().__init__()
        self.project = nn.Conv2d(in_channels, in_channels, 1, bias=False)
        nn.init.kaiming_normal_(self.project.weight, mode='fan_out')
        self.neighbour_weights = nn.Parameter(torch.full((2,), 0.5))
        self.gate = spatial_gate(in_channels, bias=False)
        self.alpha = nn.Parameter(torch.tensor(float(alpha)))
        self.reach = self.gate.reach

    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        """Enhance N×C×H×W packed frames."""
        if x.ndim != 4:
            raise InputError('CorrelationNeck needs feature maps. Place it after a ResNet stage.')
        maps = x.permute(0, 2, 3, 1)
        tokens, keys = maps.flatten(1, 2), self.project(x).permute(0, 2, 3, 1).flatten(1, 2)
        frames, has_next = torch.arange(x.shape[0]), continues_clip(lengths).long()
        ahead = _follow(tokens, keys[frames + has_next])
        behind = _follow(tokens, keys[frames - has_next.roll(1, 0)])
        trajectories = self.neighbour_weights[0] * ahead + self.neighbour_weights[1] * behind
        trajectories = trajectories.view(maps.shape).permute(0, 3, 1, 2)
        return x + self.alpha * trajectories * self.gate(x, lengths)


def _follow(tokens: Tensor, neighbours: Tensor) -> Tensor:
    return ((tokens @ neighbours.transpose(1, 2)).sigmoid() - 0.5) @ neighbours
