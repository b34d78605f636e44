"""Folding BatchNorm into the convolutions before it, for inference."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from torch import nn
from torch.nn.utils import fuse_conv_bn_eval
from torchvision.models.resnet import BasicBlock, Bottleneck, ResNet

from mmslr.compat.torch import NarrowProjection
from mmslr.models.backbones import FrameResNet
from mmslr.models.backbones.winograd import WinogradConv2d

# Other subclasses may change their weights before they use them.
_LINEAR = (nn.Conv2d, NarrowProjection, WinogradConv2d)
# In these, each bnN takes the output of convN and nothing else does.
_NUMBERED = (BasicBlock, Bottleneck, ResNet, FrameResNet)


def fold_batch_norms(model: nn.Module) -> None:
    """Change a model in eval mode, in place. It computes the same, and can no longer be trained."""
    for parent in list(model.modules()):
        for conv_name, norm_name in _adjacent_names(parent):
            conv: Any = getattr(parent, conv_name, None)
            norm = getattr(parent, norm_name, None)
            if type(conv) in _LINEAR and isinstance(norm, nn.BatchNorm2d):
                setattr(parent, conv_name, fuse_conv_bn_eval(conv, norm))
                setattr(parent, norm_name, nn.Identity())


def _adjacent_names(parent: nn.Module) -> Iterator[tuple[str, str]]:
    """Pairs of children in which the second takes the output of the first.

    MMCV's ``fuse_conv_bn`` infers this from the order of attributes, which may not be the data's.
    """
    if type(parent) is nn.Sequential:
        yield from pairwise([name for name, _ in parent.named_children()])
    elif isinstance(parent, _NUMBERED):
        yield from ((f'conv{number}', f'bn{number}') for number in (1, 2, 3))
