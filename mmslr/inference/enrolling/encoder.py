"""Any isolated checkpoint as a maker of vectors, and as the body of an enrolled one."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine.dataset import Compose
from mmengine.registry import DefaultScope

import mmslr.plugin  # noqa: F401
from mmslr.checkpoints import Checkpoint, build_model, load_state, read_checkpoint, shipped_encoder
from mmslr.datasets.transforms.loading import openers_of
from mmslr.inference.devices import find_device
from mmslr.models.recognizers import ISLRRecognizer
from mmslr.models.recognizers.cslr import is_continuous
from mmslr.models.recognizers.ensemble import is_ensemble
from mmslr.safety import InputError
from mmslr.structures import Clip
from mmslr.structures.data_sample import Frames

_HEAD = 'cls_head.'
_BATCH = 64


class Encoder:
    """Turns clips into unit vectors, which point the same way for one sign.

    Args:
        source: A checkpoint of an ``ISLRRecognizer``, whose classifier is not used. By default it
            is the one that comes with mmslr.
    """

    def __init__(
        self, source: str | Path | Checkpoint | None = None, device: str | None = None
    ) -> None:
        if not isinstance(source, Checkpoint):
            source = read_checkpoint(source or shipped_encoder())
        self.checkpoint, config = source, source.part('model')
        self.weights = {k: v for k, v in source.state_dict.items() if not k.startswith(_HEAD)}
        is_isolated = not (is_continuous(config) or is_ensemble(config))
        model = build_model(config, replace(source.spec, glosses=('',))) if is_isolated else None
        if not isinstance(model, ISLRRecognizer):
            raise InputError(
                f'{source.path} holds a {config["type"]}, and an encoder is an ISLRRecognizer, '
                'such as small/isolated_pretrained.py trains.'
            )
        del model.cls_head
        load_state(model, self.weights, source.path)
        self.model = model.eval().to(find_device(device))
        with DefaultScope.overwrite_default_scope('mmaction'):
            self._pipeline = Compose(source.test_pipeline)

    def vectors(self, clips: Sequence[Clip]) -> np.ndarray:
        """N×D. A video's keypoints are found first, on all cores."""
        return np.concatenate([self.embed(batch) for batch in self.inputs(clips)])

    @torch.inference_mode()
    def embed(self, batch: list[Frames]) -> np.ndarray:
        packed = self.model.data_preprocessor({'inputs': batch})['inputs']
        return self.model.embed(packed).float().cpu().numpy()

    def inputs(self, clips: Sequence[Clip]) -> Iterator[list[Any]]:
        """Batches of what the model is fed."""
        spec = self.checkpoint.spec
        for opener in openers_of(self._pipeline):
            opener.stream.expect_layout(spec.layout)
            opener.stream.prepare(clips)
        for first in range(0, len(clips), _BATCH):
            batch = []
            for clip in clips[first : first + _BATCH]:
                try:
                    start = {'clip': clip, 'fps': spec.fps, 'model_layout': spec.layout}
                    batch.append(self._pipeline(start)['inputs'])
                except InputError as error:
                    raise InputError(f'{clip.where}: {error}') from error
            yield batch

    def with_signs(self, glosses: Sequence[str], means: np.ndarray, scale: float) -> Checkpoint:
        """A checkpoint whose logits are ``scale`` times the cosines with C×D ``means``."""
        source = self.checkpoint
        config = {key: source.part(key) for key in ('model', 'test_dataloader', 'test_evaluator')}
        config['test_cfg'] = copy.deepcopy(source.config.get('test_cfg', {'type': 'TestLoop'}))
        config['model']['cls_head'] = {'type': 'CosineHead', 'num_classes': None, 'scale': scale}
        # The encoder's corpus is not that of these signs.
        config['test_dataloader']['dataset'].update(manifest=None, split='dev')
        weights = {**self.weights, f'{_HEAD}classes.weight': torch.from_numpy(means)}
        return Checkpoint(weights, config, replace(source.spec, glosses=tuple(glosses)))
