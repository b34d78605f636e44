"""What an isolated model reads, under the names that an ensemble groups its members by."""

from collections.abc import Mapping, Sequence
from typing import Any

FUSED = 'fused'
_NAMES = {'video': 'rgb', 'depth': 'depth', 'pose': 'pose'}


def pipeline_modality(pipeline: Sequence[Mapping[str, Any]]) -> str:
    """``rgb``, ``depth``, ``pose``, ``rgbd`` for four channels, or ``fused`` for an ensemble.

    Several streams are joined, as in ``rgb+pose``.
    """
    kinds = [step['type'] for step in pipeline]
    if 'MemberInputs' in kinds:
        return FUSED
    if 'AddDepthChannel' in kinds:
        return 'rgbd'
    if not pipeline:
        return 'rgb'
    is_estimated = (pipeline[0].get('stream') or {}).get('type') == 'EstimatedKeypoints'
    first = 'pose' if is_estimated else pipeline[0].get('modality', 'video')
    streams = pipeline[-1].get('streams') or first
    streams = [streams] if isinstance(streams, str) else streams
    return '+'.join(_NAMES.get(name, name) for name in streams)
