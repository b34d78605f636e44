"""``.pose`` files, as pose-format writes them.

Points are mapped to COCO-WholeBody by name, which also works on files with points removed.
"""

import re
import struct
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from mmslr.safety import InputError, require_extra
from mmslr.structures import Layout
from mmslr.structures.adapting import join_hands_to_arms
from mmslr.structures.layouts import FACE, LEFT_HAND, RIGHT_HAND, WHOLEBODY_JOINTS, Joints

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
_HOLISTIC_JOINTS = {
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

# Version 0.1 counts its frames in 16 bits.
_MOST_COUNTED_FRAMES = 65535


def read_pose_file(path: Path) -> tuple[np.ndarray, Layout, Joints | None, float | None]:
    """The first person's T×K×C points, their layout, their joints by name, and their rate.

    Holistic's points come as COCO-WholeBody, and any others as they are. A missing point is zeros.
    """
    pose_format = require_extra('pose_format', 'pose')
    try:
        content = path.read_bytes()
        pose = pose_format.Pose.read(content)
        places, confidence = np.ma.getdata(pose.body.data)[:, 0], pose.body.confidence[:, 0]
        is_whole = _is_whole(content, pose)
    except (
        OSError, ValueError, TypeError, IndexError, ArithmeticError, NotImplementedError,
        struct.error,
    ) as error:  # fmt: skip
        raise InputError(f'{path}: not a readable .pose file. Copy or export it again.') from error
    if not is_whole:
        raise InputError(
            f'{path}: the file is truncated or damaged: its size is not what its header says. '
            'Copy or export it again.'
        )
    if not places.size or places.shape[2] not in (2, 3):
        raise InputError(f'{path}: the file holds no 2D or 3D points. Export it again.')

    points = np.dstack([places, confidence]).astype(np.float32)
    points[~(np.isfinite(points).all(axis=2) & (confidence > 0))] = 0
    names = [(part.name, point) for part in pose.header.components for point in part.points]
    channels = 'xyzc' if places.shape[2] == 3 else 'xyc'
    fps = float(pose.body.fps) if 0 < pose.body.fps < np.inf else None
    if not _HOLISTIC_JOINTS.keys() & names:
        return points, Layout('points', len(names), channels), _named_joints(tuple(names)), fps
    wholebody = np.zeros((len(points), WHOLEBODY_JOINTS, len(channels)), np.float32)
    for column, name in enumerate(names):
        if name in _HOLISTIC_JOINTS:
            wholebody[:, _HOLISTIC_JOINTS[name]] = points[:, column]
    if 'z' in channels:
        _unify_depth(wholebody, pose.header.dimensions.width)
    return wholebody, Layout('wholebody', WHOLEBODY_JOINTS, channels), None, fps


def _is_whole(content: bytes, pose: Any) -> bool:
    """pose-format ignores spare bytes, and counts the frames of version 0.1 by the file's size."""
    from pose_format.pose_header import PoseHeader
    from pose_format.utils.reader import BufferReader

    version = round(pose.header.version, 3)
    if version == 0:  # Its frames differ in size, and reading them meets any cut.
        return True
    reader = BufferReader(content)
    PoseHeader.read(reader)
    counts = struct.Struct('<HHH' if version == 0.1 else '<fIH')
    _, stated_frames, _ = counts.unpack_from(content, reader.read_offset)
    frames, values = len(pose.body.data), pose.body.data.size + pose.body.confidence.size
    has_all = frames == stated_frames or frames >= _MOST_COUNTED_FRAMES
    return has_all and len(content) == reader.read_offset + counts.size + 4 * values


def _unify_depth(points: np.ndarray, width: int) -> None:
    """Give z the unit of x and y, and one origin."""
    # pose-format scales x and y to pixels, and leaves z in picture widths, which stay below 10.
    if np.abs(points[..., 2]).max() < 10 < np.abs(points[..., :2]).max():
        points[..., 2] *= width
    join_hands_to_arms(points, points[..., 3] > 0)


def _short(name: str) -> str:
    """One spelling for COCO's left_big_toe and OpenPose's LBigToe."""
    return name.upper().replace('LEFT_', 'L').replace('RIGHT_', 'R').replace('_', '')


_BODY = {_short(name): joint for joint, name in enumerate(_COCO + _FEET)}


@lru_cache(maxsize=16)
def _named_joints(names: tuple[tuple[str, str], ...]) -> Joints | None:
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
