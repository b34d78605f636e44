"""A folder of example signs as clips."""

import os
from pathlib import Path

from mmslr.media.series import list_files
from mmslr.safety import InputError
from mmslr.structures import Clip
from mmslr.structures.text import normal_text

_KEYPOINTS = ('.npy', '.pose')
_VIDEOS = (
    '.3gp', '.avi', '.flv', '.gif', '.m2ts', '.m4v', '.mkv', '.mov', '.mp4', '.mpeg', '.mpg',
    '.mts', '.mxf', '.ogv', '.ts', '.webm', '.wmv',
)  # fmt: skip
# Windows and archives made on a Mac leave these.
_LITTER = ('thumbs.db', 'desktop.ini', '__macosx')


def read_sign_folders(
    root: Path, layout: str = '', fps: float | None = None
) -> tuple[list[Clip], list[Path]]:
    """The clips, and the files and empty folders that gave none.

    Each subfolder is a sign, and each video, keypoint file or folder of frames in it an example.
    With no subfolders, each file is the one example of the sign that it is named for.
    """
    entries = _entries(root)
    folders = [entry for entry in entries if entry.is_dir()]
    if folders:
        named = [(folder.name, path) for folder in folders for path in _entries(folder)]
        unused = [entry for entry in entries if not (entry.is_dir() and _entries(entry))]
    else:
        named, unused = [(path.stem, path) for path in entries], []
    clips = []
    for name, path in named:
        column, gloss = _column_of(path), normal_text(name)
        if column and gloss:
            cells: dict = {column: path.absolute(), 'layout': layout, 'fps': fps}
            clips.append(Clip(path.relative_to(root).as_posix(), gloss, **cells))
        else:
            unused.append(path)
    if not clips:
        raise InputError(
            f'{root}: it holds no examples. Give each sign a subfolder with its videos or '
            'keypoint files.'
        )
    return clips, unused


def _entries(folder: Path) -> list[Path]:
    return [folder / name for name in list_files(folder, ('',)) if name.lower() not in _LITTER]


def _column_of(path: Path) -> str | None:
    if os.path.isdir(path):
        has_pictures = list_files(path, ('.png', '.jpg', '.jpeg'))
        return 'pose' if list_files(path, ('.npy', '.json')) and not has_pictures else 'video'
    suffix = path.suffix.lower()
    return 'pose' if suffix in _KEYPOINTS else 'video' if suffix in _VIDEOS else None
