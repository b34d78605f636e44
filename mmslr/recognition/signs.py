"""A file of enrolled signs, open for use: practising a sign, and looking one up."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from mmslr.recognition.encoder import Encoder
from mmslr.recognition.gallery import Doubt, Example, Gallery
from mmslr.recognition.isolated import IsolatedRecognizer
from mmslr.recognition.practice import differences
from mmslr.recognition.recognizer import Request, Result, Source, check_sensitivity
from mmslr.safety import InputError
from mmslr.structures.text import normal_text

NO_RAISED_HAND = 'No raised hand was seen. Keep the hands in view, and record again.'
# A feature that differs by more than this spoils an attempt, even if the sign is recognized.
# The recognizer alone would pass most attempts that have one feature wrong.
_MOST_DIFFERENCE = 1.7


@dataclass(frozen=True)
class Verdict:
    """How an attempt at a sign compares with the sign's examples.

    Attributes:
        gloss: The sign that was attempted.
        matched: It was recognized as that sign, and none of its features differs by much.
        recognized_as: The enrolled sign that it was recognized as, if any.
        differences: For ``handshape``, ``place`` and ``movement``. Two people who make the same
            sign differ by about 1. It is empty if the examples kept no keypoints.
        differs_most: If it did not match, the feature with the largest difference.
    """

    gloss: str
    matched: bool
    recognized_as: str | None
    differences: dict[str, float]
    differs_most: str | None


class Entry(NamedTuple):
    """A sign that an attempt may show, and its example that is most like the attempt."""

    gloss: str
    confidence: float
    example: Example


class EnrolledSigns:
    """The ``examples`` of a file, their ``encoder``, and the ``model`` that they make, if any."""

    def __init__(
        self, examples: Sequence[Example], encoder: Encoder, model: IsolatedRecognizer | None
    ) -> None:
        self.examples, self.encoder, self.model = examples, encoder, model
        self.by_id = {example.id: example for example in examples}

    @cached_property
    def doubts(self) -> dict[str, Doubt]:
        """By each example's id."""
        gallery, config = Gallery(list(self.by_id.values())), self.encoder.checkpoint.config
        if 'enrolling' in config or not (self.model and self.model.calibration):
            doubts = gallery.doubts()
        else:
            # This encoder's threshold was fitted on the examples.
            scale = config['model']['cls_head']['scale']
            doubts = gallery.doubts(self.model.calibration.none_logit / scale)
        return dict(zip(self.by_id, doubts, strict=True))

    def examples_of(self, gloss: str) -> list[Example]:
        return [example for example in self.examples if example.gloss == gloss]

    def nearest(self, attempt: Example, gloss: str) -> Example:
        return max(self.examples_of(gloss), key=lambda one: float(one.vector @ attempt.vector))

    def spelling(self, typed: str) -> str:
        """The enrolled gloss that differs from ``typed`` in capitals alone, or else ``typed``."""
        typed, glosses = normal_text(typed), {example.gloss for example in self.examples}
        alike = sorted(gloss for gloss in glosses if gloss.casefold() == typed.casefold())
        if typed in glosses or not alike:
            return typed
        if len(alike) > 1:
            raise InputError(f'"{typed}" could be {" or ".join(alike)}. Type its capitals too.')
        return alike[0]

    def check(self, gloss: str, source: Source, sensitivity: float = 0.5, **cells: Any) -> Verdict:
        gloss = self.spelling(gloss)
        if not (examples := self.examples_of(gloss)):
            raise InputError(f'No sign "{gloss}" is enrolled. Check its spelling.')
        attempt, result = self._read(source, 1, sensitivity, cells)
        recognized = result.pred_glosses[0] if result.pred_glosses else None
        kept = [example.keypoints for example in examples if example.keypoints is not None]
        found = {}
        if kept and attempt.keypoints is not None:
            found = differences(attempt.keypoints, kept)
        matched = recognized == gloss and max(found.values(), default=0) <= _MOST_DIFFERENCE
        largest = None if matched else max(found, key=found.__getitem__, default=None)
        return Verdict(gloss, matched, recognized, found, largest)

    def look_up(self, source: Source, top_k: int = 5, **cells: Any) -> tuple[list[Entry], float]:
        """The likeliest signs, best first, and the chance that it is none of the enrolled ones."""
        attempt, result = self._read(source, top_k, 0.5, cells)
        entries = [
            Entry(candidate.gloss, candidate.confidence, self.nearest(attempt, candidate.gloss))
            for candidate in result.candidates or ()
        ]
        return entries, result.none_of_these or 0.0

    def _read(
        self, source: Source, top_k: int, sensitivity: float, cells: dict[str, Any]
    ) -> tuple[Example, Result]:
        """One sign as the encoder sees it, and what the model makes of it."""
        check_sensitivity(sensitivity)
        if self.model is None:
            raise InputError('No sign is enrolled yet. Teach one first.')
        recording = self.model.open(source, **cells)
        inputs = self.model.pipeline(recording.clip, recording.opened)
        frames = inputs.frames if inputs.shows_signing else None
        [attempt] = self.encoder.encode([recording.clip], [frames])
        if attempt is None:
            raise InputError(NO_RAISED_HAND)
        request = Request(None, top_k, keep_features=False, progress=False, sensitivity=sensitivity)
        return attempt, self.model.predict(recording, request)
