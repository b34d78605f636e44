"""The plain types that every other package shares. Only ``torch_sample`` loads torch."""

from mmslr.structures.clip import Clip
from mmslr.structures.data_spec import DataSpec
from mmslr.structures.layouts import Layout
from mmslr.structures.manifest import Manifest, read_manifest, write_manifest
from mmslr.structures.steps import StepMap
from mmslr.structures.timeline import Timeline
from mmslr.structures.views import FRONT, NAMED_VIEWS, View
from mmslr.structures.vocabulary import BLANK, Vocabulary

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
