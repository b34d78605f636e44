"""Keypoint layouts: what their joints and channels mean, and their bones and mirror images.

Every family's points are mapped to the joints of COCO-WholeBody, and are converted through those.
"""

import re
from dataclasses import dataclass
from functools import cache
from itertools import combinations, pairwise

import numpy as np

from mmslr.safety import InputError

_LAYOUT = re.compile(r'([a-z_]+)(\d*):(xyz?c?)')


@dataclass(frozen=True)
class Layout:
    """A name such as ``wholebody133:xyc``: a family of joints, their number and the channels.

    ``z`` is depth and ``c`` is confidence. ``points`` is any set of points, of any number.
    """

    family: str
    joints: int | None
    channels: str

    @classmethod
    def parse(cls, text: str) -> 'Layout':
        match = _LAYOUT.fullmatch(text.strip().lower())
        if not match:
            raise InputError(
                f'"{text}" is not a keypoint layout. Name the joints and the channels, such as '
                'wholebody133:xyc, hands42:xyz or points:xy.'
            )
        return cls(match[1], int(match[2]) if match[2] else None, match[3])

    def __str__(self) -> str:
        return f'{self.family}{self.joints or ""}:{self.channels}'

    @property
    def dimensions(self) -> int:
        return 3 if 'z' in self.channels else 2

    @property
    def has_confidence(self) -> bool:
        return 'c' in self.channels


# For each point, its joint of COCO-WholeBody, or None where that has no such joint.
Joints = tuple[int | None, ...]

WHOLEBODY_JOINTS = 133
FACE = tuple(range(23, 91))
LEFT_HAND, RIGHT_HAND = tuple(range(91, 112)), tuple(range(112, 133))
# The wrist that ends each arm, and the one that starts its hand.
WRISTS = ((9, LEFT_HAND[0]), (10, RIGHT_HAND[0]))

_HANDS = LEFT_HAND + RIGHT_HAND
_MEDIAPIPE_BODY = (
    *(0, None, 1, None, None, 2, None, 3, 4, None, None),  # nose, eyes, ears and mouth
    *range(5, 11),  # arms
    *(None,) * 6,  # rough fingers
    *range(11, 17),  # legs
    *(19, 22, 17, 20),  # heels and toes
)
# No point of MediaPipe's face mesh is defined as one of the 68.
_MESH, _IRISES = (None,) * 468, (None,) * 10

# OpenPose has a neck, then the right arm before the left.
_OPENPOSE_ARMS = (0, None, 6, 8, 10, 5, 7, 9)
_OPENPOSE_LEGS_AND_HEAD = (12, 14, 16, 11, 13, 15, 2, 1, 4, 3)
_OPENPOSE_18 = (*_OPENPOSE_ARMS, *_OPENPOSE_LEGS_AND_HEAD)
_OPENPOSE_25 = (*_OPENPOSE_ARMS, None, *_OPENPOSE_LEGS_AND_HEAD, *range(17, 23))
_OPENPOSE_FACE = (*FACE, None, None)  # with the pupils

_FAMILIES: dict[str, list[Joints]] = {
    'wholebody': [tuple(range(WHOLEBODY_JOINTS))],
    'coco': [tuple(range(17))],
    'hands': [_HANDS],
    'holistic': [_MEDIAPIPE_BODY + face + _HANDS for face in ((), _MESH, _MESH + _IRISES)],
    'kaggle': [_MESH + LEFT_HAND + _MEDIAPIPE_BODY + RIGHT_HAND],
    'openpose': [
        body + rest
        for body in (_OPENPOSE_18, _OPENPOSE_25)
        for rest in ((), _HANDS, _OPENPOSE_FACE + _HANDS)
    ],
}
_KNOWN = {(family, len(joints)): joints for family, sets in _FAMILIES.items() for joints in sets}


def known_joints(layout: Layout) -> Joints | None:
    """The COCO-WholeBody joint of each point, or None if the meaning of the points is unknown."""
    return _KNOWN.get((layout.family, layout.joints or 0))


# The parts, bones and mirror image of each family.


Bones = tuple[tuple[int, int], ...]

# Joints of COCO, which COCO-WholeBody starts with. Each pair is left, then right.
SHOULDERS, ELBOWS, HIPS = [5, 6], [7, 8], [11, 12]
# Joints of a hand, counted from its first.
WRIST, MIDDLE_KNUCKLE = 0, 9


@dataclass(frozen=True)
class Part:
    """Joints that one graph encodes. ``bones`` are pairs of indices into ``joints``.

    Parts of one ``kind`` share their weights.
    """

    kind: str
    joints: tuple[int, ...]
    bones: Bones


@dataclass(frozen=True)
class Skeleton:
    """``mirror`` gives each joint's opposite, or is ``None`` where that is unknown."""

    parts: tuple[Part, ...]
    mirror: tuple[int, ...] | None

    def joints_of(self, kind: str) -> list[list[int]]:
        return [list(part.joints) for part in self.parts if part.kind == kind]


def _hand(first: int) -> Part:
    fingers = (pairwise((WRIST, *range(base, base + 4))) for base in range(1, 21, 4))
    bones = tuple(bone for finger in fingers for bone in finger)
    return Part('hand', tuple(range(first, first + 21)), bones)


def _reversed(first: int, last: int) -> range:
    return range(last, first - 1, -1)


# The nose, eyes, shoulders, elbows and wrists.
_UPPER_BODY = Part(
    'body',
    (0, 1, 2, 5, 6, 7, 8, 9, 10),
    ((0, 1), (0, 2), (0, 3), (0, 4), (3, 4), (3, 5), (4, 6), (5, 7), (6, 8)),
)


def _face_part(kind: str, lines: list[range], loops: list[range]) -> Part:
    """Lines and closed loops through some of the face's 68 points."""
    points = [point for line in (*lines, *loops) for point in line]
    paths = [*lines, *([*loop, loop[0]] for loop in loops)]
    bones = tuple(bone for path in paths for bone in pairwise(map(points.index, path)))
    return Part(kind, tuple(FACE[0] + point for point in points), bones)


# Of wholebody133: the jaw, brows and eyes; and the outer and inner lips.
FACE_PARTS = {
    'face': _face_part(
        'face', [range(0, 17, 2), range(17, 22), range(22, 27)], [range(36, 42), range(42, 48)]
    ),
    'mouth': _face_part('mouth', [], [range(48, 60), range(60, 68)]),
}
_BODY_MIRROR = (0, *(joint for left in range(1, 17, 2) for joint in (left + 1, left)))
_FACE_MIRROR = (
    *_reversed(0, 16),  # jaw
    *_reversed(17, 26),  # brows
    *range(27, 31),  # bridge of the nose
    *_reversed(31, 35),  # nostrils
    *(45, 44, 43, 42, 47, 46, 39, 38, 37, 36, 41, 40),  # eyes
    *_reversed(48, 54),  # outer lips
    *_reversed(55, 59),
    *_reversed(60, 64),  # inner lips
    *_reversed(65, 67),
)
_WHOLEBODY_MIRROR = (
    *_BODY_MIRROR,
    *(20, 21, 22, 17, 18, 19),  # feet
    *(FACE[0] + joint for joint in _FACE_MIRROR),
    *range(112, 133),
    *range(91, 112),
)
_SKELETONS = {
    ('wholebody', 133): Skeleton((_UPPER_BODY, _hand(91), _hand(112)), _WHOLEBODY_MIRROR),
    ('coco', 17): Skeleton((_UPPER_BODY,), _BODY_MIRROR),
    ('hands', 42): Skeleton((_hand(0), _hand(21)), (*range(21, 42), *range(21))),
}


def has_skeleton(layout: Layout) -> bool:
    return (layout.family, layout.joints) in _SKELETONS


@cache
def find_skeleton(layout: Layout) -> Skeleton:
    """A family with no known skeleton is one part, in which every pair of joints is a bone."""
    if layout.joints is None:
        raise InputError(f'The layout {layout} needs its number of joints, as in wholebody133:xyc.')
    if known := _SKELETONS.get((layout.family, layout.joints)):
        return known
    joints = tuple(range(layout.joints))
    return Skeleton((Part('points', joints, tuple(combinations(joints, 2))),), mirror=None)


def hands_to_swap(places: np.ndarray, visible: np.ndarray, wrists: list[int]) -> np.ndarray:
    """The frames in which two hands, listed in any order, are not left and then right.

    The left hand is the one further right in the picture. A lone hand is whichever it is closer
    to in the nearest frame with both, and the right one if there is no such frame.
    """
    points, seen = places[:, wrists, :2], visible[:, wrists]
    swap = points[:, 0, 0] < points[:, 1, 0]
    both = np.flatnonzero(seen.all(axis=1))
    for frame in np.flatnonzero(seen.sum(axis=1) == 1):
        slot, side = seen[frame].argmax(), 1
        if len(both):
            near = both[np.abs(both - frame).argmin()]
            side = np.linalg.norm(points[near] - points[frame, slot], axis=1).argmin() ^ swap[near]
        swap[frame] = slot != side
    return swap
