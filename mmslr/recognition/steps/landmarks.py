"""The input of ``LandmarkEncoder``, from keypoints of any layout that has hands."""

from typing import Any

import numpy as np

from mmslr.body.landmarks import FOUND
from mmslr.media import Keypoints, array_keypoints
from mmslr.pose.keypoints import BODY_LAYOUT
from mmslr.recognition.rest import rest_line
from mmslr.recognition.steps import Step
from mmslr.safety import InputError
from mmslr.structures import Layout
from mmslr.structures.layouts import WHOLEBODY_JOINTS, find_skeleton
from mmslr.structures.sign_landmarks import (
    BODY,
    HANDS,
    JOINTS,
    NOSE,
    PALM,
    RATE,
    REST_LINE,
    SHOULDERS,
    WRISTS,
)

_SHARE_OF_A_HAND = 0.7  # of its points, which must be there for it to count


class SelectLandmarks(Step):
    """Keeps the nose, the arms and the hands of each frame, as ``LandmarkEncoder`` reads them.

    Hands with no body are put in the order left, right. A photo becomes a pose that is held for a
    second, as a camera would see it.

    Needs ``layout`` and ``visible``. Takes ``has_body_depth``, and ``clip`` for its pixels' shape.
    Changes ``keypoint`` to T×49×4: x, y, z, and 1 for a point that was found. Changes
    ``hands_up``, since a wrist alone does not count here. Removes ``visible``.
    """

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        layout, clip = results['layout'], results.get('clip')
        landmarks = _select(results['keypoint'], results.pop('visible'), layout)
        if clip and clip.pixel_aspect and layout.dimensions == 2:
            landmarks[..., 1] /= clip.pixel_aspect
        has_body = landmarks[:, SHOULDERS, 3].all(axis=1)
        landmarks[~has_body, BODY] = 0
        # With no depth for the body, a hand's z is meaningful only relative to its own wrist.
        flat = ~has_body | (not results.get('has_body_depth', True))
        hands = _hands_of(landmarks)
        hands[flat, :, :, 2] -= hands[flat, :, :1, 2]
        landmarks[flat, BODY, 2] = 0
        if not has_body.any():
            order_hands(landmarks)
        if len(landmarks) == 1:
            landmarks = landmarks.repeat(round(RATE), axis=0)
        results['keypoint'] = landmarks
        results['hands_up'] = has_raised_hand(landmarks)
        return results


def order_hands(landmarks: np.ndarray) -> None:
    """Put the left hand first in each frame of T×49×4 landmarks that have no body."""
    # Imported here, since Numba is slow to load and a clip with a body does not need it.
    from mmslr.recognition.steps.hand_tracks import measure_hands, sort_hands

    hands = _hands_of(landmarks)
    points, seen = hands[..., :3].copy(), hands[:, :, 0, 3] > 0
    seen &= measure_hands(points, seen)[1] > 0
    if seen.any():
        sort_hands(points, seen)
    hands[..., :3], hands[..., 3] = points, 1
    hands[~seen] = 0


def has_raised_hand(landmarks: np.ndarray, depth: float = REST_LINE) -> np.ndarray:
    """For each frame of T×49×4 landmarks, whether it shows a hand above the ``rest_line``."""
    hands = _hands_of(landmarks)
    trunk = landmarks[:, np.r_[NOSE, SHOULDERS]]
    line = rest_line(trunk[..., :3], trunk[..., 3], depth)
    heights = hands[..., 1][:, :, PALM].mean(axis=2)
    return ((hands[:, :, 0, 3] > 0) & (heights < line[:, None])).any(axis=1)


def as_keypoints(landmarks: np.ndarray) -> Keypoints:
    """T×49×4 landmarks as a recording that any pipeline reads."""
    points, layout = landmarks[:, HANDS], 'hands42:xyzc'
    if landmarks[:, BODY].any():
        points, layout = np.zeros((len(landmarks), WHOLEBODY_JOINTS, 4), np.float32), BODY_LAYOUT
        points[:, JOINTS] = landmarks
    return array_keypoints(points, layout, RATE)


def _hands_of(landmarks: np.ndarray) -> np.ndarray:
    """A T×2×21×4 view."""
    return landmarks[:, HANDS].reshape(len(landmarks), 2, 21, 4)


def _select(points: np.ndarray, visible: np.ndarray, layout: Layout) -> np.ndarray:
    skeleton = find_skeleton(layout)
    if not skeleton.joints_of('hand'):
        raise InputError(
            f'the sign encoder reads hands, and the layout {layout} has none that mmslr knows. '
            'Use hands42, wholebody133, or the points of Holistic or OpenPose.'
        )
    rows, joints = (slice(None), JOINTS) if skeleton.joints_of('body') else (HANDS, range(42))
    points, visible = points[:, list(joints)], visible[:, list(joints)]
    landmarks = np.zeros((len(points), len(JOINTS), 4), np.float32)
    landmarks[:, rows, : layout.dimensions] = points[..., : layout.dimensions]
    landmarks[:, rows, 3] = visible * points[..., -1] if layout.has_confidence else visible

    hands = _hands_of(landmarks)
    placed = hands[..., 3] > 0
    # A fit also places the hands that nobody saw, with little confidence.
    seen = (placed.mean(axis=2) > _SHARE_OF_A_HAND) & (hands[..., 3].mean(axis=2) >= FOUND)
    # A few lost joints would otherwise lie in the corner of the picture.
    for frame, side in np.argwhere(seen & ~placed.all(axis=2)):
        hand, has = hands[frame, side], placed[frame, side]
        hand[~has] = hand[has].mean(axis=0)
    hands[..., 3] = seen[..., None]
    # A close camera can cut off the shoulders, and the estimator's guess at them still helps.
    landmarks[:, SHOULDERS, 3] = landmarks[:, SHOULDERS, 3] > 0
    landmarks[..., 3] = landmarks[..., 3] >= FOUND
    # A hand's own network knows best where its wrist is.
    landmarks[:, WRISTS][seen] = hands[:, :, 0][seen]
    return landmarks * landmarks[..., 3:]
