"""The inputs of a model, each by name: read from a file, or computed from one when needed."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from mmslr.media import (
    ArrayFrames,
    FrameSource,
    Keypoints,
    array_keypoints,
    open_frames,
    read_keypoints,
)
from mmslr.media.keypoint_shapes import evident_layout
from mmslr.safety import InputError
from mmslr.safety.limits import MAX_CLIP_FRAMES
from mmslr.structures import Clip, Layout

Media = FrameSource | Keypoints

_BAD_ARRAY_FILE = (OSError, ValueError, TypeError, SyntaxError, OverflowError, TokenError)


class Stream(ABC):
    """To compute one, subclass ``PictureStream`` or ``KeypointStream`` and override ``open``.

    Attributes:
        name: What a model with several streams calls this one.
        column: The manifest's column that it comes from. By default that is its name.
        columns: Every column that it can come from, the preferred one first.
        settings: What tells it from another stream of the same name.
        key: Where a pipeline's transforms keep its frames.
        block_frames: How many frames of a long recording pass through a pipeline at a time.
    """

    key: str
    block_frames: int
    settings: Any = None

    def __init__(self, name: str, column: str | None = None) -> None:
        self.name = name
        self.column = column or name
        self.columns: tuple[str, ...] = (self.column,)

    @abstractmethod
    def open(self, clip: Clip, array: np.ndarray | None = None) -> Media:
        """The whole recording, from the file in its column, or from an array in its place."""

    @abstractmethod
    def example(self, frames: int, layout: str | None) -> np.ndarray:
        """Noise of this kind, to trace a model with."""

    @abstractmethod
    def expect_own_files(self, model_layout: str | None) -> None:
        """From now on it opens what a user recognizes, and not the training corpus."""

    def expect_layout(self, model_layout: str | None) -> None:  # noqa: B027
        """The keypoints that the model reads, once that is known."""

    def prepare(self, clips: Sequence[Clip]) -> None:  # noqa: B027
        """Do now whatever makes these clips slow to open."""

    def column_for(self, source: Any) -> str:
        """Which of its columns a user's file, folder or array stands for."""
        return self.column

    def source_column(self, clip: Clip) -> str:
        """Which of its columns it reads in this row."""
        return self.column

    def path(self, clip: Clip) -> Path:
        if (path := getattr(clip, self.source_column(clip))) is None:
            raise InputError(f'the model reads {self.column}, and this clip has none.')
        return path


class PictureStream(Stream):
    key = 'imgs'
    block_frames = 128

    def __init__(self, name: str, column: str | None = None, reader: str = 'pyav') -> None:
        super().__init__(name, column)
        self.reader = reader

    def open(self, clip: Clip, array: np.ndarray | None = None) -> Media:
        if array is None:
            path = self.path(clip)
            if path.suffix.lower() != '.npy' or not path.is_file():
                return open_frames(path, self.reader, clip.fps)
            try:
                array = np.asarray(np.lib.format.open_memmap(path, mode='r'))
            except _BAD_ARRAY_FILE as error:
                raise InputError(f'not an array of frames ({error}). Use numpy.save.') from error
        frames: Any = array
        # T×H×3 is more likely one colour picture than a grey video three pixels wide.
        if frames.ndim == 3 and frames.shape[2] > 4:
            frames = frames[..., None]
        if frames.shape[3:] == (1,):
            frames = np.broadcast_to(frames, (*frames.shape[:3], 3))
        return ArrayFrames(frames, clip.fps)

    def expect_own_files(self, model_layout: str | None) -> None:
        # Only this reader is exact on any video.
        self.reader = 'pyav'

    def example(self, frames: int, layout: str | None) -> np.ndarray:
        return np.random.default_rng(0).integers(256, size=(frames, 256, 256, 3), dtype=np.uint8)


class KeypointStream(Stream):
    key = 'keypoint'
    # Keypoints are small, and are normalised over all that the pipeline sees at once.
    block_frames = MAX_CLIP_FRAMES
    # That of an array whose layout is stated nowhere. A corpus must state it.
    model_layout = ''

    def open(self, clip: Clip, array: np.ndarray | None = None) -> Keypoints:
        if array is None:
            path = self.path(clip)
            return read_keypoints(path, clip.layout, clip.fps, default_layout=self.model_layout)
        layout = clip.layout or evident_layout(array) or self.model_layout
        return array_keypoints(array, layout, clip.fps)

    def expect_own_files(self, model_layout: str | None) -> None:
        self.model_layout = model_layout or ''
        self.expect_layout(model_layout)

    def example(self, frames: int, layout: str | None) -> np.ndarray:
        named = Layout.parse(layout or '')
        shape = (frames, named.joints or 0, len(named.channels))
        return np.random.default_rng(0).random(shape, np.float32)
