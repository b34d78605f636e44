"""A test loop that pools the views of each utterance into one sentence."""

from typing import Any

import torch
from mmaction.registry import LOOPS
from mmengine.dataset import pseudo_collate
from mmengine.runner import Runner, TestLoop, autocast

from mmslr.engine.recipes import build_dataset
from mmslr.engine.wrapped_datasets import dataset_parts
from mmslr.models.recognizers import CSLREnsembleRecognizer, CSLRRecognizer
from mmslr.models.recognizers.ensembles import best_sentence, opinions_of
from mmslr.recognition.pooling import weigh_cameras
from mmslr.safety import InputError
from mmslr.structures.clips import POOLED, group_cameras


@LOOPS.register_module()
class CameraTestLoop(TestLoop):
    """Gives one sentence for each ``source``, under the id of its first camera.

    The cameras are the dataset's ``views`` in their order, or else all of its rows. Each counts by
    the dev WER of its view.

    Args:
        runner, dataloader, evaluator, fp16: Those of MMEngine's ``TestLoop``.
    """

    def __init__(self, runner: Any, dataloader: Any, evaluator: Any, fp16: bool = False) -> None:
        if not isinstance(runner.recognizer, CSLRRecognizer | CSLREnsembleRecognizer):
            raise InputError(
                'Only a model that reads sentences pools cameras. Leave out --cameras.'
            )
        workers = dataloader.get('num_workers', 0)
        utterances = {
            'dataset': _Utterances(build_dataset(dataloader['dataset'], runner.spec)),
            'sampler': {'type': 'DefaultSampler', 'shuffle': False},
            'collate_fn': _collate_cameras,
            'batch_size': 1,
            'num_workers': workers,
        }
        super().__init__(runner, Runner.build_dataloader(utterances), evaluator, fp16)

    @torch.no_grad()
    def run_iter(self, idx: int, data_batch: Any) -> None:
        runner: Any = self.runner
        runner.call_hook('before_test_iter', batch_idx=idx, data_batch=data_batch)
        with autocast(enabled=self.fp16):
            by_camera = opinions_of(runner.recognizer, data_batch['inputs'])
        sample = data_batch['data_samples'][0]
        sample.set_metainfo({'view': POOLED})
        opinions = [
            opinion._replace(weight=opinion.weight * camera.camera_weight)
            for camera, of_camera in zip(data_batch['data_samples'], by_camera, strict=True)
            for opinion in of_camera
        ]
        sample.pred_glosses = best_sentence(opinions)
        self.evaluator.process(data_samples=[sample], data_batch=data_batch)
        runner.call_hook('after_test_iter', batch_idx=idx, data_batch=data_batch, outputs=[sample])


class _Utterances:
    """Groups a dataset's items by utterance. It has the attributes that the runner's hooks read."""

    def __init__(self, dataset: Any) -> None:
        self._dataset, self.metainfo, self.parts = dataset, dataset.metainfo, dataset_parts(dataset)
        self._cameras = dataset.clips
        self._groups = group_cameras(self._cameras, self.parts[0].views)
        self.clips = [self._cameras[group[0]] for group in self._groups]

    def __len__(self) -> int:
        return len(self._groups)

    def __getitem__(self, index: int) -> list[Any]:
        group = self._groups[index]
        items = [self._dataset[camera] for camera in group]
        weights = weigh_cameras([self._cameras[camera] for camera in group], self.parts[0].spec)
        for item, weight in zip(items, weights, strict=True):
            item['data_samples'].set_metainfo({'camera_weight': weight})
        return items


def _collate_cameras(utterances: list[list[Any]]) -> Any:
    """The cameras of one utterance are a batch."""
    [cameras] = utterances
    return pseudo_collate(cameras)
