"""Keypoints as people save them: arrays of any shape, ``.npy`` files, and a file for each frame.

mmslr appends a note to the ``.npy`` files that it writes: JSON after the array's last byte, where
``numpy.load`` does not look. Unlike a second file, it follows every copy, and goes when another
array is saved under the name.
"""

import json
import os
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from tokenize import TokenError

import numpy as np

from mmslr.media.folders import Series, find_series
from mmslr.safety import InputError, atomic_path
from mmslr.safety.checksums import SEAL_BYTES, seal, seal_holds
from mmslr.safety.errors import MAX_MESH_BYTES, check_limit
from mmslr.structures import Layout, Timeline
from mmslr.structures.text import list_files

# Holistic's usual row has x, y, z and visibility for the body, and x, y and z for the rest.
_HOLISTIC_BODY = 33
_HOLISTIC_ROWS = {3 * points + _HOLISTIC_BODY: points for points in (75, 543, 553)}
_USUAL_HOLISTIC_ROW = 1662

# Version 1 has no seal after its note.
_VERSION_KEY, _VERSION = 'mmslr_keypoints', 2

_OPENPOSE_BODY = 'pose_keypoints_2d'
# An OpenPose run without --face or --hand leaves these lists empty.
_OPENPOSE_OTHER_PARTS = {
    'face_keypoints_2d': 70,
    'hand_left_keypoints_2d': 21,
    'hand_right_keypoints_2d': 21,
}


# Arrays of any usual shape, as frames × points × channels.


def evident_layout(array: np.ndarray) -> str:
    """The layout, if the array's shape can mean only one. Otherwise empty."""
    return 'holistic543:xyzc' if array.shape[1:] == (_USUAL_HOLISTIC_ROW,) else ''


def shape_points(array: np.ndarray, layout: Layout) -> tuple[np.ndarray, Layout]:
    """T×K×C points, and their layout with its K. A memory-mapped array is not read for this."""
    if array.dtype.kind not in 'fiu':
        raise InputError(f'the array holds {array.dtype}. Save it as float32.')
    points = _reshape(array, layout) if array.size else array
    shape = points.shape
    if not array.size or len(shape) != 3 or not _fits(shape[1:], layout):
        evident = evident_layout(array)
        raise InputError(
            f'the shape {array.shape} is not frames × {layout.joints or "points"} × '
            f'{len(layout.channels)}, as the layout {layout} says. '
            + (f'Name the layout {evident}.' if evident else 'Correct the layout.')
        )
    return points, replace(layout, joints=shape[1])


def _main_person(people: np.ndarray, layout: Layout) -> np.ndarray:
    """From T×P×K×C to T×K×C. Estimators list people in any order, and now and then invent one."""
    if people.shape[1] == 1:
        return people[:, 0]
    values = np.nan_to_num(people)
    found = values[..., -1] > 0 if layout.has_confidence else values.any(axis=3)
    counts = found.sum(axis=2)
    second, first = np.sort(counts, axis=1)[:, -2:].T
    crowded = int(np.sum(2 * second > first))
    if crowded > len(people) / 10:
        raise InputError(
            f'there are two or more people in {crowded} of {len(people)} frames. Save the '
            "signer's keypoints alone."
        )
    return people[np.arange(len(people)), counts.argmax(axis=1)]


def _fits(shape: tuple[int, ...], layout: Layout) -> bool:
    return shape == (layout.joints or shape[0], len(layout.channels))


def _reshape(array: np.ndarray, layout: Layout) -> np.ndarray:
    channels = len(layout.channels)
    if array.ndim == 2:
        width = array.shape[1]
        if layout.family == 'holistic' and width in _HOLISTIC_ROWS:
            return _holistic_rows(array, layout)
        # With one point's worth of columns, the rows are more likely the points of one frame.
        if width % channels == 0 and width > channels:
            return array.reshape(len(array), -1, channels)
    if array.ndim == 4:
        if layout.family == 'hands' and array.shape[1:3] == (2, 21):
            return array.reshape(len(array), 42, -1)
        if _fits(array.shape[2:], layout):
            # MMAction2 puts the people before the frames.
            people_first = array.shape[0] < array.shape[1]
            return _main_person(array.swapaxes(0, 1) if people_first else array, layout)
    return array


def _holistic_rows(rows: np.ndarray, layout: Layout) -> np.ndarray:
    body = rows[:, : 4 * _HOLISTIC_BODY].reshape(len(rows), -1, 4)
    rest = rows[:, 4 * _HOLISTIC_BODY :].reshape(len(rows), -1, 3)
    rest = np.dstack([rest, rest.any(axis=2)])
    return np.hstack([body, rest])[..., ['xyzc'.index(name) for name in layout.channels]]


# `.npy` files and their note.


@dataclass(frozen=True)
class Note:
    """The layout and frame times that a file records for its array."""

    layout: str = ''
    timeline: Timeline | None = None


def write_keypoints(
    path: str | Path, points: np.ndarray, layout: str | Layout, timeline: Timeline
) -> None:
    """Save T×K×C ``points`` as a ``.npy`` file that holds their layout, times and checksum."""
    points = np.ascontiguousarray(points)
    regular = Timeline.regular(len(points), timeline.fps)
    is_regular = np.allclose(timeline.times, regular.times, rtol=0, atol=1e-6)
    facts = {
        _VERSION_KEY: _VERSION,
        'layout': str(layout),
        'fps': timeline.fps,
        'times': None if is_regular else timeline.times.round(6).tolist(),
    }
    with atomic_path(path) as partial:
        with partial.open('wb') as file:
            np.save(file, points)
            file.write(json.dumps(facts).encode())
        seal(partial)


def open_array(path: Path) -> tuple[np.ndarray, Note]:
    """The array, memory-mapped, and its note. That is empty unless mmslr wrote the file."""
    try:
        array = np.lib.format.open_memmap(os.fspath(path), mode='r')
    except (OSError, ValueError, TypeError, SyntaxError, OverflowError, TokenError) as error:
        raise InputError(
            f'{path}: not a whole .npy array of numbers ({error}). Save one with numpy.save, or '
            'find the keypoints of a video with `mmslr pose`.'
        ) from error
    status = os.stat(path)
    if status.st_size == array.offset + array.nbytes:
        return array, _note_in_receipt(path, array, status.st_size)
    facts = _read_note(
        path, array, _cached_seal_holds(path, status.st_ino, status.st_size, status.st_ctime_ns)
    )
    timeline = Timeline.regular(len(array), facts['fps'])
    if facts['times']:
        timeline = Timeline(np.array(facts['times']), facts['fps'])
    return array, Note(facts['layout'], timeline)


# Every span of a long recording opens the same file, so its checksum is tested only once.
# `version` is only part of the cache key, so that a changed file is tested again.
@lru_cache(maxsize=8)
def _cached_seal_holds(path: Path, *version: int) -> bool | None:
    return seal_holds(path)


def _read_note(path: Path, array: np.memmap, is_whole: bool | None) -> dict:
    """``is_whole`` is ``None`` for a file with no seal."""
    with path.open('rb') as file:
        file.seek(array.offset + array.nbytes)
        # A second array can be huge, and its first byte tells that it is no note.
        note = file.read() if file.peek(1).startswith(b'{') else b''
    try:
        facts = json.loads(note[:-SEAL_BYTES] if is_whole else note)
        version = int(facts[_VERSION_KEY])
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise _damaged(path) from error
    if version > _VERSION:
        raise InputError(f'{path}: a later version of mmslr wrote these keypoints. Upgrade mmslr.')
    if (version > 1 and not is_whole) or not {'layout', 'fps', 'times'} <= facts.keys():
        raise _damaged(path)
    return facts


def _damaged(path: Path) -> InputError:
    return InputError(
        f'{path}: the file is damaged, or holds more than one array. Copy or make it again, or '
        'save all the frames with one call of numpy.save.'
    )


def _note_in_receipt(path: Path, array: np.ndarray, size: int) -> Note:
    """For a ``pose.npy`` stored with no note: the rate is in the ``pose.json`` beside it."""
    if path.name == 'pose.npy' and array.shape[1:] in ((133, 3), (133, 4)):
        with suppress(OSError, ValueError, KeyError, TypeError):
            result = json.loads(path.with_suffix('.json').read_bytes())['result']
            if result['files'][path.name] == size:
                layout = 'wholebody133:xyc' if array.shape[2] == 3 else 'wholebody133:xyzc'
                return Note(layout, Timeline.regular(len(array), result['fps']))
    return Note()


# A folder with a file for each frame: `.npy` arrays, or OpenPose's JSON.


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
        # The two people with the most points are enough to tell whether one is the signer.
        people.sort(key=lambda person: -np.count_nonzero(person[:, 2]))
        for slot, person in zip(slots, people, strict=False):
            slot[:] = person
    try:
        return _main_person(points, layout), str(layout)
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
    arrays = [np.array(parts[_OPENPOSE_BODY], np.float32).reshape(-1, 3)]
    for name, points in _OPENPOSE_OTHER_PARTS.items():
        arrays.append(np.array(parts.get(name) or [0] * 3 * points, np.float32).reshape(points, 3))
    return np.concatenate(arrays)
