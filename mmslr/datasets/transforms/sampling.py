"""Choosing the frames of an isolated sign."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mmslr.compat.registries import TRANSFORMS, Transform
from mmslr.datasets.transforms.loading import frames_at
from mmslr.safety import InputError


@TRANSFORMS.register_module()
class SampleSignFrames(Transform):
    """Runs one of MMAction2's frame samplers within a clip's span, at the model's rate.

    Needs ``fps`` and ``media``. Changes ``frame_inds`` and ``positions``.
    Adds ``clip_len`` and ``num_clips``.

    Args:
        sampler: The config of a sampler, such as ``SampleFrames`` or ``UniformSample``.
    """

    def __init__(self, sampler: Mapping[str, Any]) -> None:
        self.sampler = TRANSFORMS.build(dict(sampler))

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        rate = results['fps'] or results['media'].timeline.fps
        drawn = self.sampler(
            {'total_frames': len(results['frame_inds']), 'start_index': 0, 'avg_fps': rate}
        )
        results.update(clip_len=drawn['clip_len'], num_clips=drawn['num_clips'])
        return keep_frames(results, drawn['frame_inds'].ravel())


@TRANSFORMS.register_module()
class RandomRetime(Transform):
    """Trims a sign and plays it at another speed.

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


def keep_frames(results: dict[str, Any], chosen: np.ndarray) -> dict[str, Any]:
    for key in ('frame_inds', 'positions'):
        results[key] = frames_at(results[key], chosen, results.get('media'))
    return results
