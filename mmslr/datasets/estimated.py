"""Keypoints of plain video: found once, and cached by the video's content."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from mmslr.compat.registries import TASK_UTILS
from mmslr.datasets.streams import KeypointStream, PictureStream
from mmslr.datasets.transforms.keypoints import NobodyFound
from mmslr.media import FrameSource, Keypoints, read_keypoints, write_keypoints
from mmslr.media.digests import cache_folder, digest, remembered_digest
from mmslr.media.footage import Footage
from mmslr.pose.components import build_component, decisive_settings
from mmslr.pose.estimators import PoseEstimator
from mmslr.pose.estimators.base import Follower
from mmslr.pose.keypoints import (
    BODY_LAYOUT,
    FIT_VERSION,
    PIXEL_LAYOUT,
    find_keypoints,
    lift_keypoints,
)
from mmslr.pose.recovery import BodyRecovery, RigFit
from mmslr.safety import InputError
from mmslr.safety.progress import tracked
from mmslr.safety.shards import own_cores
from mmslr.safety.worker_pool import run_jobs
from mmslr.structures import Clip, Layout
from mmslr.structures.joints import known_joints
from mmslr.structures.listing import list_files
from mmslr.structures.skeletons import SHOULDERS

# A worker takes seconds to start, which fewer clips do not repay.
_CLIPS_WORTH_A_WORKER = 8
_IDS_TO_NAME = 20


@TASK_UTILS.register_module()
class EstimatedKeypoints(KeypointStream):
    """The stream ``pose``, from a row's ``pose`` file or else from its video.

    Args:
        estimator: The config of a ``PoseEstimator``. With none, it is ``LiteRTEstimator``, and
            videos are fitted by ``RigFit`` if the model reads z.
        fit: The config of a ``BodyRecovery``, which makes the points a 3D body in metres. Files
            with no z, or with MediaPipe's guess of it, are then lifted by ``RigFit``.
        rate: Look at no fewer than so many frames a second, and interpolate the others. By
            default it looks at every frame.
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
        if not isinstance(source, str | os.PathLike):
            frames = np.asarray(source)
            return 'video' if frames.dtype == np.uint8 and frames.ndim == 4 else 'pose'
        if os.path.isdir(source):
            return 'pose' if list_files(Path(source), ('.npy', '.json')) else 'video'
        return 'pose' if Path(source).suffix.lower() in ('.npy', '.pose') else 'video'

    def source_column(self, clip: Clip) -> str:
        if clip.video and clip.pose and self._lifts:
            # The video gives what recognition will see, and a lifted file does not.
            layout = Layout.parse(clip.layout or BODY_LAYOUT)
            return 'pose' if has_true_depth(layout, clip.pose) else 'video'
        return 'video' if clip.video and not clip.pose else 'pose'

    def prepare(self, clips: Sequence[Clip]) -> None:
        """Estimate or lift whatever the cache lacks, on all of this process's cores."""
        from mmengine.dist import get_dist_info

        wanted = [clip for clip in clips if self._lifts or self.source_column(clip) == 'video']
        missing = [clip for clip in wanted if not self._is_ready(clip)]
        if not missing:
            return
        if any(self.source_column(clip) == 'video' for clip in missing):
            self._refuse_unknown_points()
            self.estimator.fetch_model_files()
        # Each rank starts at a share of its own, and then finds the others' shares done.
        rank, ranks = get_dist_info()
        start = rank * len(missing) // ranks
        jobs = [partial(self._fill_cache, clip) for clip in missing[start:] + missing[:start]]
        workers = min(own_cores(), len(jobs) // _CLIPS_WORTH_A_WORKER)
        outcomes = run_jobs(jobs, workers)
        if rank == 0:
            outcomes = tracked(outcomes, 'Finding keypoints', len(jobs))
        if empty := sorted((clip for clip in outcomes if clip), key=lambda clip: clip.row or 0):
            raise NobodyFound(
                f'{empty[0].where}: nobody was found in this clip. Give it a box, or leave it out. '
                f'{len(empty)} of {len(clips)} clips show nobody: '
                f'{", ".join(clip.id for clip in empty[:_IDS_TO_NAME])}.'
            )

    def open(self, clip: Clip, array: np.ndarray | None = None) -> Keypoints:
        if array is not None and self.column_for(array) == 'video':
            frames = PictureStream('video').open(clip, array)
            assert isinstance(frames, FrameSource)
            return self._estimate(clip, Footage.of(clip, frames))
        if array is not None or self.source_column(clip) == 'pose':
            saved = super().open(clip, array)
            if not self._needs_lifting(saved, clip.pose):
                return saved
            if array is not None:
                return lift_keypoints(clip, saved)
        if (found := self._read_cache(clip)) is None:
            found = self._compute(clip)
            # A cache that cannot be written only costs time here.
            with suppress(InputError):
                if found.points[..., -1].any():
                    self._write_cache(clip, found)
        return found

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
                    return self._cache_files(clip)[0].is_file()
            return True
        return self._cache_files(clip)[0].is_file()

    def _fill_cache(self, clip: Clip) -> Clip | None:
        """Returns the clip if it shows nobody. That is not cached, so that every run says so."""
        try:
            if not self._is_ready(clip):
                found = self._compute(clip)
                if not found.points[..., -1].any():
                    return clip
                self._write_cache(clip, found)
        except InputError as error:
            raise InputError(f'{clip.where}: {error}') from error
        return None

    def _compute(self, clip: Clip) -> Keypoints:
        if self.source_column(clip) == 'video':
            return self._estimate(clip, Footage.of(clip))
        return lift_keypoints(clip, super().open(clip))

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

    def _cache_files(self, clip: Clip) -> tuple[Path, Path]:
        """That of the points, and that of their pixels."""
        path = self.path(clip)
        row: list[object] = [clip.start, clip.end, clip.pixel_aspect]
        if self.source_column(clip) == 'video':
            parts = {'estimator': self.estimator} | ({'fit': self.fit} if self.fit else {})
            others = self.fit.inputs(clip) if self.fit else []
            row += [clip.box, clip.fps if path.is_dir() else None, self._rate, self.depth]
            facts: list[object] = [decisive_settings(parts), *map(remembered_digest, others)]
        else:
            facts = [clip.layout, clip.fps, self.model_layout]
        name = digest([FIT_VERSION, remembered_digest(path), row, facts])[:32]
        folder = cache_folder('keypoints')
        return folder / f'{name}.npy', folder / f'{name}_pixels.npy'

    def _read_cache(self, clip: Clip) -> Keypoints | None:
        """A missing or damaged entry is made again."""
        points, pixels = self._cache_files(clip)
        with suppress(InputError):
            found = read_keypoints(points)
            if self.source_column(clip) == 'pose':
                return found
            seen = read_keypoints(pixels).points if self.fit or self.depth else found.points
            return replace(found, pixels=seen)
        return None

    def _write_cache(self, clip: Clip, found: Keypoints) -> None:
        points, pixels = self._cache_files(clip)
        if (self.fit or self.depth) and found.pixels is not None:
            write_keypoints(pixels, found.pixels, PIXEL_LAYOUT, found.timeline)
        write_keypoints(points, found.points, found.layout, found.timeline)


def has_true_depth(layout: Layout, path: Path | None) -> bool:
    """A ``.pose`` file's whole body is Holistic's, whose z is a guess."""
    is_pose_file = path is not None and path.suffix.lower() == '.pose'
    return layout.family in ('wholebody', 'coco') and layout.dimensions == 3 and not is_pose_file
