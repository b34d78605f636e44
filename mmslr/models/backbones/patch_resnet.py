"""A ResNet for training from scratch on a CPU."""

import torch
from mmaction.registry import MODELS
from torch import Tensor, nn

from mmslr.models.backbones.resnet import FrameResNet


@MODELS.register_module()
class PatchResNet(FrameResNet):
    """``FrameResNet`` with one 4×4 convolution of stride 4 as its stem.

    In a narrow network the usual 7×7 convolution and pooling take half of a training step. The
    maps keep their sizes, but ImageNet's weights do not fit.

    Args:
        depth, base_channels, strides: Those of ``FrameResNet``.
        pretrained: Such a backbone's weights, or a recognizer that has one.
    """

    def __init__(
        self,
        depth: int = 10,
        base_channels: int = 16,
        strides: tuple[int, ...] = (1, 2, 2, 2),
        pretrained: str | None = None,
    ) -> None:
        super().__init__(depth, base_channels, strides, pretrained)
        self.conv1 = nn.Conv2d(3, base_channels, 4, stride=4, bias=False)
        nn.utils.convert_conv2d_weight_memory_format(self.conv1, torch.channels_last)

    def forward_stage(self, stage: int, x: Tensor, lengths: Tensor) -> Tensor:
        if stage == 1:
            x = self.bn1(self.conv1(x)).relu()
        return self.get_submodule(f'layer{stage}')(x)
