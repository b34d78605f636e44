"""Clips of one sign each."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mmaction.registry import DATASETS
from mmengine.dataset import Compose

from mmslr.datasets.base import ManifestDataset
from mmslr.datasets.transforms.members import MemberInputs
from mmslr.safety import InputError
from mmslr.structures import Clip
from mmslr.structures.modalities import pipeline_modality


@DATASETS.register_module()
class IsolatedSignDataset(ManifestDataset):
    """The whole gloss cell is one label. Adds it as ``glosses`` and its class as ``label``.

    Args:
        manifest, pipeline, kwargs: Those of ``ManifestDataset``.
        allow_unknown: Count a clip as an error if the model lacks its gloss, instead of stopping.
    """

    isolated = True

    def __init__(
        self,
        manifest: str | Path | None,
        pipeline: Sequence[Any],
        *,
        allow_unknown: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(manifest, pipeline, **kwargs)
        self._classes = {gloss: index for index, gloss in enumerate(self.spec.glosses)}
        unknown = [clip for clip in self.clips if clip.gloss and clip.gloss not in self._classes]
        if unknown and not (allow_unknown and self.test_mode):
            raise InputError(
                f'{self.manifest.path}, {unknown[0].where}: the gloss "{unknown[0].gloss}" is not '
                f'in the training split ({len(unknown)} of {len(self)} clips have such a gloss). '
                "Correct it, or set the dataset's allow_unknown=True to count them as errors."
            )
        # The runner hands these to the metric.
        self._metainfo.update(
            classes=self.spec.glosses,
            split=self.split_clips[0].split,
            modality=pipeline_modality(pipeline),
        )

    def labels(self, clip: Clip) -> Sequence[str]:
        return (clip.gloss,) if clip.gloss else ()

    def get_data_info(self, idx: int) -> dict[str, Any]:
        info = super().get_data_info(idx)
        info['glosses'] = self.labels(info['clip'])
        if info['clip'].gloss in self._classes:
            info['label'] = self._classes[info['clip'].gloss]
        return info

    def check_media(self, clips: Sequence[Clip], pipeline: Compose) -> None:
        super().check_media(clips, pipeline)
        for step in pipeline.transforms:
            if isinstance(step, MemberInputs):
                super().check_media(clips, Compose(step.every_opener))
