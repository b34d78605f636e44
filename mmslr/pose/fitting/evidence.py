"""What the landmarks say about the body, as rows of the fit."""

from functools import cache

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
from mmslr.body.state import RigState
from mmslr.pose.fitting.rows import CAMERA, Rows, robust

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
    """Each method takes the rig's T×133×3 points in the camera's axes."""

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
        weight = self._trust[:, _USED] * robust(
            np.linalg.norm(miss, axis=-1), slack * _SIGMA[_USED]
        )
        # An error is in pixels, so a point that slides along its own ray keeps it.
        slide = points / np.maximum(points[..., 2:], 0.05)
        # All of a hand's points err together, so their many rows would overstate what its apparent
        # size says of its distance. Here they slide along one ray, and `hand_size` says it once.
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
        return Rows.of(first, second, along, residual, trust * robust(residual, slack * sigma))

    def hand_size(self, points: np.ndarray) -> Rows:
        """A hand that looks larger than the rig's is nearer."""
        hands = points[:, HAND_POINTS]
        shown, seen = (
            np.linalg.norm(rays[..., :2].std(axis=2), axis=-1) + 1e-6
            for rays in (hands / np.maximum(hands[..., 2:], 0.05), self._rays[:, HAND_POINTS])
        )
        distance = np.maximum(points[:, KNUCKLES, 2], 0.05)
        excess = np.clip(np.log(seen / shown), -0.5, 0.5)
        if self.hands_found.any():
            excess -= _OWN_SIZE_SHARE * np.median(excess[self.hands_found])
        residual = distance * excess
        weight = self._trust[:, KNUCKLES] * robust(residual, _HAND_SIZE_ERROR * distance)
        return Rows.of(KNUCKLES, CAMERA, AWAY, residual, weight, self._distance - distance)


def steady_depth(points: np.ndarray, fps: float) -> Rows:
    """A hand's depth does not jitter, however fast the hand moves across the picture."""
    reach = points[:, KNUCKLES, 2] - points[:, SHOULDERS, 2]
    residual = reach - gaussian_filter1d(reach, 0.06 * fps, axis=0, mode='nearest')
    return Rows.of(KNUCKLES, SHOULDERS, AWAY, residual, robust(residual, 0.03))
