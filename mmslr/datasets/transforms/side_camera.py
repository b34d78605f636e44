"""What an estimator makes of a signer whom the camera sees from the side.

The sizes of its errors were measured on films of the rig. Lengths are in shoulder widths.
"""

from typing import Any

import numpy as np
from mmaction.registry import TRANSFORMS
from mmcv.transforms import BaseTransform
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation
from scipy.special import ndtri

from mmslr.body.landmarks import ELBOWS, HANDS, HIPS, SHOULDERS, WRISTS
from mmslr.body.viewpoint import view_rotation
from mmslr.safety import InputError
from mmslr.structures import View
from mmslr.structures.views import RANDOM_VIEW_LIMITS

_SHOULDER_ERROR, _HIP_ERROR, _WRIST_ERROR = 0.08, 0.15, 0.22
_HAND_TURN, _FINGER_ERROR = 0.35, 0.025  # the turn is in radians
_DRIFT_FRAMES = 2.5  # over which an error holds


@TRANSFORMS.register_module()
class SimulateCamera(BaseTransform):
    """Films a frontal 3D body from a random angle, with the errors of an estimator.

    Little is left of the arms' movement along the line of sight, fingers are misread, the far hand
    is often hidden, a resting one comes into view, and frames are lost. Put ``ToSignerFrame``
    before it, and again after it to turn the body back.

    With an ``SSDHook``, the clip as it was is the teacher's twin.

    Needs ``layout``, which is ``wholebody133`` with z. Changes ``keypoint`` and ``visible``.

    Args:
        prob: The chance that a draw is filmed anew.
        yaw, pitch: The camera stands within so many degrees to either side.
        errors: Scales the errors of the arms and the fingers.
        hidden: The share of its frames in which the far hand is lost at 90°, on average.
        lost: The share of frames in which a hand is lost at any angle.
        revealed: The chance that a hand is seen where the frontal camera missed it.
        strict: Refuse a clip that has no 3D body. Otherwise it is left as it is.
    """

    def __init__(
        self,
        prob: float = 0.8,
        yaw: float = RANDOM_VIEW_LIMITS[0],
        pitch: float = RANDOM_VIEW_LIMITS[1],
        errors: float = 1.0,
        hidden: float = 0.6,
        lost: float = 0.05,
        revealed: float = 0.5,
        strict: bool = True,
    ) -> None:
        self.prob, self.yaw, self.pitch, self.strict = prob, yaw, pitch, strict
        self.errors, self.hidden, self.lost, self.revealed = errors, hidden, lost, revealed

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        points, visible, layout = results['keypoint'], results['visible'], results['layout']
        has_z = (layout.family, layout.dimensions) == ('wholebody', 3)
        if self.strict and not has_z:
            raise InputError(
                f'SimulateCamera needs a whole body with z, and these keypoints are {layout}. '
                'Give it videos or `mmslr pose --3d` files, or take it out of the pipeline.'
            )
        has_body = has_z and results.get('has_body_depth', True) and visible[:, SHOULDERS].any()
        if not has_body or np.random.rand() >= self.prob:
            return results
        self._reveal_hands(points, visible)
        yaw, pitch = np.random.uniform(-1, 1, 2) * (self.yaw, self.pitch)
        places, aside = points[..., :3], abs(np.sin(np.radians(yaw)))
        width = np.linalg.norm(np.diff(places[:, SHOULDERS], axis=1), axis=2).max()
        # The frontal camera misjudged depth too, and the new one sees that across its picture.
        self._misjudge_depth(places, width * aside, gain=np.random.uniform(1, 1 + aside))
        places[:] = places @ view_rotation(View(yaw, pitch)).T
        self._misjudge_depth(places, width, gain=np.random.uniform(1 - 0.9 * aside, 1))
        far_side = int(np.mean(np.diff(places[:, SHOULDERS, 2])) > 0)
        for side, hand in enumerate(HANDS):
            self._misread_fingers(places[:, hand], width, trouble=0.4 + 0.8 * aside**2)
            share = self.lost + (side == far_side) * self.hidden * aside**8
            visible[_stretches(len(points), share), hand] = False
        points[~visible] = 0
        return results

    def _reveal_hands(self, points: np.ndarray, visible: np.ndarray) -> None:
        """A hand that rests below the picture has no known shape, so it borrows a random one."""
        shapes = np.concatenate([points[visible[:, hand].all(axis=1), hand] for hand in HANDS])
        for wrist, hand in zip(WRISTS, HANDS, strict=True):
            if len(shapes) and np.random.rand() < self.revealed:
                missed = ~visible[:, hand].any(axis=1)
                shape = shapes[np.random.randint(len(shapes))].copy()
                shape[:, :3] = (shape[:, :3] - shape[0, :3]) @ Rotation.random().as_matrix()
                points[missed, hand], visible[missed, hand] = shape, True
                points[missed, hand, :3] += points[missed, wrist, None, :3]

    def _misjudge_depth(self, places: np.ndarray, width: float, gain: float) -> None:
        """Each arm keeps ``gain`` times its movement in depth, and drifts."""
        depth, unit = places[..., 2], self.errors * width
        depth[:, HIPS] += unit * _HIP_ERROR * np.random.randn()
        for side, hand in enumerate(HANDS):
            wrist = depth[:, WRISTS[side]]
            error = self.errors * (gain - 1) * (wrist - wrist.mean())
            error += unit * _WRIST_ERROR * _drift(len(places))
            depth[:, SHOULDERS[side]] += unit * _SHOULDER_ERROR * np.random.randn()
            depth[:, ELBOWS[side]] += error / 2
            depth[:, WRISTS[side]] += error
            depth[:, hand] += error[:, None]

    def _misread_fingers(self, hand: np.ndarray, width: float, trouble: float) -> None:
        """A T×21×3 hand turns, flattens or flips in depth, and its joints stray."""
        frames, size = len(hand), self.errors * trouble
        fingers = hand - hand[:, :1]
        turn = Rotation.from_rotvec(size * _HAND_TURN * _drift(frames, 3))
        fingers = fingers @ turn.as_matrix()
        fingers[..., 2] *= (1 - size * 0.5 * np.abs(_drift(frames)))[:, None].clip(-1)
        strays = _drift(frames, 5, 4, 3).cumsum(axis=2).reshape(frames, 20, 3)
        fingers[:, 1:] += size * width * _FINGER_ERROR / 2 * strays
        hand[:] = hand[:, :1] + fingers


def _drift(frames: int, *shape: int) -> np.ndarray:
    """Errors of about 1 in each frame, half of which lasts through the clip."""
    noise = gaussian_filter1d(np.random.randn(frames, *shape), _DRIFT_FRAMES, axis=0, mode='wrap')
    return (np.random.randn(*shape) + noise * np.sqrt(3.5 * _DRIFT_FRAMES)) / np.sqrt(2)


def _stretches(frames: int, share: float) -> np.ndarray:
    """Flags for runs of frames, which cover ``share`` of them on average."""
    return _drift(frames) < ndtri(min(share, 1))
