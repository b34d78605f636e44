"""Arm angles that put a hand in a given place: two-bone inverse kinematics."""

import numpy as np
from scipy.spatial.transform import Rotation

from mmslr.body import Rig

_WRIST_TO_PALM = 0.07
_ELBOW_AT_EASE = np.array([0.45, 1, 0.2])  # out, down and back


def reach(
    rig: Rig, shape: np.ndarray, palms: np.ndarray, fingers: np.ndarray, facings: np.ndarray
) -> np.ndarray:
    """N×4×3 angles of the left shoulder, elbow, forearm and wrist. They mirror on the right.

    Each input is N×3: the middle of the palm, where the fingers point and where the palm faces.
    What the arm cannot reach, it comes close to.
    """
    arm = slice(rig.joint('left_shoulder'), rig.joint('left_wrist') + 1)
    shoulder, elbow, _, wrist = rig.joints.shaped(shape)[arm]
    axes = rig.axes[arm].astype(float)
    rest_upper, rest_lower = elbow - shoulder, wrist - elbow
    upper_length, lower_length = np.linalg.norm([rest_upper, rest_lower], axis=1)

    fingers = _unit(fingers)
    to_wrist = palms - _WRIST_TO_PALM * fingers - shoulder
    span = np.linalg.norm(to_wrist, axis=1, keepdims=True)
    span = np.clip(span, 0.12, 0.98 * (upper_length + lower_length))
    along = (upper_length**2 - lower_length**2 + span**2) / (2 * span)
    # The elbow swings to lie behind the fingers, which spares the wrist.
    plane = _frame(to_wrist, _ELBOW_AT_EASE - 0.35 * fingers)
    upper = along * plane[..., 0] + np.sqrt(upper_length**2 - along**2) * plane[..., 1]
    lower = span * plane[..., 0] - upper

    at_shoulder = _turn(_frame(rest_upper, rest_lower), _frame(upper, lower))
    bend = _angle(upper, lower) - _angle(rest_upper, rest_lower)
    forearm = at_shoulder * Rotation.from_rotvec(bend[:, None] * axes[1, 0])
    rest_hand = _frame(axes[3, 2], np.cross(axes[3, 0], axes[3, 2]))
    hand = forearm.inv() * _turn(rest_hand, _frame(fingers, facings))
    quaternions = hand.as_quat(canonical=True)
    twist = 2 * np.arctan2(quaternions[:, :3] @ axes[2, 2], quaternions[:, 3])
    at_wrist = Rotation.from_rotvec(-twist[:, None] * axes[2, 2]) * hand

    angles = np.zeros((len(palms), 4, 3))
    angles[:, 0] = at_shoulder.as_rotvec() @ axes[0].T
    angles[:, 1, 0], angles[:, 2, 2] = bend, twist
    angles[:, 3] = at_wrist.as_rotvec() @ axes[3].T
    return np.clip(angles, rig.limits[arm, :, 0], rig.limits[arm, :, 1])


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def _angle(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.arccos((_unit(first) * _unit(second)).sum(axis=-1))


def _frame(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Orthonormal columns: along ``first``, toward ``second``, and across both."""
    along, across = _unit(first), _unit(np.cross(first, second))
    return np.stack([along, np.cross(across, along), across], axis=-1)


def _turn(start: np.ndarray, end: np.ndarray) -> Rotation:
    return Rotation.from_matrix(end @ start.T)
