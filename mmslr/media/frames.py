"""The interface of every source of pictures, with cropping, resizing and depth as a picture."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from mmslr.safety import InputError
from mmslr.safety.errors import MAX_CLIP_FRAMES, MAX_FRAME_SIDE, check_limit
from mmslr.safety.workers import check_stop
from mmslr.structures import Timeline
from mmslr.structures.framing import Box

# Kinect and RealSense store millimetres, so the 256 levels reach 4.08 m. A fixed scale keeps
# a distance the same grey in every frame and clip.
_MILLIMETRES_PER_LEVEL = 16


class FrameSource(ABC):
    """Upright RGB pictures with their times. It holds no open file, so workers may inherit it."""

    timeline: Timeline

    @abstractmethod
    def decode(self, indices: Sequence[int]) -> Iterator[np.ndarray]:
        """Yield an H×W×3 uint8 picture for each of some strictly ascending indices."""

    @property
    def keyframes(self) -> np.ndarray:
        """The frames that can be read without decoding any before them, ascending."""
        return np.arange(len(self.timeline))

    def stream(
        self,
        indices: Sequence[int] | np.ndarray | None = None,
        box: Box | None = None,
        size: tuple[int, int] | None = None,
        interpolation: int | None = None,
        window: Box | None = None,
    ) -> Iterator[np.ndarray]:
        """Yield the frames at ascending ``indices``, which may repeat (default: all).

        Each is cropped to ``box`` and then resized to ``size``, a width and a height, with
        OpenCV's ``interpolation`` if one is given. A ``window`` is a second crop, within the box.
        Where it reaches past the edge, the outermost pixels are repeated.
        """
        wanted = np.arange(len(self.timeline)) if indices is None else indices
        distinct, repeats = np.unique(wanted, return_counts=True)
        if len(distinct) and not 0 <= distinct[0] <= distinct[-1] < len(self.timeline):
            raise IndexError(f'frames {distinct[0]} to {distinct[-1]} of {len(self.timeline)}')
        for picture, count in zip(self.decode(distinct.tolist()), repeats, strict=True):
            check_stop()
            picture = _crop(picture, box) if box else picture
            if window:
                picture = _through_window(picture, window, size, interpolation)
            elif size:
                picture = _resize(picture, size, interpolation)
            yield from [picture] * count

    def read(
        self,
        indices: Sequence[int] | np.ndarray,
        box: Box | None = None,
        size: tuple[int, int] | None = None,
        interpolation: int | None = None,
        window: Box | None = None,
    ) -> np.ndarray:
        """The frames at ``indices`` in any order, as T×H×W×3."""
        check_limit(len(indices), MAX_CLIP_FRAMES, 'frames', 'one clip')
        distinct, order = np.unique(indices, return_inverse=True)
        places: list[list[int]] = [[] for _ in distinct]
        for place, number in enumerate(order.tolist()):
            places[number].append(place)
        # Each picture is copied at once, so the next can reuse its memory while that is cached.
        frames = None
        pictures = self.stream(distinct, box, size, interpolation, window)
        for picture, own_places in zip(pictures, places, strict=True):
            if frames is None:
                frames = np.empty((len(order), *picture.shape), picture.dtype)
            if picture.shape != frames.shape[1:]:
                raise InputError('the frames differ in size. Export them all at one size.')
            for place in own_places:
                frames[place] = picture
        if frames is None:
            raise ValueError('no frames were asked for')
        return frames


class ArrayFrames(FrameSource):
    """Frames in memory: T×H×W×3 uint8, RGB."""

    def __init__(self, frames: np.ndarray, fps: float | None = None) -> None:
        shape: tuple[int, ...] = getattr(frames, 'shape', ())
        dtype = getattr(frames, 'dtype', type(frames).__name__)
        if dtype != np.uint8 or len(shape) != 4 or shape[3] != 3 or 0 in shape:
            raise InputError(
                'Frames must be a uint8 array of frames × height × width × 3 (RGB, 0 to 255), '
                f'not {dtype} of shape {tuple(shape)}.'
            )
        if fps is not None and not 0 < fps < np.inf:
            raise InputError(f'The frame rate must be a positive number, not {fps}.')
        check_limit(max(shape[1:3]), MAX_FRAME_SIDE, 'pixels on a side', 'the array of frames')
        self.frames = frames
        self.timeline = Timeline.regular(len(frames), fps)

    def decode(self, indices: Sequence[int]) -> Iterator[np.ndarray]:
        return (self.frames[index] for index in indices)


class SequentialFrames(FrameSource):
    """Reads a long recording piece by piece, in one pass with no seeking.

    Only the frames at ``indices`` can be asked for, and only in ascending order.
    """

    def __init__(self, source: FrameSource, indices: np.ndarray) -> None:
        self.timeline = source.timeline
        distinct = np.unique(indices).tolist()
        self._frames = zip(distinct, source.decode(distinct), strict=True)
        self._index, self._picture = -1, np.empty(0, np.uint8)

    def decode(self, indices: Sequence[int]) -> Iterator[np.ndarray]:
        for index in indices:
            while self._index < index:
                self._index, self._picture = next(self._frames)
            if self._index != index:
                raise IndexError(f'frame {index} was not announced, or has gone by')
            yield self._picture


def depth_picture(millimetres: np.ndarray) -> np.ndarray:
    """H×W distances to H×W×3 uint8. No reading (0) is black, and anything too far is white."""
    levels = np.clip(millimetres // _MILLIMETRES_PER_LEVEL, 0, 255).astype(np.uint8)
    return np.repeat(levels[..., None], 3, axis=2)


def _crop(picture: np.ndarray, box: Box) -> np.ndarray:
    x, y, width, height = box
    part = picture[max(y, 0) : max(y + height, 0), max(x, 0) : max(x + width, 0)]
    if not part.size:
        raise InputError(
            f'the box {x} {y} {width} {height} lies outside the {picture.shape[1]}×{len(picture)} '
            'picture. Give it as x y width height, in pixels.'
        )
    return part


def _resize(picture: np.ndarray, size: tuple[int, int], interpolation: int | None) -> np.ndarray:
    if picture.shape[1::-1] == tuple(size):
        return picture
    if interpolation is None:
        # Bilinear resizing is the recipe's, but it aliases when it shrinks by half or more.
        interpolation = cv2.INTER_AREA if picture.shape[0] >= 2 * size[1] else cv2.INTER_LINEAR
    return cv2.resize(picture, tuple(size), interpolation=interpolation)


def _through_window(
    picture: np.ndarray, window: Box, size: tuple[int, int] | None, interpolation: int | None
) -> np.ndarray:
    """It pads after it resizes, so that a large window takes no more memory than the picture."""
    corner, extent, whole = np.array(window[:2]), np.array(window[2:]), picture.shape[1::-1]
    # With no size, the result is the window, but no larger than the picture.
    out = np.array(size or np.ceil(extent * min(max(whole) / extent.max(), 1)), int)

    # The part of the window that the picture has, which is at least one pixel.
    start = np.clip(corner, 0, np.subtract(whole, 1))
    stop = np.clip(corner + extent, start + 1, whole)
    part = picture[start[1] : stop[1], start[0] : stop[0]]

    # Where that part lies in the result.
    before = np.clip(np.rint((start - corner) * out / extent).astype(int), 0, out - 1)
    until = np.clip(np.rint((stop - corner) * out / extent).astype(int), before + 1, out)
    part = _resize(part, tuple((until - before).tolist()), interpolation)
    (left, top), (right, bottom) = before.tolist(), (out - until).tolist()
    return cv2.copyMakeBorder(part, top, bottom, left, right, cv2.BORDER_REPLICATE)
