"""A recording with its glosses in a band below, where they hide no hand."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from mmslr.media import FrameSource, Keypoints, open_frames, read_keypoints, write_video
from mmslr.safety import replacing
from mmslr.structures import Clip
from mmslr.structures.timed_gloss import TimedGloss
from mmslr.visualization.bones import bones_alone, bones_over
from mmslr.visualization.lettering import Lettering

# Narrower pictures are enlarged, or their text could not be read.
_LEAST_WIDTH = 384
_UNKNOWN_FPS = 25.0


class Overlay:
    """A clip's span at an even rate.

    The ``keypoints`` that a model read are drawn over the video in which they were found. Any
    others get a picture of their own, beside the video if there is one.
    """

    def __init__(
        self,
        clip: Clip,
        lettering: Lettering,
        media: FrameSource | Keypoints | None = None,
        keypoints: Keypoints | None = None,
    ) -> None:
        self._media = media or _open(clip)
        self._keypoints = self._media if isinstance(self._media, Keypoints) else keypoints
        self._lettering = lettering
        timeline = self._media.timeline
        self.fps = timeline.fps or _UNKNOWN_FPS
        self._indices = timeline.select(clip.start, clip.end, timeline.fps)
        start, _ = timeline.span(clip.start, clip.end)
        self._times = start + np.arange(len(self._indices)) / (timeline.fps or 1)

    def frames(self, lines_at: Callable[[float], tuple[str, ...]]) -> Iterator[np.ndarray]:
        """Each RGB picture over the lines of text for its time, which must be equally many."""
        band = lru_cache(maxsize=1)(self._band)
        size = None
        for time, picture in zip(self._times, self._pictures(), strict=True):
            size = size or _even_size(picture)
            yield np.concatenate([cv2.resize(picture, size), band(lines_at(time), size[0])])

    def write(self, path: Path, glosses: Sequence[TimedGloss]) -> None:
        starts = [gloss.start for gloss in glosses]

        def current(time: float) -> tuple[str, ...]:
            middle = time + 0.5 / (self._media.timeline.fps or 1)
            index = bisect_right(starts, middle) - 1
            return (glosses[index].gloss if index >= 0 and middle <= glosses[index].end else '',)

        with replacing(path):
            write_video(path, self.frames(current), self.fps)

    def _pictures(self) -> Iterable[np.ndarray]:
        keypoints = self._keypoints
        if isinstance(self._media, Keypoints):
            return bones_alone(self._media, self._indices, _LEAST_WIDTH)
        pictures = self._media.stream(self._indices)
        if keypoints is None:
            return pictures
        times = keypoints.timeline.times
        frames = np.rint(np.interp(self._times, times, np.arange(len(times)))).astype(int)
        if keypoints.pixels is not None:
            return map(bones_over, pictures, keypoints.pixels[frames])
        return map(_beside, pictures, bones_alone(keypoints, frames, _LEAST_WIDTH))

    def _band(self, lines: tuple[str, ...], width: int) -> np.ndarray:
        height = width // 20 * 2
        band = np.zeros((len(lines), height, width), np.uint8)
        for row, text in zip(band, lines, strict=True):
            ink = self._lettering.draw(text, height)
            if ink.shape[1] > width:
                fitting = (width, max(height * width // ink.shape[1], 1))
                ink = cv2.resize(ink, fitting, interpolation=cv2.INTER_AREA)
            top, left = (height - ink.shape[0]) // 2, (width - ink.shape[1]) // 2
            row[top : top + ink.shape[0], left : left + ink.shape[1]] = ink
        return cv2.cvtColor(band.reshape(-1, width), cv2.COLOR_GRAY2RGB)


def _open(clip: Clip) -> FrameSource | Keypoints:
    pictures = [path for path in (clip.video, clip.depth) if path and path.exists()]
    if pictures or not clip.pose:
        return open_frames([*pictures, clip.video][0] or clip.id, fps=clip.fps)
    return read_keypoints(clip.pose, clip.layout, clip.fps)


def _even_size(picture: np.ndarray) -> tuple[int, int]:
    """Common players need even sides."""
    height, width = picture.shape[:2]
    scale = max(_LEAST_WIDTH / max(width, height // 2), 1)
    return max(round(width * scale / 2), 10) * 2, max(round(height * scale / 2), 1) * 2


def _beside(picture: np.ndarray, square: np.ndarray) -> np.ndarray:
    side = len(picture)
    return np.hstack([picture, cv2.resize(square, (side, side), interpolation=cv2.INTER_AREA)])
