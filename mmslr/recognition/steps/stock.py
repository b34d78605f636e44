"""MMAction2's steps in a test pipeline: its frame samplers, and NumPy versions of six steps.

Each of the six gives the same frames as MMAction2's step of that name. It takes only the arguments
that it implements, and a pipeline that has others is built by MMAction2.
"""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, get_args, get_origin

import cv2
import numpy as np

from mmslr.components import STAND_INS, build_registered, find_class
from mmslr.recognition.steps import Step
from mmslr.recognition.steps.loading import INTERPOLATIONS, keep_frames
from mmslr.safety import InputError

Results = dict[str, Any]


def stand_in_for(config: Mapping[str, Any]) -> Step | None:
    """The NumPy version of a step, if there is one that implements these arguments."""
    arguments = dict(config)
    if (kind := find_class(arguments.pop('type', None), STAND_INS)) is None:
        return None
    signature = inspect.signature(kind)
    try:
        signature.bind(**arguments)
    except TypeError:
        return None
    for name, value in arguments.items():
        # An argument that is annotated with Literal takes only those values.
        annotation = signature.parameters[name].annotation
        if get_origin(annotation) is Literal and value not in get_args(annotation):
            return None
    return kind(**arguments)


class SampleSignFrames(Step):
    """Runs one of MMAction2's frame samplers within a clip's span, at the model's rate.

    Needs ``fps`` and ``media``. Changes ``frame_inds`` and ``positions``.
    Adds ``clip_len`` and ``num_clips``.

    Args:
        sampler: The config of a sampler, such as ``SampleFrames`` or ``UniformSample``.
    """

    def __init__(self, sampler: Mapping[str, Any]) -> None:
        self.sampler = stand_in_for(sampler) or build_registered(sampler, 'TRANSFORMS')

    def transform(self, results: Results) -> Results:
        rate = results['fps'] or results['media'].timeline.fps
        drawn = self.sampler(
            {'total_frames': len(results['frame_inds']), 'start_index': 0, 'avg_fps': rate}
        )
        results.update(clip_len=drawn['clip_len'], num_clips=drawn['num_clips'])
        return keep_frames(results, drawn['frame_inds'].ravel())


@dataclass
class UniformSample(Step):
    clip_len: int
    test_mode: Literal[True]
    num_clips: int = 1

    def transform(self, results: Results) -> Results:
        segment = (results['total_frames'] - 1) / self.clip_len
        starts = np.round(segment * np.arange(self.clip_len))
        shifts = np.floor(segment / (self.num_clips + 1) * np.arange(1, self.num_clips + 1))
        return _sampled(shifts[:, None] + starts)


@dataclass
class SampleFrames(Step):
    clip_len: int
    test_mode: Literal[True]
    frame_interval: int = 1
    num_clips: int = 1

    def transform(self, results: Results) -> Results:
        frames, clips = results['total_frames'], np.arange(self.num_clips)
        within = np.arange(self.clip_len) * self.frame_interval
        last_start = max(frames - 1 - within[-1], 0)
        if self.clip_len == 1:
            starts = clips * (frames / self.num_clips) + frames / self.num_clips / 2
        elif self.num_clips == 1:
            starts = np.array([last_start // 2])
        else:
            starts = np.round(clips * (last_start / (self.num_clips - 1)))
        return _sampled((starts[:, None] + within) % frames)


def _sampled(frames: np.ndarray) -> Results:
    """``frames`` has a row for each clip."""
    clips, length = frames.shape
    return {'frame_inds': frames.ravel().astype(np.int32), 'clip_len': length, 'num_clips': clips}


@dataclass
class Resize(Step):
    scale: Any
    keep_ratio: bool = True
    interpolation: str = 'bilinear'

    def transform(self, results: Results) -> Results:
        height, width = results['img_shape']
        if self.keep_ratio:
            factor = self._factor(height, width)
            width, height = int(width * factor + 0.5), int(height * factor + 0.5)
        else:
            width, height = self.scale
        code = INTERPOLATIONS[self.interpolation]
        resized = [cv2.resize(p, (width, height), interpolation=code) for p in results['imgs']]
        return _with_pictures(results, resized)

    def _factor(self, *sides: int) -> float:
        """``scale`` is a factor, the largest size, or -1 and the shorter side."""
        if isinstance(self.scale, float):
            return self.scale
        if -1 in self.scale:
            return max(self.scale) / min(sides)
        return min(max(self.scale) / max(sides), min(self.scale) / min(sides))


@dataclass
class CenterCrop(Step):
    crop_size: Any

    def transform(self, results: Results) -> Results:
        width, height = np.broadcast_to(self.crop_size, 2)
        top, left = np.subtract(results['img_shape'], (height, width)) // 2
        crops = [picture[top : top + height, left : left + width] for picture in results['imgs']]
        return _with_pictures(results, crops)


@dataclass
class ThreeCrop(Step):
    crop_size: Any

    def transform(self, results: Results) -> Results:
        width, height = np.broadcast_to(self.crop_size, 2)
        spare = np.subtract(results['img_shape'], (height, width))
        if spare.all():
            raise InputError(
                'ThreeCrop needs pictures as wide or as high as its crop. Resize them.'
            )
        middle = spare // 2
        crops = [
            picture[top : top + height, left : left + width]
            for top, left in (0 * middle, 2 * middle, middle)
            for picture in results['imgs']
        ]
        return _with_pictures(results, crops)


def _with_pictures(results: Results, pictures: list[np.ndarray]) -> Results:
    return {**results, 'imgs': pictures, 'img_shape': pictures[0].shape[:2]}


@dataclass
class FormatShape(Step):
    input_format: Literal['NCTHW']

    def transform(self, results: Results) -> Results:
        pictures = np.array(results['imgs'])
        clips = pictures.reshape(-1, results['clip_len'], *pictures.shape[1:])
        return {**results, 'imgs': clips.transpose(0, 4, 1, 2, 3)}
