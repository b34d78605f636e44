"""Decoding one media file in full, to find out whether training could read it."""

from collections import deque
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mmslr.media import FrameSource, open_frames, read_keypoints
from mmslr.media.folders import FolderFrames, Series
from mmslr.media.keypoint_files import keypoint_series
from mmslr.safety import InputError
from mmslr.safety.workers import Watchdog
from mmslr.structures import Timeline

# Opening a video reads all of it before the first frame comes. This allows for a slow network.
_BYTES_PER_SECOND = 10e6
_NO_SERIES = Series([], [])


class MediaFile(NamedTuple):
    """A file with all that decides how it is read. ``layout`` is None for pictures."""

    path: Path
    fps: float | None
    layout: str | None


@dataclass(frozen=True)
class Probe:
    """``form`` is the pictures' width and height, or the keypoints' layout in a model."""

    timeline: Timeline
    form: tuple[int, int] | str
    # In a folder: two neighbours between which pictures seem to be missing.
    gap: tuple[str, str] | None = None
    # In a folder: the files that are left out, since they are named unlike the frames.
    strays: tuple[str, ...] = ()
    # Of keypoints: for each frame, whether any point was found.
    shows_anyone: np.ndarray | None = None


def open_watched(path: Path, reader: str, fps: float | None, watchdog: Watchdog) -> FrameSource:
    watchdog.feed(path.stat().st_size / _BYTES_PER_SECOND)
    return open_frames(path, reader, fps)


def probe_file(file: MediaFile, watchdog: Watchdog, reader: str, quick: bool) -> Probe:
    """``quick`` decodes only the first frame and the last."""
    if file.layout is not None:
        return _probe_keypoints(file, watchdog)
    source = open_watched(file.path, reader, file.fps, watchdog)
    if reader != 'pyav' and not quick and not isinstance(source, FolderFrames):
        # decord does not tell when it has patched a damaged frame.
        deque(watchdog.watch(open_frames(file.path).stream()), maxlen=0)
    pictures = source.stream([0, len(source.timeline) - 1] if quick else None)
    sizes = {(picture.shape[1], picture.shape[0]) for picture in watchdog.watch(pictures)}
    if len(sizes) > 1:
        raise InputError(f'{file.path}: the frames differ in size. Export them all at one size.')
    series = source.series if isinstance(source, FolderFrames) else _NO_SERIES
    return Probe(source.timeline, sizes.pop(), series.first_gap(), tuple(series.strays))


def _probe_keypoints(file: MediaFile, watchdog: Watchdog) -> Probe:
    watchdog.feed(file.path.stat().st_size / _BYTES_PER_SECOND)
    keypoints = read_keypoints(file.path, file.layout or '', file.fps)
    layout = keypoints.model_layout
    shows_anyone = keypoints.shows_anyone(np.arange(len(keypoints.timeline)), layout)
    series = keypoint_series(file.path) if file.path.is_dir() else _NO_SERIES
    return Probe(
        keypoints.timeline, str(layout), series.first_gap(), tuple(series.strays), shows_anyone
    )
