"""Recognizing one sign with an isolated checkpoint or an ensemble."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from mmslr.compat.registries import mmaction_scope
from mmslr.compat.without_torch import no_gradients
from mmslr.datasets.transforms.members import MemberInputs
from mmslr.decoding.calibration import Calibration
from mmslr.inference.network import FrameNetwork
from mmslr.inference.recognizer import Recognizer, Request, Source
from mmslr.inference.recording import Recording
from mmslr.inference.spotting import spot_signs
from mmslr.safety import InputError
from mmslr.structures import Clip, DataSpec
from mmslr.structures.cells import MEDIA_COLUMNS
from mmslr.structures.data_sample import new_sample, scores_of
from mmslr.structures.timed_gloss import TimedGloss

if TYPE_CHECKING:
    from mmslr.models.recognizers import VSTEnsembleRecognizer
    from mmslr.structures.data_sample import SignDataSample

NOT_FOR_SIGNS = '--glosses and .npz need a continuous recognizer, and this is isolated.'
NO_HAND = 'no raised hand was seen'

Batch = Sequence[dict[str, Any]]


class IsolatedRecognizer(Recognizer):
    """The likeliest glosses of a clip, best first. A single model is an ``ensemble`` of one.

    With a ``calibration``, a result also has ``none_of_these``, the chance that the clip shows
    none of the model's signs. Above the call's ``sensitivity``, it has ``candidates`` but no
    glosses. A clip with no raised hand has neither, and a ``reason``.

    Attributes:
        frame_network: With one, it spots signs frame by frame, and otherwise in windows.
    """

    reads_sentences = False
    frame_network: FrameNetwork | None = None

    def __init__(
        self,
        ensemble: 'VSTEnsembleRecognizer',
        corpus_fps: float | None = None,
        calibration: Calibration | None = None,
    ) -> None:
        self.ensemble, self.calibration = ensemble, calibration
        models, members = list(ensemble.members.values()), ensemble.entries.values()
        self.module = ensemble if len(models) > 1 else models[0]
        # Each member resamples to its own rate, so these only stand in for what an input lacks.
        self.corpus_fps = corpus_fps or next((m.fps for m in members if m.fps), None)
        layout = next((member.layout for member in members if member.layout), None)
        self.spec = DataSpec(ensemble.spec.glosses, layout=layout)
        self._feed(ensemble.pipeline[0]['members'])

    def _feed(self, members: Mapping[str, Mapping[str, Any]]) -> None:
        with mmaction_scope():
            self.inputs = MemberInputs(members)
        # Whatever the members' order, the input's first column decides the times.
        self.openers = sorted(self.inputs.openers, key=lambda o: MEDIA_COLUMNS.index(o.modality))

    def logits(self, batch: Batch) -> np.ndarray:
        """B×C of a single model, for some results of ``inputs``."""
        with no_gradients():
            return self.ensemble.logits(_collate(batch)['inputs'], len(batch))

    def classify(self, packed: dict[str, Any]) -> 'SignDataSample':
        """With ``pred_score``: each gloss's probability, if the clip is one of them."""
        if self.calibration is None:
            with no_gradients():
                return self.ensemble.test_step(_collate([packed]))[0]
        (scores,), (none,) = self.calibration.probabilities(self.logits([packed]))
        sample = packed['data_samples'].set_pred_score(scores).set_pred_label(int(scores.argmax()))
        sample.none_of_these = round(float(none), 4)
        return sample

    def check_spotting(self) -> None:
        if self.calibration is None:
            raise InputError(
                'To spot signs, a model must be able to say "none of these". Run `mmslr calibrate` '
                'on it, or use one from `mmslr enroll`.'
            )

    def _run(
        self, source: Source, cells: dict[str, Any], request: Request
    ) -> tuple['SignDataSample', Recording]:
        if not request.spot or request.glosses is not None or request.keep_features:
            return super()._run(source, cells, request)
        clip = self.describe(source, **cells)

        def open_span(start: float | None, end: float) -> Recording:
            if isinstance(source, Clip):
                return self.open(replace(clip, start=start, end=end), **cells)
            return self.open(source, **{**cells, 'start': start, 'end': end})

        result = new_sample()
        result.timed_glosses, recording = spot_signs(self, clip, open_span, request.sensitivity)
        recording.is_whole = recording.clip.start == clip.start
        recording.clip = replace(recording.clip, start=clip.start, end=clip.end)
        return result, recording

    def predict(self, recording: Recording, request: Request) -> 'SignDataSample':
        if request.glosses is not None or request.keep_features:
            raise InputError(NOT_FOR_SIGNS)
        packed = self.inputs({'clip': recording.clip, 'opened': recording.opened})
        shows_a_hand = packed['data_samples'].get('shows_a_hand', True)
        sample = self.classify(packed)
        span = round(recording.start, 3), round(float(recording.times[-1]), 3)
        sample.seconds = span[1] - span[0] if recording.in_seconds else None
        if not shows_a_hand:
            sample.reason, sample.none_of_these = NO_HAND, 1.0
            sample.candidates = sample.timed_glosses = ()
            return sample
        none, scores = sample.get('none_of_these', 0.0), scores_of(sample)
        sample.candidates = tuple(
            TimedGloss(self.spec.glosses[index], *span, round(float(scores[index]) * (1 - none), 4))
            for index in np.argsort(-scores, kind='stable')[: request.top_k]
        )
        sample.timed_glosses = sample.candidates if none <= request.sensitivity else ()
        return sample


def _collate(batch: Batch) -> dict[str, Any]:
    from mmengine.dataset import pseudo_collate

    return pseudo_collate(batch)
