"""The inputs of a model, each by name: read from a file, or computed from one when needed."""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import nullcontext, suppress
from functools import partial
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from mmslr.media import (
    ArrayFrames,
    FrameSource,
    Keypoints,
    array_keypoints,
    open_frames,
    read_keypoints,
)
from mmslr.media.footage import Footage
from mmslr.media.keypoint_files import evident_layout
from mmslr.pose.components import build_component, decisive_settings
from mmslr.pose.estimators import Follower, PoseEstimator
from mmslr.pose.keypoints import (
    BODY_LAYOUT,
    FIT_VERSION,
    PIXEL_LAYOUT,
    find_keypoints,
    lift_keypoints,
)
from mmslr.pose.recovery import BodyRecovery, RigFit
from mmslr.pose.span_jobs import run_over_spans
from mmslr.safety import InputError
from mmslr.safety.cache import CacheEntry, remembered_digest
from mmslr.safety.errors import MAX_CLIP_FRAMES, NobodyFound
from mmslr.safety.notices import tracked
from mmslr.safety.outputs import locked
from mmslr.safety.workers import Shard, own_cores, run_jobs
from mmslr.structures import Clip, Layout, Timeline
from mmslr.structures.layouts import SHOULDERS, known_joints
from mmslr.structures.text import list_files

Media = FrameSource | Keypoints

_BAD_ARRAY_FILE = (OSError, ValueError, TypeError, SyntaxError, OverflowError, TokenError)

# A worker takes seconds to start, which fewer clips do not repay.
_CLIPS_WORTH_A_WORKER = 8
_IDS_TO_NAME = 20


class Stream(ABC):
    """One input of a model.

    To compute one, subclass ``PictureStream`` or ``KeypointStream`` and override ``open``.

    Attributes:
        name: What a model with several streams calls this one.
        column: The manifest's column that it comes from. By default that is its name.
        columns: Every column that it can come from, the preferred one first.
        settings: What tells it from another stream of the same name.
        key: Where a pipeline's transforms keep its frames.
        block_frames: How many frames of a long recording pass through a pipeline at a time.
    """

    key: str
    block_frames: int
    settings: Any = None

    def __init__(self, name: str, column: str | None = None) -> None:
        self.name = name
        self.column = column or name
        self.columns: tuple[str, ...] = (self.column,)

    @abstractmethod
    def open(self, clip: Clip, array: np.ndarray | None = None) -> Media:
        """The whole recording, from the file in its column, or from an array in its place."""

    @abstractmethod
    def example(self, frames: int, layout: str | None) -> np.ndarray:
        """Random frames of this stream's shape and type, to trace a model with."""

    @abstractmethod
    def expect_own_files(self, model_layout: str | None) -> None:
        """Prepare to open a user's own recordings, in place of the training corpus."""

    def expect_layout(self, model_layout: str | None) -> None:  # noqa: B027
        """Tell the stream which keypoint layout the model reads, once that is known."""

    def timeline(self, clip: Clip, array: np.ndarray | None = None) -> Timeline:
        """The whole recording's, even if ``open`` computes only the clip's span."""
        return self.open(clip, array).timeline

    def prepare(self, clips: Sequence[Clip]) -> None:  # noqa: B027
        """Do now whatever makes these clips slow to open."""

    def prepare_spans(self, clips: Sequence[Clip]) -> None:  # noqa: B027
        """As ``prepare``, for a few long spans. A fault is left for ``open`` to report."""

    def column_for(self, source: Any) -> str:
        """Which of its columns a user's file, folder or array stands for."""
        return self.column

    def source_column(self, clip: Clip) -> str:
        """Which of its columns it reads in this row."""
        return self.column

    def path(self, clip: Clip) -> Path:
        if (path := getattr(clip, self.source_column(clip))) is None:
            raise InputError(f'the model reads {self.column}, and this clip has none.')
        return path


class PictureStream(Stream):
    key = 'imgs'
    block_frames = 128

    def __init__(self, name: str, column: str | None = None, reader: str = 'pyav') -> None:
        super().__init__(name, column)
        self.reader = reader

    def open(self, clip: Clip, array: np.ndarray | None = None) -> Media:
        if array is None:
            path = self.path(clip)
            if path.suffix.lower() != '.npy' or not path.is_file():
                return open_frames(path, self.reader, clip.fps)
            try:
                array = np.asarray(np.lib.format.open_memmap(path, mode='r'))
            except _BAD_ARRAY_FILE as error:
                raise InputError(f'not an array of frames ({error}). Use numpy.save.') from error
        frames: Any = array
        # T×H×3 is more likely one colour picture than a grey video three pixels wide.
        if frames.ndim == 3 and frames.shape[2] > 4:
            frames = frames[..., None]
        if frames.shape[3:] == (1,):
            frames = np.broadcast_to(frames, (*frames.shape[:3], 3))
        return ArrayFrames(frames, clip.fps)

    def expect_own_files(self, model_layout: str | None) -> None:
        # Only this reader is exact on any video.
        self.reader = 'pyav'

    def example(self, frames: int, layout: str | None) -> np.ndarray:
        return np.random.default_rng(0).integers(256, size=(frames, 256, 256, 3), dtype=np.uint8)


class KeypointStream(Stream):
    key = 'keypoint'
    # Keypoints are small, and are normalised over all that the pipeline sees at once.
    block_frames = MAX_CLIP_FRAMES
    # The layout assumed for an array that states none. A corpus must state its own.
    model_layout = ''

    def open(self, clip: Clip, array: np.ndarray | None = None) -> Keypoints:
        if array is None:
            path = self.path(clip)
            return read_keypoints(path, clip.layout, clip.fps, default_layout=self.model_layout)
        layout = clip.layout or evident_layout(array) or self.model_layout
        return array_keypoints(array, layout, clip.fps)

    def receive(self, seen: Keypoints) -> Keypoints:
        """This stream, from recent live keypoints. A subclass computes it in ``open``."""
        return self.open(Clip('live', fps=seen.timeline.fps, layout=str(seen.layout)), seen.points)

    def expect_own_files(self, model_layout: str | None) -> None:
        self.model_layout = model_layout or ''
        self.expect_layout(model_layout)

    def example(self, frames: int, layout: str | None) -> np.ndarray:
        named = Layout.parse(layout or '')
        shape = (frames, named.joints or 0, len(named.channels))
        return np.random.default_rng(0).random(shape, np.float32)


class EstimatedKeypoints(KeypointStream):
    """The stream ``pose``, from a row's ``pose`` file or else from its video.

    A video's keypoints are found once, and cached by the video's content.

    Args:
        estimator: The config of a ``PoseEstimator``. With none, it is ``LiteRTEstimator``, and
            videos are fitted by ``RigFit`` if the model reads z.
        fit: The config of a ``BodyRecovery``, which makes the points a 3D body in metres. Files
            with no z, or with MediaPipe's guess of it, are then lifted by ``RigFit``.
        rate: Look at this many frames a second or more, and interpolate the others. By default
            it looks at every frame.
        depth: With no ``fit``, keep the estimator's own z of a video's points.
    """

    def __init__(
        self,
        estimator: Mapping[str, Any] | None = None,
        fit: Mapping[str, Any] | None = None,
        rate: float | None = None,
        depth: bool = False,
    ) -> None:
        super().__init__('pose')
        if rate is not None and not (isinstance(rate, int | float) and rate > 0):
            raise InputError(f'The rate of EstimatedKeypoints is above 0, not {rate!r}.')
        self.columns = ('pose', 'video')
        self.settings = {'estimator': estimator, 'fit': fit, 'rate': rate}
        self._lifts, self._rate, self.depth = bool(fit), rate, depth
        self._refused_layout = ''
        self.estimator = build_component(estimator or 'LiteRTEstimator', PoseEstimator)
        self.fit = build_component(fit, BodyRecovery) if fit else None

    def expect_layout(self, model_layout: str | None) -> None:
        layout = Layout.parse(model_layout or PIXEL_LAYOUT)
        if known_joints(layout) is None:
            self._refused_layout = str(layout)
        if layout.dimensions == 3 and not (self.fit or self.depth or self.settings['estimator']):
            self.fit = build_component('RigFit', BodyRecovery)

    def column_for(self, source: Any) -> str:
        return video_or_pose(source)

    def source_column(self, clip: Clip) -> str:
        if clip.video and clip.pose and self._lifts:
            # The video gives what recognition will see, and a lifted file does not.
            layout = Layout.parse(clip.layout or BODY_LAYOUT)
            return 'pose' if has_true_depth(layout, clip.pose) else 'video'
        return 'video' if clip.video and not clip.pose else 'pose'

    def prepare(self, clips: Sequence[Clip]) -> None:
        """Estimate or lift whatever the cache lacks, on all of this process's cores."""
        wanted = [clip for clip in clips if self._lifts or self.source_column(clip) == 'video']
        missing = [clip for clip in wanted if not self._is_ready(clip)]
        if not missing:
            return
        if any(self.source_column(clip) == 'video' for clip in missing):
            self._refuse_unknown_points()
            self.estimator.fetch_model_files()
        # Each rank starts at a share of its own, and then finds the others' shares done.
        shard = Shard.of_launcher()
        start = shard.index * len(missing) // shard.count
        jobs = [partial(self._fill_cache, clip) for clip in missing[start:] + missing[:start]]
        workers = min(own_cores(), len(jobs) // _CLIPS_WORTH_A_WORKER)
        outcomes = run_jobs(jobs, workers)
        if shard.index == 0:
            outcomes = tracked(outcomes, 'Finding keypoints', len(jobs))
        if empty := sorted((clip for clip in outcomes if clip), key=lambda clip: clip.row or 0):
            raise NobodyFound(
                f'{empty[0].where}: nobody was found in this clip. Give it a box, or leave it out. '
                f'{len(empty)} of {len(clips)} clips show nobody: '
                f'{", ".join(clip.id for clip in empty[:_IDS_TO_NAME])}.'
            )

    def prepare_spans(self, clips: Sequence[Clip]) -> None:
        filmed = [clip for clip in clips if self.source_column(clip) == 'video']
        if missing := [clip for clip in filmed if not self._is_ready(clip)]:
            self._refuse_unknown_points()
            self.estimator.fetch_model_files()
        jobs = [partial(self._fill_cache, clip) for clip in missing]
        spans = [self.timeline(clip).span(clip.start, clip.end) for clip in missing]
        with suppress(InputError):
            list(run_over_spans('Finding keypoints', jobs, spans))

    def open(self, clip: Clip, array: np.ndarray | None = None) -> Keypoints:
        if array is not None and self.column_for(array) == 'video':
            return self._estimate(clip, video_footage(clip, array))
        if array is not None or self.source_column(clip) == 'pose':
            saved = super().open(clip, array)
            if not self._needs_lifting(saved, clip.pose):
                return saved
            if array is not None:
                return lift_keypoints(clip, saved)
        entry = self._cache_entry(clip)
        return _read_cache(entry) or self._find_and_cache(clip, entry)

    def peek(self, clip: Clip) -> Keypoints:
        """As ``open``, but a video's keypoints are not added to the cache."""
        if self.source_column(clip) == 'pose':
            return self.open(clip)
        return _read_cache(self._cache_entry(clip)) or self._estimate(clip, Footage.of(clip))

    def skim(self, clip: Clip, footage: Footage) -> Keypoints:
        """The body and the hands in just these frames of a clip's video. They are not cached."""
        self._refuse_unknown_points()
        # A fit needs the face too.
        return find_keypoints(
            clip, footage, self.estimator, self.fit, None, self.depth, not self.fit
        )

    def timeline(self, clip: Clip, array: np.ndarray | None = None) -> Timeline:
        column = self.source_column(clip) if array is None else self.column_for(array)
        if column == 'video':
            return PictureStream('video').timeline(clip, array)
        return super().open(clip, array).timeline

    def receive(self, seen: Keypoints) -> Keypoints:
        return lift_keypoints(Clip('live'), seen) if self._needs_lifting(seen, None) else seen

    def follow(self) -> Follower:
        """What finds the landmarks in each picture of a live stream."""
        self._refuse_unknown_points()
        if not isinstance(self.fit, RigFit | None):
            raise InputError(
                f'{type(self.fit).__name__} needs a whole clip to find the body. Record a video, '
                'and recognize that.'
            )
        return self.estimator.follow()

    def _is_ready(self, clip: Clip) -> bool:
        if self.source_column(clip) == 'pose':
            # A file's own fault is reported with its row, when it is opened.
            with suppress(InputError):
                if self._needs_lifting(super().open(clip), clip.pose):
                    return self._cache_entry(clip).touch()
            return True
        return self._cache_entry(clip).touch()

    def _fill_cache(self, clip: Clip) -> Clip | None:
        """Returns the clip if it shows nobody."""
        try:
            entry = self._cache_entry(clip)
            # Of the ranks that come to one clip, the first finds its keypoints and the others wait.
            with locked(entry.path) if Shard.of_launcher().count > 1 else nullcontext():
                if entry.touch() or self._find_and_cache(clip, entry).points[..., -1].any():
                    return None
        except InputError as error:
            raise InputError(f'{clip.where}: {error}') from error
        return clip

    def _find_and_cache(self, clip: Clip, entry: CacheEntry) -> Keypoints:
        """A clip that shows nobody is not cached, so that every run says so."""
        if self.source_column(clip) == 'video':
            found = self._estimate(clip, Footage.of(clip))
        else:
            found = lift_keypoints(clip, super().open(clip))
        if self._cache_entry(clip).path != entry.path:
            raise InputError(f'{self.path(clip)} changed while it was read. Run this again.')
        if found.points[..., -1].any():
            _write_cache(entry, found)
        return found

    def _estimate(self, clip: Clip, footage: Footage) -> Keypoints:
        self._refuse_unknown_points()
        return find_keypoints(clip, footage, self.estimator, self.fit, self._rate, self.depth)

    def _refuse_unknown_points(self) -> None:
        if self._refused_layout:
            raise InputError(
                f'the model reads {self._refused_layout}, which no estimator finds in a video. '
                'Give it keypoints like those that it was trained on.'
            )

    def _needs_lifting(self, saved: Keypoints, path: Path | None) -> bool:
        has_body = set(SHOULDERS) <= set(saved.joints or known_joints(saved.layout) or ())
        return self._lifts and has_body and not has_true_depth(saved.layout, path)

    def _cache_entry(self, clip: Clip) -> CacheEntry:
        path = self.path(clip)
        row: list[object] = [clip.start, clip.end, clip.pixel_aspect]
        if self.source_column(clip) == 'video':
            parts = {'estimator': self.estimator} | ({'fit': self.fit} if self.fit else {})
            others = self.fit.inputs(clip) if self.fit else []
            row += [clip.box, clip.fps if path.is_dir() else None, self._rate, self.depth]
            facts: list[object] = [decisive_settings(parts), *map(remembered_digest, others)]
        else:
            facts = [clip.layout, clip.fps, self.model_layout]
        return CacheEntry('keypoints', [FIT_VERSION, remembered_digest(path), row, facts])


def video_footage(clip: Clip, array: np.ndarray | None = None) -> Footage:
    """A row's span and box, of any video that a picture model can read."""
    frames = PictureStream('video').open(clip, array)
    assert isinstance(frames, FrameSource)
    return Footage.of(clip, frames)


def video_or_pose(source: Any) -> str:
    """The manifest's column for a file, a folder or an array that a keypoint model is given."""
    if not isinstance(source, str | os.PathLike):
        frames = np.asarray(source)
        return 'video' if frames.dtype == np.uint8 and frames.ndim == 4 else 'pose'
    if os.path.isdir(source):
        return 'pose' if list_files(Path(source), ('.npy', '.json')) else 'video'
    return 'pose' if Path(source).suffix.lower() in ('.npy', '.pose') else 'video'


def _read_cache(entry: CacheEntry) -> Keypoints | None:
    if (stored := entry.read()) is None:
        return None
    layout, timeline = Layout.parse(stored['layout']), Timeline(stored['times'], stored['fps'])
    return Keypoints(stored['points'], layout, timeline, pixels=stored['pixels'])


def _write_cache(entry: CacheEntry, found: Keypoints) -> None:
    points = {'points': found.points, 'pixels': found.pixels, 'layout': str(found.layout)}
    entry.write(points | {'times': found.timeline.times, 'fps': found.timeline.fps})


def has_true_depth(layout: Layout, path: Path | None) -> bool:
    """Whether a body's z can be trusted. In a ``.pose`` file it is only Holistic's guess."""
    is_pose_file = path is not None and path.suffix.lower() == '.pose'
    return layout.family in ('wholebody', 'coco') and layout.dimensions == 3 and not is_pose_file
