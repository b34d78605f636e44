"""The plain types that every other package shares. Only ``data_sample`` loads torch."""

from mmslr.structures.clips import FRONT, NAMED_VIEWS, Clip, View
from mmslr.structures.glosses import BLANK, DataSpec, StepMap, Vocabulary
from mmslr.structures.layouts import Layout
from mmslr.structures.manifest import Manifest, read_manifest, write_manifest
from mmslr.structures.timeline import Timeline

__all__ = [
    'BLANK',
    'FRONT',
    'NAMED_VIEWS',
    'Clip',
    'DataSpec',
    'Layout',
    'Manifest',
    'StepMap',
    'Timeline',
    'View',
    'Vocabulary',
    'read_manifest',
    'write_manifest',
]
