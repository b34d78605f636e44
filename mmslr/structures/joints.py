"""Which joint of COCO-WholeBody each point of another family is. All adapt through these."""

from mmslr.structures.layouts import Layout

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
OPENPOSE_18 = (*_OPENPOSE_ARMS, *_OPENPOSE_LEGS_AND_HEAD)
OPENPOSE_25 = (*_OPENPOSE_ARMS, None, *_OPENPOSE_LEGS_AND_HEAD, *range(17, 23))
_OPENPOSE_FACE = (*FACE, None, None)  # with the pupils

_FAMILIES: dict[str, list[Joints]] = {
    'wholebody': [tuple(range(WHOLEBODY_JOINTS))],
    'coco': [tuple(range(17))],
    'hands': [_HANDS],
    'holistic': [_MEDIAPIPE_BODY + face + _HANDS for face in ((), _MESH, _MESH + _IRISES)],
    'kaggle': [_MESH + LEFT_HAND + _MEDIAPIPE_BODY + RIGHT_HAND],
    'openpose': [
        body + rest
        for body in (OPENPOSE_18, OPENPOSE_25)
        for rest in ((), _HANDS, _OPENPOSE_FACE + _HANDS)
    ],
}
_KNOWN = {(family, len(joints)): joints for family, sets in _FAMILIES.items() for joints in sets}


def known_joints(layout: Layout) -> Joints | None:
    """None for mere points, whose meaning is unknown."""
    return _KNOWN.get((layout.family, layout.joints or 0))
