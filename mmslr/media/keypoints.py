"""Keypoints from a file, a folder or an array. T is frames, K points and C channels."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from mmslr.media.keypoint_files import (
    Note,
    evident_layout,
    open_array,
    read_keypoint_folder,
    shape_points,
)
from mmslr.media.pose_files import read_pose_file
from mmslr.safety import InputError
from mmslr.safety.cache import version_of
from mmslr.safety.errors import MAX_VIDEO_FRAMES, check_limit
from mmslr.structures import Layout, Timeline
from mmslr.structures.adapting import adapt_keypoints, follow_hands
from mmslr.structures.layouts import WHOLEBODY_JOINTS, Joints, has_skeleton, known_joints

# A WebM counts milliseconds, and pose-format has taken that for the frame rate.
_CLOCK_RATE = 1000
_BLOCK_FRAMES = 256


@dataclass(frozen=True, eq=False)
class Keypoints:
    """T×K×C points as they were saved, with a layout that states K.

    ``joints`` says what the points are where the layout cannot, as a ``.pose`` file's names do.
    Points that were found in a video just now come with its T×K×3 ``pixels`` and confidences.
    """

    points: np.ndarray
    layout: Layout
    timeline: Timeline
    joints: Joints | None = None
    pixels: np.ndarray | None = None

    @property
    def model_layout(self) -> Layout:
        """What a model trained on these reads. OpenPose and Holistic become COCO-WholeBody."""
        if has_skeleton(self.layout) or not (self.joints or known_joints(self.layout)):
            return self.layout
        return Layout('wholebody', WHOLEBODY_JOINTS, self.layout.channels)

    def read(self, indices: np.ndarray, layout: Layout) -> tuple[np.ndarray, np.ndarray]:
        """Some frames adapted to ``layout``, and T×K flags for the points that were found.

        A fractional index interpolates between two frames. A point that either lacks is taken
        from the nearer frame.
        """
        if np.issubdtype(np.asarray(indices).dtype, np.integer):
            return adapt_keypoints(self.points[indices], self.layout, layout, self.joints)
        nearest = np.rint(indices).astype(int)
        other = nearest + np.sign(indices - nearest).astype(int)
        both, seen = self.read(np.concatenate([nearest, other]), layout)
        (points, other_points), (visible, other_visible) = np.split(both, 2), np.split(seen, 2)
        if layout.family == 'hands':
            follow_hands(other_points, other_visible, points, visible)
        share = np.abs(indices - nearest)[:, None] * (visible & other_visible)
        return points + share[..., None].astype(np.float32) * (other_points - points), visible

    def shows_anyone(self, indices: np.ndarray, layout: Layout) -> np.ndarray:
        """For each of some frames, whether any point of ``layout`` was found."""
        blocks = np.split(indices, range(_BLOCK_FRAMES, len(indices), _BLOCK_FRAMES))
        return np.concatenate([self.read(block, layout)[1].any(axis=1) for block in blocks])


def read_keypoints(
    path: str | Path, layout: str = '', fps: float | None = None, *, default_layout: str = ''
) -> Keypoints:
    """Read a ``.npy`` array, a ``.pose`` file, or a folder with a file for each frame.

    Args:
        layout: What the user says that an array holds. Points that have names keep them.
        fps: The rate that the user gives, which overrides the file's.
        default_layout: For a file that does not say, such as the model's layout.
    """
    path, joints = Path(path), None
    if os.path.isdir(path):
        array, own_layout = _read_whole(read_keypoint_folder, path, version_of(path))
        layout, note = own_layout or layout, Note()
    elif not os.path.isfile(path):
        raise InputError(f'{path}: no such keypoint file. Check the path.')
    elif path.suffix.lower() == '.pose':
        array, named, joints, rate = _read_whole(read_pose_file, path, version_of(path))
        if rate and rate >= _CLOCK_RATE and not fps:
            raise InputError(
                f"{path}: the header says {rate:g} frames/s, which is a video's clock and not "
                'its rate. Fill in the fps column, or pass --fps.'
            )
        joints = joints or _stated_joints(named, layout or default_layout)
        layout, note = str(named), Note(timeline=Timeline.regular(len(array), rate))
    else:
        array, note = open_array(path)

    layout = layout or note.layout or evident_layout(array) or default_layout
    try:
        keypoints = array_keypoints(array, layout, fps)
    except InputError as error:
        raise InputError(f'{path}: {error}') from error
    if note.timeline and note.timeline.fps:
        keypoints = replace(keypoints, timeline=note.timeline.at_rate(fps))
    return replace(keypoints, joints=joints) if joints else keypoints


# These formats cannot be read in part, and a long recording is opened for each of its spans.
# `version` is only part of the cache key, so that a changed file is read again.
@lru_cache(maxsize=1)
def _read_whole(reader: Callable[[Path], Any], path: Path, version: object) -> Any:
    return reader(path)


def array_keypoints(array: np.ndarray, layout: str, fps: float | None = None) -> Keypoints:
    """Keypoints in memory: T×K×C, flat rows, or with an axis for the person."""
    if not layout:
        raise InputError(
            'an array needs a layout, since a third channel can be depth or confidence. Name one, '
            'such as wholebody133:xyc, hands42:xyz or points:xy. For a folder of signs, `mmslr '
            'prepare folder --layout` writes it into a manifest.'
        )
    if fps is not None and not 0 < fps < np.inf:
        raise InputError(f'the frame rate must be a positive number, not {fps}.')
    check_limit(max(array.shape[:2], default=0), MAX_VIDEO_FRAMES, 'frames', 'the array')
    points, counted = shape_points(array, Layout.parse(layout))
    return Keypoints(points, counted, Timeline.regular(len(points), fps))


def _stated_joints(named: Layout, stated: str) -> Joints | None:
    """The joints of the ``stated`` layout, for unknown points of the same number."""
    layout = Layout.parse(stated) if stated and named.family == 'points' else None
    return known_joints(layout) if layout and layout.joints == named.joints else None
