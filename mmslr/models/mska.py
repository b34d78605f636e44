"""The Multi-Stream Keypoint Attention network (Guan et al., Pattern Recognition 2025)."""

import math
from collections.abc import Sequence

import torch
from mmaction.registry import MODELS
from mmengine.model import BaseModule
from torch import Tensor, nn
from torch.nn.functional import leaky_relu

from mmslr.models.layers import ConvBranch, TokenConv, TokenLinear, sinusoids
from mmslr.models.packing import continues_clip, map_clips, pack_rows, unpack_rows
from mmslr.structures import Layout, StepMap
from mmslr.structures.layouts import LEFT_HAND, RIGHT_HAND, WHOLEBODY_JOINTS

# Of COCO-WholeBody: an eye, an ear and an arm with its hand; the jaw, brows, nose, eyes and lips.
_LEFT, _RIGHT = (1, 3, 5, 7, 9, *LEFT_HAND), (2, 4, 6, 8, 10, *RIGHT_HAND)
_FACE = (23, 26, 29, 33, 36, 39, 41, 43, 46, 48, 53, 56, 59, 62, 65, 68, *range(71, 78), 79, 80, 81)
_STREAMS = {
    'left': (0, *_LEFT),
    'face': _FACE,
    'right': (0, *_RIGHT),
    'body': (0, *_LEFT, *_RIGHT, *_FACE),
}
# The streams that each branch reads.
_BRANCHES = {
    'fuse': ('left', 'face', 'right', 'body'),
    'left': ('left', 'face'),
    'right': ('right', 'face'),
    'body': ('body',),
}
_SLOPE = 0.1


@MODELS.register_module()
class MSKAEncoder(BaseModule):
    """Four streams of attention among joints: each hand with its arm, the face, and all of them.

    It takes the place of the 1D CNN, after ``RawKeypoints``. With a layout other than
    ``wholebody133``, every stream reads every point.

    Args:
        in_channels: The width of a frame's feature, which the recognizer supplies.
        layout: Leave it as ``None`` in a config, and it comes from the training data.
        channels, kernel_sizes, strides: For each block: its width, and the size and the stride
            of its convolution through time.
        num_heads: How many maps of attention a block has.
        dropout: The share of each map that is dropped.
        motion: Also read each point's move to the next frame, which the paper does not.
        hide_position: Pad a clip with copies of its outer frames, as ``MSKABranches`` explains.
    """

    def __init__(
        self,
        in_channels: int,
        layout: str,
        channels: Sequence[int] = (64, 64, 128, 128, 256, 256, 256, 256),
        kernel_sizes: Sequence[int] = (7, 3, 3, 3, 3, 3, 3, 3),
        strides: Sequence[int] = (2, 1, 1, 1, 2, 1, 1, 1),
        num_heads: int = 6,
        dropout: float = 0.1,
        motion: bool = False,
        hide_position: bool = False,
    ) -> None:
        super().__init__()
        points = Layout.parse(layout)
        self.point_channels = len(points.channels)
        inputs = self.point_channels * (2 if motion else 1)
        # A move is far smaller than a place, so each input gets a scale of its own.
        self.input_norm = nn.BatchNorm1d(inputs) if motion else None
        is_whole_body = (points.family, points.joints) == ('wholebody', WHOLEBODY_JOINTS)
        every_point = range(in_channels // self.point_channels)
        shapes = list(
            zip((channels[0], *channels[:-1]), channels, kernel_sizes, strides, strict=True)
        )
        self.streams = nn.ModuleDict()
        for name, own_points in _STREAMS.items():
            joints = own_points if is_whole_body else every_point
            blocks = [
                _AttentionBlock(len(joints), *shape, num_heads, dropout, hide_position)
                for shape in shapes
            ]
            self.streams[name] = Stream(joints, TokenLinear(inputs, channels[0]), blocks)
        self.out_channels = len(_STREAMS) * channels[-1]
        self.step_map = StepMap(math.prod(strides), margin=0)

    def forward(self, x: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """From B×L×KC points with B ``lengths`` to the B×S×D of all streams, and the steps."""
        points = pack_rows(x, lengths)
        points = points.reshape(points.shape[0], -1, self.point_channels)
        if self.input_norm is not None:
            moves = (points.roll(-1, 0) - points) * continues_clip(lengths).to(x)[:, None, None]
            points = torch.cat([points, moves], dim=2)
            points = self.input_norm(points.flatten(0, 1)).view(points.shape)
        features = torch.cat([stream(points, lengths) for stream in self.streams.values()], dim=1)
        steps = self.step_map.steps(lengths)
        return unpack_rows(features, steps), steps


class Stream(nn.Module):
    def __init__(
        self, joints: Sequence[int], embed: nn.Module, blocks: Sequence['_AttentionBlock']
    ) -> None:
        super().__init__()
        self.joints = list(joints)
        self.embed = embed
        self.blocks = nn.ModuleList(blocks)

    def forward(self, points: Tensor, lengths: Tensor) -> Tensor:
        x = leaky_relu(self.embed(points[:, self.joints]), _SLOPE)
        for block in self.blocks:
            x, lengths = block(x, lengths)
        return x.mean(dim=1)


class _AttentionBlock(nn.Module):
    """Attention among joints, a feed-forward layer and a convolution through time.

    A head has one map for a whole clip: α·tanh(the mean of q·k over frames and channels), plus a
    learnt map that all clips share.
    """

    def __init__(
        self,
        joints: int,
        in_channels: int,
        channels: int,
        kernel_size: int,
        stride: int,
        num_heads: int,
        dropout: float,
        hide_position: bool,
    ) -> None:
        super().__init__()
        self.stride, self.num_heads, self.key_channels = stride, num_heads, max(channels // 4, 1)
        self.query_key = nn.Linear(in_channels, 2 * num_heads * self.key_channels)
        self.alpha = nn.Parameter(torch.ones(num_heads, 1, 1))
        self.shared_map = nn.Parameter(torch.full((num_heads, joints, joints), 1 / joints))
        self.dropout = nn.Dropout(dropout)
        self.merge = TokenLinear(num_heads * in_channels, channels)
        self.feed_forward = TokenLinear(channels, channels)
        self.temporal = TokenConv(channels, kernel_size, stride, hide_position=hide_position)
        keeps_shape = in_channels == channels and stride == 1
        self.shortcuts = nn.ModuleList(
            nn.Identity() if keeps_shape else TokenLinear(width, channels)
            for width in (in_channels, in_channels, channels)
        )

    def forward(self, x: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """N×K×C packed frames, of clips whose lengths are multiples of the stride."""
        y = self.merge(map_clips(self._attend, x, lengths))
        y = leaky_relu(self.shortcuts[0](x) + y, _SLOPE)
        y = leaky_relu(self.shortcuts[1](x) + self.feed_forward(y), _SLOPE)
        z = self.shortcuts[2](y[:: self.stride]) + self.temporal(y, lengths)
        return leaky_relu(z, _SLOPE), lengths // self.stride

    def _attend(self, clip: Tensor) -> Tensor:
        frames, joints, channels = clip.shape[0], int(clip.shape[1]), int(clip.shape[2])
        both = self.query_key(clip + sinusoids(joints, channels).to(clip))
        queries, keys = both.view(frames, joints, 2, self.num_heads, -1).unbind(dim=2)
        # Dividing first keeps the sum over a long clip within half precision.
        scores = torch.einsum('tuhc,tvhc->huv', queries / frames, keys) / self.key_channels
        attention = self.dropout(self.alpha * scores.tanh() + self.shared_map)
        return torch.einsum('tuc,huv->tvhc', clip, attention).flatten(2)


@MODELS.register_module()
class MSKABranches(BaseModule):
    """Four temporal branches over ``MSKAEncoder``'s streams, side by side.

    They read all the streams, each hand with the face, and the whole body.

    Args:
        in_channels: The width of the four streams together, which the recognizer supplies.
        channels: The width of a branch.
        hidden_channels: The width between a branch's two convolutions.
        dropout: The share that is dropped before, between and after them.
        hide_position: Leave out the steps' positions, and the zeros that mark a clip's ends.
            With those and few sentences, MSKA learns to recite a sentence in its first steps.
    """

    def __init__(
        self,
        in_channels: int,
        channels: int = 512,
        hidden_channels: int = 2048,
        dropout: float = 0.1,
        hide_position: bool = False,
    ) -> None:
        super().__init__()
        width = in_channels // len(_STREAMS)
        self.branches = nn.ModuleDict()
        for name, streams in _BRANCHES.items():
            self.branches[name] = ConvBranch(
                len(streams) * width, channels, hidden_channels, dropout, hide_position
            )
        self.out_channels = len(_BRANCHES) * channels

    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        """From B×S×D with B ``lengths`` to B×S×``out_channels``."""
        streams = dict(
            zip(_STREAMS, pack_rows(x, lengths).chunk(len(_STREAMS), dim=1), strict=True)
        )
        features = [
            self.branches[name](torch.cat([streams[stream] for stream in read], dim=1), lengths)
            for name, read in _BRANCHES.items()
        ]
        return unpack_rows(torch.cat(features, dim=1), lengths)
