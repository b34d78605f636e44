"""Pictures and keypoints together, after TwoStream-SLR (Chen et al., NeurIPS 2022)."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from mmaction.registry import MODELS
from mmengine.model import BaseModule, ModuleDict
from torch import Tensor, nn

from mmslr.models.backbones import build_frame_backbone
from mmslr.models.backbones.base import pool_maps
from mmslr.models.features import reads_features, record_features
from mmslr.models.heads import CTCOutputs
from mmslr.models.losses import softened_divergence
from mmslr.models.packing import length_mask
from mmslr.models.recognizers.cslr import Config, CSLRRecognizer, build_sequence_parts
from mmslr.safety import InputError
from mmslr.structures.data_sample import PackedClips, SignDataSample
from mmslr.structures.frames import FrameLayer


@MODELS.register_module()
class TwoStreamRecognizer(CSLRRecognizer):
    """A backbone and a head for each stream, and a joint head that teaches both.

    The joint head reads the two streams' frame features side by side. It alone is decoded and
    exported, and it alone has an ``SSDHook``'s loss and the losses that read ``Features``.

    TwoStream-SLR draws its keypoints as heatmaps for a second S3D, joins the streams by lateral
    connections, and averages its three heads. These streams meet only at the joint head.

    Args:
        vocabulary: The glosses. The runner takes them from the training split.
        backbone: The encoder of the pictures. Necks follow its stages.
        pose_backbone: The encoder of the keypoints.
        temporal_conv, temporal_model, head: As in ``CSLRRecognizer``. Each of the three heads has
            its own, built from these configs.
        streams: The pipeline's names for the pictures and the keypoints.
        stream_loss_weight: The weight of each stream's own losses.
        distillation_weight: The weight of KL(joint ‖ stream). As CTC is, that is summed within a
            clip and averaged over the batch.
        options: The other arguments of ``CSLRRecognizer``.
    """

    def __init__(
        self,
        vocabulary: Sequence[str],
        backbone: Config,
        pose_backbone: Config,
        temporal_conv: Config | None = None,
        temporal_model: Config | None = None,
        head: Config | None = None,
        streams: Sequence[str] = ('video', 'pose'),
        stream_loss_weight: float = 1.0,
        distillation_weight: float = 1.0,
        **options: Any,
    ) -> None:
        options.update(temporal_conv=temporal_conv, temporal_model=temporal_model, head=head)
        super().__init__(vocabulary, backbone, **options)
        if len(streams) != 2 or len(set(streams)) != 2:
            raise InputError(f"streams is two names, such as ('video', 'pose'), not {streams!r}.")
        self.streams = tuple(streams)
        self.stream_loss_weight = stream_loss_weight
        self.distillation_weight = distillation_weight
        self.pose_backbone = build_frame_backbone(pose_backbone)
        self._widths = [self.backbone.stage_channels[-1], self.pose_backbone.stage_channels[-1]]

        def build(width: int, head: Config | None) -> tuple[Any, Any, Any]:
            stages, classes = self.backbone.stage_channels, self.vocabulary.num_classes
            return build_sequence_parts(width, stages, classes, temporal_conv, temporal_model, head)

        # These replace the base class's, which are only as wide as the pictures' features.
        self.temporal_conv, self.temporal_model, self.head = build(sum(self._widths), head)
        undecoded = {key: value for key, value in (head or {}).items() if key != 'decoder'}
        self.stream_heads = ModuleDict()
        for name, width in zip(self.streams, self._widths, strict=True):
            self.stream_heads[name] = _StreamHead(*build(width, undecoded))

    def loss(self, inputs: PackedClips, data_samples: list[SignDataSample]) -> dict[str, Tensor]:
        with record_features(self, inputs.lengths) as recorded:
            features, lengths = self.padded_features(inputs)
            joint = self.head(*self.encode_steps(features, lengths))
        terms = self._head_loss(joint, data_samples, recorded)
        for name, own in zip(self.streams, features.split(self._widths, dim=2), strict=True):
            stream = self.stream_heads[name]
            outputs = stream(own, lengths)
            for term, value in stream.head.loss(outputs, data_samples).items():
                terms[f'{term}_{name}'] = self.stream_loss_weight * value
            terms[f'loss_distill_{name}'] = self.distillation_weight * _divergence(joint, outputs)
        return terms

    def frame_layers(self) -> list[FrameLayer]:
        """The pictures' layers pass the keypoints on unchanged, and a last layer joins the two."""
        layers = [
            layer._replace(function=partial(self._on_pictures, layer.function))
            for layer in super().frame_layers()
        ]
        name, reach = type(self.pose_backbone).__name__, self.pose_backbone.reach
        return [*layers, FrameLayer(name, self._join, reach)]

    def _on_pictures(
        self, function: Callable[..., Tensor], x: Any, lengths: Tensor
    ) -> dict[str, Tensor]:
        pictures, keypoints = self.streams
        if isinstance(x, Tensor) or not set(self.streams) <= set(x):
            raise InputError(
                f'{type(self).__name__} reads {pictures} and {keypoints}. Open both in each '
                f'pipeline, and end it with PackSignInputs(streams={self.streams}).'
            )
        return {pictures: function(x[pictures], lengths), keypoints: x[keypoints]}

    def _join(self, x: dict[str, Tensor], lengths: Tensor) -> Tensor:
        pictures, keypoints = (x[name] for name in self.streams)
        return torch.cat([pictures, pool_maps(self.pose_backbone(keypoints, lengths))], dim=1)


class _StreamHead(BaseModule):
    """From one stream's B×L×D frame features to its logits."""

    def __init__(self, temporal_conv: Any, temporal_model: Any, head: Any) -> None:
        super().__init__()
        self.temporal_conv = temporal_conv
        self.temporal_model = temporal_model
        self.head = head
        if hasattr(head, 'losses'):
            # A loss on the backbone's maps would otherwise count once for each head.
            head.losses = nn.ModuleList(loss for loss in head.losses if not reads_features(loss))

    def forward(self, features: Tensor, lengths: Tensor) -> CTCOutputs:
        conv_features, steps = self.temporal_conv(features, lengths)
        return self.head(conv_features, self.temporal_model(conv_features, steps), steps)


def _divergence(joint: CTCOutputs, stream: CTCOutputs) -> Tensor:
    real = length_mask(joint.lengths, joint.logits.shape[1])
    per_step = softened_divergence(joint.logits.detach()[real], stream.logits[real], 1.0)
    return per_step * int(joint.lengths.sum()) / len(joint.lengths)
