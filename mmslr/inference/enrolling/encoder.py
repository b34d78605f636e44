"""Any isolated checkpoint as a maker of vectors, and as the body of an enrolled one."""

import copy
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine.dataset import Compose
from mmengine.registry import DefaultScope

import mmslr.plugin  # noqa: F401
from mmslr.checkpoints import Checkpoint, build_model, load_state, read_checkpoint, shipped_encoder
from mmslr.datasets.transforms.keypoints import NobodyFound
from mmslr.datasets.transforms.landmarks import as_keypoints
from mmslr.datasets.transforms.loading import openers_of
from mmslr.decoding.calibration import META_KEY as CALIBRATION
from mmslr.decoding.calibration import Calibration, fit_calibration
from mmslr.inference.devices import find_device
from mmslr.inference.enrolling.examples import Example
from mmslr.inference.enrolling.gallery import Gallery
from mmslr.inference.enrolling.prototypes import fit_prototypes
from mmslr.media import Keypoints
from mmslr.models.backbones import LandmarkEncoder
from mmslr.models.recognizers import ISLRRecognizer
from mmslr.models.recognizers.cslr import is_continuous
from mmslr.models.recognizers.ensemble import is_ensemble
from mmslr.safety import InputError
from mmslr.structures import Clip
from mmslr.structures.data_sample import Frames

_SHIPPED, _HEAD = 'mmslr://sign_encoder', 'cls_head.'
_BATCH = 64
# For cosines, where the examples are too few to say better.
_USUAL, _LEEWAY = Calibration(temperature=0.07, none_logit=0.62), 0.1
_MOST_TO_CALIBRATE_ON = 1000

# A classifier's config, its weights, and the cosine of "none of these".
_Head = tuple[dict[str, Any], dict[str, np.ndarray], float]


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
            source = read_checkpoint(shipped_encoder() if source in (None, _SHIPPED) else source)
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
        self._reads_landmarks = isinstance(model.backbone, LandmarkEncoder)

    def examples(self, clips: Sequence[Clip]) -> list[Example | None]:
        """``None`` for a clip with no raised hand. Videos' keypoints are found on all cores."""
        for opener in openers_of(self._pipeline):
            opener.stream.expect_layout(self.checkpoint.spec.layout)
            with suppress(NobodyFound):
                opener.stream.prepare(clips)
        examples: list[Example | None] = []
        for first in range(0, len(clips), _BATCH):
            batch = clips[first : first + _BATCH]
            examples += self._encode(batch, [self.inputs(clip) for clip in batch])
        return examples

    def read_again(self, example: Example) -> Example:
        """An example of another encoder, from the keypoints that it kept."""
        if example.keypoints is None:
            raise InputError(
                f'The example {example.source} kept no keypoints for another encoder to read. '
                'Leave out --encoder, or enroll its video again with --overwrite.'
            )
        clip = Clip(example.source, example.gloss, signer=example.signer)
        inputs = self.inputs(clip, as_keypoints(example.keypoints))
        [again] = self._encode([clip], [inputs])
        if again is None:
            raise InputError(f'That encoder sees no raised hand in the example {example.source}.')
        return again._replace(keypoints=example.keypoints)

    def inputs(self, clip: Clip, keypoints: Keypoints | None = None) -> Frames | None:
        """What the model is fed, or ``None`` if the clip shows no raised hand."""
        spec = self.checkpoint.spec
        start = {'clip': clip, 'fps': spec.fps, 'model_layout': spec.layout}
        try:
            packed = self._pipeline({**start, 'opened': {'pose': keypoints}})
        except NobodyFound:
            return None
        except InputError as error:
            raise InputError(f'{clip.where}: {error}') from error
        return packed['inputs'] if packed['data_samples'].get('shows_a_hand', True) else None

    @torch.inference_mode()
    def embed(self, batch: list[Frames]) -> np.ndarray:
        packed = self.model.data_preprocessor({'inputs': batch})['inputs']
        return self.model.embed(packed).float().cpu().numpy()

    def _encode(self, clips: Sequence[Clip], inputs: list[Frames | None]) -> list[Example | None]:
        examples: list[Example | None] = [None] * len(clips)
        rows = [row for row, frames in enumerate(inputs) if frames is not None]
        batch: list[Frames] = [inputs[row] for row in rows]
        for row, frames, vector in zip(rows, batch, self.embed(batch) if rows else (), strict=True):
            clip, keypoints = clips[row], frames.numpy() if self._reads_landmarks else None
            examples[row] = Example(clip.gloss, clip.source, clip.signer, vector, keypoints)
        return examples

    def with_signs(self, gallery: Gallery) -> Checkpoint:
        """A calibrated checkpoint that knows the gallery's signs."""
        source = self.checkpoint
        config = {key: source.part(key) for key in ('model', 'test_dataloader', 'test_evaluator')}
        config['test_cfg'] = copy.deepcopy(source.config.get('test_cfg', {'type': 'TestLoop'}))
        # The encoder's corpus is not that of these signs.
        config['test_dataloader']['dataset'].update(manifest=None, split='dev')
        if 'enrolling' in source.config:
            config['enrolling'] = source.part('enrolling')
            head, arrays, threshold = _with_known_threshold(gallery, **config['enrolling'])
        else:
            head, arrays, threshold = _with_fitted_threshold(gallery)
        config['model']['cls_head'] = {**head, 'num_classes': None}
        weights = {_HEAD + name: torch.from_numpy(array) for name, array in arrays.items()}
        meta = {CALIBRATION: Calibration(1.0, head['scale'] * threshold).stored()}
        spec = replace(source.spec, glosses=gallery.glosses)
        return Checkpoint(self.weights | weights, config, spec, meta)


def _with_known_threshold(
    gallery: Gallery, temperature: float, signs: Sequence[int], thresholds: Sequence[float]
) -> _Head:
    """The encoder says what a match looks like, so that no example can move the threshold."""
    arrays = fit_prototypes(gallery.vectors, gallery.classes)
    sizes = {'examples': len(arrays['examples']), 'most': arrays['rows'].shape[1]}
    threshold = np.interp(np.log(len(gallery.glosses)), np.log(signs), thresholds)
    return {'type': 'PrototypeHead', 'scale': 1 / temperature, **sizes}, arrays, float(threshold)


def _with_fitted_threshold(gallery: Gallery) -> _Head:
    """Fitted on each example as a stranger's, and as a sign that was not enrolled."""
    count = len(gallery.classes)
    rows = np.unique(np.linspace(0, count - 1, _MOST_TO_CALIBRATE_ON).astype(int))
    cosines = gallery.held_out(rows, gallery.own_cosines(by_signer=True))
    fitted = fit_calibration(cosines, gallery.classes[rows], _USUAL, _LEEWAY)
    head = {'type': 'CosineHead', 'scale': 1 / fitted.temperature}
    return head, {'classes.weight': gallery.means}, fitted.none_logit
