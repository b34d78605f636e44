"""``.npy`` files, and the note that mmslr appends to those of keypoints.

The note is JSON after the array's last byte, where ``numpy.load`` does not look. Unlike a second
file it follows every copy, and goes when another array is saved under the name.
"""

import json
import os
import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tokenize import TokenError

import numpy as np

from mmslr.safety import InputError, atomic_path
from mmslr.structures import Layout, Timeline

_VERSION_KEY, _VERSION = 'mmslr_keypoints', 1
_LARGE_FILE_BYTES = 1 << 20
_verified: set[tuple[int, ...]] = set()


@dataclass(frozen=True)
class Note:
    """What a file says of its own array."""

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
    with atomic_path(path) as partial, partial.open('wb') as file:
        np.save(file, points)
        file.write(json.dumps({**facts, 'crc32': _checksum(points, facts)}).encode())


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
    facts = _read_facts(path, array)
    # Every span of a long recording opens the same file, which is read through only once.
    version = status.st_dev, status.st_ino, status.st_size, status.st_ctime_ns
    if version not in _verified:
        if facts.pop('crc32', None) != _checksum(array, facts):
            raise _damaged(path)
        if status.st_size > _LARGE_FILE_BYTES:
            _verified.add(version)
    timeline = Timeline.regular(len(array), facts['fps'])
    if facts['times']:
        timeline = Timeline(np.array(facts['times']), facts['fps'])
    return array, Note(facts['layout'], timeline)


def _read_facts(path: Path, array: np.memmap) -> dict:
    with path.open('rb') as file:
        file.seek(array.offset + array.nbytes)
        # A second array can be huge, and its first byte tells that it is no note.
        note = file.read() if file.peek(1).startswith(b'{') else b''
    try:
        facts = json.loads(note)
        is_later = facts[_VERSION_KEY] > _VERSION
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise _damaged(path) from error
    if is_later:
        raise InputError(f'{path}: a later version of mmslr wrote these keypoints. Upgrade mmslr.')
    return facts


def _damaged(path: Path) -> InputError:
    return InputError(
        f'{path}: the file is damaged, or holds more than one array. Copy or make it again, or '
        'save all the frames with one call of numpy.save.'
    )


def _checksum(array: np.ndarray, facts: dict) -> int:
    description = json.dumps([facts, array.shape, array.dtype.str], sort_keys=True)
    return zlib.crc32(np.ascontiguousarray(array).data, zlib.crc32(description.encode()))


def _note_in_receipt(path: Path, array: np.ndarray, size: int) -> Note:
    """The first release of `mmslr pose` wrote no note, but left the rate in its receipt."""
    if path.name == 'pose.npy' and array.shape[1:] in ((133, 3), (133, 4)):
        with suppress(OSError, ValueError, KeyError, TypeError):
            result = json.loads(path.with_suffix('.json').read_bytes())['result']
            if result['files'][path.name] == size:
                layout = 'wholebody133:xyc' if array.shape[2] == 3 else 'wholebody133:xyzc'
                return Note(layout, Timeline.regular(len(array), result['fps']))
    return Note()
