"""The components that need no torch, by the names that configs give them.

Recognition builds them from this table, and ``mmslr.plugin`` registers them with MMAction2. A
module is imported only when a config names one of its classes.
"""

import importlib
from collections.abc import Mapping
from typing import Any

from mmslr.compat.mmaction import load_plugin

# By the name of MMAction2's registry, and then by module.
COMPONENTS = {
    'TRANSFORMS': {
        'recognition.steps.loading': (
            'AddDepthChannel',
            'DecodeSignClip',
            'OpenCachedClip',
            'OpenSignClip',
        ),
        'recognition.steps.keypoints': (
            'LoadKeypoints',
            'LoadOwnKeypoints',
            'NormalizeKeypoints',
            'ToPictureFrame',
            'ToSignerFrame',
        ),
        'recognition.steps.landmarks': ('SelectLandmarks',),
        'recognition.steps.sign_description': ('DescribeSign',),
        'recognition.steps.stock': ('SampleSignFrames',),
    },
    'TASK_UTILS': {
        'recognition.streams': ('EstimatedKeypoints',),
        'decoding.search': ('BeamSearchDecoder', 'GreedyDecoder'),
    },
    'MODELS': {
        'pose.estimators': ('LiteRTEstimator',),
        'pose.mmpose': ('MMPoseEstimator',),
        'pose.recovery': ('RigFit',),
        'pose.smplerx': ('SMPLerX', 'SMPLerXFolder'),
        'synthesis.views': ('MatchedRenderer', 'PelvisRotation'),
        'synthesis.refining': ('StableAnimator',),
    },
}
# NumPy versions of registered steps. Only recognition builds these.
STAND_INS = {
    'recognition.steps.loading': ('PackSignInputs',),
    'recognition.steps.stock': (
        'CenterCrop',
        'FormatShape',
        'Resize',
        'SampleFrames',
        'ThreeCrop',
        'UniformSample',
    ),
}

Table = Mapping[str, tuple[str, ...]]


def find_class(name: object, *tables: Table) -> Any:
    """Import the class of this name, or return ``None`` if none of the tables has it."""
    for table in tables:
        for module, names in table.items():
            if name in names:
                return getattr(importlib.import_module(f'mmslr.{module}'), str(name))
    return None


def classes_in(table: Table) -> list[Any]:
    return [find_class(name, table) for names in table.values() for name in names]


def build(config: Mapping[str, Any], registry: str) -> Any:
    """Build one of ``COMPONENTS``, or else what MMAction2's ``registry`` has by that name."""
    arguments = dict(config)
    if kind := find_class(arguments.pop('type', None), COMPONENTS[registry]):
        return kind(**arguments)
    return build_registered(config, registry)


def build_registered(config: Mapping[str, Any], registry: str) -> Any:
    load_plugin()
    import mmaction.registry
    from mmengine.registry import DefaultScope

    with DefaultScope.overwrite_default_scope('mmaction'):
        return getattr(mmaction.registry, registry).build(dict(config))
