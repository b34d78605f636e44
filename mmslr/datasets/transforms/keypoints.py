"""Loading, normalising and augmenting keypoints."""

from typing import Any

import numpy as np

from mmslr.compat.registries import TRANSFORMS, Transform
from mmslr.datasets.transforms.normalization import normalize_parts, normalize_points
from mmslr.safety import InputError
from mmslr.structures import Layout
from mmslr.structures.skeletons import FACE, WRIST, find_skeleton, hands_to_swap


class NobodyFound(InputError):
    """A span of keypoints in which every point is missing."""


@TRANSFORMS.register_module()
class LoadKeypoints(Transform):
    """Reads the chosen frames of keypoints, and adapts them to the layout of the model.

    A point is missing if it is all zeros, is not finite, or has a confidence of 0 or less, and is
    all zeros from here on. A clip in which every point is missing is refused.

    Needs ``media`` and ``frame_inds``. Takes ``model_layout``, and ``clip`` for its span.

    Adds T×K×C ``keypoint``, T×K ``visible`` and ``layout``. Removes ``media``.
    """

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        media, clip = results.pop('media'), results.get('clip')
        named = results.get('model_layout')
        layout = Layout.parse(named) if named else media.model_layout
        points, visible = media.read(results['frame_inds'], layout)
        # A few sampled frames can miss a signer whom the rest of the span shows.
        if clip and not visible.any():
            span = media.timeline.select(clip.start, clip.end)
            if not media.shows_anyone(span, layout).any():
                raise NobodyFound(
                    f'nobody was found in this clip: every point of {layout} is missing. Find '
                    'its keypoints again, or leave it out. `mmslr check` lists all such rows.'
                )
        results.update(keypoint=points, layout=layout, visible=visible)
        return results


@TRANSFORMS.register_module()
class NormalizeKeypoints(Transform):
    """Takes out where the signer stands and how large they appear.

    A body is centred on its shoulders and divided by 3 shoulder widths. A hand is centred on its
    wrist in each frame and divided by twice the length from there to the middle knuckle. Hands
    with no body are put in the order left, right, and their wrists keep their paths. Any other
    points are centred on their mean in each frame, and divided by their greatest distance from it.

    Needs ``layout``. Changes ``keypoint`` and ``visible``.
    """

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        points, visible, layout = results['keypoint'], results['visible'], results['layout']
        places, skeleton = points[..., : layout.dimensions], find_skeleton(layout)
        if skeleton.mirror is None:
            normalize_points(places, visible)
            points[~visible] = 0
            return results
        if not skeleton.joints_of('body'):
            wrists = [hand[WRIST] for hand in skeleton.joints_of('hand')]
            swap = hands_to_swap(places, visible, wrists)
            for array in (points, visible):
                array[swap] = array[swap][:, skeleton.mirror]
        normalize_parts(places, visible, skeleton)
        points[~visible] = 0
        return results


@TRANSFORMS.register_module()
class RandomKeypointAffine(Transform):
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
            # Offsets of their own would be larger than an open mouth.
            shift[FACE] = shift[FACE][:1]
        # A missing joint stays at zero.
        points[:] = points * scale @ turn + shift * results['visible'][..., None]
        return results
