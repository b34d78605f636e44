"""The recognizers of isolated signs: one for clips of any length, and Video Swin."""

from typing import Any

import torch
from mmaction.models import Recognizer3D
from mmaction.registry import MODELS
from mmengine.model import BaseModel
from torch import Tensor

from mmslr.models.backbones import build_frame_backbone
from mmslr.models.backbones.base import pool_maps
from mmslr.models.packing import length_mask, unpack_rows
from mmslr.models.recognizers.cslr import Config
from mmslr.structures.data_sample import PackedClips, SignDataSample


@MODELS.register_module()
class ISLRRecognizer(BaseModel):
    """Frames → backbone → sequence model → mean over time → classifier.

    It takes the backbones and sequence models of ``CSLRRecognizer``. Each part is told the width
    of the one before it.

    Args:
        backbone: A ``FrameBackbone``, one of MMAction2's, ``timm.NAME`` or ``torchvision.NAME``.
        cls_head: One of MMAction2's heads that takes B×D features, or a ``CosineHead``.
        temporal_model: As in ``CSLRRecognizer``, with a step for each frame. By default there is
            none.
        data_preprocessor: By default a ``ClipPreprocessor``.
        init_cfg: As in MMEngine.
    """

    def __init__(
        self,
        backbone: Config,
        cls_head: Config,
        temporal_model: Config | None = None,
        data_preprocessor: Config | None = None,
        init_cfg: Config | None = None,
    ) -> None:
        super().__init__(data_preprocessor or {'type': 'ClipPreprocessor'}, init_cfg)
        self.backbone = build_frame_backbone(backbone)
        channels = self.backbone.stage_channels[-1]
        self.temporal_model = None
        if temporal_model:
            self.temporal_model = MODELS.build({'in_channels': channels, **temporal_model})
            channels = getattr(self.temporal_model, 'out_channels', channels)
        self.cls_head = MODELS.build({'in_channels': channels, **cls_head})

    def forward(
        self,
        inputs: PackedClips,
        data_samples: list[SignDataSample] | None = None,
        mode: str = 'tensor',
    ) -> Any:
        # DistributedDataParallel moves every tensor of its input to the GPU.
        inputs = inputs._replace(lengths=inputs.lengths.cpu())
        features = self.extract_feat(inputs)
        if mode == 'tensor':
            return self.cls_head(features)
        step = {'loss': self.cls_head.loss, 'predict': self.cls_head.predict}[mode]
        return step(features, data_samples)

    def extract_feat(self, inputs: PackedClips) -> Tensor:
        """B×D, one feature for each clip."""
        frames, lengths = inputs
        x = unpack_rows(pool_maps(self.backbone(frames, lengths)), lengths)
        if self.temporal_model:
            x = self.temporal_model(x, lengths)
        real = length_mask(lengths, x.shape[1]).to(x)[..., None]
        return (x * real).sum(dim=1) / real.sum(dim=1)


@MODELS.register_module()
class VSTRecognizer(Recognizer3D):
    """MMAction2's ``Recognizer3D``, with the same weights, computing identical test clips once.

    A short video gives four identical clips, and a square one three identical crops.

    Args:
        backbone, cls_head, neck, train_cfg, test_cfg, data_preprocessor: As in ``Recognizer3D``.
    """

    def extract_feat(self, inputs: Tensor, test_mode: bool = False, **options: Any) -> Any:
        """``inputs`` is B×views×C×T×H×W."""
        if not test_mode:
            return super().extract_feat(inputs, **options)
        distinct: list[Tensor] = []
        copies = []
        for clips in inputs:
            first = len(distinct)
            for clip in clips:
                same = [i for i in range(first, len(distinct)) if torch.equal(distinct[i], clip)]
                copies.append(same[0] if same else len(distinct))
                if not same:
                    distinct.append(clip)
        features, extras = super().extract_feat(torch.stack(distinct)[None], test_mode=True)
        return _rows(features, copies), extras


def _rows(features: Any, rows: list[int]) -> Any:
    if isinstance(features, Tensor):
        return features[rows]
    return tuple(_rows(part, rows) for part in features)
