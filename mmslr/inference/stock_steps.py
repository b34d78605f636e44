"""The test-time steps of MMAction2 that the shipped configs use, without torch.

Each gives the frames that its namesake gives. It takes only the arguments that it implements, and a
pipeline that has others is built by MMAction2.
"""

from dataclasses import dataclass
from typing import Any, Literal

import cv2
import numpy as np

from mmslr.compat.registries import TRANSFORMS, Transform
from mmslr.datasets.transforms.loading import INTERPOLATIONS

Results = dict[str, Any]


@TRANSFORMS.stand_in
@dataclass
class UniformSample(Transform):
    clip_len: int
    test_mode: Literal[True]
    num_clips: int = 1

    def transform(self, results: Results) -> Results:
        segment = (results['total_frames'] - 1) / self.clip_len
        starts = np.round(segment * np.arange(self.clip_len))
        shifts = np.floor(segment / (self.num_clips + 1) * np.arange(1, self.num_clips + 1))
        return _sampled(shifts[:, None] + starts)


@TRANSFORMS.stand_in
@dataclass
class SampleFrames(Transform):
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


@TRANSFORMS.stand_in
@dataclass
class Resize(Transform):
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


@TRANSFORMS.stand_in
@dataclass
class CenterCrop(Transform):
    crop_size: Any

    def transform(self, results: Results) -> Results:
        width, height = np.broadcast_to(self.crop_size, 2)
        top, left = np.subtract(results['img_shape'], (height, width)) // 2
        crops = [picture[top : top + height, left : left + width] for picture in results['imgs']]
        return _with_pictures(results, crops)


@TRANSFORMS.stand_in
@dataclass
class ThreeCrop(Transform):
    crop_size: Any

    def transform(self, results: Results) -> Results:
        width, height = np.broadcast_to(self.crop_size, 2)
        middle = np.subtract(results['img_shape'], (height, width)) // 2
        crops = [
            picture[top : top + height, left : left + width]
            for top, left in (0 * middle, 2 * middle, middle)
            for picture in results['imgs']
        ]
        return _with_pictures(results, crops)


def _with_pictures(results: Results, pictures: list[np.ndarray]) -> Results:
    return {**results, 'imgs': pictures, 'img_shape': pictures[0].shape[:2]}


@TRANSFORMS.stand_in
@dataclass
class FormatShape(Transform):
    input_format: Literal['NCTHW']

    def transform(self, results: Results) -> Results:
        pictures = np.array(results['imgs'])
        clips = pictures.reshape(-1, results['clip_len'], *pictures.shape[1:])
        return {**results, 'imgs': clips.transpose(0, 4, 1, 2, 3)}
