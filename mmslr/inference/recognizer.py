"""What every loaded model offers."""

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Union

import numpy as np

from mmslr.datasets.transforms.keypoints import NobodyFound
from mmslr.datasets.transforms.loading import OpenSignClip
from mmslr.inference.recording import Recording
from mmslr.media import Keypoints
from mmslr.safety import InputError
from mmslr.structures import Clip, DataSpec
from mmslr.structures.cells import MEDIA_COLUMNS

if TYPE_CHECKING:
    from torch import Tensor, nn

    from mmslr.structures.data_sample import SignDataSample

Source = Union[str, os.PathLike[str], np.ndarray, 'Tensor', Clip]
Sentence = str | Sequence[str]


@dataclass(frozen=True)
class Request:
    """What is asked of one recording. ``Recognizer.__call__`` describes the fields."""

    glosses: Sentence | None
    top_k: int
    keep_features: bool
    progress: bool
    spot: bool = False
    n_best: int = 0
    other_cameras: Sequence[Source] = ()
    sensitivity: float = 0.5


class Recognizer(ABC):
    """A trained model with its test pipeline.

    Attributes:
        module: The torch model in eval mode, or ``None`` for an ONNX file.
        spec: Its glosses, frame rate and keypoint layout.
        corpus_fps: The rate of its training clips, of whose frames it may take only some.
        openers: The step of its pipeline that opens each stream.
        reads_sentences: False if it takes each recording for one sign.
    """

    module: 'nn.Module | None'
    spec: DataSpec
    corpus_fps: float | None
    openers: Sequence[OpenSignClip]
    reads_sentences: bool

    @property
    def columns(self) -> list[str]:
        """What it reads, of ``video``, ``depth`` and ``pose``, in that order."""
        needed = {opener.stream.column for opener in self.openers}
        return [column for column in MEDIA_COLUMNS if column in needed]

    def __call__(
        self,
        source: Source | Sequence[Source],
        glosses: Any = None,
        *,
        min_confidence: float = 0.0,
        top_k: int = 5,
        keep_features: bool = False,
        progress: bool = False,
        spot: bool = False,
        n_best: int = 0,
        cameras: bool = False,
        sensitivity: float = 0.5,
        **cells: Any,
    ) -> Any:
        """The result of one recording, or a list of results for a list of them.

        Args:
            source: A manifest's ``Clip``, or the file, folder or array of the first of ``columns``.
                A keypoint model also takes a video, a folder of pictures or an array of frames.
            glosses: A known sentence to align instead, or one for each of a list of sources.
            top_k: How many rival glosses an isolated model gives.
            keep_features: A continuous model also returns T×D ``frame_features`` and S×C
                ``logits``, with their ``frame_times`` and ``step_times``.
            spot: A calibrated isolated model finds every occurrence of its signs, with its times.
            n_best: A continuous model also returns ``n_best``: up to this many sentences, best
                first, each with its ``glosses`` and ``score``.
            cameras: The sources are synchronized recordings of one utterance, and give one result.
            sensitivity: A calibrated isolated model gives a gloss where the chance of "none of
                these" is at most this. Higher gives fewer misses, and more false alarms.
            cells: Those of a manifest's row: ``depth`` and ``pose`` as files or arrays; ``fps``,
                the rate of a folder or of keypoints, and ``layout``, which win over a file's own,
                as that does over the model's; ``box`` as x, y, width and height; and ``start`` and
                ``end`` in seconds.

        Returns:
            ``pred_glosses``, and ``timed_glosses`` with a start, an end and a confidence each. An
            isolated model adds ``candidates``, its ``top_k`` likeliest even where it gives no
            gloss, and ``pred_score``, the probabilities of all of ``spec.glosses``. That is a
            tensor, so reading it loads torch.
        """
        check_sensitivity(sensitivity)
        if spot:
            self.check_spotting()
        if n_best or cameras:
            self.check_sentences()
        if n_best < 0 or (n_best and glosses is not None):
            raise InputError('--n-best takes a count above 0, and does not go with --glosses.')
        others: Sequence[Source] = ()
        if cameras:
            source, others = _split_cameras(source, cells)
        results = []
        for one, sentence in pair_with_glosses(source, glosses):
            options = top_k, keep_features, progress, spot, n_best, others, sensitivity
            result = self._recognize(one, cells, Request(sentence, *options))
            sure = [gloss for gloss in result.timed_glosses if gloss.confidence >= min_confidence]
            result.timed_glosses = tuple(sure)
            result.pred_glosses = tuple(gloss.gloss for gloss in sure)
            results.append(result)
        return results if is_batch(source) else results[0]

    @abstractmethod
    def predict(self, recording: Recording, request: Request) -> 'SignDataSample':
        """A sample with ``timed_glosses``."""

    def describe(self, source: Any, **cells: Any) -> Clip:
        """The manifest row that stands for a source. ``cells`` fill those that it leaves empty."""
        if isinstance(source, Clip):
            clip = source
        else:
            clip = Clip(os.fspath(source) if _is_path(source) else 'array')
            cells[self._column_for(source)] = source
        has_pictures = clip.video or cells.get('video') is not None
        for column in cells.keys() & set(MEDIA_COLUMNS):
            cells[column] = Path(cells[column]) if _is_path(cells[column]) else None
        given = {name: cell for name, cell in cells.items() if cell is not None}
        empty = [name for name in given if getattr(clip, name) in (None, '')]
        clip = replace(clip, **{name: given[name] for name in empty})
        if clip.box and (len(clip.box) != 4 or min(clip.box[2:]) < 1):
            raise InputError(f'{clip.box} is not a box. Give x y width height, in whole pixels.')
        if 'box' in given and self.columns == ['pose'] and not has_pictures:
            raise InputError('A box crops pictures, and this model reads keypoints. Leave it out.')
        if clip.start and clip.start < 0:
            raise InputError(f'The span cannot start at {clip.start:g} s. Give 0 or more.')
        return clip

    def open(self, source: Any, **cells: Any) -> Recording:
        """Every stream that the model reads of a source."""
        clip, given = self.describe(source, **cells), dict(cells)
        if not isinstance(source, Clip):
            given[self._column_for(source)] = source
        arrays = {name: np.asarray(given[name]) for name in MEDIA_COLUMNS if _is_array(given, name)}
        present = {name for name in MEDIA_COLUMNS if getattr(clip, name) or name in arrays}
        streams = [opener.stream for opener in self.openers]
        missing = sorted({s.column for s in streams if present.isdisjoint(s.columns)})
        if missing and len(self.columns) > 1:
            raise InputError(
                f'the model also reads {" and ".join(missing)}. Give a manifest that has the '
                f'columns {", ".join(self.columns)}.'
            )
        return Recording(clip, self.openers, arrays, self.spec, self.corpus_fps)

    def _column_for(self, source: Any) -> str:
        """A keypoint model's source may be a video."""
        first = next(o.stream for o in self.openers if o.stream.column == self.columns[0])
        return first.column_for(source)

    def check_spotting(self) -> None:
        raise InputError('This model reads sentences, and times every gloss. Leave out --spot.')

    def check_sentences(self) -> None:
        if not self.reads_sentences:
            raise InputError('--n-best and --cameras need a model that reads sentences.')

    def check_live(self) -> None:
        """Raise an ``InputError`` if it cannot take frames as they come."""
        if not self.reads_sentences:
            self.check_spotting()

    def _run(
        self, source: Source, cells: dict[str, Any], request: Request
    ) -> tuple['SignDataSample', Recording]:
        recording = self.open(source, **cells)
        return self.predict(recording, request), recording

    def _recognize(
        self, source: Source, cells: dict[str, Any], request: Request
    ) -> 'SignDataSample':
        clip = self.describe(source, **cells)
        file = getattr(clip, self.columns[0]) or clip.video
        name = str(file or clip.id) if isinstance(source, Clip) else clip.id
        try:
            result, recording = self._run(source, cells, request)
        except InputError as error:
            if not file or str(file) in str(error):
                raise
            kind = NobodyFound if isinstance(error, NobodyFound) else InputError
            raise kind(f'{name}: {error}') from error
        result.set_metainfo({'video': name})
        result.clip, result.in_seconds = recording.clip, recording.in_seconds
        if not file:
            result.media = recording.media
        points = recording.opened.get('pose')
        if isinstance(points, Keypoints) and recording.is_whole:
            result.keypoints = points
        return result


def check_sensitivity(sensitivity: float) -> None:
    if not 0 <= sensitivity <= 1:
        raise InputError(f'The sensitivity is a number from 0 to 1, not {sensitivity}.')


def is_batch(source: object) -> bool:
    return isinstance(source, list | tuple) or getattr(source, 'ndim', 0) == 5


def _split_cameras(sources: Any, cells: dict[str, Any]) -> tuple[Source, Sequence[Source]]:
    """The first camera, whose name and clock the result has, and the others."""
    if not is_batch(sources) or not len(sources):
        raise InputError('With cameras=True, give a list that has a recording from each camera.')
    if own := [name for name in ('box', *MEDIA_COLUMNS) if cells.get(name) is not None]:
        raise InputError(f"Each camera has its own {own[0]}. Give it in a manifest's rows.")
    return sources[0], list(sources[1:])


def pair_with_glosses(source: Any, sentences: Any) -> list[tuple[Source, Sentence | None]]:
    if not is_batch(source):
        return [(source, sentences)]
    if sentences is None:
        sentences = [None] * len(source)
    if isinstance(sentences, str) or len(sentences) != len(source):
        raise InputError(f'Give one sentence of glosses for each of the {len(source)} videos.')
    return list(zip(source, sentences, strict=True))


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def _is_array(cells: dict[str, Any], column: str) -> bool:
    return not isinstance(cells.get(column), str | os.PathLike | Clip | None)
