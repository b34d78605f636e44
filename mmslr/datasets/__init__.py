"""Datasets on the manifest, with their transforms and samplers."""

from mmslr.datasets import transforms
from mmslr.datasets.balancing import BalancedBatchSampler
from mmslr.datasets.base import ManifestDataset
from mmslr.datasets.continuous import ContinuousSignDataset
from mmslr.datasets.estimated import EstimatedKeypoints
from mmslr.datasets.isolated import IsolatedSignDataset
from mmslr.datasets.samplers import SeededSampler

__all__ = [
    'BalancedBatchSampler',
    'ContinuousSignDataset',
    'EstimatedKeypoints',
    'IsolatedSignDataset',
    'ManifestDataset',
    'SeededSampler',
    'transforms',
]
