"""From a hand's pose to its 21 points.

A pose is one row: where the wrist is, where the fingers point, where the palm faces, and the
handshape's angles. Those are the spread and two bends of each finger, and then two directions for
each bone of the thumb: round toward its own side, and out of the palm.
"""

import numpy as np
from numba import njit

WRIST, FINGERS, PALM, SHAPE = slice(0, 3), slice(3, 6), slice(6, 9), slice(9, 27)
ANGLES = 18
_PALM_LENGTH = 0.092

# In palm lengths, from thumb to little finger. The axes are along the fingers, toward the thumb,
# and out of the palm.
_KNUCKLES = np.array(
    [(0.27, 0.32, 0.13), (1, 0.28, 0), (0.99, 0.03, -0.02), (0.9, -0.19, 0), (0.77, -0.39, 0.05)]
)
_BONES = np.array(
    [(0.4, 0.33, 0.27), (0.45, 0.27, 0.22), (0.5, 0.3, 0.23), (0.46, 0.28, 0.22), (0.36, 0.22, 0.2)]
)
# A finger's last joint follows the one before it.
_LAST_BEND = 0.55


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.sqrt(np.einsum('...c,...c', vectors, vectors))[..., None] + 1e-9)


def turn(vectors: np.ndarray, rotation: np.ndarray) -> np.ndarray:
    """Rodrigues' formula. Unlike SciPy's, it broadcasts."""
    axis = unit(rotation)
    angle = np.einsum('...c,...c', axis, rotation)[..., None]
    along = axis * np.einsum('...c,...c', axis, vectors)[..., None]
    return along + (vectors - along) * np.cos(angle) + np.cross(axis, vectors) * np.sin(angle)


def hand_points(poses: np.ndarray, build: np.ndarray | None = None) -> np.ndarray:
    """B×…×21×3 points of left hands, from B×…×27 poses.

    ``build`` is B×3: factors on each signer's whole hand, on its breadth and on its fingers.
    """
    rows = np.ascontiguousarray(poses, np.float32).reshape(len(poses), -1, poses.shape[-1])
    build = np.ones((len(poses), 3)) if build is None else build
    points = np.empty((*rows.shape[:2], 21, 3), np.float32)
    _place_points(rows, build.astype(np.float32), points)
    return points.reshape(*poses.shape[:-1], 21, 3)


@njit(cache=True, error_model='numpy')
def _place_points(poses: np.ndarray, build: np.ndarray, points: np.ndarray) -> None:
    for clip, row in np.ndindex(poses.shape[:2]):
        pose, hand = poses[clip, row], points[clip, row]
        _shape_hand(pose[9:], build[clip, 1], build[clip, 2], hand)
        forward = _unit(pose[3], pose[4], pose[5])
        thumbward = _unit_cross((pose[6], pose[7], pose[8]), forward)
        palmward = _unit_cross(forward, thumbward)
        size = _PALM_LENGTH * build[clip, 0]
        for joint in range(21):
            along, across, out = hand[joint, 0], hand[joint, 1], hand[joint, 2]
            for axis in range(3):
                offset = along * forward[axis] + across * thumbward[axis] + out * palmward[axis]
                hand[joint, axis] = pose[axis] + size * offset


@njit(cache=True, error_model='numpy')
def _shape_hand(angles: np.ndarray, breadth: float, length: float, hand: np.ndarray) -> None:
    """Fill in the 21×3 points, along the hand's own axes."""
    hand[0] = 0
    for finger in range(5):
        first = 1 + 4 * finger
        hand[first, 0], hand[first, 2] = _KNUCKLES[finger, 0], _KNUCKLES[finger, 2]
        hand[first, 1] = _KNUCKLES[finger, 1] * breadth
        for bone in range(3):
            if finger == 0:
                spread, bend = angles[12 + 2 * bone], angles[13 + 2 * bone]
            else:
                spread, bend = angles[3 * finger - 3], angles[3 * finger - 2]
                bend += angles[3 * finger - 1] * np.float32((0.0, 1.0, 1 + _LAST_BEND)[bone])
            size, joint = _BONES[finger, bone] * length, first + bone
            flat = size * np.cos(bend)
            hand[joint + 1, 0] = hand[joint, 0] + flat * np.cos(spread)
            hand[joint + 1, 1] = hand[joint, 1] + flat * np.sin(spread)
            hand[joint + 1, 2] = hand[joint, 2] + size * np.sin(bend)


_Vector = tuple[float, float, float]


@njit(cache=True, error_model='numpy')
def _unit(x: float, y: float, z: float) -> _Vector:
    length = np.sqrt(x * x + y * y + z * z) + 1e-9
    return x / length, y / length, z / length


@njit(cache=True)
def _unit_cross(a: _Vector, b: _Vector) -> _Vector:
    return _unit(a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0])
