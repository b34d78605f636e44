"""The recordings that some paths name, with those in every folder below them."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from mmslr.media.keypoint_files import open_array
from mmslr.safety import InputError
from mmslr.structures.sign_folders import LITTER, RECORDINGS
from mmslr.structures.text import PICTURE_SUFFIXES, list_files

_MOST_CHANNELS = 4  # of a point


def list_recordings(paths: Iterable[str | Path]) -> list[str]:
    """Videos, keypoint files and folders of frames. One that has several names is listed once."""
    seen: set[tuple[int, int]] = set()
    return [found for path in paths for found in _recordings_at(os.fspath(path), seen)]


def _recordings_at(path: str, seen: set[tuple[int, int]]) -> Iterator[str]:
    """Whatever cannot be opened is listed too, so that reading it reports why."""
    try:
        status = os.stat(path)
        # This also ends a circle of links.
        if (identity := (status.st_dev, status.st_ino)) in seen:
            return
        seen.add(identity)
        entries = _entries(Path(path)) if os.path.isdir(path) else None
    except (OSError, InputError):
        entries = None
    if entries is None:
        yield path
    for name in entries or ():
        yield from _recordings_at(os.path.join(path, name), seen)


def _entries(folder: Path) -> list[str] | None:
    """Its recordings and subfolders, or ``None`` if it holds the frames of one recording."""
    names = [name for name in list_files(folder, ('',)) if name.lower() not in LITTER]

    def ending_in(*suffixes: str) -> list[str]:
        return [name for name in names if name.lower().endswith(suffixes)]

    if (arrays := ending_in('.npy'))[1:] and _is_one_frame(folder / arrays[0]):
        return None
    files = {*arrays, *ending_in(*RECORDINGS)}
    entries = [name for name in names if name in files or os.path.isdir(folder / name)]
    # Pictures beside a recording are covers, or its own frames.
    has_frames = ending_in(*PICTURE_SUFFIXES)[1:] or ending_in('_keypoints.json')
    return None if has_frames and not entries else entries


def _is_one_frame(path: Path) -> bool:
    """Whether an array is one flat row, or points × channels, and has no axis of time."""
    try:
        shape = open_array(path)[0].squeeze().shape
    except InputError:
        return False
    return len(shape) < 2 or (len(shape) == 2 and shape[1] <= _MOST_CHANNELS)
