"""Keypoint files as other programs write them."""

import struct

import numpy as np
import pytest

ARMS = [('POSE_LANDMARKS', [f'{s}_{j}' for j in ('SHOULDER', 'WRIST') for s in ('LEFT', 'RIGHT')])]


def scattered(*shape):
    return np.random.default_rng(0).uniform(1, 99, shape).astype(np.float32)


def save_pose(path, parts, points, fps=25, version=0.2):
    """``parts`` are the components' names with those of their points. ``points`` is T×K×C."""
    pose_format = pytest.importorskip('pose_format')
    from pose_format.numpy import NumPyPoseBody
    from pose_format.pose_header import PoseHeader, PoseHeaderComponent, PoseHeaderDimensions

    kind = 'XYZC' if points.shape[2] == 4 else 'XYC'
    components = [PoseHeaderComponent(*part, [(0, 1)], [(255, 0, 0)], kind) for part in parts]
    header = PoseHeader(0.2, PoseHeaderDimensions(640, 480, 0), components)
    body = NumPyPoseBody(fps, points[:, None, :, :-1], points[:, None, :, -1])
    with path.open('wb') as file:
        pose_format.Pose(header, body).write(file)
    if version == 0.1:
        content, size = path.read_bytes(), 4 * points.size
        counts = struct.pack('<HHH', fps, len(points), 1)
        path.write_bytes(
            struct.pack('<f', 0.1) + content[4 : -size - 10] + counts + content[-size:]
        )
    return path
