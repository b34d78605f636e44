"""Datasets on the manifest, with their transforms and samplers."""

from typing import TYPE_CHECKING

import mmslr.compat.registries  # noqa: F401
from mmslr.compat.without_torch import import_in_full, rest_on_first_use, torch_is_loaded

if TYPE_CHECKING or torch_is_loaded():
    from mmslr.datasets import transforms
    from mmslr.datasets.balancing import BalancedBatchSampler
    from mmslr.datasets.base import ManifestDataset
    from mmslr.datasets.continuous import ContinuousSignDataset
    from mmslr.datasets.estimated import EstimatedKeypoints
    from mmslr.datasets.isolated import IsolatedSignDataset
    from mmslr.datasets.samplers import SeededSampler

    # An ONNX model may have been opened before, without torch.
    import_in_full(transforms.__name__)
else:
    __getattr__ = rest_on_first_use(__name__)

__all__ = [
    'BalancedBatchSampler',
    'ContinuousSignDataset',
    'EstimatedKeypoints',
    'IsolatedSignDataset',
    'ManifestDataset',
    'SeededSampler',
    'transforms',
]
