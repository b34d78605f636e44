"""Cutting a live signer's takes: each runs from the rise of the hands until they rest again."""

from collections import deque
from typing import Literal, NamedTuple

import numpy as np

from mmslr.media import array_keypoints
from mmslr.pose.keypoints import BODY_LAYOUT
from mmslr.recognition.isolated import LONGEST_SIGN
from mmslr.recognition.rest import rest_line
from mmslr.recognition.steps.landmarks import SelectLandmarks, has_raised_hand
from mmslr.structures.sign_landmarks import HANDS, NOSE, RATE, SHOULDERS, WRISTS

# In seconds: the rest that must come before a take, and that ends one.
_REST = 0.5
# A hand that vanishes above the shoulders has more likely left the picture, and may come back.
_REST_AFTER_VANISHING = 1.5
# Hands that are up for less have only twitched, or the estimator has made a mistake.
_SHORTEST = 0.2
# A longer gap between two frames may hide a part of the sign.
_LONGEST_GAP = 0.6
# A signer who moves by more than this many shoulder widths in a rest is still stepping back.
_MOST_SWAY = 0.25
# The share of a sign's frames in which a hand must be seen.
_LEAST_SEEN = 0.5
# The arm of a lost hand is up if its wrist is less than this share of the way to the rest line.
# Its confidence may be low, as for any point beyond the picture's edge.
_ARM_LINE, _GUESSED = 0.7, 0.1
_ARM_WRISTS = [9, 10]

State = Literal['nobody', 'unready', 'ready', 'signing']


class Take(NamedTuple):
    """T×49×4 ``landmarks`` of one whole sign, or else the ``fault`` that spoiled it."""

    landmarks: np.ndarray | None = None
    fault: str | None = None


class _Frame(NamedTuple):
    time: float
    points: np.ndarray  # 133×4
    shoulders: np.ndarray | None = None  # 2×2
    has_hand_up: bool = False
    is_up: bool = False  # a hand, or the arm of a lost one
    is_high: bool = False  # above the shoulders


class TakeCutter:
    """Watches a signer frame by frame, and gives each take as soon as it has ended.

    Attributes:
        state: ``nobody`` is in view; the signer is ``unready``, with a hand up or still moving
            about; is ``ready``, so that a raised hand starts a take; or is ``signing``.
    """

    def __init__(self) -> None:
        self.state: State = 'nobody'
        # The last moments of rest, and then the take so far.
        self._frames: deque[_Frame] = deque()

    def push(self, points: np.ndarray, time: float) -> Take | None:
        """``points`` are the 133×4 of ``depth_points``, at ``time`` seconds."""
        frame = _describe(points, time)
        follows_gap = bool(self._frames) and time - self._frames[-1].time > _LONGEST_GAP
        if self.state == 'signing' and follows_gap:
            return self._give_up('Some frames did not arrive.')
        if self.state != 'signing' and (follows_gap or frame.shoulders is None):
            self._frames.clear()
            self.state = 'unready'
        self._frames.append(frame)

        if self.state == 'ready' and frame.is_up:
            self.state = 'signing'
        if self.state == 'signing':
            return self._end_if_over(frame)
        self._wait(frame)
        return None

    def _wait(self, frame: _Frame) -> None:
        while len(self._frames) > 1 and self._frames[1].time <= frame.time - _REST:
            self._frames.popleft()
        if frame.shoulders is None:
            self.state = 'nobody'
        elif self.state != 'ready' or _has_stepped(self._frames):
            has_rested = frame.time - self._frames[0].time >= _REST
            is_calm = not (_has_stepped(self._frames) or any(f.is_up for f in self._frames))
            self.state = 'ready' if has_rested and is_calm else 'unready'

    def _end_if_over(self, frame: _Frame) -> Take | None:
        frames = list(self._frames)
        first, last = np.flatnonzero([one.is_up for one in frames])[[0, -1]]
        seconds = frames[last].time - frames[first].time
        if seconds > LONGEST_SIGN:
            return self._give_up(f'The hands stayed up for over {LONGEST_SIGN:g} seconds.')
        rest = _REST_AFTER_VANISHING if frames[last].is_high else _REST
        if frame.time - frames[last].time < rest:
            return None
        if any(one.shoulders is None for one in frames[last + 1 : last + 3]):
            return self._give_up('The signer left the picture before the hands were down.')

        self._frames, self.state = deque(frames[last + 1 :]), 'ready'
        self._wait(frame)
        if seconds < _SHORTEST:
            return None
        if np.mean([one.has_hand_up for one in frames[first : last + 1]]) < _LEAST_SEEN:
            return Take(fault='The hands were out of sight for most of the sign.')
        return Take(_at_the_encoders_rate(frames))

    def _give_up(self, fault: str) -> Take:
        self._frames.clear()
        self.state = 'unready'
        return Take(fault=fault)


def _describe(points: np.ndarray, time: float) -> _Frame:
    landmarks = _select(points[None], np.zeros(1, int))
    trunk = landmarks[:, np.r_[NOSE, SHOULDERS]]
    if not trunk[0, 1:, 3].all():
        return _Frame(time, points)
    shoulders, [line] = trunk[0, 1:, :2], rest_line(trunk[..., :3], trunk[..., 3])
    # Of each wrist: 0 at the shoulders, and 1 at the rest line.
    level, wrists = shoulders[:, 1].mean(), points[_ARM_WRISTS]
    is_seen = landmarks[0, HANDS][::21, 3] > 0
    heights = np.where(is_seen, landmarks[0, WRISTS, 1], wrists[:, 1])
    drops = np.where(is_seen | (wrists[:, 3] > _GUESSED), (heights - level) / (line - level), 1)
    has_hand_up = bool(has_raised_hand(landmarks)[0])
    is_up = has_hand_up or bool((drops[~is_seen] < _ARM_LINE).any())
    return _Frame(time, points, shoulders, has_hand_up, is_up, bool(drops.min() < 0))


def _has_stepped(frames: deque[_Frame]) -> bool:
    shoulders = np.array([frame.shoulders for frame in frames if frame.shoulders is not None])
    width = np.linalg.norm(shoulders[-1, 0] - shoulders[-1, 1])
    return bool(np.ptp(shoulders, axis=0).max() > _MOST_SWAY * width)


def _at_the_encoders_rate(frames: list[_Frame]) -> np.ndarray:
    times = [frame.time for frame in frames]
    ticks = np.arange(times[0], times[-1], 1 / RATE)
    moments = np.interp(ticks, times, np.arange(len(times)))
    return _select(np.stack([frame.points for frame in frames]), moments)


def _select(points: np.ndarray, moments: np.ndarray) -> np.ndarray:
    """The T×49×4 landmarks at some fractional frames of the ``points``."""
    keypoints = array_keypoints(points, BODY_LAYOUT)
    found, visible = keypoints.read(moments, keypoints.layout)
    loaded = {'keypoint': found, 'visible': visible, 'layout': keypoints.layout}
    return SelectLandmarks().transform(loaded)['keypoint'][: len(moments)]
