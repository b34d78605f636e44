"""CanonSLR's visual encoder, and a lighter variant for training from scratch on a CPU."""

import torch
from mmaction.registry import MODELS
from torch import Tensor, nn
from torch.nn.functional import conv2d, max_pool2d
from torchvision.models.resnet import BasicBlock

from mmslr.checkpoints import load_state
from mmslr.compat.torch import projection
from mmslr.models.backbones.base import FrameBackbone, load_backbone_weights
from mmslr.models.backbones.winograd import use_winograd
from mmslr.models.recomputing import recomputed
from mmslr.safety import InputError

_FRAMES_AT_ONCE = 48
# The maps of pictures with this many pixels in all stay in a CPU's cache.
_CACHED_PIXELS = 2 * 224 * 224

_BLOCKS = {10: (1, 1, 1, 1), 18: (2, 2, 2, 2), 34: (3, 4, 6, 3)}


@MODELS.register_module()
class FrameResNet(FrameBackbone):
    """A ResNet on single frames (equation 6), with torchvision's weight names.

    Args:
        depth: 10, 18 or 34. For deeper ones, use MMAction2's or torchvision's.
        base_channels: The width of stage 1, which each later stage doubles.
        strides: Each stage's stride, after the stem's 4. Small pictures need smaller strides,
            or fewer than four stages.
        pretrained: A file, a URL, ``torchvision://NAME`` or ``hf://REPOSITORY``.
        frozen_stages: Keep the stem (0) and the stages up to this one as they were loaded.
        with_cp: Keep only each block's input, and compute the rest again in the backward pass.
    """

    def __init__(
        self,
        depth: int = 18,
        base_channels: int = 64,
        strides: tuple[int, ...] = (1, 2, 2, 2),
        pretrained: str | None = None,
        frozen_stages: int = -1,
        with_cp: bool = False,
    ) -> None:
        super().__init__()
        if depth not in _BLOCKS:
            raise InputError(
                f'FrameResNet has the depths 10, 18 and 34, not {depth}. For a deeper one, use '
                "backbone=dict(type='torchvision.resnet50')."
            )
        self.pretrained = pretrained
        self.frozen_stages = frozen_stages
        self.with_cp = with_cp
        self.stage_channels = tuple(base_channels << stage for stage in range(len(strides)))
        self.conv1 = nn.Conv2d(3, base_channels, 7, stride=2, padding=3, bias=False)
        self.bn1 = nn.BatchNorm2d(base_channels)
        in_channels = base_channels
        stages = zip(self.stage_channels, _BLOCKS[depth][: len(strides)], strides, strict=True)
        for stage, (channels, blocks, stride) in enumerate(stages, 1):
            layer = nn.Sequential(self.make_block(in_channels, channels, stride))
            layer.extend(self.make_block(channels, channels, 1) for _ in range(blocks - 1))
            self.add_module(f'layer{stage}', layer)
            in_channels = channels
        for module in self._frozen_modules():
            module.requires_grad_(False)
        nn.utils.convert_conv2d_weight_memory_format(self, torch.channels_last)
        use_winograd(self)

    def make_block(self, in_channels: int, channels: int, stride: int) -> nn.Module:
        shortcut = None
        if stride != 1 or in_channels != channels:
            conv = projection(in_channels, channels, stride)
            shortcut = nn.Sequential(conv, nn.BatchNorm2d(channels))
        return BasicBlock(in_channels, channels, stride, shortcut)

    def forward_block(self, block: nn.Module, x: Tensor, lengths: Tensor) -> Tensor:
        return block(x)

    def forward_stage(self, stage: int, x: Tensor, lengths: Tensor) -> Tensor:
        recompute = self.with_cp and self.training
        if stage == 1:
            x = stem(self.conv1, self.bn1, x, recompute)
        for block in getattr(self, f'layer{stage}'):
            if not recompute:
                x = self.forward_block(block, x, lengths)
            elif type(block) is BasicBlock:
                # The next block keeps the ReLU's output anyway, so it need not be made twice.
                x = recomputed(block, _before_relu, block, x).relu_()
            else:
                x = recomputed(block, self.forward_block, block, x, lengths)
        return x

    def init_weights(self) -> None:
        if self.pretrained:
            state = load_backbone_weights(self.pretrained)
            # Older files have no batch counters, and a subclass may add parts of its own.
            own = {k: v for k, v in self.state_dict().items() if not self.is_pretrained(k)}
            state = {key: value for key, value in state.items() if hasattr(self, key.split('.')[0])}
            load_state(self, {**own, **state}, self.pretrained)

    def is_pretrained(self, key: str) -> bool:
        """Whether an ImageNet checkpoint must supply this weight."""
        return not key.endswith('num_batches_tracked')

    def train(self, mode: bool = True) -> 'FrameResNet':
        super().train(mode)
        for module in self._frozen_modules():
            module.eval()
        return self

    def _frozen_modules(self) -> list[nn.Module]:
        layers = [getattr(self, f'layer{stage}') for stage in range(1, self.frozen_stages + 1)]
        return [self.conv1, self.bn1, *layers] if self.frozen_stages >= 0 else []


@MODELS.register_module()
class PatchResNet(FrameResNet):
    """``FrameResNet`` with one 4×4 convolution of stride 4 as its stem.

    In a narrow network the usual 7×7 convolution and pooling take half of a training step. The
    maps keep their sizes, but ImageNet's weights do not fit.

    Args:
        depth, base_channels, strides: As in ``FrameResNet``.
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


def stem(conv: nn.Module, norm: nn.Module, x: Tensor, recompute: bool = False) -> Tensor:
    """``max_pool(relu(norm(conv(x))))``. With ``recompute``, only ``x`` is kept for backward.

    This convolution makes the network's largest map, so it takes a few frames at a time.
    """

    def whole(frames: Tensor) -> Tensor:
        return _pool(norm(conv(frames)))

    # Chunks would fix the length of a traced or compiled graph.
    can_split = not (torch.jit.is_tracing() or torch.compiler.is_compiling())
    if can_split and not norm.training:
        cached = max(1, _CACHED_PIXELS // (x.shape[2] * x.shape[3])) if x.is_cpu else len(x)
        # In two levels, since hundreds of small pieces at once would fragment the heap.
        for size in (_FRAMES_AT_ONCE, cached):
            if len(x) > size:
                return torch.cat([stem(conv, norm, frames) for frames in x.split(size)])
    if not recompute:
        return whole(x)
    # SyncBN, which is no BatchNorm2d, gathers its statistics itself.
    if can_split and norm.training and type(norm) is nn.BatchNorm2d and type(conv) is nn.Conv2d:
        return _in_two_passes(conv, norm, x)
    return recomputed(norm, whole, x)


def _pool(maps: Tensor) -> Tensor:
    # Pooling first leaves the ReLU a quarter of the work, with the same result.
    return max_pool2d(maps, 3, 2, 1).relu()


def _in_two_passes(conv: nn.Conv2d, norm: nn.BatchNorm2d, x: Tensor) -> Tensor:
    """One pass sums up the batch's statistics, and the other has them folded into the kernels."""

    def sums(frames: Tensor) -> Tensor:
        values = conv(frames).permute(0, 2, 3, 1).flatten(0, 2).to(conv.weight.dtype)
        total = values.sum(dim=0)
        return torch.stack([torch.full_like(total, len(values)), total, values.square().sum(dim=0)])

    def folded(frames: Tensor) -> Tensor:
        return _pool(conv2d(frames, weight, bias, conv.stride, conv.padding))

    chunks = x.split(_FRAMES_AT_ONCE)
    count, total, squares = torch.stack([recomputed(conv, sums, c) for c in chunks]).double().sum(0)
    mean = total / count
    variance = (squares / count - mean.square()).clamp(min=0)
    _update_running_stats(norm, mean, variance * count / (count - 1))
    scale = norm.weight * (variance + norm.eps).rsqrt()
    weight = conv.weight * scale.to(conv.weight)[:, None, None, None]
    bias = (norm.bias - mean * scale).to(conv.weight)
    return torch.cat([recomputed(conv, folded, frames) for frames in chunks])


@torch.no_grad()
def _update_running_stats(norm: nn.BatchNorm2d, mean: Tensor, variance: Tensor) -> None:
    batches = norm.get_buffer('num_batches_tracked').add_(1)
    momentum = 1 / int(batches) if norm.momentum is None else norm.momentum
    for name, value in (('running_mean', mean), ('running_var', variance)):
        running = norm.get_buffer(name)
        running.lerp_(value.to(running), momentum)


def _before_relu(block: BasicBlock, x: Tensor) -> Tensor:
    residual = block.bn2(block.conv2(block.bn1(block.conv1(x)).relu_()))
    return residual.add_(x if block.downsample is None else block.downsample(x))
