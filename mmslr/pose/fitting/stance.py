"""The camera's pitch and yaw, which hold through a clip while the signer sways about them."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from mmslr.body.viewpoint import pelvis_view, view_rotation
from mmslr.structures import View

_NUDGE = 1e-3  # radians


class Stance(NamedTuple):
    """``angles`` are the camera's pitch and yaw in radians.

    ``pelvis`` holds the three angles that an upright signer then has, and ``slope`` (3×2) how they
    change with the camera's.
    """

    angles: np.ndarray
    pelvis: np.ndarray
    slope: np.ndarray

    @classmethod
    def of(cls, pelvis: np.ndarray) -> 'Stance':
        """The stance in the middle of a clip's T×3 angles of the pelvis."""
        view = pelvis_view(pelvis)
        angles = np.radians([view.pitch, view.yaw])
        upright = _upright(angles)
        nudged = [_upright(angles + nudge) for nudge in _NUDGE * np.eye(2)]
        return cls(angles, upright, (nudged - upright).T / _NUDGE)


def _upright(angles: np.ndarray) -> np.ndarray:
    pitch, yaw = np.degrees(angles)
    return Rotation.from_matrix(view_rotation(View(yaw, pitch))).as_rotvec()
