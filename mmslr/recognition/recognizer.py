"""What every loaded model offers: it opens a source as a ``Recording``, and gives a ``Result``."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Union

import numpy as np

from mmslr.media import FrameSource, Keypoints
from mmslr.media.frames import SequentialFrames
from mmslr.media.live import is_address, source_name
from mmslr.recognition.framing import reframed
from mmslr.recognition.pipeline import Inputs, Pipeline
from mmslr.recognition.steps.loading import OpenSignClip, tell_assumed_rate
from mmslr.recognition.streams import Media, Stream
from mmslr.safety import InputError
from mmslr.safety.errors import NobodyFound
from mmslr.safety.workers import report_position
from mmslr.structures import Clip, DataSpec, Timeline
from mmslr.structures.glosses import ScoredSentence, TimedGloss
from mmslr.structures.manifest import MEDIA_COLUMNS

if TYPE_CHECKING:
    from torch import Tensor, nn


Source = Union[str, os.PathLike[str], np.ndarray, 'Tensor', Clip]
Sentence = str | Sequence[str]


class Recording:
    """The open streams of a file, a folder or an array. The first decides the times.

    Attributes:
        opened: Each stream by its name.
        media: The first stream.
        start: When the span starts, on the recording's own clock.
        times: When each frame at the model's rate starts, and when the last one ends.
        in_seconds: False if neither the input nor the model has a rate, so ``times`` counts frames.
        is_whole: False if only the last stretch of the clip is open.
    """

    is_whole = True

    def __init__(
        self,
        clip: Clip,
        openers: Sequence[OpenSignClip],
        arrays: Mapping[str, np.ndarray],
        spec: DataSpec,
        corpus_fps: float | None,
    ) -> None:
        self._block_frames = max(opener.stream.block_frames for opener in openers)
        self.opened: dict[str, Media] = {}
        usual_fps = corpus_fps
        window = None
        if spec.framing:
            timed = replace(clip, fps=clip.fps or corpus_fps)
            window = reframed(timed, spec.framing, arrays.get('video')).window
        clip = replace(clip, window=window)
        for opener in openers:
            opener.stream.expect_own_files(spec.layout)
            media = _open(opener, clip, arrays)
            if media.timeline.fps is None and usual_fps:
                # The default rate is set only now, since a clip's rate overrides its file's own.
                media = _open(opener, replace(clip, fps=usual_fps), arrays)
                # A photo has no rate to get wrong.
                if not self.opened and len(media.timeline) > 1:
                    tell_assumed_rate(usual_fps)
            if not self.opened:
                self.media, usual_fps = media, media.timeline.fps
            self.opened[opener.stream.name] = media
        timeline, rate = self.media.timeline, spec.fps
        # With its rate and layout, the clip alone is enough to open the recording again.
        layout = clip.layout or str(getattr(self.media, 'layout', ''))
        self.clip = replace(clip, fps=timeline.fps, layout=layout)
        self._indices = openers[0].whole_groups(timeline.select(clip.start, clip.end, rate))
        self.in_seconds = timeline.fps is not None
        self.start, end = timeline.span(clip.start, clip.end)
        starts = timeline.times[self._indices]
        if rate:
            starts = self.start + np.arange(len(starts)) / rate
        self.times = np.append(starts, end)

    def __len__(self) -> int:
        return len(self._indices)

    def seconds(self, frames: np.ndarray) -> np.ndarray:
        """The times of fractional frame numbers."""
        return np.interp(frames, np.arange(len(self.times)), self.times)

    def blocks(
        self, pipeline: Pipeline, whole: bool = False, span: tuple[int, int] | None = None
    ) -> Iterator[tuple[Inputs, int]]:
        """The frames in order, through a test pipeline, with how many each block stands for.

        ``span`` is a first frame and a stop.
        """
        media, wanted = self.media, np.arange(*span or (0, len(self)))
        if isinstance(media, FrameSource):
            media = SequentialFrames(media, self._indices[wanted])
        count = 1 if whole else -(-len(wanted) // self._block_frames)
        for positions in np.array_split(wanted, count):
            block = {'media': media, 'frame_inds': self._indices[positions], 'positions': positions}
            yield pipeline(self.clip, self.opened, **block), len(positions)
            report_position(self.times[positions[-1]])


@dataclass
class Result:
    """What was recognized in one recording. A field is ``None`` where it does not apply.

    Attributes:
        timed_glosses: Each with its start, end and confidence. Those of one isolated sign are
            rivals for the same span, best first.
        video, clip: The recording's name, and the manifest row that stands for it.
        in_seconds: False if neither the input nor the model has a rate, so times count frames.
        candidates: An isolated model's ``top_k`` likeliest glosses, even if it accepts none.
        pred_score: The probability of each of ``spec.glosses``, given that the sign is one of them.
        none_of_these: From a calibrated model, the chance that the sign is none of them.
        reason: Why an isolated model has no candidates, or has spotted no sign.
        seconds: How long the isolated sign's clip lasts.
        n_best: The likeliest sentences, best first.
        frame_features, frame_times, logits, step_times, vocabulary: With ``keep_features``: T×D
            features and S×C logits, when each row starts, and the glosses of classes 1 and up.
        media, keypoints: What an overlay draws: frames that have no file, and the signer's points.
    """

    timed_glosses: tuple[TimedGloss, ...] = ()
    video: str = ''
    clip: Clip = field(default_factory=lambda: Clip(''))
    in_seconds: bool = True

    candidates: tuple[TimedGloss, ...] | None = None
    pred_score: np.ndarray | None = None
    none_of_these: float | None = None
    reason: str | None = None
    seconds: float | None = None

    n_best: tuple[ScoredSentence, ...] | None = None
    frame_features: np.ndarray | None = None
    frame_times: np.ndarray | None = None
    logits: np.ndarray | None = None
    step_times: np.ndarray | None = None
    vocabulary: tuple[str, ...] | None = None

    media: Media | None = field(default=None, repr=False)
    keypoints: Keypoints | None = field(default=None, repr=False)

    @property
    def pred_glosses(self) -> tuple[str, ...]:
        return tuple(gloss.gloss for gloss in self.timed_glosses)


@dataclass(frozen=True)
class Request:
    """What is asked of one recording. ``Recognizer.__call__`` describes the fields."""

    glosses: Sentence | None
    top_k: int
    keep_features: bool
    progress: bool
    spot: bool | None = None
    n_best: int = 0
    other_cameras: Sequence[Source] = ()
    sensitivity: float = 0.5


class Recognizer(ABC):
    """A trained model with its test pipeline.

    Attributes:
        load_module: Gives ``module``.
        spec: Its glosses, frame rate and keypoint layout.
        corpus_fps: The frame rate of its training clips, before it skips any frames.
        openers: The step of its pipeline that opens each stream.
        reads_sentences: False if it takes each recording for one sign.
    """

    load_module: Callable[[], 'nn.Module'] | None = None
    spec: DataSpec
    corpus_fps: float | None
    openers: Sequence[OpenSignClip]
    reads_sentences: bool

    @cached_property
    def module(self) -> 'nn.Module | None':
        """The torch model in eval mode, or ``None`` for an ONNX file."""
        return self.load_module() if self.load_module else None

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
        spot: bool | None = None,
        n_best: int = 0,
        cameras: bool = False,
        sensitivity: float = 0.5,
        **cells: Any,
    ) -> Any:
        """The ``Result`` of one recording, or a list of results for a list of them.

        Args:
            source: A manifest's ``Clip``, or the file, folder or array of the first of ``columns``.
                A keypoint model also takes a video, a folder of pictures or an array of frames.
            glosses: A known sentence to align instead, or one for each of a list of sources.
            top_k: How many rival glosses an isolated model gives.
            keep_features: A continuous model also returns T×D ``frame_features`` and S×C
                ``logits``, with their ``frame_times`` and ``step_times``.
            progress: Show how far a long recording has come. To spot signs in a video, its
                keypoints are then found on all cores.
            spot: A calibrated isolated model finds every occurrence of its signs, with its times.
                By default it does so in more than 8 seconds, except in a manifest's labelled row.
            n_best: A continuous model also returns ``n_best``: up to this many sentences, best
                first, each with its ``glosses`` and ``score``.
            cameras: The sources are synchronized recordings of one utterance, and give one result.
            sensitivity: A calibrated isolated model gives a gloss where the chance of "none of
                these" is at most this. Higher gives fewer misses, and more false alarms.
            cells: The cells of a manifest's row: ``depth`` and ``pose`` as files or arrays; ``box``
                as x, y, width and height; ``start`` and ``end`` in seconds; and the ``fps`` and
                ``layout`` of a folder or of keypoints. The last two override a file's own, which
                override the model's.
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
            request = Request(
                sentence, top_k, keep_features, progress, spot, n_best, others, sensitivity
            )
            result = self._recognize(one, cells, request)
            sure = [gloss for gloss in result.timed_glosses if gloss.confidence >= min_confidence]
            result.timed_glosses = tuple(sure)
            results.append(result)
        return results if is_batch(source) else results[0]

    @abstractmethod
    def predict(self, recording: Recording, request: Request) -> Result:
        """Run the network and the decoder on an open recording."""

    def describe(self, source: Any, **cells: Any) -> Clip:
        """The manifest row that stands for a source. ``cells`` fill those that it leaves empty."""
        if isinstance(source, str) and is_address(source):
            raise InputError(
                f'{source_name(source)} is a stream, and no file. Read it with --live.'
            )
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
        """Open every stream of a source that the model reads."""
        clip, arrays = self._clip_and_arrays(source, cells)
        return Recording(clip, self.openers, arrays, self.spec, self.corpus_fps)

    def timeline(self, source: Any, **cells: Any) -> Timeline:
        """When a source's frames are shown. No keypoints are found for this."""
        clip, arrays = self._clip_and_arrays(source, cells)
        stream = self.openers[0].stream
        stream.expect_own_files(self.spec.layout)
        return stream.timeline(clip, _array_for(stream, clip, arrays))

    def _clip_and_arrays(
        self, source: Any, cells: Mapping[str, Any]
    ) -> tuple[Clip, dict[str, np.ndarray]]:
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
        return clip, arrays

    def _column_for(self, source: Any) -> str:
        """The manifest column that a source fills. For a keypoint model it may be ``video``."""
        first = next(o.stream for o in self.openers if o.stream.column == self.columns[0])
        return first.column_for(source)

    def forget_framing(self) -> None:
        """From now on, read each video as it was filmed, wherever the signer stands."""
        self.spec = replace(self.spec, framing=None)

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
    ) -> tuple[Result, Recording]:
        recording = self.open(source, **cells)
        return self.predict(recording, request), recording

    def _recognize(self, source: Source, cells: dict[str, Any], request: Request) -> Result:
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
        result.video, result.clip, result.in_seconds = name, recording.clip, recording.in_seconds
        if not file:
            result.media = recording.media
        points = recording.opened.get('pose')
        if isinstance(points, Keypoints) and recording.is_whole:
            result.keypoints = points
        return result


def _open(opener: OpenSignClip, clip: Clip, arrays: Mapping[str, np.ndarray]) -> Media:
    array = _array_for(opener.stream, clip, arrays)
    return opener.open(clip) if array is None else opener.stream.open(clip, array)


def _array_for(stream: Stream, clip: Clip, arrays: Mapping[str, np.ndarray]) -> np.ndarray | None:
    """The array that a stream reads, or ``None`` if it reads a file."""
    for column in stream.columns:
        if column in arrays or getattr(clip, column):
            return arrays.get(column)
    return None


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
