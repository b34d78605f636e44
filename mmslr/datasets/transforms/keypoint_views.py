"""Keypoints as another camera, or a mirror, would show them. Both precede normalisation."""

from typing import Any

import numpy as np
from mmaction.registry import TRANSFORMS
from mmcv.transforms import BaseTransform
from scipy.spatial.transform import Rotation

from mmslr.safety import InputError
from mmslr.structures.skeletons import find_skeleton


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
        places, visible = results['keypoint'][..., :3], results['visible']
        if np.random.rand() < self.prob and visible.any():
            angles = np.random.uniform(-self.limits, self.limits)
            turn = Rotation.from_euler('yx', angles, degrees=True).as_matrix()
            centre = places[visible].mean(axis=0)
            places[visible] = (places[visible] - centre) @ turn.T + centre
        return results
