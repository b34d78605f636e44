"""No encoder at all, for a model whose first layer sees whole clips."""

from mmaction.registry import MODELS
from torch import Tensor

from mmslr.models.backbones.base import FrameBackbone
from mmslr.safety import InputError
from mmslr.structures import Layout


@MODELS.register_module()
class RawKeypoints(FrameBackbone):
    """A frame's feature is its K×C points, in one row.

    Args:
        layout: Leave it as ``None`` in a config, and it comes from the training data.
    """

    def __init__(self, layout: str | None) -> None:
        super().__init__()
        points = Layout.parse(layout) if layout else None
        if points is None or points.joints is None:
            raise InputError("RawKeypoints needs keypoints. Use OpenSignClip(modality='pose').")
        self.stage_channels = (points.joints * len(points.channels),)

    def forward_stage(self, stage: int, x: Tensor, lengths: Tensor) -> Tensor:
        return x.flatten(1)
