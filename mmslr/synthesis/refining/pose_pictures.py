"""A skeleton in OpenPose's colours, which is how a video generator is told a pose."""

import colorsys

import cv2
import numpy as np

from mmslr.body.landmarks import FACE, FOUND, HANDS, POINTS, SHOULDERS

_SHORT_SIDE = 2160  # the widths below are pixels at this size
_NECK = POINTS
# OpenPose's 18 points among ours, and its limbs among those. Point and limb i share hue i.
_BODY = (0, _NECK, 6, 8, 10, 5, 7, 9, 12, 14, 16, 11, 13, 15, 2, 1, 4, 3)
_LIMBS = (
    (1, 2), (1, 5), (2, 3), (3, 4), (5, 6), (6, 7), (1, 8), (8, 9), (9, 10), (1, 11), (11, 12),
    (12, 13), (1, 0), (0, 14), (14, 16), (0, 15), (15, 17),
)  # fmt: skip
_BONES = [(0 if tip % 4 == 1 else tip - 1, tip) for tip in range(1, 21)]
_LIMB_DIMMING = 0.6


def draw_pose(pixels: np.ndarray, confidence: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """An RGB picture of this width and height, from 133×2 ``pixels`` within it."""
    scale = _SHORT_SIDE / min(size)
    canvas = np.zeros((round(size[1] * scale), round(size[0] * scale), 3), np.uint8)
    points = np.vstack([pixels, pixels[SHOULDERS].mean(0)]) * scale
    sure = np.r_[confidence, confidence[SHOULDERS].min()]

    def at(point: int) -> list[int]:
        return points[point].astype(int).tolist()

    def dot(point: int, colour: np.ndarray, radius: int) -> None:
        if sure[point] >= FOUND:
            cv2.circle(canvas, at(point), radius, (colour * sure[point]).tolist(), cv2.FILLED)

    for index, limb in enumerate(_LIMBS):
        ends = [_BODY[end] for end in limb]
        if sure[ends].min() >= FOUND:
            x, y = points[ends[0]] - points[ends[1]]
            centre, half = points[ends].mean(0).astype(int).tolist(), int(np.hypot(x, y) / 2)
            outline = cv2.ellipse2Poly(
                centre, (half, 4), int(np.degrees(np.arctan2(y, x))), 0, 360, 1
            )
            colour = _hue(index / len(_BODY)) * sure[ends].prod() * _LIMB_DIMMING
            cv2.fillConvexPoly(canvas, np.asarray(outline), colour.tolist())
    for index, point in enumerate(_BODY):
        dot(point, _hue(index / len(_BODY)), 4)
    for hand in HANDS:
        for index, bone in enumerate(_BONES):
            ends = [hand.start + end for end in bone]
            if sure[ends].min() >= FOUND:
                colour = _hue(index / len(_BONES)) * sure[ends].prod()
                cv2.line(canvas, at(ends[0]), at(ends[1]), colour.tolist(), 2)
        for point in np.r_[hand]:
            dot(point, np.array([0, 0, 255]), 4)
    for point in np.r_[FACE]:
        dot(point, np.array([255, 255, 255]), 3)
    return cv2.resize(canvas, size)


def _hue(turn: float) -> np.ndarray:
    return 255 * np.array(colorsys.hsv_to_rgb(turn, 1, 1))
