"""The test pipeline of one of MMAction2's configs, as one that starts from a manifest's row."""

from collections.abc import Mapping, Sequence
from typing import Any

_OPENERS = ('DecordInit', 'PyAVInit', 'OpenCVInit', 'PIMSInit', 'DecompressPose')
_SAMPLERS = ('SampleFrames', 'DenseSampleFrames', 'UniformSample', 'UniformSampleFrames')
_DECODERS = ('DecordDecode', 'PyAVDecode', 'OpenCVDecode', 'PIMSDecode', 'RawFrameDecode')


def adapt_pipeline(
    pipeline: Sequence[Mapping[str, Any]], modality: str | None
) -> list[dict[str, Any]]:
    """Only opening and decoding change. One of mmslr's own pipelines stays as it is."""
    steps = [dict(step) for step in pipeline if step['type'] not in _OPENERS]
    kinds = {step['type'] for step in steps}
    if 'PoseDecode' in kinds:
        loading = ({'type': name} for name in ('LoadKeypoints', 'ToActionKeypoints'))
        return [{'type': 'OpenSignClip', 'modality': 'pose'}, *loading, *steps]
    if kinds.isdisjoint(_DECODERS):
        return steps
    adapted = [{'type': 'OpenSignClip', 'modality': 'depth' if modality == 'depth' else 'video'}]
    return adapted + [_adapt_step(step) for step in steps]


def _adapt_step(step: dict[str, Any]) -> dict[str, Any]:
    if step['type'] in _SAMPLERS:
        return {'type': 'SampleSignFrames', 'sampler': step}
    return {'type': 'DecodeSignClip', 'size': None} if step['type'] in _DECODERS else step
