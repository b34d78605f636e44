"""Taking the camera's angle out of a 3D body."""

from typing import Any

import numpy as np

from mmslr.compat.registries import TRANSFORMS, Transform
from mmslr.structures import Layout
from mmslr.structures.joints import known_joints
from mmslr.structures.skeletons import HIPS, SHOULDERS

_PICTURES_DOWN = np.array([0.0, 1.0, 0.0])


@TRANSFORMS.register_module()
class ToSignerFrame(Transform):
    """Turns the body to face the camera, upright, whatever the camera's yaw, pitch and roll.

    The whole clip turns as one, by its median trunk, so leans, head turns and role shifts stay.
    With no hips the pitch is unknown, and stays too. A layout with no z or no shoulders is left
    as it is.

    Needs ``layout`` and ``visible``. Changes ``keypoint``.
    """

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        if has_trunk(results['layout']):
            to_signer_frame(results['keypoint'][..., :3], results['visible'], results['layout'])
        return results


def has_trunk(layout: Layout) -> bool:
    """Whether it has shoulders, and a z for them."""
    return layout.dimensions == 3 and set(SHOULDERS) <= set(known_joints(layout) or ())


def to_signer_frame(places: np.ndarray, visible: np.ndarray, layout: Layout) -> None:
    """Turn T×K×3 ``places`` in place. x then points to the signer's left, and y to their feet."""
    joints = known_joints(layout) or ()
    shoulders, hips = ([joints.index(joint) for joint in pair] for pair in (SHOULDERS, HIPS))
    seen = visible[:, shoulders].all(axis=1)
    if not seen.any():
        return
    left, right = places[seen][:, shoulders].swapaxes(0, 1)
    across = np.median(left - right, axis=0)
    down = _PICTURES_DOWN
    if (whole := seen & visible[:, hips].all(axis=1)).any():
        down = np.median((places[whole][:, hips] - places[whole][:, shoulders]).mean(1), axis=0)
    behind = np.cross(across, down)
    if not behind.any():
        return
    axes = np.array([across, np.cross(behind, across), behind])
    axes /= np.linalg.norm(axes, axis=1, keepdims=True)
    places[visible] = places[visible] @ axes.T
