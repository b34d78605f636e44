"""The continuous recognizer: the teacher and the student of CanonSLR's Figure 3."""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from mmaction.registry import MODELS
from mmengine.model import BaseModel
from torch import Tensor

from mmslr.checkpoints.building import builds
from mmslr.models.backbones import build_frame_backbone
from mmslr.models.backbones.base import pool_maps
from mmslr.models.features import Features, record_features, with_widths
from mmslr.models.heads import CTCOutputs
from mmslr.models.necks import StagedNecks
from mmslr.models.packing import edge_padded_indices, length_mask
from mmslr.safety import InputError
from mmslr.structures import BLANK, Vocabulary
from mmslr.structures.data_sample import PackedClips, SignDataSample
from mmslr.structures.frames import FrameLayer, take_frames

Config = Mapping[str, Any]

_CLASSIFIER = re.compile(r'(stream_heads\.[^.]+\.)?head\.(conv_)?classifier\.')


@MODELS.register_module()
class CSLRRecognizer(BaseModel):
    """Frames → backbone and necks → 1D CNN → sequence model → CTC head (equations 4–11).

    Each part is told the width of the one before it. Training, testing, recognition and export all
    run these methods. A subclass that overrides only ``frame_layers`` and ``encode_steps`` can
    take a long recording in chunks; one that overrides another is given each recording whole.

    Args:
        vocabulary: The glosses. The runner takes them from the training split.
        backbone: A ``FrameBackbone``, one of MMAction2's, ``timm.NAME`` or ``torchvision.NAME``.
        neck: One config or a list, each with the ``stages`` that it follows.
        temporal_conv: The 1D CNN, by default a ``TemporalConv``.
        temporal_model: Maps B×S×D and B lengths to B×S×``out_channels``. By default a ``BiLSTM``.
        head: By default a ``CTCHead``.
        edge_copies: The 1D CNN needs copies of a clip's first and last frame. Copying their
            ``'features'`` spares the backbone; the peers' checkpoints need ``'frames'``.
        data_preprocessor: By default a ``ClipPreprocessor``.
        init_cfg: As in MMEngine.
    """

    def __init__(
        self,
        vocabulary: Sequence[str],
        backbone: Config,
        neck: Config | Sequence[Config] | None = None,
        temporal_conv: Config | None = None,
        temporal_model: Config | None = None,
        head: Config | None = None,
        edge_copies: str = 'features',
        data_preprocessor: Config | None = None,
        init_cfg: Config | None = None,
    ) -> None:
        super().__init__(data_preprocessor or {'type': 'ClipPreprocessor'}, init_cfg)
        if edge_copies not in ('features', 'frames'):
            raise InputError(f"edge_copies is 'features' or 'frames', not {edge_copies!r}.")
        self.edge_copies = edge_copies
        self.vocabulary = Vocabulary(vocabulary)
        self.backbone = build_frame_backbone(backbone)
        channels = self.backbone.stage_channels
        necks = [neck] if isinstance(neck, Mapping) else neck or []
        self.necks: Any = StagedNecks(necks, channels)
        self.temporal_conv, self.temporal_model, self.head = build_sequence_parts(
            channels[-1], channels, self.vocabulary.num_classes, temporal_conv, temporal_model, head
        )

    def forward(
        self,
        inputs: PackedClips,
        data_samples: list[SignDataSample] | None = None,
        mode: str = 'tensor',
    ) -> Any:
        # DistributedDataParallel moves every tensor of its input to the GPU.
        inputs = inputs._replace(lengths=inputs.lengths.cpu())
        if mode == 'tensor':
            return self.head(*self.extract_feat(inputs))
        return {'loss': self.loss, 'predict': self.predict}[mode](inputs, data_samples or [])

    def loss(self, inputs: PackedClips, data_samples: list[SignDataSample]) -> dict[str, Tensor]:
        with record_features(self, inputs.lengths) as features:
            outputs = self.head(*self.extract_feat(inputs))
        return self._head_loss(outputs, data_samples, features)

    def _head_loss(
        self, outputs: CTCOutputs, data_samples: list[SignDataSample], features: Features | None
    ) -> dict[str, Tensor]:
        # A head of one's own need not take features unless one of its losses reads them.
        if features is None:
            return self.head.loss(outputs, data_samples)
        return self.head.loss(outputs, data_samples, features)

    def predict(
        self, inputs: PackedClips, data_samples: list[SignDataSample]
    ) -> list[SignDataSample]:
        outputs: CTCOutputs = self.head(*self.extract_feat(inputs))
        for sample, classes in zip(data_samples, self.head.predict(outputs), strict=True):
            sample.pred_glosses = tuple(self.vocabulary.decode(classes))
        return data_samples

    def extract_feat(self, inputs: PackedClips) -> tuple[Tensor, Tensor, Tensor]:
        """B×S×D features after the 1D CNN and after the sequence model, and each clip's steps."""
        return self.encode_steps(*self.padded_features(inputs))

    def padded_features(self, inputs: PackedClips) -> tuple[Tensor, Tensor]:
        """B×L×D frame features with their edge copies, and each clip's length with them."""
        rows, padded_lengths = edge_padded_indices(inputs.lengths, self.temporal_conv.step_map)
        if self.edge_copies == 'frames':
            real = length_mask(padded_lengths, rows.shape[1])
            inputs = PackedClips(take_frames(inputs.frames, rows[real]), padded_lengths)
            rows = real.flatten().cumsum(0).view_as(real) - 1
        return self.encode_frames(inputs)[rows], padded_lengths

    def encode_frames(self, inputs: PackedClips) -> Tensor:
        """N×D features, one for each packed frame."""
        x, lengths = inputs
        for layer in self.frame_layers():
            x = layer.function(x, lengths)
        return x

    def frame_layers(self) -> list[FrameLayer]:
        """What ``encode_frames`` does, in the parts that a long recording passes in chunks."""
        backbone, layers = self.backbone, []
        for stage in range(1, len(backbone.stage_channels) + 1):
            forward, reach = partial(self._forward_stage, stage), backbone.stage_reach(stage)
            layers.append(FrameLayer(type(backbone).__name__, forward, reach))
            if necks := self.necks.after(stage):
                name = ' or '.join(type(neck).__name__ for neck in necks)
                forward = partial(self.necks, stage)
                layers.append(FrameLayer(name, forward, self.necks.reach(stage)))
        return [*layers, FrameLayer('pooling', lambda x, _: pool_maps(x), 0)]

    def _forward_stage(self, stage: int, x: Tensor, lengths: Tensor) -> Tensor:
        x = self.backbone.forward_stage(stage, x, lengths)
        # Every stage's maps pass `self.necks` once, even with no neck: losses read them there.
        return x if self.necks.after(stage) else self.necks(stage, x, lengths)

    def encode_steps(self, features: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """From B×L×D frame features with their edge copies to what ``extract_feat`` returns."""
        conv_features, steps = self.temporal_conv(features, lengths)
        return conv_features, self.temporal_model(conv_features, steps), steps

    def adapt_state(self, state: Mapping[str, Tensor], glosses: Sequence[str]) -> dict[str, Tensor]:
        """Weights trained on other ``glosses``, with the classifier rows of those shared kept."""
        source = Vocabulary(glosses)
        shared = [gloss for gloss in self.vocabulary.glosses if gloss in source]
        ours = [BLANK, *self.vocabulary.encode(shared)]
        theirs = [BLANK, *source.encode(shared)]
        adapted = dict(state)
        for key, fresh in self.state_dict().items():
            is_classifier = _CLASSIFIER.match(key)
            if is_classifier and key in state and state[key].shape[1:] == fresh.shape[1:]:
                adapted[key] = fresh.clone()
                adapted[key][ours] = state[key][theirs].to(fresh)
        return adapted


def is_continuous(model: Config) -> bool:
    """Whether a model's config builds a ``CSLRRecognizer``."""
    return builds(model, CSLRRecognizer, MODELS)


def build_sequence_parts(
    in_channels: int,
    stage_channels: Sequence[int],
    num_classes: int,
    temporal_conv: Config | None,
    temporal_model: Config | None,
    head: Config | None,
) -> tuple[Any, Any, Any]:
    """The 1D CNN, the sequence model and the head, for frame features of that width."""
    conv = _build(temporal_conv, 'TemporalConv', in_channels=in_channels)
    model = _build(temporal_model, 'BiLSTM', in_channels=conv.out_channels)
    sequence_channels = getattr(model, 'out_channels', conv.out_channels)
    widths = {'num_classes': num_classes, 'conv_channels': conv.out_channels}
    if head and head.get('losses'):
        offered = {
            **widths,
            'stage_channels': stage_channels,
            'frame_channels': in_channels,
            'sequence_channels': sequence_channels,
        }
        head = {**head, 'losses': [with_widths(loss, offered) for loss in head['losses']]}
    return conv, model, _build(head, 'CTCHead', in_channels=sequence_channels, **widths)


def _build(config: Config | None, default_type: str, **widths: int) -> Any:
    return MODELS.build({'type': default_type, **widths, **(config or {})})
