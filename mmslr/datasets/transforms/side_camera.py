"""What an estimator makes of a signer whom the camera sees from the side."""

from typing import Any

import numpy as np
from mmaction.registry import TRANSFORMS
from mmcv.transforms import BaseTransform
from scipy.ndimage import gaussian_filter1d
from scipy.special import ndtri

from mmslr.body.landmarks import ELBOWS, HANDS, SHOULDERS, WRISTS
from mmslr.body.viewpoint import view_rotation
from mmslr.safety import InputError
from mmslr.structures import View
from mmslr.structures.views import RANDOM_VIEW_LIMITS

# In shoulder widths: how far an estimator misjudges the depth of each of these.
_SHOULDER_ERROR, _WRIST_ERROR = 0.1, 0.15
_DRIFT_FRAMES = 2.5  # over which an error holds


@TRANSFORMS.register_module()
class SimulateCamera(BaseTransform):
    """Films a frontal 3D body from a random angle, with the errors of an estimator.

    Arms and hands are misplaced along the line of sight, the far hand is often hidden, and frames
    are lost. Put ``ToSignerFrame`` before it, and again after it to turn the body back.

    With an ``SSDHook``, the clip as it was is the teacher's twin.

    Needs ``layout``, which is ``wholebody133`` with z. Changes ``keypoint`` and ``visible``.

    Args:
        prob: The chance that a draw is filmed anew.
        yaw, pitch: The camera stands within so many degrees to either side.
        depth_error: Scales the errors along the line of sight.
        hidden: The share of its frames in which the far hand is lost at 90°, on average.
        lost: The share of frames in which a hand is lost at any angle.
    """

    def __init__(
        self,
        prob: float = 0.8,
        yaw: float = RANDOM_VIEW_LIMITS[0],
        pitch: float = RANDOM_VIEW_LIMITS[1],
        depth_error: float = 1.0,
        hidden: float = 0.5,
        lost: float = 0.05,
    ) -> None:
        self.prob, self.yaw, self.pitch = prob, yaw, pitch
        self.depth_error, self.hidden, self.lost = depth_error, hidden, lost

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        points, visible, layout = results['keypoint'], results['visible'], results['layout']
        if (layout.family, layout.dimensions) != ('wholebody', 3):
            raise InputError(
                f'SimulateCamera needs a whole body with z, and these keypoints are {layout}. '
                'Give it videos or `mmslr pose --3d` files, or take it out of the pipeline.'
            )
        if np.random.rand() >= self.prob:
            return results
        yaw, pitch = np.random.uniform(-1, 1, 2) * (self.yaw, self.pitch)
        places = points[..., :3]
        places[:] = places @ view_rotation(View(yaw, pitch)).T
        self._misjudge_depth(places)
        far_side = int(np.mean(np.diff(places[:, SHOULDERS, 2])) > 0)
        for side, hand in enumerate(HANDS):
            share = self.lost + (side == far_side) * self.hidden * np.sin(np.radians(yaw)) ** 4
            visible[_stretches(len(points), share), hand] = False
        points[~visible] = 0
        return results

    def _misjudge_depth(self, places: np.ndarray) -> None:
        frames, depth = len(places), places[..., 2]
        unit = (
            self.depth_error * np.linalg.norm(np.diff(places[:, SHOULDERS], axis=1), axis=2).max()
        )
        for side, hand in enumerate(HANDS):
            error = unit * _WRIST_ERROR * _drift(frames)
            depth[:, SHOULDERS[side]] += unit * _SHOULDER_ERROR * np.random.randn()
            depth[:, ELBOWS[side]] += error / 2
            depth[:, WRISTS[side]] += error
            depth[:, hand] += error[:, None]


def _drift(frames: int) -> np.ndarray:
    """An error of about 1, half of which lasts through the clip."""
    noise = gaussian_filter1d(np.random.randn(frames), _DRIFT_FRAMES, mode='wrap')
    return (np.random.randn() + noise / (noise.std() + 0.1)) / np.sqrt(2)


def _stretches(frames: int, share: float) -> np.ndarray:
    """Flags for runs of frames, which cover ``share`` of them on average."""
    return _drift(frames) < ndtri(min(share, 1))
