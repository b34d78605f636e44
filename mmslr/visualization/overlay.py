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
from mmslr.visualization.lettering import Lettering

# Narrower pictures are enlarged, or their text could not be read.
_LEAST_WIDTH = 384
_UNKNOWN_FPS = 25.0


class Overlay:
    """A clip's span at an even rate. Keypoints with no video are shown as dots."""

    def __init__(
        self, clip: Clip, lettering: Lettering, media: FrameSource | Keypoints | None = None
    ) -> None:
        self._media = media or _open(clip)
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
        if isinstance(self._media, FrameSource):
            return self._media.stream(self._indices)
        return _dots(np.nan_to_num(self._media.points[self._indices, :, :2].astype(np.float32)))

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


def _dots(points: np.ndarray) -> Iterator[np.ndarray]:
    low, high = points.min(axis=(0, 1)), points.max(axis=(0, 1))
    places = (points - (low + high) / 2) / max(float((high - low).max()), 1e-9) * 0.9 + 0.5
    for frame in (places * _LEAST_WIDTH).astype(int):
        picture = np.full((_LEAST_WIDTH, _LEAST_WIDTH, 3), 40, np.uint8)
        for x, y in frame.tolist():
            cv2.circle(picture, (x, y), 3, (120, 200, 255), -1, cv2.LINE_AA)
        yield picture
