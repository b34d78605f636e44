"""The joint of COCO-WholeBody that a ``.pose`` file means by a component's and a point's name.

Going by name also serves the files from which points were removed.
"""

import re
from functools import lru_cache

from mmslr.structures.joints import FACE, LEFT_HAND, RIGHT_HAND, Joints

_HANDS = {'LEFT': LEFT_HAND, 'RIGHT': RIGHT_HAND}
_PAIRS = ('EYE', 'EAR', 'SHOULDER', 'ELBOW', 'WRIST', 'HIP', 'KNEE', 'ANKLE')
_COCO = ('NOSE', *(f'{side}_{joint}' for joint in _PAIRS for side in _HANDS))
_FEET = tuple(f'{side}_{joint}' for side in _HANDS for joint in ('BIG_TOE', 'SMALL_TOE', 'HEEL'))

_HOLISTIC_FINGERS = ('INDEX_FINGER', 'MIDDLE_FINGER', 'RING_FINGER', 'PINKY')
_HOLISTIC_HAND = (
    'WRIST',
    *(f'THUMB_{joint}' for joint in ('CMC', 'MCP', 'IP', 'TIP')),
    *(
        f'{finger}_{joint}'
        for finger in _HOLISTIC_FINGERS
        for joint in ('MCP', 'PIP', 'DIP', 'TIP')
    ),
)
HOLISTIC_JOINTS = {
    **{('POSE_LANDMARKS', name): joint for joint, name in enumerate(_COCO)},
    ('POSE_LANDMARKS', 'LEFT_FOOT_INDEX'): 17,
    ('POSE_LANDMARKS', 'LEFT_HEEL'): 19,
    ('POSE_LANDMARKS', 'RIGHT_FOOT_INDEX'): 20,
    ('POSE_LANDMARKS', 'RIGHT_HEEL'): 22,
    **{
        (f'{side}_HAND_LANDMARKS', name): joint
        for side, hand in _HANDS.items()
        for name, joint in zip(_HOLISTIC_HAND, hand, strict=True)
    },
}

_OPENPOSE_HAND = (
    *('BASE', 'T_STT', 'T_BCMC', 'T_MCP', 'T_IP'),
    *(f'{finger}_{joint}' for finger in 'IMRP' for joint in ('CMC', 'MCP', 'PIP', 'DIP')),
)
_FINGERS = ('THUMB', 'INDEX', 'MIDDLE', 'RING', 'PINKY')
# OpenPose's BODY_135 has one component, with names such as LIndex2PIP.
_FINGER_JOINT = re.compile(rf'([LR])({"|".join(_FINGERS)})([1-4])[A-Z]+')


def _short(name: str) -> str:
    """One spelling for COCO's left_big_toe and OpenPose's LBigToe."""
    return name.upper().replace('LEFT_', 'L').replace('RIGHT_', 'R').replace('_', '')


_BODY = {_short(name): joint for joint, name in enumerate(_COCO + _FEET)}


@lru_cache(maxsize=16)
def named_joints(names: tuple[tuple[str, str], ...]) -> Joints | None:
    """For OpenPose, AlphaPose and COCO-WholeBody. None if few of the names are known."""
    joints = tuple(_joint(component.upper(), point.upper()) for component, point in names)
    known = [joint for joint in joints if joint is not None]
    return joints if 3 * len(known) > len(joints) and len(set(known)) == len(known) else None


def _joint(component: str, point: str) -> int | None:
    number = re.fullmatch(r'\D+(\d{1,2})', point)
    index = int(number[1]) if number else None
    if 'HAND' in component:
        hand = next((hand for side, hand in _HANDS.items() if side in component), ())
        index = _OPENPOSE_HAND.index(point) if point in _OPENPOSE_HAND else index
        return hand[index] if index is not None and index < len(hand) else None
    if 'FACE' in component:
        return FACE[index] if index is not None and index < len(FACE) else None
    if finger := _FINGER_JOINT.fullmatch(point):
        hand = LEFT_HAND if finger[1] == 'L' else RIGHT_HAND
        return hand[4 * _FINGERS.index(finger[2]) + int(finger[3])]
    return _BODY.get(_short(point))
