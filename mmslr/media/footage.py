"""Opening a video, a folder of frames or a photo, and the frames that a manifest row stands for."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import numpy as np

from mmslr.media.folders import FolderFrames, Photo
from mmslr.media.frames import FrameSource
from mmslr.media.videos import DecordFrames, PyAVFrames
from mmslr.safety import InputError
from mmslr.structures import Clip
from mmslr.structures.framing import Box
from mmslr.structures.text import PICTURE_SUFFIXES

_READERS: dict[str, Callable[[Path], FrameSource]] = {'pyav': PyAVFrames, 'decord': DecordFrames}

# The rate of a recording that does not state one.
ASSUMED_FPS = 25.0
# How many pictures `Footage.samples` keeps.
SAMPLES = 12


def open_frames(
    path: str | Path, reader: str = 'pyav', fps: float | None = None, *, any_names: bool = False
) -> FrameSource:
    """Open a video file, a folder of frames or a photo.

    Args:
        reader: ``pyav`` or ``decord``, for a video file.
        fps: The rate of a folder. A video has times of its own.
        any_names: Take every picture of a folder, and not only its one numbered series.
    """
    if reader not in _READERS:
        raise InputError(f'"{reader}" is not a video reader. Choose {" or ".join(_READERS)}.')
    if os.path.isdir(path):
        return FolderFrames(Path(path), fps, any_names)
    if not os.path.isfile(path):
        raise InputError(f'{path}: no such video or folder of frames. Check the path.')
    if Path(path).suffix.lower() in PICTURE_SUFFIXES:
        return Photo(Path(path), fps)
    return _READERS[reader](Path(path))


class ClipError(InputError):
    """A fault of one clip's own files, which need not stop the other clips."""


@contextmanager
def as_clip_error() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise ClipError(str(error)) from error


class Footage:
    """A span of a recording, cropped to a box. It is decoded anew on each pass, never held.

    Its pixels are square: with a ``pixel_aspect``, the pictures are stretched to make them so.
    """

    def __init__(
        self,
        source: FrameSource,
        indices: np.ndarray | None = None,
        box: Box | None = None,
        pixel_aspect: float | None = None,
    ) -> None:
        self._source = source
        self._box = box
        self._pixel_aspect = pixel_aspect or 1.0
        self.timeline = source.timeline
        self.indices = np.arange(len(source.timeline)) if indices is None else indices
        self.fps = source.timeline.fps or ASSUMED_FPS
        # Where the crop's corner lies in the whole picture.
        self.origin = np.maximum(box[:2], 0) if box else np.zeros(2, int)

    @classmethod
    def of(cls, clip: Clip, source: FrameSource | None = None) -> 'Footage':
        """A row's span and box, of its own video or of a ``source`` in its place."""
        with as_clip_error():
            source = source or open_frames(clip.video or clip.id, fps=clip.fps)
            indices = source.timeline.select(clip.start, clip.end)
            return cls(source, indices, clip.box, clip.pixel_aspect)

    def thinned(self, rate: float) -> 'Footage':
        """Every n-th frame, with n as large as leaves at least ``rate`` frames a second."""
        # A video of 23.98 frames/s counts as one of 24.
        stride = max(int(1.01 * self.fps / rate), 1)
        return self.only(self.indices[::stride], self.fps / stride)

    def only(self, indices: np.ndarray, fps: float) -> 'Footage':
        """The recording's frames at ascending ``indices``, which come at about this rate."""
        fewer = Footage(self._source, indices, self._box, self._pixel_aspect)
        fewer.fps = fps
        return fewer

    def __len__(self) -> int:
        return len(self.indices)

    @cached_property
    def stored_size(self) -> tuple[int, int]:
        """The width and the height in the file's own pixels."""
        with as_clip_error():
            height, width = next(self._source.stream(self.indices[:1], self._box)).shape[:2]
        return width, height

    @property
    def size(self) -> tuple[int, int]:
        """The width and the height, with square pixels."""
        (width, height), aspect = self.stored_size, self._pixel_aspect
        return round(width * max(aspect, 1)), round(height / min(aspect, 1))

    def in_file(self, pixels: np.ndarray) -> np.ndarray:
        """...×2 pixels of these pictures, as pixels of the file's whole picture."""
        return pixels * np.divide(self.stored_size, self.size) + self.origin

    def spread(self, count: int) -> np.ndarray:
        """At most ``count`` frame numbers, evenly spaced."""
        return np.unique(((np.arange(count) + 0.5) * len(self) / count).astype(int))

    def quick_spread(self, count: int) -> np.ndarray:
        """As ``spread``, but each moves to a keyframe nearby, which is far quicker to reach.

        Where keyframes are scarce, several move to the same one.
        """
        numbers = self.spread(count)
        keys = np.flatnonzero(np.isin(self.indices, self._source.keyframes))
        if not len(keys):
            return numbers
        nearest = keys[np.searchsorted((keys[:-1] + keys[1:]) / 2, numbers)]
        is_near = np.abs(nearest - numbers) < 1.25 * len(self) / count
        return np.unique(np.where(is_near, nearest, numbers))

    @cached_property
    def samples(self) -> dict[int, np.ndarray]:
        """A few evenly spaced pictures by frame number, decoded once and shared by all callers."""
        numbers = self.spread(SAMPLES)
        return dict(zip(numbers.tolist(), self.frames(numbers), strict=True))

    def frames(self, numbers: np.ndarray | None = None) -> Iterator[np.ndarray]:
        """Yield H×W×3 RGB pictures at ascending frame ``numbers`` of the span (default: all)."""
        indices = self.indices if numbers is None else self.indices[numbers]
        with as_clip_error():
            yield from self._source.stream(indices, self._box, self.size)
