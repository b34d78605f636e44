"""Sentences of glosses."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from mmaction.registry import DATASETS, TRANSFORMS
from mmengine.dataset import Compose

from mmslr.datasets.base import ManifestDataset
from mmslr.datasets.transforms import SimulateCamera
from mmslr.structures import Clip, Vocabulary


@DATASETS.register_module()
class ContinuousSignDataset(ManifestDataset):
    """Adds ``glosses`` to a pipeline's input and, in training, their classes as ``label``.

    Args:
        args, kwargs: Those of ``ManifestDataset``.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._twins: dict[str, Clip] = {}
        self._twin_pipeline = Compose([])

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.spec.glosses)

    def labels(self, clip: Clip) -> Sequence[str]:
        return clip.glosses

    def twins_in(self, view: str) -> dict[str, Clip]:
        """By id, for each clip in another view: the clip of the same source in this one.

        Where the pipeline simulates a camera, a clip in this view is its own twin.
        """
        anchors = {clip.source: clip for clip in self.split_clips if clip.view == view}
        others = (clip for clip in self.clips if clip.view != view)
        twins = {clip.id: anchors[clip.source] for clip in others if clip.source in anchors}
        if any(isinstance(step, SimulateCamera) for step in self.pipeline.transforms):
            twins |= {clip.id: clip for clip in self.clips if clip.view == view}
        return twins

    def bring_twins(self, view: str, pipeline: Sequence[Any]) -> None:
        """From now on, a sample carries its twin in ``view`` as ``twin_inputs``.

        The twin goes through ``pipeline`` at the sample's own times, and is flipped if it was.
        """
        self._twins = self.twins_in(view)
        self._twin_pipeline = Compose([TRANSFORMS.build(step) for step in pipeline])
        self.check_media(list(self._twins.values()), self._twin_pipeline)

    def get_data_info(self, idx: int) -> dict[str, Any]:
        info = super().get_data_info(idx)
        info['glosses'] = info['clip'].glosses
        if not self.test_mode:
            info['label'] = self.vocabulary.encode(info['glosses'])
        return info

    def prepare_data(self, idx: int) -> dict[str, Any]:
        packed = super().prepare_data(idx)
        sample = packed['data_samples']
        if twin := self._twins.get(sample.id):
            moments = {'positions': sample.positions, 'mirrored': sample.flip}
            facts = {'clip': twin, 'fps': self.spec.fps, 'model_layout': self.spec.layout}
            twin_packed = self._twin_pipeline({**facts, **moments})
            sample.twin_inputs = twin_packed['inputs']
        return packed
