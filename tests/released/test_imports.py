"""Importing a part of mmslr registers its components, even if that comes before torch."""

import sys

from tests.tiny import launch

# `mmslr.datasets.base` is half imported when MMAction2 loads.
PARTS = """
import sys
import mmslr.datasets, mmslr.datasets.transforms, mmslr.pose.estimators
assert 'torch' not in sys.modules
import mmslr.datasets.base

from mmaction.registry import DATASETS, MODELS, TRANSFORMS
from mmcv.transforms import BaseTransform

assert 'LiteRTEstimator' in MODELS.module_dict
assert isinstance(TRANSFORMS.build(dict(type='OpenSignClip')), BaseTransform)
assert 'RescaleTime' in TRANSFORMS and 'IsolatedSignDataset' in DATASETS
assert 'mmslr.plugin' not in sys.modules
"""

LOADER = """
import sys
from mmslr.apis import load_recognizer
assert 'torch' not in sys.modules

import mmaction.models
from mmaction.registry import MODELS, RUNNERS

assert MODELS.build(dict(type='TMENeck', in_channels=8)) and 'SignRunner' in RUNNERS
"""


def test_the_datasets_and_estimators_register():
    launch(sys.executable, '-c', PARTS)


def test_load_recognizer_brings_the_whole_plugin():
    launch(sys.executable, '-c', LOADER)
