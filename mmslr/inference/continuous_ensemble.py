"""Recognizing sentences with several models."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from mmslr.inference.continuous import ContinuousRecognizer
from mmslr.inference.pooling import Reader, predict_together
from mmslr.inference.recognizer import Recognizer, Request, Source
from mmslr.inference.recording import Recording
from mmslr.safety import InputError
from mmslr.structures.cells import MEDIA_COLUMNS

if TYPE_CHECKING:
    from torch import nn

    from mmslr.structures.data_sample import SignDataSample


class ContinuousEnsemble(Recognizer):
    """Each of its ``members`` reads a recording at its own rate, and their sentences are pooled."""

    reads_sentences = True

    def __init__(
        self, members: Sequence[ContinuousRecognizer], weights: Sequence[float], module: 'nn.Module'
    ) -> None:
        self.members, self.weights, self.module = members, weights, module
        self.spec = members[0].spec
        # An input with no rate of its own must last equally long for every member.
        self.corpus_fps = next((member.corpus_fps for member in members if member.corpus_fps), None)
        for member in members:
            member.corpus_fps = self.corpus_fps
        openers = {o.stream.name: o for member in members for o in member.openers}
        self.openers = sorted(openers.values(), key=lambda o: MEDIA_COLUMNS.index(o.modality))

    def check_live(self) -> None:
        raise InputError('An ensemble of continuous models reads files. Run one member live.')

    def predict(self, recording: Recording, request: Request) -> 'SignDataSample':
        return self._run(recording.clip, {}, request)[0]

    def _run(
        self, source: Source, cells: dict[str, Any], request: Request
    ) -> tuple['SignDataSample', Recording]:
        readers = []
        for camera in (source, *request.other_cameras):
            # Finding keypoints costs more than reading them, so members that can share them do.
            opened: dict[str, Recording] = {}
            for member, weight in zip(self.members, self.weights, strict=True):
                if (way := _way_of_opening(member)) not in opened:
                    opened[way] = member.open(camera, **cells)
                readers.append(Reader(member, opened[way], weight))
        return predict_together(readers, request), readers[0].recording


def _way_of_opening(member: ContinuousRecognizer) -> str:
    streams = [(o.stream.name, o.stream.settings, o.frame_multiple) for o in member.openers]
    return repr((streams, member.spec.fps, member.spec.layout))
