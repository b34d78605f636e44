"""Where the camera of each new view stands."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mmslr.body.landmarks import HANDS, NOSE
from mmslr.body.motion import Motion
from mmslr.rendering import Camera, view_rotation
from mmslr.structures import NAMED_VIEWS, View

DISTANCE = 2.5  # metres from the camera to the signing space
_SMALLEST_WINDOW = 0.9  # metres, so that most clips share one scale
_MARGIN = 0.06  # more than the recipes crop from the edge of a picture
_HEAD, _HEAD_RADIUS = np.array([0, -0.04, 0.1]), 0.12  # its centre, from the tip of the nose
_WAIST = np.array([0, -0.12, 0])  # from the pelvis


@dataclass(frozen=True, eq=False)
class Framing:
    """One lens for every view, and for each the place of the pelvis in its camera's axes.

    Both hold still through the clip, and take in the head, the trunk and any raised hand.
    """

    camera: Camera
    pelvis: list[np.ndarray]

    @classmethod
    def of(
        cls, motion: Motion, rotations: Sequence[np.ndarray], size: tuple[int, int]
    ) -> 'Framing':
        joints = motion.joints
        hands = joints[:, np.r_[HANDS]].reshape(-1, 3)
        points = np.vstack([joints[:, NOSE] + _HEAD, hands[hands[:, 1] < _WAIST[1]], _WAIST])
        margins = _MARGIN + _HEAD_RADIUS * (np.arange(len(points)) < len(joints))[:, None]
        trunk = np.median(joints[:, NOSE], axis=0) / 2
        shape = np.array(size) / min(size)
        pelvis, window = [], _SMALLEST_WINDOW
        # The named views always count, so that one of them looks the same whoever asks for it.
        for rotation in [*rotations, *(view_rotation(View.parse(name)) for name in NAMED_VIEWS)]:
            place, needed = _aim(points @ rotation.T, margins, rotation @ trunk, shape)
            pelvis.append(place.astype(np.float32))
            window = max(window, needed)
        return cls(Camera(*size, focal=min(size) * DISTANCE / window), pelvis[: len(rotations)])


def _aim(
    points: np.ndarray, margins: np.ndarray, trunk: np.ndarray, shape: np.ndarray
) -> tuple[np.ndarray, float]:
    """Where to put the pelvis, and the window that then holds N×3 points around it.

    The head is at the top, and the trunk in the middle for as long as the hands stay in view.
    """
    place = np.array([0, 0, DISTANCE]) - trunk
    # A move shifts near points further than far ones, so it takes a second look.
    for _ in range(3):
        placed = points + place
        low, high = (
            extreme((placed[:, :2] + sign * margins) * DISTANCE / placed[:, 2:], axis=0)
            for extreme, sign in ((np.min, -1), (np.max, 1))
        )
        half = np.maximum(_SMALLEST_WINDOW * shape, high - low) / 2
        across = np.clip(place[0] + trunk[0], high[0] - half[0], low[0] + half[0])
        place[:2] -= across, low[1] + half[1]
    return place, float(((high - low) / shape).max())
