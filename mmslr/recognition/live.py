"""Glosses from frames that are still coming.

A ``GlossStream`` finds the body in each frame, and keeps the last seconds. A few times a second,
one of the ``live_readers`` says what is settled.
"""

import math
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mmslr.body import load_rig
from mmslr.body.landmarks import NOSE, SHOULDERS, Landmarks
from mmslr.body.motion import RigState, rig_motion
from mmslr.media import ArrayFrames, array_keypoints
from mmslr.media.live import tick_at
from mmslr.pose.estimators import Follower, LiteRTEstimator
from mmslr.pose.framing import LiveFraming
from mmslr.pose.keypoints import BODY_LAYOUT, PIXEL_LAYOUT, body_points, depth_points
from mmslr.recognition.live_readers import Reading, RecentFrames, SentenceReader, SignReader
from mmslr.recognition.recognizer import check_sensitivity
from mmslr.recognition.streams import EstimatedKeypoints
from mmslr.safety import InputError
from mmslr.structures.glosses import TimedGloss

_USUAL_RATE = 12.0  # frames a second, where the model has no rate
_FITTED_SECONDS = 1.0
_HOP = 0.25  # seconds between two readings
_LONGEST_GAP = 3.0  # seconds with no frame, after which the signing starts afresh


@dataclass(frozen=True)
class Update:
    """What one frame has changed.

    Attributes:
        settled: New glosses, which are final.
        tentative: The guess at those after them. It replaces the last one.
        time: The frame's time, in seconds.
        skipped: How many frames at the stream's rate were missing just before this one.
        points: The body that was last seen, 133×3 in COCO-WholeBody's order: x and y in the
            picture's pixels, and a confidence. ``None`` if the stream follows no body.
    """

    settled: tuple[TimedGloss, ...] = ()
    tentative: tuple[TimedGloss, ...] = ()
    time: float = 0.0
    skipped: int = 0
    points: np.ndarray | None = None


class _Frame(NamedTuple):
    """A picture or keypoints, at a tick of the model's clock, and what was found in it."""

    tick: int
    array: np.ndarray
    landmarks: Landmarks | None


class GlossStream:
    """Push frames with their times, and get each gloss as soon as it is settled.

    It holds a few seconds, however long it runs. Several streams may share one model, each in a
    thread of its own. The glosses depend only on the frames and their times.

    Args:
        model: From ``load_recognizer``. An isolated one spots its signs, so it must be calibrated.
            With ``None``, the stream only follows the body.
        min_confidence: Leave out the glosses below this.
        skeleton: Follow the body even if the model reads pictures.
        layout: What keypoints hold, if they are pushed instead of pictures. By default the model's.
        sensitivity: For an isolated model, as in a call of it.

    Attributes:
        rate: The frames a second that it looks at. It passes over any more.
    """

    def __init__(
        self,
        model: Any,
        min_confidence: float = 0.0,
        skeleton: bool = False,
        layout: str | None = None,
        sensitivity: float = 0.5,
    ) -> None:
        check_sensitivity(sensitivity)
        self._min_confidence, self._sensitivity = min_confidence, sensitivity
        self._skeleton, self._given_layout = skeleton, layout
        self._use(model)
        self._track: Follower | None = None
        # While the body is followed on one core, the last frames are read on another.
        self._worker = ThreadPoolExecutor(1)
        self._readings: deque[Future[Reading]] = deque()
        self._stretch: _Stretch | None = None
        self._unread: list[_Frame] = []
        self._last: _Frame | None = None
        self._read_at, self._time = 0, -math.inf
        self._tentative: Sequence[TimedGloss] = ()

    def _use(self, model: Any) -> None:
        self._model, self._source = model, _keypoint_source(model) if model else None
        self._layout = self._given_layout or model and model.spec.layout or ''
        self.rate = _rate_of(model, self._source)
        self._wants_body = self._skeleton or not model or self._source is not None

    @property
    def body(self) -> np.ndarray | None:
        """The last frame's points as ``Update`` has them, but 133×4, with the estimator's z."""
        landmarks = self._last.landmarks if self._last else None
        return None if landmarks is None else depth_points(landmarks)[0]

    def change_model(self, model: Any) -> Update:
        """Settle what is left, and go on with another model, as after a sign is taught."""
        update, estimator = self.finish(), _estimator_of(self._source)
        self._use(model)
        self._last = None
        # A new tracker takes a moment to find the body, in which a sign could be missed.
        if _estimator_of(self._source) != estimator:
            self._track = None
        return update

    def wants(self, time: float) -> bool:
        """False if a frame of this time would be passed over, so that it need not be decoded."""
        return self._last is None or tick_at(time, self.rate) > self._last.tick

    def push(self, frame: np.ndarray, time: float) -> Update:
        """Take an H×W×3 uint8 RGB picture, or K×C keypoints, at ``time`` seconds.

        Times must increase, and may have gaps. A frame that is refused changes nothing.
        """
        if not self._time < time < 1e11 or time < 0:
            after = f'after {self._time:g}' if self._time >= 0 else 'from 0 on'
            raise InputError(f"A frame's time is in seconds, {after}, and this is {time:g}.")
        array = self._checked(frame)
        if not self.wants(time):
            self._time = time
            return self._update()
        tick, last, skipped = tick_at(time, self.rate), self._last, 0
        if last:
            skipped = tick - last.tick - 1
            if skipped > _LONGEST_GAP * self.rate or array.shape != last.array.shape:
                self._end_stretch()
        if array.ndim == 3 and self._wants_body and self._track is None:
            self._track = _follower(self._source)
        landmarks = self._track(array, time) if self._track and array.ndim == 3 else None
        if last and last.landmarks and landmarks and _is_another_person(last.landmarks, landmarks):
            self._end_stretch()
        self._time, self._last = time, _Frame(tick, array.copy(), landmarks)
        if self._model:
            if self._stretch is None:
                self._stretch = _Stretch(
                    self._model,
                    self._source,
                    self.rate,
                    self._layout,
                    self._last,
                    self._sensitivity,
                )
                self._read_at = tick - 1
            self._unread.append(self._last)
            if tick - self._read_at >= round(_HOP * self.rate):
                self._read(over=False)
        return self._update(skipped)

    def finish(self) -> Update:
        """Settle what is left. Frames that are pushed after this start afresh."""
        self._end_stretch()
        for reading in self._readings:
            reading.result()
        return self._update()

    def _checked(self, frame: np.ndarray) -> np.ndarray:
        array = np.asarray(frame)
        if array.ndim == 2 and self._model and self._model.columns == ['pose']:
            array_keypoints(array[None], self._layout)
        else:
            ArrayFrames(array[None])
        return array

    def _end_stretch(self) -> None:
        if self._stretch:
            self._read(over=True)
        self._stretch = None

    def _read(self, over: bool) -> None:
        assert self._stretch and self._last
        # `exception` waits for the previous reading, so that none is late by more than a hop.
        if self._readings:
            self._readings[-1].exception()
        self._readings.append(self._worker.submit(self._stretch.read, self._unread, over))
        self._unread, self._read_at = [], self._last.tick
        # With no body to follow meanwhile, there is nothing to gain by returning sooner.
        if self._last.landmarks is None:
            self._readings[-1].exception()

    def _update(self, skipped: int = 0) -> Update:
        settled: list[TimedGloss] = []
        while self._readings and self._readings[0].done():
            new, self._tentative = self._readings.popleft().result()
            settled += new
        landmarks = self._last.landmarks if self._last else None
        points = None if landmarks is None else _flat_points(landmarks)
        time = max(self._time, 0.0)
        return Update(
            self._confident(settled), self._confident(self._tentative), time, skipped, points
        )

    def _confident(self, glosses: Sequence[TimedGloss]) -> tuple[TimedGloss, ...]:
        rounded = (gloss.rounded() for gloss in glosses)
        return tuple(gloss for gloss in rounded if gloss.confidence >= self._min_confidence)


def _is_another_person(before: Landmarks, after: Landmarks) -> bool:
    """Whether the body has jumped since the frame before, by more than its shoulders' width."""
    if not (before.body_found.all() and after.body_found.all()):
        return False
    old, new = (one.pixels[0, [NOSE, *SHOULDERS]] for one in (before, after))
    # From the side the shoulders overlap, and the neck's length stands in for their width.
    size = max(np.linalg.norm(np.ptp(points, axis=0)) for points in (old, new))
    return bool(np.linalg.norm((new - old).mean(axis=0)) > size)


def _keypoint_source(model: Any) -> Any:
    """The stream that finds the model's keypoints, if any. Refuses a model that cannot run live."""
    if 'depth' in model.columns:
        raise InputError('This model reads depth, and a live stream has only pictures.')
    model.check_live()
    streams = [opener.stream for opener in model.openers if opener.stream.column == 'pose']
    for stream in streams:
        stream.expect_own_files(model.spec.layout)
    return streams[0] if streams else None


def _rate_of(model: Any, source: Any) -> float:
    if not model:
        return _USUAL_RATE
    looked_at = source and source.settings and source.settings.get('rate')
    # An isolated model's pipeline resamples each span, so it needs no more than it looks at.
    own_rate = model.spec.fps if model.reads_sentences else None
    return own_rate or looked_at or model.corpus_fps or _USUAL_RATE


def _estimator_of(source: Any) -> Any:
    if source is None:
        return {'type': 'LiteRTEstimator', 'face': False}
    return (source.settings or {}).get('estimator')


def _follower(source: Any) -> Follower:
    if source is None:
        return LiteRTEstimator(face=False).follow()
    if not isinstance(source, EstimatedKeypoints):
        raise InputError('This model cannot find its keypoints in pictures. Push keypoints.')
    return source.follow()


class _Stretch:
    """An unbroken part of a stream: one person, in frames of one size, with no long gap."""

    def __init__(
        self, model: Any, source: Any, rate: float, layout: str, first: _Frame, sensitivity: float
    ) -> None:
        self._model, self._sensitivity, self._fit = model, sensitivity, None
        self._has_depth = False
        if source and first.landmarks:
            self._has_depth = source.depth
            layout = BODY_LAYOUT if source.fit or source.depth else PIXEL_LAYOUT
            height, width = first.array.shape[:2]
            self._fit = _LiveFit((width, height), rate) if source.fit else None
        self._recent = RecentFrames(model, rate, layout)
        self._framing = model.spec.framing and LiveFraming(model.spec.framing)
        self._reader: SentenceReader | SignReader | None = None

    def read(self, frames: Sequence[_Frame], over: bool) -> Reading:
        recent, columns = self._recent, self._model.columns
        recent.ticks += [frame.tick for frame in frames]
        if 'video' in columns:
            recent.pictures += [frame.array for frame in frames]
            if self._framing and frames:
                recent.window = self._framing.look(frames[-1].array, frames[-1].tick / recent.rate)
        if 'pose' in columns:
            recent.points += map(self._points_of, frames)
        if self._fit and frames:
            fitted = self._fit.add([frame.landmarks for frame in frames if frame.landmarks])
            count = min(len(fitted), len(recent.points))
            recent.points[-count:] = fitted[-count:]
        if self._reader is None and self._model.reads_sentences:
            self._reader = SentenceReader(self._model, recent)
        elif self._reader is None:
            self._reader = SignReader(self._model, recent, self._sensitivity)
        return self._reader.read(over)

    def _points_of(self, frame: _Frame) -> np.ndarray:
        if frame.landmarks is None:
            return frame.array
        return (
            depth_points(frame.landmarks)[0] if self._has_depth else _flat_points(frame.landmarks)
        )


class _LiveFit:
    """``RigFit`` on the last second, which starts each time from where it stood before."""

    def __init__(self, size: tuple[int, int], rate: float) -> None:
        self._size, self._rate = size, rate
        self._frames: deque[Landmarks] = deque()
        self._state: RigState | None = None

    def add(self, new: Sequence[Landmarks]) -> np.ndarray:
        """T×133×4 points in metres: corrections of recent frames, and then the new frames."""
        # Imported here, since Numba and SciPy take a second to load.
        from mmslr.pose.fitting.fit import fit_rig, follow_rig

        kept = min(len(self._frames), max(round(_FITTED_SECONDS * self._rate) - len(new), 1))
        while len(self._frames) > kept:
            self._frames.popleft()
        self._frames.extend(new)
        rig, landmarks = load_rig(), Landmarks.joined(self._frames)
        if self._state is None or not landmarks.body_found.any():
            state = fit_rig(rig, landmarks, self._size, self._rate)
        else:
            state = follow_rig(rig, self._state[-kept:], landmarks, self._rate)
        # Start afresh once the body is lost, since it may come back anywhere.
        self._state = state if landmarks.body_found[-len(new) :].any() else None
        return body_points(rig_motion(rig, state, landmarks.body_found), landmarks)


def _flat_points(landmarks: Landmarks) -> np.ndarray:
    """133×3 of one frame: x and y in pixels, and the confidence."""
    confidence = landmarks.confidence[0, :, None]
    return np.hstack([landmarks.pixels[0] * (confidence > 0), confidence])
