"""MMAction2's TSM and 3D CNNs on packed frames, with their own weights and arithmetic."""

import io
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from functools import partial
from typing import Any

import torch
from mmaction.models import X3D, MobileNetV2TSM, ResNet2Plus1d, ResNet3d, ResNetTSM
from mmaction.models.backbones.resnet_tsm import NL3DWrapper, TemporalShift
from mmaction.models.backbones.x3d import SEModule
from mmcv.cnn import NonLocal3d
from torch import Tensor, nn

from mmslr.checkpoints import load_state
from mmslr.models.backbones.base import FrameBackbone, load_backbone_weights
from mmslr.models.packing import continues_clip
from mmslr.models.recomputing import recomputed
from mmslr.safety import InputError

# These look at a whole clip at once.
_WHOLE_CLIP = (SEModule, NonLocal3d)


class VideoBackbone(FrameBackbone):
    """Wraps a TSM, an ``X3D`` or a ``ResNet3d`` that keeps every frame.

    MMAction2 batches clips of one length. Here the packed frames pass as one long clip, so that
    BatchNorm sees the whole batch, and only the layers that mix frames take each clip alone. So
    TSM's shift runs along the whole of each clip, whatever its ``num_segments``.
    """

    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network
        self._is_3d = isinstance(network, ResNet3d | X3D)
        self._stages = _stage_parts(network)
        # The lengths of the clips that are passing. MMAction2's layers take no such argument.
        self._lengths = torch.tensor([1])
        for module in network.modules():
            self._keep_clips_apart(module)
        self.reach = _reach(self._parts(*range(1, len(self._stages) + 1)))
        self.with_cp = network.with_cp
        self.stage_channels = self.measure_channels(len(self._stages), (64, 64))

    def _keep_clips_apart(self, module: Any) -> None:
        if isinstance(module, TemporalShift):
            module.shift = self._shift
        elif isinstance(module, _WHOLE_CLIP) or _kernel_reach(module):
            module.forward = partial(self._each_clip, module.forward)
        if module is not self.network and hasattr(module, 'with_cp'):
            # MMAction2 would recompute a block with the lengths of whichever batch came last.
            module.with_cp = False

    def _shift(self, x: Tensor, num_segments: int, shift_div: int) -> Tensor:
        """TSM's shift of N×C×H×W maps. Zeros enter at both ends of each clip."""
        fold = x.shape[1] // shift_div
        continues = continues_clip(self._lengths).to(x)[:, None, None, None]
        from_next = x[:, :fold].roll(-1, dims=0) * continues
        from_previous = (x[:, fold : 2 * fold] * continues).roll(1, dims=0)
        return torch.cat([from_next, from_previous, x[:, 2 * fold :]], dim=1)

    def _each_clip(self, layer: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
        """A layer's output for each clip of 1×C×N×H×W maps, packed again."""
        # Splitting would fix a lone clip's length in an exported graph.
        if len(self._lengths) == 1:
            return layer(x)
        return torch.cat([layer(clip) for clip in x.split(self._lengths.tolist(), dim=2)], dim=2)

    def _parts(self, *stages: int) -> list[nn.Module]:
        """The blocks and single layers of some stages, in order."""
        parts: list[nn.Module] = []
        for stage in stages:
            for name in self._stages[stage - 1]:
                part = getattr(self.network, name)
                parts.extend(part if type(part) is nn.Sequential else [part])
        return parts

    def forward_stage(self, stage: int, x: Tensor, lengths: Tensor) -> Tensor:
        if self._is_3d:
            x = x.transpose(0, 1)[None]
        for part in self._parts(stage):
            if self.training and self.with_cp:
                x = recomputed(part, self._forward_part, part, x, lengths)
            else:
                x = self._forward_part(part, x, lengths)
        return x[0].transpose(0, 1) if self._is_3d else x

    def _forward_part(self, part: Any, x: Tensor, lengths: Tensor) -> Tensor:
        self._lengths = lengths
        if isinstance(part, NL3DWrapper):
            part.num_segments = x.shape[0]
        return part(x)

    def stage_reach(self, stage: int) -> int | None:
        return _reach(self._parts(stage))

    def init_weights(self) -> None:
        network = self.network
        if not network.pretrained:
            network.init_weights()
        elif getattr(network, 'pretrained2d', False):
            _load_2d_weights(network)
        else:
            # MMAction2 would skip every weight of a recognizer's checkpoint, and only log that.
            load_state(network, load_backbone_weights(network.pretrained), network.pretrained)


def _stage_parts(network: Any) -> list[list[str]]:
    """The names of each stage's modules, in the order in which the network's ``forward`` runs."""
    if isinstance(network, MobileNetV2TSM):
        # As in a ResNet, the stages end at 1/4, 1/8, 1/16 and 1/32 of the picture's size.
        return [
            ['conv1', 'layer1', 'layer2'],
            ['layer3'],
            ['layer4', 'layer5'],
            ['layer6', 'layer7', 'conv2'],
        ]
    stages = [[name] for name in network.res_layers]
    if isinstance(network, X3D):
        stem = ['conv1_s', 'conv1_t']
        stages[-1].append('conv5')
    elif isinstance(network, ResNetTSM | ResNet2Plus1d) or network.with_pool1:
        stem = ['conv1', 'maxpool']
    else:
        stem = ['conv1']
    stages[0] = stem + stages[0]
    return stages


def _kernel_reach(module: Any) -> int:
    """How many frames a 3D convolution sees to each side. Any other module has 0."""
    return module.kernel_size[0] // 2 * module.dilation[0] if isinstance(module, nn.Conv3d) else 0


def _reach(parts: Sequence[nn.Module]) -> int | None:
    modules = [module for part in parts for module in part.modules()]
    if any(isinstance(module, _WHOLE_CLIP) for module in modules):
        return None
    return sum(1 if isinstance(m, TemporalShift) else _kernel_reach(m) for m in modules)


def _load_2d_weights(network: Any) -> None:
    """Let MMAction2 rename or inflate a picture network's weights, and see that they arrived."""
    misfit = InputError(
        f'{network.pretrained} does not hold the 2D weights of this {type(network).__name__}. '
        "Check its depth. For a video model's weights, set model.backbone.pretrained2d=False."
    )
    kernels = [weight for weight in network.parameters() if weight.ndim > 3]
    before = [kernel.clone() for kernel in kernels]
    try:
        # ResNetTSM prints the name of each weight that it renames.
        with redirect_stdout(io.StringIO()):
            network.init_weights()
    except (RuntimeError, KeyError) as error:
        raise misfit from error
    # Non-local blocks have no 2D weights.
    blocks = [module for module in network.modules() if isinstance(module, NonLocal3d)]
    new = {weight for block in blocks for weight in block.parameters()}
    for kernel, start in zip(kernels, before, strict=True):
        if kernel not in new and torch.equal(kernel, start):
            raise misfit
