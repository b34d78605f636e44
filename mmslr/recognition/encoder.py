"""An isolated model as an encoder: it embeds clips, and makes a checkpoint of enrolled signs."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from mmslr.checkpoints import Checkpoint, without_pretrained
from mmslr.checkpoints.private_paths import hide_folder
from mmslr.decoding.calibration import META_KEY as CALIBRATION
from mmslr.decoding.calibration import Calibration, fit_calibration
from mmslr.media import Keypoints
from mmslr.recognition.framing import reframed
from mmslr.recognition.gallery import Example, Gallery, fit_prototypes, unit
from mmslr.recognition.pipeline import Pipeline
from mmslr.recognition.shipped_graphs import HEAD, frame_reader, without_head
from mmslr.recognition.steps.landmarks import as_keypoints
from mmslr.safety import InputError
from mmslr.safety.errors import NobodyFound
from mmslr.structures import Clip
from mmslr.structures.frames import Frames, as_array

_BATCH = 64
# The calibration of cosines that a fit starts from, and stays near if the examples are few.
_PRIOR = Calibration(temperature=0.07, none_logit=0.62)
_PRIOR_STD = 0.1
_MOST_TO_CALIBRATE_ON = 1000
# What enrolled signs keep of their encoder's config.
_KEPT_KEYS = ('model', 'test_dataloader', 'test_evaluator', 'test_cfg', 'reframe_test', 'enrolling')

# A classifier's config, its weights, and the cosine of "none of these".
_Head = tuple[dict[str, Any], dict[str, np.ndarray], float]


class Encoder:
    """Turns clips into unit vectors, which point the same way for one sign.

    Args:
        checkpoint: An ``ISLRRecognizer``'s checkpoint, with arrays as its weights.
        network: From some clips' inputs to their B×D features.
    """

    def __init__(
        self, checkpoint: Checkpoint, network: Callable[[Sequence[Frames]], np.ndarray]
    ) -> None:
        self.checkpoint, self._network = checkpoint, network
        self.steps = checkpoint.test_pipeline
        self.pipeline = Pipeline(self.steps, checkpoint.spec, checkpoint.path)
        self._reads_landmarks = checkpoint.config['model']['backbone']['type'] == 'LandmarkEncoder'

    @property
    def reads_keypoints(self) -> bool:
        return all(opener.stream.column == 'pose' for opener in self.pipeline.openers)

    def is_encoder_of(self, checkpoint: Checkpoint) -> bool:
        own, other = without_head(self.checkpoint.state_dict), without_head(checkpoint.state_dict)
        return own.keys() == other.keys() and all(np.array_equal(own[k], other[k]) for k in own)

    def examples(self, clips: Sequence[Clip]) -> list[Example | None]:
        """``None`` for a clip with no raised hand. Videos' keypoints are found on all cores."""
        for opener in self.pipeline.openers:
            opener.stream.expect_layout(self.checkpoint.spec.layout)
            with suppress(NobodyFound):
                opener.stream.prepare(clips)
        examples: list[Example | None] = []
        for first in range(0, len(clips), _BATCH):
            batch = clips[first : first + _BATCH]
            examples += self.encode(batch, [self.inputs(clip) for clip in batch])
        return examples

    def read_again(self, example: Example) -> Example:
        """Embed an example that another encoder made, from its stored keypoints."""
        if example.keypoints is None:
            raise InputError(
                f'The example {example.source} kept no keypoints for another encoder to read. '
                'Leave out --encoder, or enroll its video again with --overwrite.'
            )
        clip = Clip(example.source, example.gloss, signer=example.signer)
        if (again := self.from_landmarks(clip, example.keypoints)) is None:
            raise InputError(f'That encoder sees no raised hand in the example {example.source}.')
        return again

    def from_landmarks(self, clip: Clip, landmarks: np.ndarray) -> Example | None:
        """The example that T×49×4 landmarks show, or ``None`` if they show no raised hand."""
        [example] = self.encode([clip], [self.inputs(clip, as_keypoints(landmarks))])
        return example and example._replace(keypoints=landmarks)

    def inputs(self, clip: Clip, keypoints: Keypoints | None = None) -> Frames | None:
        """What the model is fed, or ``None`` if the clip shows no raised hand."""
        try:
            if (framing := self.checkpoint.spec.framing) and clip.video:
                clip = reframed(clip, framing)
            inputs = self.pipeline(clip, {'pose': keypoints})
        except NobodyFound:
            return None
        except InputError as error:
            raise InputError(f'{clip.where}: {error}') from error
        return inputs.frames if inputs.shows_signing else None

    def embed(self, batch: Sequence[Frames]) -> np.ndarray:
        return unit(self._network(batch))

    def read_frames(self, landmarks: np.ndarray) -> Sequence[np.ndarray]:
        """From T×49×4 landmarks to T×D vectors, and the T×3 log-probabilities of the tags."""
        return self._frame_reader(landmarks)

    def check_reads_frames(self) -> None:
        _ = self._frame_reader

    @cached_property
    def _frame_reader(self) -> Callable[[np.ndarray], Sequence[np.ndarray]]:
        if (reader := frame_reader(self.checkpoint)) is None:
            raise InputError(
                f'{self.checkpoint.path}: its encoder reads only whole clips, and this needs one '
                'that reads frame by frame. Enroll the signs with --encoder mmslr://sign_encoder.'
            )
        return reader

    def encode(self, clips: Sequence[Clip], inputs: list[Frames | None]) -> list[Example | None]:
        """The examples of some clips, from their ``inputs``."""
        examples: list[Example | None] = [None] * len(clips)
        rows = [row for row, frames in enumerate(inputs) if frames is not None]
        batch: list[Frames] = [inputs[row] for row in rows]
        for row, frames, vector in zip(rows, batch, self.embed(batch) if rows else (), strict=True):
            clip, keypoints = clips[row], as_array(frames) if self._reads_landmarks else None
            examples[row] = Example(
                clip.gloss, hide_folder(clip.source), clip.signer, vector, keypoints
            )
        return examples

    def with_signs(self, gallery: Gallery) -> Checkpoint:
        """A calibrated checkpoint that knows the gallery's signs. With none, it is the encoder."""
        source = self.checkpoint
        # Nothing is built from these here. They are vetted when the new file is opened.
        config: dict[str, Any] = {'test_cfg': {'type': 'TestLoop'}}
        for key in _KEPT_KEYS:
            if key in source.config:
                config[key] = without_pretrained(source.config[key])
        # The encoder's corpus is not that of these signs.
        config['test_dataloader']['dataset'].update(manifest=None, split='dev')
        spec = replace(source.spec, glosses=gallery.glosses)
        if not gallery.glosses:
            return Checkpoint(without_head(source.state_dict), config, spec)
        if 'enrolling' in config:
            head, arrays, threshold = _with_known_threshold(gallery, **config['enrolling'])
        else:
            head, arrays, threshold = _with_fitted_threshold(gallery)
        config['model']['cls_head'] = {**head, 'num_classes': None}
        weights = {HEAD + name: array for name, array in arrays.items()}
        meta = {CALIBRATION: Calibration(1.0, head['scale'] * threshold).stored()}
        return Checkpoint(without_head(source.state_dict) | weights, config, spec, meta)


def _with_known_threshold(
    gallery: Gallery, temperature: float, signs: Sequence[int], thresholds: Sequence[float]
) -> _Head:
    """A ``PrototypeHead`` with the encoder's own threshold, which no example can move."""
    arrays = fit_prototypes(gallery.vectors, gallery.classes)
    arrays['means'] = gallery.away_from_rejected(arrays['means'], arrays['whitening'])
    sizes = {'examples': len(arrays['examples']), 'most': arrays['rows'].shape[1]}
    threshold = np.interp(np.log(len(gallery.glosses)), np.log(signs), thresholds)
    return {'type': 'PrototypeHead', 'scale': 1 / temperature, **sizes}, arrays, float(threshold)


def _with_fitted_threshold(gallery: Gallery) -> _Head:
    """A ``CosineHead`` with a threshold that is fitted on the examples.

    Each example is held out with its signer, and also stands for a sign that was not enrolled.
    """
    count = len(gallery.classes)
    rows = np.unique(np.linspace(0, count - 1, _MOST_TO_CALIBRATE_ON).astype(int))
    cosines = gallery.held_out(rows, gallery.own_cosines(by_signer=True))
    fitted = fit_calibration(cosines, gallery.classes[rows], _PRIOR, _PRIOR_STD)
    head = {'type': 'CosineHead', 'scale': 1 / fitted.temperature}
    means = gallery.away_from_rejected(gallery.means, np.eye(gallery.means.shape[1]))
    return head, {'classes.weight': means}, fitted.none_logit
