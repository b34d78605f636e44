"""Datasets on the manifest, with their samplers and the transforms that only training needs.

The steps of a test pipeline need no torch, and are in ``mmslr.recognition.steps``.
"""

from mmslr.datasets import face_and_hands, keypoint_transforms, packing, picture_transforms, timing
from mmslr.datasets.datasets import ContinuousSignDataset, IsolatedSignDataset, ManifestDataset
from mmslr.datasets.samplers import BalancedBatchSampler, SeededSampler

__all__ = [
    'BalancedBatchSampler',
    'ContinuousSignDataset',
    'IsolatedSignDataset',
    'ManifestDataset',
    'SeededSampler',
    'face_and_hands',
    'keypoint_transforms',
    'packing',
    'picture_transforms',
    'timing',
]
