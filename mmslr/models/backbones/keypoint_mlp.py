"""A small encoder for any set of points."""

import torch
from mmaction.registry import MODELS
from torch import Tensor, nn

from mmslr.models.backbones.base import KeypointBackbone
from mmslr.models.packing import continues_clip
from mmslr.safety import InputError
from mmslr.structures import Layout


@MODELS.register_module()
class KeypointMLP(KeypointBackbone):
    """Encodes each frame's points and their motion to the next frame.

    Args:
        layout: Leave it as ``None`` in a config, and it comes from the training data.
        channels: The width of both layers.
        dropout: The share that is dropped between them.
        pretrained: A checkpoint with the same backbone, to start from.
    """

    reach = 1

    def __init__(
        self,
        layout: str | None,
        channels: int = 128,
        dropout: float = 0.1,
        pretrained: str | None = None,
    ) -> None:
        super().__init__(pretrained)
        points = Layout.parse(layout) if layout else None
        if points is None or points.joints is None:
            raise InputError("KeypointMLP needs keypoints. Use OpenSignClip(modality='pose').")
        inputs = 2 * points.joints * len(points.channels)
        self.stage_channels = (channels,)
        self.layers = nn.Sequential(
            # Motion is far smaller than position, so each input gets a scale of its own.
            nn.BatchNorm1d(inputs),
            nn.Linear(inputs, channels),
            nn.BatchNorm1d(channels),
            nn.ReLU(),
            nn.Dropout(dropout),
            nn.Linear(channels, channels),
            nn.BatchNorm1d(channels),
            nn.ReLU(),
        )

    def forward_stage(self, stage: int, x: Tensor, lengths: Tensor) -> Tensor:
        position = x.flatten(1)
        motion = (position.roll(-1, 0) - position) * continues_clip(lengths).to(x)[:, None]
        return self.layers(torch.cat([position, motion], dim=1))
