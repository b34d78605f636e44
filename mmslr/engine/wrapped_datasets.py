"""MMEngine's ``ConcatDataset``, ``RepeatDataset`` and ``ClassBalancedDataset`` around manifests."""

from collections.abc import Mapping
from typing import Any

from mmaction.registry import DATA_SAMPLERS, DATASETS

from mmslr.checkpoints.building import builds
from mmslr.datasets.samplers import BalancedBatchSampler, SeededIndex
from mmslr.safety import InputError
from mmslr.safety.checksums import text_digest
from mmslr.structures import Clip, DataSpec


def is_wrapper(config: Mapping[str, Any]) -> bool:
    return bool(_inner_configs(config))


def manifest_configs(config: Any) -> list[Any]:
    """The configs of the datasets that read a manifest: this one, or those that it wraps."""
    if not is_wrapper(config):
        return [config]
    return [found for inner in _inner_configs(config) for found in manifest_configs(inner)]


def expose_test_pipeline(config: dict[str, Any]) -> None:
    """Copy a wrapped test dataset's pipeline to the wrapper, where recognition looks for it."""
    dataset = (config.get('test_dataloader') or {}).get('dataset') or {}
    if is_wrapper(dataset):
        dataset['pipeline'] = manifest_configs(dataset)[0]['pipeline']


def _inner_configs(config: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    inner = config.get('datasets') or [config.get('dataset')]
    return [entry for entry in inner if isinstance(entry, Mapping)]


class WrappedDataset:
    """One of MMEngine's wrappers, with the attributes of a ``ManifestDataset`` that runs use.

    Attributes:
        parts: The manifests' datasets, which all number their glosses as ``spec`` does.
    """

    def __init__(self, config: Mapping[str, Any], spec: DataSpec) -> None:
        self.spec = spec
        self.parts: list[Any] = []
        self._wrapper = self._build(config)
        self.metainfo = self._wrapper.metainfo

    def _build(self, config: Mapping[str, Any]) -> Any:
        if not is_wrapper(config):
            part = DATASETS.build({**config, 'spec': self.spec})
            self.parts.append(part)
            return part
        inner = [self._build(entry) for entry in _inner_configs(config)]
        options = {key: value for key, value in config.items() if key != 'pipeline'}
        if 'datasets' not in config:
            return DATASETS.build({**options, 'dataset': inner[0]})
        # ConcatDataset wants equal metainfo, and an isolated dataset's names its split.
        return DATASETS.build({'ignore_keys': ['split'], **options, 'datasets': inner})

    def __len__(self) -> int:
        return len(self._wrapper)

    def __getitem__(self, index: int) -> Any:
        # A wrapper computes a new index, which carries no seed.
        if isinstance(index, SeededIndex):
            index.seed_generators()
        return self._wrapper[int(index)]

    @property
    def clips(self) -> list[Clip]:
        return [clip for part in self.parts for clip in part.clips]

    def fingerprint(self) -> str:
        facts = len(self), [part.fingerprint() for part in self.parts]
        return text_digest(repr(facts))


def dataset_parts(dataset: Any) -> list[Any]:
    """The manifests' datasets: this one, or those that it wraps."""
    return getattr(dataset, 'parts', [dataset])


def check_wrapping(dataset: Any, dataloader: Mapping[str, Any]) -> None:
    """Refuse what a wrapped dataset cannot do."""
    if not isinstance(dataset, WrappedDataset):
        return
    wrapper = dataloader['dataset']['type']
    batch_sampler = dataloader.get('batch_sampler')
    if isinstance(batch_sampler, Mapping) and builds(
        batch_sampler, BalancedBatchSampler, DATA_SAMPLERS
    ):
        raise InputError(
            f'BalancedBatchSampler cannot foresee the lengths of the clips in a {wrapper}. Remove '
            'one of the two from the dataloader.'
        )
    is_scored = any(part.test_mode for part in dataset.parts)
    if is_scored and len({clip.id for clip in dataset.clips}) != len(dataset):
        raise InputError(
            f'This {wrapper} has some ids twice, and a score counts each clip once. Repeat clips '
            'only in training, and give the clips of different manifests different ids.'
        )
