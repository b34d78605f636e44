"""Builds the components of a synthesis config, and runs them on a clip (CanonSLR, figure 2)."""

import json
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path
from typing import Any

import cv2
from mmengine.utils import import_modules_from_strings

from mmslr.body.motion import RecoveredClip
from mmslr.media import open_frames
from mmslr.media.ffmpeg import video_writer, write_video
from mmslr.media.footage import Footage
from mmslr.pose.components import Component, build_component
from mmslr.pose.estimators import PoseEstimator
from mmslr.pose.quality import QualityLimits
from mmslr.pose.recovery import BodyRecovery
from mmslr.safety import InputError
from mmslr.structures import FRONT, Clip
from mmslr.synthesis.refining import Refiner
from mmslr.synthesis.views import PelvisRotation, ViewRenderer

_COMPONENTS = ('estimator', 'recover', 'rotate', 'render')


class Pipeline:
    def __init__(self, config: Mapping[str, Any]) -> None:
        if missing := [key for key in _COMPONENTS if not config.get(key)]:
            raise InputError(
                f'This is not a synthesis config, as it has no `{missing[0]}`. Start yours with '
                "_base_ = 'mmslr::synthesis/open.py'."
            )
        self._config = config
        import_modules_from_strings(**config.get('custom_imports') or {'imports': None})
        self.estimator = build_component(config['estimator'], PoseEstimator)
        self.recover = build_component(config['recover'], BodyRecovery)
        self.rotate = build_component(config['rotate'], PelvisRotation)
        self.render = build_component(config['render'], ViewRenderer)
        refine = config.get('refine')
        self.refine = build_component(refine, Refiner) if refine else None
        try:
            limits = dict(config.get('quality') or {})
            self.limits = QualityLimits(**{key: float(value) for key, value in limits.items()})
        except (TypeError, ValueError) as error:
            raise InputError(
                f'quality in the config: {error}. Give numbers for '
                f'{", ".join(asdict(QualityLimits()))}.'
            ) from error

    def __reduce__(self) -> tuple[Callable[[str], 'Pipeline'], tuple[str]]:
        """Pickle only the config. A worker builds the pipeline once, and reuses its networks."""
        return _shared_pipeline, (json.dumps(self._config, default=str),)

    @property
    def motion_components(self) -> dict[str, Component]:
        """The components on which the fitted motion depends."""
        return {'estimator': self.estimator, 'recover': self.recover}

    @property
    def picture_components(self) -> dict[str, Component]:
        """The components on which the pictures of a view depend."""
        refine = {'refine': self.refine} if self.refine else {}
        return {**self.motion_components, 'render': self.render, **refine}

    @contextmanager
    def recovering(self, clip: Clip) -> Iterator[RecoveredClip]:
        footage = Footage.of(clip)
        landmarks = self.estimator.estimate(footage)
        with tempfile.TemporaryDirectory(prefix='mmslr-') as scratch:
            motion = self.recover.recover(clip, footage, landmarks, Path(scratch))
            yield RecoveredClip(footage, landmarks, motion)

    def files(self, view: str) -> list[str]:
        """The names of a view's video and, if it has one, its depth video."""
        return [f'{view}.mp4'] + [f'{view}_depth.mp4'] * (self.render.depth and view != FRONT)

    def write_views(self, recovered: RecoveredClip, views: Sequence[str], folder: Path) -> None:
        """``Front`` among the ``views`` is the real footage, framed like the others."""
        fps, rendered = recovered.footage.fps, [view for view in views if view != FRONT]
        rotations = [self.rotate.rotation(view) for view in rendered]
        if FRONT in views:
            pictures = map(self.render.frontal(recovered), recovered.footage.frames())
            write_video(folder / self.files(FRONT)[0], pictures, fps)
        with tempfile.TemporaryDirectory(prefix='mmslr-') as name:
            scratch = Path(name)
            paths = [(scratch if self.refine else folder) / self.files(v)[0] for v in rendered]
            paths += [folder / file for view in rendered for file in self.files(view)[1:]]
            with ExitStack() as stack:
                writers = [stack.enter_context(video_writer(path, fps)) for path in paths]
                for shot in self.render.render(recovered, rotations):
                    for write, picture in zip(writers, shot.pictures + shot.depths, strict=True):
                        write(picture)
            if self.refine:
                aspect = self.render.pixel_aspect(recovered.footage)
                for path in paths[: len(rendered)]:
                    _refine(self.refine, path, folder / path.name, recovered, aspect)


def _refine(
    refiner: Refiner, rendered: Path, out: Path, recovered: RecoveredClip, aspect: float | None
) -> None:
    """The refiner sees square pixels, and its pictures go back to the rendered ones' shape."""
    footage = Footage(open_frames(rendered), pixel_aspect=aspect)
    with tempfile.TemporaryDirectory(dir=rendered.parent) as scratch:
        refined = refiner.refine(footage, recovered, Path(scratch))
        pictures = (cv2.resize(picture, footage.stored_size) for picture in refined)
        write_video(out, pictures, recovered.footage.fps)


@lru_cache(maxsize=1)
def _shared_pipeline(config: str) -> Pipeline:
    return Pipeline(json.loads(config))
