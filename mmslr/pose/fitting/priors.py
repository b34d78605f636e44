"""What a signer's body does where the picture does not say."""

from dataclasses import dataclass

import numpy as np

from mmslr.body import Rig

# How far a joint strays from its relaxed angles (radians), and how fast it turns (radians/s).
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
_FINGER = ((0.8, 0.3, 0.25), 12.0)
_WALKING = (0.4, 0.3, 0.3)  # metres/s
_BACKSWING = 0.45  # radians. Beyond it, an estimator is guessing at a hidden elbow.
_CAMERA_SHAPES = (4 / 3, 3 / 2, 16 / 9)
_USUAL_DISTANCE = 2.0  # metres
_NEAREST = 0.25  # metres from the camera to the pelvis
_SHAPE_SIGMA = {'masculine': 0.25, 'arm_length': 0.3, 'head_size': 0.4, 'hand_size': 0.2}
_ZOOM_SIGMA, _ZOOM_LIMIT = 0.3, 1.0  # in the logarithm of the focal length
_CAMERA_SIGMA, _CAMERA_LIMIT = (0.3, 0.8), (0.8, 2.0)  # its pitch and yaw, in radians


def usual_focal(size: tuple[int, int], pixels_a_metre: float | None = None) -> float:
    """The likeliest lens for a picture that shows the signer at this scale.

    A whole picture has a normal lens, between a webcam's and a studio's. One of a shape that no
    camera gives was cropped, and says nothing of its lens, so the signer is put 2 m away.
    """
    cropped = not np.isclose(max(size) / min(size), _CAMERA_SHAPES, rtol=0.02).any()
    return _USUAL_DISTANCE * pixels_a_metre if cropped and pixels_a_metre else 1.6 * min(size)


@dataclass(frozen=True, eq=False)
class Priors:
    """Over the P values of a frame: its translation, and then its free angles.

    The shared values are the clip's shape, its zoom from the usual focal length, and the camera's
    pitch and yaw. The pelvis strays from what those two give it.
    """

    mean: np.ndarray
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
            mean=np.r_[0, 0, 0, rig.relaxed[free]],
            precision=precision,
            speed=np.r_[_WALKING, speed[free]],
            low=np.r_[-np.inf, -np.inf, _NEAREST, limits[free][:, 0]],
            high=np.r_[np.inf, np.inf, np.inf, limits[free][:, 1]],
            shared_precision=1 / np.square([*shape_sigma, _ZOOM_SIGMA, *_CAMERA_SIGMA]),
            shared_limit=np.r_[np.ones(len(shape_sigma)), _ZOOM_LIMIT, _CAMERA_LIMIT],
        )
