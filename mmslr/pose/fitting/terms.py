"""The terms of the fit: what the landmarks say about the body, and what a signer usually does."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from mmslr.body import Points, Rig
from mmslr.body.landmarks import (
    BODY,
    ELBOWS,
    FACE,
    FOUND,
    HANDS,
    HIPS,
    POINTS,
    SHOULDERS,
    WRISTS,
    Landmarks,
)
from mmslr.body.motion import RigState

CAMERA = -1  # as the second point of a row: the origin

AWAY = np.array([0.0, 0.0, 1.0])
HAND_POINTS = np.array([np.r_[part] for part in HANDS])
KNUCKLES = HAND_POINTS[:, 9]

# Points that an expression does not move: the nose and the corners of the eyes and the mouth.
_STEADY_FACE = FACE.start + np.array([27, 30, 31, 33, 35, 36, 39, 42, 45, 48, 54])
_OUTLINE = FACE.start + np.array([0, 3, 8, 13, 16])
_NOSE_BRIDGE = FACE.start + 27

# How far each landmark lies from the rig's point of that name, in metres. The rest are not used.
_SIGMA = np.full(POINTS, np.inf)
_SIGMA[:3], _SIGMA[SHOULDERS], _SIGMA[ELBOWS], _SIGMA[WRISTS] = 0.02, 0.012, 0.018, 0.02
_SIGMA[HIPS], _SIGMA[_STEADY_FACE], _SIGMA[_OUTLINE] = 0.035, 0.005, 0.01
_SIGMA[HAND_POINTS] = 0.005
_SIGMA[HAND_POINTS[:, [0, 1]]] = 0.009
_USED = np.flatnonzero(np.isfinite(_SIGMA))

# A point, the point that its depth is measured from, and the error of that depth in metres.
_DEPTHS = [
    (SHOULDERS[0], SHOULDERS[1], 0.035),
    *[(elbow, shoulder, 0.1) for elbow, shoulder in zip(ELBOWS, SHOULDERS, strict=True)],
    *[(wrist, elbow, 0.11) for wrist, elbow in zip(WRISTS, ELBOWS, strict=True)],
    *[(point, _NOSE_BRIDGE, 0.02) for point in (*_STEADY_FACE[1:], *_OUTLINE)],
    *[(point, hand[9], 0.018) for hand in HAND_POINTS for point in hand if point != hand[9]],
]
_HAND_SIZE_ERROR = 0.04
# A hand that always looks large is mostly a large hand, and not a near one.
_OWN_SIZE_SHARE = 0.7
# How far toward the fingertips MediaPipe puts each point of a hand, measured on films of the rig.
_ALONG_HAND = np.array([0.013, -0.004, 0, 0, 0, *[-0.007, 0, -0.002, -0.012] * 4])

# How far a joint strays from its likely angles (radians), and how fast it turns (radians/s).
_JOINTS = {
    'pelvis': ((0.04, 0.15, 0.06), 0.3),
    'spine': (0.05, 0.3),
    'chest': (0.05, 0.3),
    'neck': ((0.08, 0.12, 0.12), 0.8),
    'head': ((0.15, 0.25, 0.25), 1.5),
    'collar': (0.07, 0.6),
    'shoulder': ((0.38, 0.31, 0.5), 3.0),
    'elbow': (1.5, 6.0),
    'forearm': (1.0, 12.0),
    'wrist': ((0.6, 0.35, 0.25), 12.0),
    'thumb1': (0.5, 10.0),
}
_FINGER = ((0.45, 0.3, 0.25), 12.0)
_PELVIS_SPEED = (0.4, 0.3, 0.3)  # metres/s
_BACKSWING = 0.45  # radians. Beyond it, an estimator is guessing at a hidden elbow.
_CAMERA_SHAPES = (4 / 3, 3 / 2, 16 / 9)
_USUAL_DISTANCE = 2.0  # metres
_NEAREST = 0.25  # metres from the camera to the pelvis
_SHAPE_SIGMA = {'masculine': 0.25, 'arm_length': 0.3, 'head_size': 0.4, 'hand_size': 0.2}
_ZOOM_SIGMA, _ZOOM_LIMIT = 0.3, 1.0  # in the logarithm of the focal length
_CAMERA_SIGMA, _CAMERA_LIMIT = (0.3, 0.8), (0.8, 2.0)  # its pitch and yaw, in radians


class Rows(NamedTuple):
    """The form of every term of the fit: R weighted squared residuals in each of T frames.

    A ``residual`` is in metres, and grows by ``direction`` · (``first`` − ``second``) when those
    two points move. It grows by ``zoom`` when the focal length and the pelvis's distance grow
    together, per unit of their logarithm. ``direction`` is T×R×3 and the rest are T×R.
    """

    first: np.ndarray
    second: np.ndarray
    direction: np.ndarray
    residual: np.ndarray
    weight: np.ndarray
    zoom: np.ndarray

    @classmethod
    def of(
        cls,
        first: np.ndarray | Sequence[int],
        second: np.ndarray | Sequence[int] | int,
        direction: np.ndarray,
        residual: np.ndarray,
        weight: np.ndarray,
        zoom: np.ndarray | float = 0.0,
    ) -> 'Rows':
        """Rows from whatever broadcasts to the shape of ``residual``."""
        shape = residual.shape
        return cls(
            np.broadcast_to(first, shape),
            np.broadcast_to(second, shape),
            np.broadcast_to(direction, (*shape, 3)),
            residual,
            np.broadcast_to(weight, shape),
            np.broadcast_to(zoom, shape),
        )

    @classmethod
    def join(cls, parts: Sequence['Rows']) -> 'Rows':
        types = (np.int64, np.int64, *[np.float64] * 4)
        columns = zip(zip(*parts, strict=True), types, strict=True)
        return cls(*(np.ascontiguousarray(np.concatenate(c, 1), dtype) for c, dtype in columns))


def _cauchy_weight(residual: np.ndarray, sigma: np.ndarray | float) -> np.ndarray:
    """The weight of an error of about ``sigma``, which fades for outliers (Cauchy's loss)."""
    return 1 / (np.square(sigma) + np.square(residual / 3))


@cache
def rig_landmarks(rig: Rig) -> Points:
    """The rig's 133 points, moved from its joints to where an estimator sees them."""
    points = rig.landmarks['wholebody133']
    rest, weights = points.rest.copy(), points.weights.copy()
    rest[SHOULDERS], weights[SHOULDERS] = rig.shoulder_marks.rest, rig.shoulder_marks.weights
    rest[FACE, 1] -= 0.002
    for wrist, hand in zip(WRISTS, HAND_POINTS, strict=True):
        along = rest[hand[9]] - rest[hand[0]]
        rest[hand] += np.outer(_ALONG_HAND, along / np.linalg.norm(along))
        rest[hand[4]] += 0.3 * (rest[hand[3]] - rest[hand[4]])
        rest[wrist] = rest[hand[0]]
    return Points(rest, points.directions, weights)


class Evidence:
    """The landmarks' terms. Each method takes the rig's T×133×3 points in the camera's axes."""

    def __init__(self, landmarks: Landmarks, state: RigState) -> None:
        self._landmarks, self._camera = landmarks, state.camera
        self._distance = state.translation[:, 2:]
        self._rays = state.camera.unproject(landmarks.pixels, np.ones(landmarks.confidence.shape))
        # The estimator's guess at a point that it cannot see still keeps a limb out of sight.
        confidence = landmarks.confidence
        self._trust = np.where(confidence >= FOUND, confidence, 0.3 * confidence) ** 2
        self.hands_found = np.stack([landmarks.found(part) for part in HANDS], axis=1)
        self._trust[:, HAND_POINTS] *= self.hands_found[..., None]

    def reprojection(self, points: np.ndarray, slack: float) -> list[Rows]:
        """The distance of each point from the ray of its landmark."""
        miss = (points - self._rays * points[..., 2:])[:, _USED]
        weight = self._trust[:, _USED] * _cauchy_weight(
            np.linalg.norm(miss, axis=-1), slack * _SIGMA[_USED]
        )
        # An error is in pixels, so a point that slides along its own ray keeps it.
        slide = points / np.maximum(points[..., 2:], 0.05)
        # All of a hand's points err together, so their many rows would overweight its apparent size
        # as a cue to distance. Here they slide along one ray, and `hand_size` counts the cue once.
        slide[:, HAND_POINTS] = slide[:, KNUCKLES, None]
        behind = points[..., 2] - self._distance
        rows = []
        for axis, across in enumerate(np.eye(3)[:2]):
            slope = slide[:, _USED, axis]
            direction, zoom = across - slope[..., None] * AWAY, slope * behind[:, _USED]
            rows.append(Rows.of(_USED, CAMERA, direction, miss[..., axis], weight, zoom))
        return rows

    def relative_depth(self, points: np.ndarray, slack: float) -> Rows:
        first, second, sigma = (np.array(column) for column in zip(*_DEPTHS, strict=True))
        depth = self._landmarks.depth
        seen = (depth[:, first] - depth[:, second]) * points[:, second, 2] / self._camera.focal
        # A network sees a crop, so its depth runs along the ray to that crop.
        trunk = points[:, SHOULDERS + HIPS].mean(1, keepdims=True)
        along = np.where((second < BODY.stop)[:, None], trunk, points[:, second])
        along /= np.linalg.norm(along, axis=-1, keepdims=True)
        residual = ((points[:, first] - points[:, second]) * along).sum(-1) - np.nan_to_num(seen)
        trust = np.minimum(self._trust[:, first], self._trust[:, second]) * np.isfinite(seen)
        return Rows.of(
            first, second, along, residual, trust * _cauchy_weight(residual, slack * sigma)
        )

    def hand_size(self, points: np.ndarray) -> Rows:
        """A hand that looks larger than the rig's is nearer."""
        hands = points[:, HAND_POINTS]
        shown, seen = (
            np.linalg.norm(rays[..., :2].std(axis=2), axis=-1) + 1e-6
            for rays in (hands / np.maximum(hands[..., 2:], 0.05), self._rays[:, HAND_POINTS])
        )
        distance = np.maximum(points[:, KNUCKLES, 2], 0.05)
        excess = np.clip(np.log(seen / shown), -0.5, 0.5)
        # A hand that lacks some points has no known size.
        is_whole = (self._trust[:, HAND_POINTS] > 0).all(axis=-1)
        if is_whole.any():
            excess -= _OWN_SIZE_SHARE * np.median(excess[is_whole])
        residual = distance * excess
        weight = self._trust[:, KNUCKLES] * _cauchy_weight(residual, _HAND_SIZE_ERROR * distance)
        weight *= is_whole
        return Rows.of(KNUCKLES, CAMERA, AWAY, residual, weight, self._distance - distance)


def steady_depth(points: np.ndarray, fps: float) -> Rows:
    """A hand's depth does not jitter, however fast the hand moves across the picture."""
    reach = points[:, KNUCKLES, 2] - points[:, SHOULDERS, 2]
    residual = reach - gaussian_filter1d(reach, 0.06 * fps, axis=0, mode='nearest')
    return Rows.of(KNUCKLES, SHOULDERS, AWAY, residual, _cauchy_weight(residual, 0.03))


def usual_focal(size: tuple[int, int], pixels_per_metre: float | None) -> float:
    """The likeliest lens for a picture that shows the signer at this scale.

    A whole picture has a normal lens, between a webcam's and a studio's. One of a shape that no
    camera gives was cropped, and says nothing of its lens, so the signer is put 2 m away.
    """
    cropped = not np.isclose(max(size) / min(size), _CAMERA_SHAPES, rtol=0.02).any()
    return _USUAL_DISTANCE * pixels_per_metre if cropped and pixels_per_metre else 1.6 * min(size)


@dataclass(frozen=True, eq=False)
class Priors:
    """Priors on the P values of a frame: its translation, and then its free angles.

    The shared values are the clip's shape, its zoom from the usual focal length, and the camera's
    pitch and yaw. The prior on the pelvis is centred on an upright signer seen from that camera.
    """

    precision: np.ndarray
    speed: np.ndarray
    low: np.ndarray
    high: np.ndarray
    shared_precision: np.ndarray
    shared_limit: np.ndarray

    @classmethod
    def of(cls, rig: Rig, free: np.ndarray) -> 'Priors':
        """``free`` (J×3) marks the angles that are not locked."""
        sigma, speed = np.zeros((2, *free.shape))
        for joint, name in enumerate(rig.joint_names):
            sigma[joint], speed[joint] = _JOINTS.get(name.split('_')[-1], _FINGER)
        precision = np.diag(np.r_[0, 0, 0, 1 / sigma[free] ** 2])
        column = 2 + np.cumsum(free).reshape(free.shape)
        for joint, name in enumerate(rig.joint_names):
            if name.endswith('3') and 'thumb' not in name:
                # One tendon bends a finger's last two joints together.
                tendon = np.zeros(len(precision))
                tendon[column[[joint, rig.parents[joint]], 0]] = 1, -0.6
                precision += np.outer(tendon, tendon) / 0.2**2
        limits = rig.limits.copy()
        limits[[rig.joint('left_shoulder'), rig.joint('right_shoulder')], 0, 0] = -_BACKSWING
        shape_sigma = [_SHAPE_SIGMA.get(name, 0.55) for name in rig.shape_names]
        return cls(
            precision=precision,
            speed=np.r_[_PELVIS_SPEED, speed[free]],
            low=np.r_[-np.inf, -np.inf, _NEAREST, limits[free][:, 0]],
            high=np.r_[np.inf, np.inf, np.inf, limits[free][:, 1]],
            shared_precision=1 / np.square([*shape_sigma, _ZOOM_SIGMA, *_CAMERA_SIGMA]),
            shared_limit=np.r_[np.ones(len(shape_sigma)), _ZOOM_LIMIT, _CAMERA_LIMIT],
        )
