"""An encoder of whole isolated signs, which stored checkpoints of enrolled signs may hold."""

import torch
from mmaction.registry import MODELS
from torch import Tensor, nn
from torch.nn import functional as F

from mmslr.models.backbones.base import KeypointBackbone
from mmslr.safety import InputError


@MODELS.register_module()
class SignEncoder(KeypointBackbone):
    """Encodes the frames of ``DescribeSign``, and weighs them so that their mean is the sign's.

    One MLP reads both hands. Residual blocks then mix the frames, and each channel attends to the
    frames that matter to it.

    Args:
        in_channels: The features of one hand in one frame.
        channels: The width of the blocks.
        blocks: How many blocks there are.
        out_channels: The width of a sign's vector.
        dropout: The share of the clips for which each block is skipped in training.
        pretrained: A checkpoint with the same backbone, to start from.
    """

    def __init__(
        self,
        in_channels: int = 94,
        channels: int = 192,
        blocks: int = 3,
        out_channels: int = 256,
        dropout: float = 0.0,
        pretrained: str | None = None,
    ) -> None:
        super().__init__(pretrained)
        self.in_channels = in_channels
        self.stage_channels = (out_channels,)
        self.hand = nn.Sequential(
            nn.Linear(in_channels, channels), nn.ReLU(), nn.Linear(channels, channels), nn.ReLU()
        )
        self.merge = nn.Linear(2 * channels, channels)
        self.blocks = nn.Sequential(*(_Block(channels, dropout) for _ in range(blocks)))
        self.norm = nn.LayerNorm(channels)
        self.values = nn.Linear(channels, 2 * channels)
        self.attention = nn.Linear(channels, 8)
        self.out = nn.Linear(2 * channels, out_channels)

    def forward_stage(self, stage: int, x: Tensor, lengths: Tensor) -> Tensor:
        """From N×2×F, for clips of one length, to N×D."""
        if not torch.jit.is_tracing() and x.shape[1:] != (2, self.in_channels):
            raise InputError(
                'SignEncoder reads what DescribeSign gives. Put that before PackSignInputs.'
            )
        x = self.merge(self.hand(x).flatten(1))
        x = self.norm(self.blocks(x.view(lengths.shape[0], -1, x.shape[1])))
        weights = self.attention(x).softmax(dim=1)[..., None]
        values = F.relu(self.values(x)).view(x.shape[0], x.shape[1], weights.shape[2], -1)
        signs = self.out((values * weights).sum(dim=1).flatten(1))
        return signs[:, None].expand(-1, x.shape[1], -1).flatten(0, 1)


class _Block(nn.Module):
    """Each frame with its neighbours and the clip's mean, through an MLP."""

    def __init__(self, channels: int, dropout: float) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(channels)
        self.along_time = nn.Conv2d(channels, channels, (1, 5), padding=(0, 2), groups=channels)
        self.widen = nn.Linear(channels, 2 * channels)
        self.context = nn.Linear(channels, 2 * channels, bias=False)
        self.narrow = nn.Linear(2 * channels, channels)
        self.dropout = nn.Dropout1d(dropout)

    def forward(self, x: Tensor) -> Tensor:
        """B×T×C."""
        y = self.norm(x)
        # As a picture one row high, with its channels last, it needs no copy.
        mixed = self.along_time(y[:, None].permute(0, 3, 1, 2)).permute(0, 2, 3, 1)[:, 0]
        y = self.narrow(F.relu(self.widen(mixed) + self.context(y.mean(dim=1, keepdim=True))))
        return x + self.dropout(y.flatten(1)[:, None]).view_as(x)
