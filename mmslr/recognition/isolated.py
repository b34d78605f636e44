"""Recognizing one sign, with a single model or an ensemble."""

from dataclasses import replace
from typing import Any

import numpy as np

from mmslr.decoding.calibration import Calibration
from mmslr.recognition.networks import Classifier
from mmslr.recognition.pipeline import Pipeline
from mmslr.recognition.recognizer import Recognizer, Recording, Request, Result, Source
from mmslr.recognition.spotting import no_signing, spot_signs
from mmslr.safety import InputError
from mmslr.structures import Clip, DataSpec
from mmslr.structures.frames import Frames
from mmslr.structures.glosses import TimedGloss
from mmslr.structures.manifest import MEDIA_COLUMNS

NOT_FOR_SIGNS = '--glosses and .npz need a continuous recognizer, and this is isolated.'
_USUAL_FPS = 30.0
LONGEST_SIGN = 8.0  # seconds, with the rest before and after it


class IsolatedRecognizer(Recognizer):
    """The likeliest glosses of a clip, best first.

    With a ``calibration``, a result also has ``none_of_these``, the chance that the clip shows
    none of the model's signs. Above the call's ``sensitivity``, it has ``candidates`` but no
    glosses. A clip in which nobody signs has neither, and a ``reason``.
    """

    reads_sentences = False

    def __init__(
        self,
        spec: DataSpec,
        corpus_fps: float | None,
        pipeline: Pipeline,
        network: Classifier,
        calibration: Calibration | None = None,
    ) -> None:
        self.spec, self.corpus_fps = spec, corpus_fps
        self.pipeline, self.network, self.calibration = pipeline, network, calibration
        # Whatever the order of an ensemble's members, the input's first column decides the times.
        self.openers = sorted(pipeline.openers, key=lambda o: MEDIA_COLUMNS.index(o.modality))

    def predict(self, recording: Recording, request: Request) -> Result:
        if request.glosses is not None or request.keep_features:
            raise InputError(NOT_FOR_SIGNS)
        inputs = self.pipeline(recording.clip, recording.opened)
        scores, none = self._classify(inputs.frames)
        start, end = round(recording.start, 3), round(float(recording.times[-1]), 3)
        result = Result(pred_score=scores, none_of_these=none, candidates=())
        result.seconds = end - start if recording.in_seconds else None
        if not inputs.shows_signing:
            return replace(result, reason=no_signing(self), none_of_these=1.0)

        confidences = scores.astype(float) * (1 - (none or 0))
        result.candidates = tuple(
            TimedGloss(self.spec.glosses[index], start, end, round(float(confidences[index]), 4))
            for index in np.argsort(-scores, kind='stable')[: request.top_k]
        )
        if none is None or none <= request.sensitivity:
            result.timed_glosses = result.candidates
        return result

    def check_spotting(self) -> None:
        if self.calibration is None:
            raise InputError(
                'To spot signs, a model must be able to say "none of these". Run `mmslr calibrate` '
                'on it, or use one from `mmslr enroll`.'
            )

    def _classify(self, frames: Frames) -> tuple[np.ndarray, float | None]:
        """Each gloss's probability if the clip is one of them, and the chance that it is none."""
        if self.calibration is None or self.network.logits is None:
            return self.network.scores(frames).astype(np.float32), None
        (scores,), (none,) = self.calibration.probabilities(self.network.logits([frames]))
        return scores.astype(np.float32), round(float(none), 4)

    def _run(
        self, source: Source, cells: dict[str, Any], request: Request
    ) -> tuple[Result, Recording]:
        clip = self.describe(source, **cells)
        may_spot = self.calibration is not None and not (clip.row and clip.gloss)
        spot = may_spot if request.spot is None else request.spot
        if not spot or request.glosses is not None or request.keep_features:
            return super()._run(source, cells, request)
        timeline = self.timeline(source, **cells)
        if timeline.fps is None and self.corpus_fps:
            # Bare frames are seldom slower than a video's, and one sign must not seem long.
            is_long = len(timeline) > LONGEST_SIGN * max(self.corpus_fps, _USUAL_FPS)
            timeline = timeline.at_rate(self.corpus_fps)
        else:
            is_long = timeline.fps is not None
        start, end = timeline.span(clip.start, clip.end)
        if not (request.spot or (is_long and end - start > LONGEST_SIGN)):
            return super()._run(source, cells, request)

        def open_span(start: float | None, end: float) -> Recording:
            if isinstance(source, Clip):
                return self.open(replace(clip, start=start, end=end), **cells)
            return self.open(source, **{**cells, 'start': start, 'end': end})

        result, recording = spot_signs(self, clip, timeline, open_span, request)
        recording.is_whole = recording.clip.start == clip.start
        recording.clip = replace(recording.clip, start=clip.start, end=clip.end)
        return result, recording
