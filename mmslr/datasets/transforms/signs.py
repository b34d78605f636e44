"""Loading and varying a sign's keypoints of any layout, and the input of ``SignEncoder``."""

from typing import Any

import numpy as np

from mmslr.compat.registries import TRANSFORMS, Transform
from mmslr.datasets.estimated import has_true_depth
from mmslr.datasets.transforms.keypoints import LoadKeypoints
from mmslr.safety import InputError
from mmslr.structures import Layout
from mmslr.structures.skeletons import SHOULDERS, find_skeleton

FRAMES = 16

_NOSE = 0
# The confidence from which a hand counts. A fit also places the hands that nobody saw.
_FOUND = 0.3
_MOST_FRAMES = 256


@TRANSFORMS.register_module()
class LoadOwnKeypoints(LoadKeypoints):
    """``LoadKeypoints`` for a model that reads any layout: a file keeps its body and its depth.

    Needs ``media`` and ``frame_inds``. Adds ``keypoint``, ``visible``, ``layout``, and
    ``has_body_depth``, which is false where the body's z is Holistic's guess.
    """

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        file = results['clip'].pose if 'clip' in results else None
        results['has_body_depth'] = has_true_depth(results['media'].layout, file)
        return super().transform({**results, 'model_layout': None})


@TRANSFORMS.register_module()
class VarySign(Transform):
    """Another performance of a sign: seen from a little elsewhere, trimmed, and with frames lost.

    It works on any layout, before ``SelectLandmarks`` or ``DescribeSign``.

    Needs ``layout``. Changes ``keypoint`` and ``visible``.

    Args:
        turn: The standard deviation of a turn about each axis, in degrees.
        stretch: That of each axis's scale, as a share.
        trim: Each end loses up to this share of the frames that show anything.
        lost: The share of the other frames that are lost.
    """

    def __init__(
        self, turn: float = 9.0, stretch: float = 0.12, trim: float = 0.2, lost: float = 0.15
    ) -> None:
        self.turn, self.stretch, self.trim, self.lost = turn, stretch, trim, lost

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        # SciPy takes a moment to load, which recognition is spared.
        from scipy.spatial.transform import Rotation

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
class DescribeSign(Transform):
    """Describes a sign by the shape, place and motion of its hands, in a fixed number of frames.

    It leaves out rest, fills in lost frames, and mirrors a left-handed signer. Places are measured
    from the shoulders and the nose where the layout has them. A clip with no hand gives zeros.

    Needs ``layout`` and ``visible``. Changes ``keypoint`` to ``frames``×2×F, for the strong and
    the weak hand, and ``positions`` to as many, evenly spread. Adds ``shows_a_hand``. Removes
    ``visible``.

    Args:
        frames: How many describe a sign.
    """

    def __init__(self, frames: int = FRAMES) -> None:
        if not 2 <= frames <= _MOST_FRAMES:
            raise InputError(f'DescribeSign takes 2 to {_MOST_FRAMES} frames, not {frames}.')
        self.frames = frames

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        # Numba takes a moment to load, which other pipelines are spared.
        from mmslr.datasets.transforms.sign_description import describe_sign

        parts = _hands_and_trunk(results['keypoint'], results.pop('visible'), results['layout'])
        results['keypoint'] = describe_sign(*parts, self.frames)
        results['shows_a_hand'] = bool(results['keypoint'].any())
        if 'positions' in results:
            spread = np.linspace(0, len(results['positions']) - 1, self.frames)
            results['positions'] = results['positions'][spread.round().astype(int)]
        return results


def _hands_and_trunk(
    points: np.ndarray, visible: np.ndarray, layout: Layout
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    skeleton, axes = find_skeleton(layout), layout.dimensions
    if not (joints := skeleton.joints_of('hand')):
        raise InputError(
            f'the sign encoder reads hands, and the layout {layout} has none that mmslr knows. '
            'Use hands42, wholebody133, or the points of Holistic or OpenPose.'
        )
    hands = np.zeros((len(points), 2, 21, 3), np.float32)
    hands[..., :axes] = points[:, joints, :axes]
    found = visible[:, joints]
    seen = found.mean(axis=2) > 0.7
    if layout.has_confidence:
        seen &= points[:, joints, -1].mean(axis=2) >= _FOUND
    # A few lost joints would otherwise lie in the corner of the picture.
    for frame, side in np.argwhere(seen & ~found.all(axis=2)):
        hand, has = hands[frame, side], found[frame, side]
        hand[~has] = hand[has].mean(axis=0)

    trunk, marks = np.zeros((3, 3), np.float32), [_NOSE, *SHOULDERS]
    if skeleton.joints_of('body') and (whole := visible[:, marks].all(axis=1)).any():
        trunk[:, :axes] = np.median(points[:, marks, :axes][whole], axis=0)
    return hands, np.ascontiguousarray(seen), trunk
