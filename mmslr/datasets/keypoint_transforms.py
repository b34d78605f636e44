"""Augmenting keypoints, and handing them to MMAction2's skeleton pipelines.

``FlipKeypoints`` and ``RandomKeypointRotation`` go before normalisation in a pipeline.
"""

from typing import Any

import numpy as np
from mmaction.registry import TRANSFORMS
from mmcv.transforms import BaseTransform
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation
from scipy.special import ndtri

from mmslr.body.camera import view_rotation
from mmslr.body.landmarks import ELBOWS, HANDS, HIPS, SHOULDERS, WRISTS
from mmslr.media import open_frames
from mmslr.safety import InputError
from mmslr.structures import View
from mmslr.structures.clips import RANDOM_VIEW_LIMITS
from mmslr.structures.layouts import FACE, find_skeleton

# An estimator's errors on a signer seen from the side, as measured on rendered videos of the rig.
# Lengths are in shoulder widths.
_SHOULDER_ERROR, _HIP_ERROR, _WRIST_ERROR = 0.08, 0.15, 0.22
_HAND_TURN, _FINGER_ERROR = 0.35, 0.025  # the turn is in radians
_DRIFT_FRAMES = 2.5  # how slowly an error changes


@TRANSFORMS.register_module()
class FlipKeypoints(BaseTransform):
    """Mirrors x and swaps left with right.

    Needs ``layout``. Takes ``mirrored``, which decides for a twin. Changes ``keypoint`` and
    ``visible``. Adds ``flip``.

    Args:
        flip_ratio: The chance of a flip. It must be 0 for a layout with no left and right.
    """

    def __init__(self, flip_ratio: float = 0.5) -> None:
        self.flip_ratio = flip_ratio

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        mirror = find_skeleton(results['layout']).mirror
        if mirror is None and self.flip_ratio:
            raise InputError(
                f'a flip must swap left and right, and the layout {results["layout"]} does not say '
                'which joints those are. Set flip_ratio=0, or use wholebody133, coco17 or hands42.'
            )
        results['flip'] = bool(results.get('mirrored', np.random.rand() < self.flip_ratio))
        if results['flip']:
            for key in ('keypoint', 'visible'):
                results[key] = results[key][:, mirror]
            results['keypoint'][..., 0] *= -1
        return results


@TRANSFORMS.register_module()
class RandomKeypointRotation(BaseTransform):
    """Turns the whole clip once about its centre.

    z must be in the unit of x and y. The new x and y are the turned points' parallel projection.

    Needs ``layout`` and ``visible``. Changes ``keypoint``.

    Args:
        prob: The chance of a turn. It must be 0 for a layout with no z.
        yaw, pitch: In degrees, either way.
    """

    def __init__(self, prob: float = 0.3, yaw: float = 30.0, pitch: float = 10.0) -> None:
        self.prob = prob
        self.limits = np.array([yaw, pitch])

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        if self.prob and results['layout'].dimensions < 3:
            raise InputError(
                f'a 3D rotation needs depth, and the layout {results["layout"]} has no z. Use '
                'keypoints with z, as from `mmslr pose --3d`, or set the prob of '
                'RandomKeypointRotation to 0.'
            )
        xyz, visible = results['keypoint'][..., :3], results['visible']
        if np.random.rand() < self.prob and visible.any():
            angles = np.random.uniform(-self.limits, self.limits)
            turn = Rotation.from_euler('yx', angles, degrees=True).as_matrix()
            centre = xyz[visible].mean(axis=0)
            xyz[visible] = (xyz[visible] - centre) @ turn.T + centre
        return results


@TRANSFORMS.register_module()
class RandomKeypointAffine(BaseTransform):
    """One random map of x and y for the whole of a normalised clip.

    Needs ``visible``. Takes ``layout``. Changes ``keypoint``.

    Args:
        scale: Each axis is scaled by up to this fraction.
        rotation: In degrees, either way.
        shift: Each joint's own offset, in normalised units. The points of a face share one.
    """

    def __init__(self, scale: float = 0.15, rotation: float = 8.0, shift: float = 0.03) -> None:
        self.scale = scale
        self.rotation = rotation
        self.shift = shift

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        points = results['keypoint'][..., :2]
        angle = np.radians(np.random.uniform(-self.rotation, self.rotation))
        turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
        scale = 1 + np.random.uniform(-self.scale, self.scale, 2)
        shift = np.random.uniform(-self.shift, self.shift, points.shape[1:])
        if (layout := results.get('layout')) and layout.family == 'wholebody':
            # Separate offsets would distort the face more than opening the mouth does.
            shift[list(FACE)] = shift[FACE[0]]
        # A missing joint stays at zero.
        points[:] = points * scale @ turn + shift * results['visible'][..., None]
        return results


@TRANSFORMS.register_module()
class VarySign(BaseTransform):
    """Imitates another performance of a sign: turned, stretched, trimmed, and with frames lost.

    It works on any layout, before ``SelectLandmarks`` or ``DescribeSign``.

    Needs ``layout``. Changes ``keypoint`` and ``visible``.

    Args:
        turn: The standard deviation of a turn about each axis, in degrees.
        stretch: The standard deviation of each axis's scale, as a share.
        trim: Each end loses up to this share of the frames that show anything.
        lost: The share of the other frames that are lost.
    """

    def __init__(
        self, turn: float = 9.0, stretch: float = 0.12, trim: float = 0.2, lost: float = 0.15
    ) -> None:
        self.turn, self.stretch, self.trim, self.lost = turn, stretch, trim, lost

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        axes, visible = results['layout'].dimensions, results['visible']
        turn = Rotation.from_rotvec(np.random.randn(3) * self.turn, degrees=True).as_matrix()
        mapping = turn[:axes, :axes] * np.exp(np.random.randn(axes) * self.stretch)
        results['keypoint'][..., :axes] = results['keypoint'][..., :axes] @ mapping
        shown = np.flatnonzero(visible.any(axis=1))
        head, tail = (np.random.uniform(0, self.trim, 2) * len(shown)).astype(int)
        kept = shown[head : len(shown) - tail]
        kept = kept[np.random.rand(len(kept)) >= self.lost]
        if len(kept):
            visible[np.setdiff1d(shown, kept)] = False
            results['keypoint'][~visible] = 0
        return results


@TRANSFORMS.register_module()
class SimulateCamera(BaseTransform):
    """Films a frontal 3D body from a random angle, with the errors of an estimator.

    Little is left of the arms' movement along the line of sight, fingers are misread, the far hand
    is often hidden, a resting one comes into view, and frames are lost. Put ``ToSignerFrame``
    before it, and again after it to turn the body back.

    With an ``SSDHook``, the clip as it was is the teacher's twin.

    Needs ``layout``, which is ``wholebody133`` with z. Changes ``keypoint`` and ``visible``.

    Args:
        prob: The chance that a sample gets a simulated camera.
        yaw, pitch: The camera stands within this many degrees to either side.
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
        xyz, sideways = points[..., :3], abs(np.sin(np.radians(yaw)))
        width = np.linalg.norm(np.diff(xyz[:, SHOULDERS], axis=1), axis=2).max()
        # The frontal camera misjudged depth too, and from the side that error is sideways.
        self._misjudge_depth(xyz, width * sideways, gain=np.random.uniform(1, 1 + sideways))
        xyz[:] = xyz @ view_rotation(View(yaw, pitch)).T
        self._misjudge_depth(xyz, width, gain=np.random.uniform(1 - 0.9 * sideways, 1))
        far_side = int(np.mean(np.diff(xyz[:, SHOULDERS, 2])) > 0)
        for side, hand in enumerate(HANDS):
            self._misread_fingers(xyz[:, hand], width, difficulty=0.4 + 0.8 * sideways**2)
            share = self.lost + (side == far_side) * self.hidden * sideways**8
            visible[_random_runs(len(points), share), hand] = False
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

    def _misjudge_depth(self, xyz: np.ndarray, width: float, gain: float) -> None:
        """Each arm keeps ``gain`` times its movement in depth, and drifts."""
        depth, unit = xyz[..., 2], self.errors * width
        depth[:, HIPS] += unit * _HIP_ERROR * np.random.randn()
        for side, hand in enumerate(HANDS):
            wrist = depth[:, WRISTS[side]]
            error = self.errors * (gain - 1) * (wrist - wrist.mean())
            error += unit * _WRIST_ERROR * _drift(len(xyz))
            depth[:, SHOULDERS[side]] += unit * _SHOULDER_ERROR * np.random.randn()
            depth[:, ELBOWS[side]] += error / 2
            depth[:, WRISTS[side]] += error
            depth[:, hand] += error[:, None]

    def _misread_fingers(self, hand: np.ndarray, width: float, difficulty: float) -> None:
        """A T×21×3 hand turns, flattens or flips in depth, and its joints stray."""
        frames, size = len(hand), self.errors * difficulty
        fingers = hand - hand[:, :1]
        turn = Rotation.from_rotvec(size * _HAND_TURN * _drift(frames, 3))
        fingers = fingers @ turn.as_matrix()
        fingers[..., 2] *= (1 - size * 0.5 * np.abs(_drift(frames)))[:, None].clip(-1)
        strays = _drift(frames, 5, 4, 3).cumsum(axis=2).reshape(frames, 20, 3)
        fingers[:, 1:] += size * width * _FINGER_ERROR / 2 * strays
        hand[:] = hand[:, :1] + fingers


def _drift(frames: int, *shape: int) -> np.ndarray:
    """Smooth noise of unit variance, half of which is constant over the clip."""
    noise = gaussian_filter1d(np.random.randn(frames, *shape), _DRIFT_FRAMES, axis=0, mode='wrap')
    return (np.random.randn(*shape) + noise * np.sqrt(3.5 * _DRIFT_FRAMES)) / np.sqrt(2)


def _random_runs(frames: int, share: float) -> np.ndarray:
    """Flags for runs of frames, which cover ``share`` of them on average."""
    return _drift(frames) < ndtri(min(share, 1))


@TRANSFORMS.register_module()
class ToActionKeypoints(BaseTransform):
    """Follows ``LoadKeypoints``, and gives the keys of a sample of MMAction2's ``PoseDataset``.

    Needs ``clip``, ``keypoint``, ``visible`` and ``layout``. Leaves no keys but ``keypoint``
    (1×T×K×2), ``keypoint_score``, ``total_frames``, ``start_index``, ``modality`` and
    ``img_shape``, which is that of the clip's video if it has one.

    Args:
        joints: How many to keep. The first 17 of COCO-WholeBody are COCO's.
    """

    def __init__(self, joints: int = 17) -> None:
        self.joints = joints

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        points, visible = (results[key][None, :, : self.joints] for key in ('keypoint', 'visible'))
        scores = points[..., -1] if results['layout'].has_confidence else visible
        sample = {
            'keypoint': points[..., :2],
            'keypoint_score': scores.astype(np.float32),
            'total_frames': points.shape[1],
            'start_index': 0,
            'modality': 'Pose',
            # Without a picture, the smallest one that holds the points.
            'img_shape': tuple(int(side) + 1 for side in points.max(axis=(0, 1, 2))[1::-1]),
        }
        if video := results['clip'].video:
            sample['img_shape'] = open_frames(video).read([0]).shape[1:3]
        return sample
