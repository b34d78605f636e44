"""The parts of the Hierarchical Spatial-Temporal Enhancement network (Xu et al., ICASSP 2025)."""

from collections.abc import Sequence
from typing import Any

import torch
from mmaction.registry import MODELS
from torch import Tensor, nn

from mmslr.models.features import Features
from mmslr.models.heads.ctc import CTCOutputs, ctc_loss
from mmslr.models.packing import edge_padded_indices, map_clips, pack_rows, unpack_rows
from mmslr.models.temporal import TemporalConv
from mmslr.safety import InputError
from mmslr.structures.data_sample import SignDataSample

# This share of the channels starts by looking ahead, and as many by looking back.
_SHIFTED_SHARE = 8


@MODELS.register_module()
class ExtensionShiftNeck(nn.Module):
    """HSTE's Temporal Extension Shift: x + α·S(x).

    S convolves each channel through time, with three dilated taps. It starts as a shift: an eighth
    of the channels come from a later frame, an eighth from an earlier one, and the others stay.

    Args:
        in_channels: The width of the stage before it, which the recognizer supplies.
        dilation: How many frames away the outer taps are.
        alpha: Where α starts.
    """

    default_stages = (2, 3, 4)

    def __init__(self, in_channels: int, dilation: int = 3, alpha: float = 0.0) -> None:
        super().__init__()
        self.reach = dilation
        self.shift = nn.Conv2d(
            in_channels,
            in_channels,
            (3, 1),
            padding=(dilation, 0),
            dilation=(dilation, 1),
            groups=in_channels,
            bias=False,
        )
        fold = in_channels // _SHIFTED_SHARE
        taps = torch.tensor([2] * fold + [0] * fold + [1] * (in_channels - 2 * fold))
        with torch.no_grad():
            self.shift.weight.copy_(torch.eye(3)[taps].view_as(self.shift.weight))
        self.alpha = nn.Parameter(torch.tensor(float(alpha)))

    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        """Enhance N×C×H×W packed frames."""
        if x.ndim != 4:
            raise InputError(
                'ExtensionShiftNeck needs feature maps. Place it after a ResNet stage.'
            )
        return x + self.alpha * map_clips(self._shift_clip, x, lengths)

    def _shift_clip(self, clip: Tensor) -> Tensor:
        # As one picture, whose rows are the frames and whose columns are the cells of a map.
        picture = clip.flatten(2).transpose(0, 1)[None]
        return self.shift(picture)[0].transpose(0, 1).reshape(clip.shape)


@MODELS.register_module()
class LiftPoolConv(TemporalConv):
    """``TemporalConv`` with Temporal Lift Pooling (Hu et al., ECCV 2022) for its max pooling.

    Args:
        in_channels: The width of a frame's feature, which the recognizer supplies.
        channels, kernel_size: As in ``TemporalConv``.
        pools: After each convolution, 2 to pool or 1 not to.
    """

    def __init__(
        self,
        in_channels: int,
        channels: int = 1024,
        kernel_size: int = 5,
        pools: Sequence[int] = (2, 2),
    ) -> None:
        super().__init__(in_channels, channels, kernel_size, pools)
        if not set(pools) <= {1, 2}:
            raise InputError(f'LiftPoolConv pools pairs, so its pools are 1 or 2, not {pools}.')
        self.lifts = nn.ModuleList(
            _LiftPool(channels) if pool == 2 else nn.Identity() for pool in pools
        )

    def pool(self, layer: int, x: Tensor, lengths: Tensor) -> Tensor:
        pooled = map_clips(self.lifts[layer], pack_rows(x.transpose(1, 2), lengths), lengths)
        return unpack_rows(pooled, lengths // self.pools[layer]).transpose(1, 2)


class _LiftPool(nn.Module):
    """Halves a clip's L×D steps.

    The difference is what the even steps fail to predict of the odd ones. The approximation is
    the even steps, updated from that difference. Each is gated, and the two are summed.
    """

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.predict, self.update = _lifting_filter(channels), _lifting_filter(channels)
        self.approximation_gate, self.difference_gate = _LocalGate(channels), _LocalGate(channels)

    def forward(self, clip: Tensor) -> Tensor:
        even, odd = clip[0::2].T[None], clip[1::2].T[None]
        difference = odd - self.predict(even)
        approximation = even + self.update(difference)
        return (self.approximation_gate(approximation) + self.difference_gate(difference))[0].T


def _lifting_filter(channels: int) -> nn.Module:
    mix = nn.Conv1d(channels, channels, 1)
    nn.init.zeros_(mix.weight)
    depthwise = nn.Conv1d(channels, channels, 3, padding=1, groups=channels)
    return nn.Sequential(depthwise, nn.ReLU(), mix, nn.Tanh())


class _LocalGate(nn.Module):
    """x·(σ(g) + 0.5) for 1×D×L steps, where g is a convolution that is normalised over the clip."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.conv = nn.Conv1d(channels, channels, 5, padding=2)
        nn.init.zeros_(self.conv.weight)
        self.scale = nn.Parameter(torch.ones(channels, 1))
        self.shift = nn.Parameter(torch.zeros(channels, 1))

    def forward(self, x: Tensor) -> Tensor:
        # InstanceNorm1d computes the same, but refuses a clip of one step.
        gate = self.conv(x).to(self.scale.dtype)
        gate = gate - gate.mean(dim=2, keepdim=True)
        gate = gate * (gate.square().mean(dim=2, keepdim=True) + 1e-5).rsqrt()
        return x * ((self.scale * gate + self.shift).sigmoid() + 0.5)


@MODELS.register_module()
class CrossScaleLoss(nn.Module):
    """HSTE's Cross-scale Semantic Alignment: a CTC loss on each of the backbone's last stages.

    A stage's maps are brought to the size and the width of the last one's, and averaged. All stages
    then share a linear layer, a 1D CNN, and the head's own classifier.

    Args:
        stage_channels, sequence_channels: The widths of the backbone's stages and of the
            classifier's input, which the recognizer supplies.
        num_stages: How many stages are scored. Each must halve the maps of the one before.
        hidden_channels: The width after the linear layer.
        kernel_size, pools: Those of its 1D CNN, which must be the recognizer's.
        weight: The weight of each stage's CTC loss.
    """

    def __init__(
        self,
        stage_channels: Sequence[int],
        sequence_channels: int,
        num_stages: int = 3,
        hidden_channels: int = 1000,
        kernel_size: int = 5,
        pools: Sequence[int] = (2, 2),
        weight: float = 1.0,
    ) -> None:
        super().__init__()
        last = len(stage_channels)
        if not 1 <= num_stages <= last:
            raise InputError(
                f'CrossScaleLoss cannot score {num_stages} stages, as the backbone has {last}. '
                'Set its num_stages.'
            )
        self.weight = weight
        self.stages = range(last - num_stages + 1, last + 1)
        self.resizers = nn.ModuleList()
        for stage in self.stages[:-1]:
            cell = 2 ** (last - stage)
            self.resizers.append(
                nn.Conv2d(stage_channels[stage - 1], stage_channels[-1], cell, cell)
            )
        self.resizers.append(nn.Identity())
        self.project = nn.Linear(stage_channels[-1], hidden_channels)
        self.temporal_conv = TemporalConv(hidden_channels, sequence_channels, kernel_size, pools)

    def forward(
        self, outputs: CTCOutputs, samples: Sequence[SignDataSample], features: Features
    ) -> dict[str, Tensor]:
        labels, losses = [sample.gt_label for sample in samples], []
        for stage, resize in zip(self.stages, self.resizers, strict=True):
            maps, lengths = features.stage_with_copies(stage)
            frames = self.project(resize(maps).mean(dim=(2, 3)))
            x, steps = self.temporal_conv(*self._rows(frames, lengths, features.frame_lengths))
            losses.append(ctc_loss(features.head.classifier(x), steps, labels))
        return {'loss_cross_scale': self.weight * torch.stack(losses).sum()}

    def _rows(self, frames: Tensor, lengths: Tensor, real_lengths: Tensor) -> tuple[Tensor, Any]:
        """B×L×D with edge copies. The packed ``frames`` have those if the backbone saw them."""
        rows, padded = edge_padded_indices(real_lengths, self.temporal_conv.step_map)
        if torch.equal(lengths, real_lengths):
            return frames[rows], padded
        if not torch.equal(lengths, padded):
            raise InputError(
                'Give CrossScaleLoss the kernel_size and pools of model.temporal_conv.'
            )
        return unpack_rows(frames, lengths), lengths
