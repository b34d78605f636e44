"""A folder with a file of keypoints for each frame: ``.npy`` arrays, or OpenPose's JSON."""

import json
from pathlib import Path

import numpy as np

from mmslr.media.array_files import open_array
from mmslr.media.keypoint_shapes import main_person
from mmslr.media.series import Series, find_series
from mmslr.safety import InputError
from mmslr.safety.limits import MAX_MESH_BYTES, check_limit
from mmslr.structures import Layout
from mmslr.structures.listing import list_files

_BODY = 'pose_keypoints_2d'
# A run without --face or --hand leaves these lists empty.
_OTHER_PARTS = {
    'face_keypoints_2d': 70,
    'hand_left_keypoints_2d': 21,
    'hand_right_keypoints_2d': 21,
}


def keypoint_series(folder: Path) -> Series:
    files = list_files(folder, ('.npy',)) or list_files(folder, ('.json',))
    if not files:
        raise InputError(
            f'{folder}: the folder holds no .npy or OpenPose .json files. Name a folder with one '
            'for each frame, or find the keypoints of pictures with `mmslr pose`.'
        )
    return find_series(folder, files)


def read_keypoint_folder(folder: Path) -> tuple[np.ndarray, str]:
    """The frames as one array, and their layout if the files tell it."""
    paths = [folder / name for name in keypoint_series(folder).names]
    if paths[0].suffix.lower() == '.json':
        return _read_openpose(folder, paths)
    frames = [np.array(open_array(path)[0]) for path in paths]
    # Estimators give an empty array for a frame with nobody in it.
    model = next((frame for frame in frames if frame.size), frames[0])
    if len(paths) == 1 and model.ndim > 2:
        raise InputError(f'{folder}: this is no folder of frames. Name the file {paths[0]}.')
    for path, frame in zip(paths, frames, strict=True):
        if frame.size and frame.shape != model.shape:
            raise InputError(
                f'{path}: the shape is {frame.shape}, and that of the frames before it is '
                f'{model.shape}. Save every frame alike, with zeros for what was not found.'
            )
    return np.stack([frame if frame.size else np.zeros_like(model) for frame in frames]), ''


def _read_openpose(folder: Path, paths: list[Path]) -> tuple[np.ndarray, str]:
    frames = [_read_people(path) for path in paths]
    sizes = {len(person) for people in frames for person in people} or {137}
    if len(sizes) > 1:
        raise InputError(f'{folder}: the frames come from different OpenPose models. Keep one run.')
    layout = Layout('openpose', sizes.pop(), 'xyc')
    points = np.zeros((len(frames), 2, layout.joints or 0, 3), np.float32)
    for slots, people in zip(points, frames, strict=True):
        # The two best found are enough to tell whether one is the signer.
        people.sort(key=lambda person: -np.count_nonzero(person[:, 2]))
        for slot, person in zip(slots, people, strict=False):
            slot[:] = person
    try:
        return main_person(points, layout), str(layout)
    except InputError as error:
        raise InputError(f'{folder}: {error}') from error


def _read_people(path: Path) -> list[np.ndarray]:
    """K×3 points for each person."""
    try:
        check_limit(path.stat().st_size, MAX_MESH_BYTES, 'bytes', path)
        return [_person(parts) for parts in json.loads(path.read_bytes())['people']]
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(
            f"{path}: not a whole file of OpenPose's --write_json. Copy it again, or remove it."
        ) from error


def _person(parts: dict[str, list[float]]) -> np.ndarray:
    arrays = [np.array(parts[_BODY], np.float32).reshape(-1, 3)]
    for name, points in _OTHER_PARTS.items():
        arrays.append(np.array(parts.get(name) or [0] * 3 * points, np.float32).reshape(points, 3))
    return np.concatenate(arrays)
