"""Recognizers and their parts.

The letters of a tensor's shape mean the same everywhere:

    B     clips in a batch               K     keypoints of a frame, or of one part of the body
    T     frames of one clip             P     parts of the body
    N     frames of a batch, packed      H, W  height and width
    L     frames with their edge copies  C     channels; those of logits are the classes
    S     CTC steps                      D     the width of a feature
"""

from mmslr.compat.mmaction import repair_mmaction

repair_mmaction()

from mmslr.models import (  # noqa: E402
    backbones,
    c2slr,
    heads,
    hste,
    local_transformer,
    losses,
    mska,
    necks,
    packing,
    recognizers,
    temporal,
)

__all__ = [
    'backbones',
    'c2slr',
    'heads',
    'hste',
    'local_transformer',
    'losses',
    'mska',
    'necks',
    'packing',
    'recognizers',
    'temporal',
]
