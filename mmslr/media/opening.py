"""From a path to its frames."""

import os
from collections.abc import Callable
from pathlib import Path

from mmslr.media.decord_frames import DecordFrames
from mmslr.media.folders import FolderFrames, Photo
from mmslr.media.frames import FrameSource
from mmslr.media.pyav_frames import PyAVFrames
from mmslr.safety import InputError
from mmslr.structures.listing import PICTURE_SUFFIXES

READERS: dict[str, Callable[[Path], FrameSource]] = {'pyav': PyAVFrames, 'decord': DecordFrames}


def open_frames(
    path: str | Path, reader: str = 'pyav', fps: float | None = None, *, any_names: bool = False
) -> FrameSource:
    """Open a video file, a folder of frames or a photo.

    Args:
        reader: ``pyav`` or ``decord``, for a video file.
        fps: The rate of a folder. A video has times of its own.
        any_names: Take every picture of a folder, and not only its one numbered series.
    """
    if reader not in READERS:
        raise InputError(f'"{reader}" is not a video reader. Choose {" or ".join(READERS)}.')
    if os.path.isdir(path):
        return FolderFrames(Path(path), fps, any_names)
    if not os.path.isfile(path):
        raise InputError(f'{path}: no such video or folder of frames. Check the path.')
    if Path(path).suffix.lower() in PICTURE_SUFFIXES:
        return Photo(Path(path), fps)
    return READERS[reader](Path(path))
