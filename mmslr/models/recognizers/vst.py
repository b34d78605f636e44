"""One member of the Video Swin ensemble."""

from typing import Any

import torch
from mmaction.models import Recognizer3D
from mmaction.registry import MODELS
from torch import Tensor


@MODELS.register_module()
class VSTRecognizer(Recognizer3D):
    """MMAction2's ``Recognizer3D``, with the same weights, computing identical test clips once.

    A short video gives four identical clips, and a square one three identical crops.

    Args:
        backbone, cls_head, neck, train_cfg, test_cfg, data_preprocessor: Those of ``Recognizer3D``.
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
