"""One signer's landmarks through a recording of any length, found and cached a minute at a time."""

import math
import os
from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from mmslr.media import Keypoints
from mmslr.media.footage import Footage
from mmslr.pose.keypoints import FIT_VERSION
from mmslr.pose.span_jobs import run_over_spans
from mmslr.recognition.encoder import Encoder
from mmslr.recognition.streams import EstimatedKeypoints, video_or_pose
from mmslr.safety import InputError
from mmslr.safety.cache import CacheEntry, remembered_digest
from mmslr.safety.errors import NobodyFound
from mmslr.structures import Clip, Timeline
from mmslr.structures.frames import as_array
from mmslr.structures.sign_landmarks import JOINTS, RATE

STRETCH = 720  # frames: a minute at RATE
# In frames: all that the encoder and the tests for rest look at, to each side of a frame.
_CONTEXT = 48
# Raise this when the landmarks of a stretch change.
_VERSION = 1
_FRAME = (len(JOINTS), 4)


def recording_at(path: str | Path, **cells: Any) -> Clip:
    """A video, a folder of frames or a keypoint file as a manifest's row.

    Args:
        path: The file or the folder.
        cells: The row's other cells, such as ``box``, ``fps`` and ``layout``. ``None`` is empty.
    """
    if not os.path.exists(path):
        raise InputError(f'{path}: no such video, folder of frames or keypoint file. Check it.')
    column = video_or_pose(path)
    given = {name: cell for name, cell in cells.items() if cell is not None}
    if 'box' in given:
        box = given['box'] = tuple(given['box'])
        if column == 'pose':
            raise InputError(f'{path}: a box crops pictures, and this is keypoints. Leave it out.')
        if len(box) != 4 or min(box[2:]) < 1:
            raise InputError(f'{box} is not a box. Give x y width height, in whole pixels.')
    given[column] = Path(path)
    return Clip(os.fspath(path), **given)


class Track:
    """One signer through one whole recording. Landmarks are found only when they are needed.

    Args:
        clip: The recording, and the signer's box. Its ``start`` and ``end`` are ignored.
        encoder: Its test pipeline makes the landmarks.

    Attributes:
        frames: How many it has. Frame k is at k / RATE seconds on the recording's own clock.
        duration: When the recording ends, in seconds.
        key: All that its landmarks depend on, as JSON can hold it.
    """

    def __init__(self, clip: Clip, encoder: Encoder) -> None:
        self.clip, self._pipeline = clip, encoder.pipeline
        self._whole = replace(clip, start=None, end=None)
        stream, checkpoint = self._pipeline.openers[0].stream, encoder.checkpoint
        if len(self._pipeline.openers) > 1 or not isinstance(stream, EstimatedKeypoints):
            raise _not_landmarks()
        stream.expect_layout(checkpoint.spec.layout)
        self._stream, self._path = stream, stream.path(clip)
        self._is_video = stream.source_column(clip) == 'video'
        if not os.path.exists(self._path):
            raise InputError(f'{self._path}: no such file or folder. Check the path.')
        self._digest = remembered_digest(self._path)
        # A video file has times of its own.
        fps = None if self._is_video and self._path.is_file() else clip.fps
        self.duration, self.frames = self._length(fps)
        row = [clip.box if self._is_video else clip.layout, fps, clip.pixel_aspect]
        steps = [encoder.steps, checkpoint.spec.layout, checkpoint.spec.fps]
        self.key = [_VERSION, FIT_VERSION, self._digest, row, steps]

    def landmarks(self, first: int, stop: int) -> np.ndarray:
        """The T×49×4 landmarks of some frames, with zeros where nobody is.

        Args:
            first, stop: The first frame and the one after the last, clipped to the recording.
        """
        first, stop = max(first, 0), min(stop, self.frames)
        parts = [np.zeros((0, *_FRAME), np.float32)]
        for number in self._stretches(first, stop):
            offset = number * STRETCH
            parts.append(_stretch_of(self, number)[max(first - offset, 0) : stop - offset])
        return np.concatenate(parts)

    def with_context(self, first: int, stop: int) -> tuple[np.ndarray, slice]:
        """The landmarks of some frames and of those around them, and which rows are their own."""
        before = min(first, _CONTEXT)
        return self.landmarks(first - before, stop + _CONTEXT), slice(before, before + stop - first)

    def _length(self, fps: float | None) -> tuple[float, int]:
        """The duration and the frame count. They are cached, since a video must be read through."""
        entry = CacheEntry('tracks', [_VERSION, self._digest, fps])
        if (known := entry.read()) is None:
            timeline = self._stream.timeline(self._whole)
            if timeline.fps is None:
                raise InputError(f'{self._path}: it states no frame rate. Give one with --fps.')
            try:
                frames = len(timeline.select(0.0, None, RATE))
            except InputError as error:
                raise InputError(f'{self._path}: {error}') from error
            known = {'duration': timeline.duration, 'frames': frames}
            entry.write(known)
        return known['duration'], known['frames']

    def _stretches(self, first: int, stop: int) -> range:
        first, stop = max(first, 0), min(stop, self.frames)
        return range(first // STRETCH, math.ceil(stop / STRETCH)) if first < stop else range(0)

    def _entry(self, number: int) -> CacheEntry:
        return CacheEntry('tracks', [self.key, STRETCH, number])

    def _seconds(self, number: int) -> np.ndarray:
        return np.arange(number * STRETCH, min((number + 1) * STRETCH, self.frames)) / RATE

    def _find(self, seconds: np.ndarray) -> np.ndarray:
        try:
            return self._landmarks_at(seconds)
        except NobodyFound:
            return np.zeros((len(seconds), *_FRAME), np.float32)
        except InputError as error:
            if str(self._path) in str(error):
                raise
            raise InputError(f'{self._path}: {error}') from error

    def _landmarks_at(self, seconds: np.ndarray) -> np.ndarray:
        if self._is_video and len(seconds) < self.frames:
            footage = Footage.of(self._whole)
            timeline = footage.timeline
            needed = np.unique(timeline.nearest(seconds))
            found = self._stream.skim(self._whole, footage.only(needed, min(RATE, footage.fps)))
        else:
            # A short video is read as an enrolled clip is, so that the two agree.
            found = self._stream.peek(self._whole)
            timeline = found.timeline
        inputs = self._pipeline(self._whole, {'pose': _resampled(found, seconds)})
        # The pipeline holds a single frame for a second, as it would a photo.
        landmarks = as_array(inputs.frames)[: 1 if len(seconds) == 1 else None]
        if landmarks.shape != (len(seconds), *_FRAME):
            raise _not_landmarks()
        # The picture can start after the sound.
        landmarks[seconds < timeline.times[0] - 0.5 / RATE] = 0
        return landmarks

    def _keep(self, number: int, landmarks: np.ndarray) -> None:
        if remembered_digest(self._path) != self._digest:
            raise InputError(f'{self._path} changed while it was read. Run this again.')
        self._entry(number).write({'landmarks': landmarks})


def prepare_tracks(spans: Iterable[tuple[Track, int, int]]) -> None:
    """Find and cache whatever some spans lack, on all cores. Each stretch is kept as it is found.

    Args:
        spans: Each is a track, a first frame and a stop. Their context is found too.
    """
    missing: dict[Path, tuple[Track, int]] = {}
    for track, first, stop in spans:
        for number in track._stretches(first - _CONTEXT, stop + _CONTEXT):
            # A keypoint file is read faster than a worker starts, so that waits until it is needed.
            if track._is_video and not (entry := track._entry(number)).touch():
                missing[entry.path] = track, number
    stretches = list(missing.values())
    for stream in {track._stream for track, _ in stretches}:
        stream.estimator.fetch_model_files()
    jobs, times = [], []
    for track, number in stretches:
        seconds = track._seconds(number)
        jobs.append(partial(track._find, seconds))
        times.append((seconds[0], seconds[-1] + 1 / RATE))
    with closing(run_over_spans('Finding landmarks', jobs, times)) as outcomes:
        for place, landmarks in outcomes:
            track, number = stretches[place]
            track._keep(number, landmarks)


# Neighbouring spans mostly lie in one stretch.
@lru_cache(maxsize=4)
def _stretch_of(track: Track, number: int) -> np.ndarray:
    if (stored := track._entry(number).read()) is not None:
        return stored['landmarks']
    landmarks = track._find(track._seconds(number))
    track._keep(number, landmarks)
    return landmarks


def _resampled(keypoints: Keypoints, seconds: np.ndarray) -> Keypoints:
    """The frames that are nearest to some times, as a recording at ``RATE``."""
    frames, pixels = keypoints.timeline.nearest(seconds), keypoints.pixels
    return replace(
        keypoints,
        points=keypoints.points[frames],
        timeline=Timeline.regular(len(frames), RATE),
        pixels=None if pixels is None else pixels[frames],
    )


def _not_landmarks() -> InputError:
    return InputError(
        f'This needs an encoder that reads landmarks at {RATE:g} frames/s. Enroll the signs with '
        '--encoder mmslr://sign_encoder.'
    )
