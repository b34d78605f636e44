"""Keypoints drawn as bones, with each hand in a colour of its own."""

from collections.abc import Iterator

import cv2
import numpy as np

from mmslr.media import Keypoints
from mmslr.structures import Layout
from mmslr.structures.joints import WRISTS
from mmslr.structures.skeletons import FACE_PARTS, WRIST, Part, find_skeleton, has_skeleton

# RGB. Blue and orange stay apart under every common kind of colour blindness.
LEFT_HAND, RIGHT_HAND, BODY = (86, 180, 233), (230, 159, 0), (235, 235, 235)
_BACKGROUND = 40
# A normalised hand's unit is two palms: this share of a body's unit, and of that of hands alone.
_HAND_ON_BODY, _HAND_ALONE = 1 / 5, 1 / 3
_WHOLE_BODY = Layout('wholebody', 133, 'xyc')


def bones_over(picture: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """A copy of the picture, with a whole body's 133×3 pixels and confidences drawn on it."""
    picture = picture.copy()
    _draw(picture, pixels[:, :2], pixels[:, 2] > 0, _WHOLE_BODY)
    return picture


def bones_alone(keypoints: Keypoints, frames: np.ndarray, side: int) -> Iterator[np.ndarray]:
    """Square pictures that hold the whole movement. Points with no known bones are dots."""
    layout = keypoints.model_layout
    return bones_of(*keypoints.read(frames, layout), layout, side)


def bones_of(
    points: np.ndarray, visible: np.ndarray, layout: Layout, side: int
) -> Iterator[np.ndarray]:
    """The same for T×K×C ``points``, with T×K ``visible``."""
    drawn = [joint for part, _ in _coloured_parts(layout) for joint in part.joints]
    shown = points[:, drawn, :2][visible[:, drawn]]
    low, high = (shown.min(axis=0), shown.max(axis=0)) if len(shown) else np.zeros((2, 2))
    places = (points[..., :2] - (low + high) / 2) / max(float((high - low).max()), 1e-9)
    for frame, seen in zip((places * 0.9 + 0.5) * side, visible, strict=True):
        picture = np.full((side, side, 3), _BACKGROUND, np.uint8)
        _draw(picture, frame, seen, layout)
        yield picture


def rejoined(points: np.ndarray, layout: Layout) -> tuple[np.ndarray, np.ndarray]:
    """Put each hand of ``NormalizeKeypoints`` back on its wrist. Returns points and visibility."""
    points, skeleton = points.copy(), find_skeleton(layout)
    visible = np.count_nonzero(points, axis=2) > 0
    for hand, (arm_end, _) in zip(skeleton.joints_of('hand'), WRISTS, strict=False):
        # A hand's wrist is its origin, so zero there does not mean missing.
        visible[:, hand[WRIST]] |= visible[:, hand].any(axis=1)
        if skeleton.joints_of('body'):
            points[:, hand] = points[:, [arm_end]] + _HAND_ON_BODY * points[:, hand]
        else:
            points[:, hand[1:]] = points[:, [hand[WRIST]]] + _HAND_ALONE * points[:, hand[1:]]
    return points, visible


def _coloured_parts(layout: Layout) -> list[tuple[Part, tuple[int, int, int]]]:
    parts = list(find_skeleton(layout).parts)
    if layout.family == 'wholebody' and has_skeleton(layout):
        parts = [*FACE_PARTS.values(), *parts]
    hands = iter((LEFT_HAND, RIGHT_HAND))
    return [(part, next(hands) if part.kind == 'hand' else BODY) for part in parts]


def _draw(picture: np.ndarray, places: np.ndarray, visible: np.ndarray, layout: Layout) -> None:
    width = max(round(min(picture.shape[:2]) / 200), 1)
    spots = np.rint(places.clip(-1e5, 1e5)).astype(int).tolist()
    for part, colour in _coloured_parts(layout):
        if part.kind == 'points':
            for joint in np.flatnonzero(visible):
                cv2.circle(picture, spots[joint], width + 1, colour, -1, cv2.LINE_AA)
            continue
        thickness = 1 if part.kind in FACE_PARTS else width
        for start, end in np.take(part.joints, part.bones):
            if visible[start] and visible[end]:
                cv2.line(picture, spots[start], spots[end], colour, thickness, cv2.LINE_AA)
