"""The first four blocks of S3D (Xie et al., ECCV 2018), which are MMTLB's visual encoder."""

from functools import partial
from typing import Any

import torch
from mmaction.registry import MODELS
from torch import Tensor, nn
from torchvision.models.video.s3d import SepInceptionBlock3D, TemporalSeparableConv
from torchvision.ops import Conv3dNormActivation

from mmslr.checkpoints import load_state
from mmslr.models.backbones.base import FrameBackbone, load_backbone_weights
from mmslr.models.packing import length_mask, map_clips
from mmslr.safety import InputError

# The widths of each Inception block, in the order of the arguments of SepInceptionBlock3D.
_STAGE_3 = ((64, 96, 128, 16, 32, 32), (128, 128, 192, 32, 96, 64))
_STAGE_4 = (
    (192, 96, 208, 16, 48, 64),
    (160, 112, 224, 24, 64, 64),
    (128, 128, 256, 24, 64, 64),
    (112, 144, 288, 32, 64, 64),
    (256, 160, 320, 32, 128, 128),
)
# For each stage: its layers, and how many frames one of its input and output maps stands for.
_LAYERS = (slice(0, 2), slice(2, 4), slice(4, 7), slice(7, 13))
_SPANS = ((1, 2), (2, 2), (2, 2), (2, 4))
# Rounded up to whole steps, so that the strides of a long video's chunks fall on the video's own.
_REACHES = (4, 4, 8, 28)


@MODELS.register_module()
class FrameS3D(FrameBackbone):
    """S3D's first four blocks as four stages, with torchvision's layers and weight names.

    S3D makes one map of four frames, and each of the four gets a copy of it. To read each map
    once, follow it with ``NoTemporalConv(stride=4)``. In a live stream the strides can fall on
    other frames than in a file, so the results can differ.

    Args:
        thinning: Divide every width by this: 1, 2, 4 or 8. Kinetics' weights need 1.
        pretrained: A file or a URL, with the weights of torchvision's ``s3d`` or of a recognizer.
        frozen_stages: Keep the stages up to this one as they were loaded.
    """

    def __init__(
        self, thinning: int = 1, pretrained: str | None = None, frozen_stages: int = 0
    ) -> None:
        super().__init__()
        if thinning not in (1, 2, 4, 8):
            raise InputError(f'The thinning of FrameS3D is 1, 2, 4 or 8, not {thinning!r}.')
        self.pretrained = pretrained
        self.frozen_stages = frozen_stages
        self.features = _layers(thinning)
        self.stage_channels = tuple(width // thinning for width in (64, 192, 480, 832))
        self.reach = sum(_REACHES)
        for stage in self._frozen():
            stage.requires_grad_(False)

    def stage_reach(self, stage: int) -> int:
        return _REACHES[stage - 1]

    def forward_stage(self, stage: int, x: Tensor, lengths: Tensor) -> Tensor:
        span_before, span_after = _SPANS[stage - 1]
        maps = map_clips(lambda clip: clip[::span_before], x, lengths)
        layers = self.features[_LAYERS[stage - 1]]
        maps, _ = _run(layers, maps, _strided(lengths, span_before))
        return _copy_to_frames(maps, lengths, span_after)

    def init_weights(self) -> None:
        if self.pretrained:
            state = load_backbone_weights(self.pretrained)
            # The file may also hold the fifth block and a classifier.
            own = {key: state[key] for key in self.state_dict() if key in state}
            load_state(self, own, self.pretrained)

    def train(self, mode: bool = True) -> 'FrameS3D':
        super().train(mode)
        for stage in self._frozen():
            stage.eval()
        return self

    def _frozen(self) -> list[nn.Module]:
        return [self.features[layers] for layers in _LAYERS[: max(self.frozen_stages, 0)]]


def _layers(thinning: int) -> nn.Sequential:
    norm = partial(nn.BatchNorm3d, eps=1e-3)
    stem, channels = 64 // thinning, 192 // thinning
    layers = nn.Sequential(
        TemporalSeparableConv(3, stem, 7, 2, 3, norm),
        nn.MaxPool3d((1, 3, 3), (1, 2, 2), (0, 1, 1)),
        Conv3dNormActivation(stem, stem, 1, norm_layer=norm),
        TemporalSeparableConv(stem, channels, 3, 1, 1, norm),
    )
    pools = nn.MaxPool3d((1, 3, 3), (1, 2, 2), (0, 1, 1)), nn.MaxPool3d((3, 3, 3), (2, 2, 2), 1)
    for pool, blocks in zip(pools, (_STAGE_3, _STAGE_4), strict=True):
        layers.append(pool)
        for block in blocks:
            widths = [width // thinning for width in block]
            layers.append(SepInceptionBlock3D(channels, *widths, norm_layer=norm))
            # The other two widths lie inside a branch.
            channels = widths[0] + widths[2] + widths[4] + widths[5]
    return layers


def _run(layer: Any, maps: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
    """A layer's output for packed N×C×H×W maps, and each clip's new length.

    The clips pass as one long clip, so that BatchNorm sees the whole batch. Only a layer that
    mixes frames takes each clip alone.
    """

    def on_clip(clip: Tensor) -> Tensor:
        return layer(clip.transpose(0, 1)[None])[0].transpose(0, 1)

    if isinstance(layer, SepInceptionBlock3D):
        branches = [_run(branch, maps, lengths)[0] for branch in layer.children()]
        return torch.cat(branches, dim=1), lengths
    if isinstance(layer, nn.Sequential):
        for part in layer:
            maps, lengths = _run(part, maps, lengths)
        return maps, lengths
    if isinstance(layer, nn.ReLU):
        return maps.relu(), lengths
    if getattr(layer, 'kernel_size', (1,))[0] > 1:
        # The pooling of an Inception block states one stride for all three axes.
        stride = layer.stride if isinstance(layer.stride, int) else layer.stride[0]
        return map_clips(on_clip, maps, lengths), _strided(lengths, stride)
    return on_clip(maps), lengths


def _strided(lengths: Tensor, stride: int) -> Tensor:
    return (lengths + stride - 1) // stride


def _copy_to_frames(maps: Tensor, lengths: Tensor, span: int) -> Tensor:
    """From packed maps that each stand for ``span`` frames to one for each frame."""
    counts = _strided(lengths, span)
    # It stays a tensor, so that an exported graph takes any length.
    longest: Any = lengths.max()
    first = counts.cumsum(0) - counts
    rows = first[:, None] + torch.arange(longest) // span
    return maps[rows[length_mask(lengths, longest)]]
