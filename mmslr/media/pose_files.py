"""``.pose`` files, as pose-format writes them."""

import struct
from pathlib import Path
from typing import Any

import numpy as np

from mmslr.media.point_names import HOLISTIC_JOINTS, named_joints
from mmslr.safety import InputError, require_extra
from mmslr.structures import Layout
from mmslr.structures.adapting import join_hands_to_arms
from mmslr.structures.joints import WHOLEBODY_JOINTS, Joints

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
    if not HOLISTIC_JOINTS.keys() & names:
        return points, Layout('points', len(names), channels), named_joints(tuple(names)), fps
    wholebody = np.zeros((len(points), WHOLEBODY_JOINTS, len(channels)), np.float32)
    for column, name in enumerate(names):
        if name in HOLISTIC_JOINTS:
            wholebody[:, HOLISTIC_JOINTS[name]] = points[:, column]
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
