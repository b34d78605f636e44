"""Encoders of keypoints: an MLP, a graph for each part of the body, and a pass-through."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
from mmaction.models.utils import unit_gcn
from mmaction.registry import MODELS
from torch import Tensor, nn

from mmslr.models.backbones.base import FrameBackbone, KeypointBackbone
from mmslr.models.packing import continues_clip
from mmslr.safety import InputError
from mmslr.structures import Layout
from mmslr.structures.layouts import FACE, FACE_PARTS, Part, Skeleton, find_skeleton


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


@MODELS.register_module()
class PartGraphEncoder(KeypointBackbone):
    """One ST-GCN for the body and one for both hands, pooled over joints into a frame's feature.

    A joint's input is its position and its confidence. With no confidence, it is a seen flag.

    Args:
        layout: Leave it as ``None`` in a config, and it comes from the training data.
        channels: The width of each block.
        out_channels: The width of a frame's feature.
        kernel_size: In frames; odd.
        use_depth: Also read z, where the layout has it. An estimator's z is far less sure than
            its x and y, so by default it serves only to rotate the signer in training.
        face_parts: Also read ``'face'`` (the jaw, brows and eyes), ``'mouth'`` or both, each with
            a graph of its own. The layout must be ``wholebody133``.
        pretrained: A checkpoint with the same backbone, to start from.
        use_confidence: If false, read only whether a joint was seen. Confidences are lower from
            the side, and a model that trains on frontal clips has never seen such values.
    """

    def __init__(
        self,
        layout: str | None,
        channels: Sequence[int] = (64, 128, 256),
        out_channels: int = 1024,
        kernel_size: int = 5,
        use_depth: bool = False,
        face_parts: Sequence[str] = (),
        pretrained: str | None = None,
        use_confidence: bool = True,
    ) -> None:
        super().__init__(pretrained)
        if not layout:
            raise InputError("PartGraphEncoder needs keypoints. Use OpenSignClip(modality='pose').")
        if kernel_size % 2 == 0:
            raise InputError(f'The kernel_size of PartGraphEncoder is odd, not {kernel_size}.')
        self.layout = Layout.parse(layout)
        self.dimensions = self.layout.dimensions if use_depth else 2
        self.use_confidence = use_confidence and self.layout.has_confidence
        self.gap = kernel_size // 2
        self.reach = self.gap * len(channels)
        self.stage_channels = (out_channels,)
        self.face_parts = [face_parts] if isinstance(face_parts, str) else list(face_parts)
        parts = [*find_skeleton(self.layout).parts, *_face_parts(self.face_parts, self.layout)]
        skeleton = Skeleton(tuple(parts), mirror=None)
        widths = (self.dimensions + 1, *channels)
        self.graphs: Any = nn.ModuleDict(
            {
                kind: _PartGraph(part, skeleton.joints_of(kind), widths, kernel_size)
                for kind, part in {part.kind: part for part in parts}.items()
            }
        )
        self.merge = nn.Sequential(
            nn.Linear(len(parts) * channels[-1], out_channels),
            nn.LayerNorm(out_channels),
            nn.ReLU(),
        )

    def forward_stage(self, stage: int, x: Tensor, lengths: Tensor) -> Tensor:
        # Empty frames between the clips keep each one's convolutions to itself.
        steps = 1 + self.gap * (~continues_clip(lengths)).long()
        slots = (steps.cumsum(0) - steps).to(x.device)
        span = x.shape[0] + self.gap * (lengths.shape[0] - 1)
        features = []
        for kind, graph in self.graphs.items():
            parts = x[:, graph.joints]
            places = parts[..., : self.dimensions]
            if kind in FACE_PARTS:
                places = _within_face(places, x[:, FACE, :2])
            features.append(graph(places, self._confidence(parts), slots, span))
        return self.merge(torch.cat(features, dim=1))

    def _confidence(self, parts: Tensor) -> Tensor:
        """The N×P×K×1 confidences of N×P×K×C points."""
        if self.use_confidence:
            return parts[..., -1:]
        seen = (parts != 0).any(dim=3, keepdim=True).to(parts)
        # A wrist is its hand's origin and so always zero. It counts as seen if any of the part is.
        return torch.cat([seen.amax(dim=2, keepdim=True), seen[:, :, 1:]], dim=2)


def _face_parts(names: Sequence[str], layout: Layout) -> list[Part]:
    if not set(names) <= set(FACE_PARTS):
        raise InputError(f"The face_parts are 'face' and 'mouth', not {names}.")
    if names and (layout.family, layout.joints) != ('wholebody', 133):
        raise InputError(f'The layout {layout} has no face. Leave face_parts out.')
    return [part for name, part in FACE_PARTS.items() if name in names]


def _within_face(places: Tensor, face: Tensor) -> Tensor:
    """Centre each part's N×P×K×C ``places``, and divide by the size of the N×68×2 ``face``."""
    size = face.std(dim=1).norm(dim=1).clamp(min=1e-4)
    return (places - places.mean(dim=2, keepdim=True)) / size[:, None, None, None]


class _PartGraph(nn.Module):
    """The ST-GCN of one kind of part. ``joints`` lists the joints of each of its P parts."""

    joints: Tensor

    def __init__(
        self, part: Part, joints: list[list[int]], widths: Sequence[int], kernel_size: int
    ) -> None:
        super().__init__()
        self.register_buffer('joints', torch.tensor(joints), persistent=False)
        # Each joint has a scale and offset of its own, which also tell the joints apart.
        # Confidence is left out: if it is constant in training, a missing joint would blow up.
        self.norm = nn.BatchNorm1d(len(part.joints) * (widths[0] - 1), eps=1e-3)
        self.blocks = nn.ModuleList(
            _GraphBlock(*pair, _adjacency(part), kernel_size) for pair in pairwise(widths)
        )

    def forward(self, places: Tensor, confidence: Tensor, slots: Tensor, span: int) -> Tensor:
        """From N×P×K×C places and N×P×K×1 confidences to N×D features."""
        places = self.norm(places.flatten(2).flatten(0, 1)).view_as(places)
        x = torch.cat([places, confidence], dim=3).permute(1, 3, 0, 2)
        for block in self.blocks:
            x = block(x, slots, span)
        return x.mean(dim=3).permute(2, 0, 1).flatten(1)


class _GraphBlock(nn.Module):
    """MMAction2's graph convolution with a learnable adjacency, and then one along time."""

    def __init__(self, in_channels: int, channels: int, adjacency: Tensor, frames: int) -> None:
        super().__init__()
        self.spatial = unit_gcn(
            in_channels, channels, adjacency, adaptive='init', conv_pos='post', with_res=True
        )
        self.temporal = nn.Conv2d(
            channels, channels, (frames, 1), padding=(frames // 2, 0), bias=False
        )
        self.norm = nn.BatchNorm2d(channels)

    def forward(self, x: Tensor, slots: Tensor, span: int) -> Tensor:
        """``x`` is P×C×N×K. Its N frames lie at ``slots`` on a time axis of length ``span``."""
        x = self.spatial(x)
        spaced = x.new_zeros(*x.shape[:2], span, x.shape[3]).index_copy(2, slots, x)
        return (x + self.norm(self.temporal(spaced).index_select(2, slots))).relu()


def _adjacency(part: Part) -> Tensor:
    """3×K×K, as in ST-GCN: a joint itself, its neighbours inward, and those outward."""
    size = len(part.joints)
    inward = torch.zeros(size, size)
    for inner, outer in part.bones:
        inward[inner, outer] = 1
    subsets = torch.stack([torch.eye(size), inward, inward.T])
    return subsets / subsets.sum(dim=1, keepdim=True).clamp(min=1)


@MODELS.register_module()
class RawKeypoints(FrameBackbone):
    """Flattens each frame's K×C points, for a model whose first layer sees whole clips.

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
