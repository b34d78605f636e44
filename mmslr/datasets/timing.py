"""Changing a clip's speed."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from mmaction.registry import TRANSFORMS
from mmcv.transforms import BaseTransform

from mmslr.media import Keypoints
from mmslr.recognition.steps.loading import keep_frames
from mmslr.safety import InputError
from mmslr.structures import StepMap


@TRANSFORMS.register_module()
class RescaleTime(BaseTransform):
    """Draws a new length, and that many of the clip's frames in order.

    Pictures are repeated or skipped at random. Keypoints are read at even steps, between frames.

    A clip too short for CTC to align its glosses is always stretched, past ``max_frames`` if
    need be, so every training pipeline wants this transform, if only with a range of (1, 1).

    Needs ``glosses``. Takes ``media``. Changes ``frame_inds`` and ``positions``.

    Args:
        scale_range: The factor on the length is drawn from here.
        min_frames, max_frames: The clamp on the new length.
        stride: The model's frames per step. A changed length is rounded up to a multiple of it.
    """

    def __init__(
        self,
        scale_range: tuple[float, float] = (0.8, 1.2),
        min_frames: int = 32,
        max_frames: int | None = 230,
        stride: int = 4,
    ) -> None:
        self.scale_range = scale_range
        self.min_frames = min_frames
        self.max_frames = max_frames
        self.step_map = StepMap(stride)

    def scaled_length(self, frames: int, glosses: Sequence[str], factor: float) -> int:
        length = int(frames * factor)
        length = min(max(length, self.min_frames), self.max_frames or np.iinfo(int).max)
        length = max(length, self.step_map.frames_needed(glosses))
        if length == frames and self.scale_range[0] == self.scale_range[1]:
            return frames
        return self.step_map.steps(length) * self.step_map.stride

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        frames = len(results['frame_inds'])
        # BalancedBatchSampler foresees this draw from the sample's seed, so it must stay the first.
        factor = np.random.uniform(*self.scale_range)
        length = self.scaled_length(frames, results['glosses'], factor)
        if isinstance(results.get('media'), Keypoints):
            return keep_frames(results, np.linspace(0, frames - 1, length))
        # A stretch keeps every frame, and repeats a random few once more than the rest.
        rounds, remainder = divmod(length, frames)
        extra = np.random.choice(frames, remainder, replace=False)
        chosen = np.sort(np.concatenate([np.tile(np.arange(frames), rounds), extra]))
        return keep_frames(results, chosen)


@TRANSFORMS.register_module()
class RandomRetime(BaseTransform):
    """Trims a sign and plays it at another speed. Put it before ``SampleSignFrames``.

    Needs and changes ``frame_inds`` and ``positions``.

    Args:
        speed_range: The speed is drawn from here; 2 is twice as fast.
        max_trim: Each end loses up to this fraction of the clip.
    """

    def __init__(self, speed_range: tuple[float, float] = (0.7, 1.4), max_trim: float = 0.15):
        if not (0 < speed_range[0] <= speed_range[1] and 0 <= max_trim < 0.5):
            raise InputError(
                'RandomRetime needs a speed_range of two rising positive numbers, and a max_trim '
                'from 0 to below 0.5.'
            )
        self.speed_range = speed_range
        self.max_trim = max_trim

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        frames = len(results['frame_inds'])
        head, tail = (np.random.uniform(0, self.max_trim, 2) * frames).astype(int)
        length = max(1, round((frames - head - tail) / np.random.uniform(*self.speed_range)))
        return keep_frames(results, np.linspace(head, frames - 1 - tail, length))
