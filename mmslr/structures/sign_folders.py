"""Reading a corpus that is a folder with a subfolder for each sign."""

import os
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from mmslr.safety import InputError
from mmslr.safety.errors import MAX_MANIFEST_ROWS, check_limit
from mmslr.safety.notices import some
from mmslr.structures.clips import Clip
from mmslr.structures.text import PICTURE_SUFFIXES, list_files, normal_text

MANIFEST_NAME = 'manifest.csv'

_KEYPOINTS = ('.npy', '.pose')
_KEYPOINT_FRAMES = ('.npy', '.json')
_VIDEOS = (
    '.3gp', '.avi', '.flv', '.gif', '.m2ts', '.m4v', '.mkv', '.mov', '.mp4', '.mpeg', '.mpg',
    '.mts', '.mxf', '.ogv', '.ts', '.vob', '.webm', '.wmv',
)  # fmt: skip
# Each of these is a whole clip, where an .npy file may be one frame.
_RECORDINGS = (*_VIDEOS, '.pose')
_TABLES = ('.csv', '.tsv', '.xlsx')
# Windows, macOS and network drives leave these.
_LITTER = ('thumbs.db', 'desktop.ini', '__macosx', 'icon\r', '@eadir', '$recycle.bin')
# A folder with one of these is mmslr's own output, which a command run in the corpus puts there.
_OUTPUTS = {MANIFEST_NAME, 'pose.json', 'synthesis.json', 'run.json', 'metrics.json', 'vis_data'}
_SPLITS = {
    **dict.fromkeys(('train', 'training'), 'train'),
    **dict.fromkeys(('dev', 'development', 'val', 'valid', 'validation'), 'dev'),
    **dict.fromkeys(('test', 'testing'), 'test'),
}


def is_corpus_folder(path: str | Path) -> bool:
    """Whether it holds a manifest or several clips, and not the frames of one."""
    folder = Path(path)
    if not os.path.isdir(folder):
        return False
    if os.path.isfile(folder / MANIFEST_NAME):
        return True
    # A cover picture may lie beside the signs, and a video beside its frames.
    frames = list_files(folder, PICTURE_SUFFIXES + _KEYPOINT_FRAMES)
    others = [*list_files(folder, _RECORDINGS), *_subfolders(folder)]
    return len(others) >= max(len(frames), 1) and not _is_output(folder)


def read_sign_folders(
    root: Path, layout: str = '', fps: float | None = None
) -> tuple[list[Clip], list[Path]]:
    """The clips, and the files and folders that gave none.

    Each subfolder is a sign, and each video, keypoint file or folder of frames in it an example.
    So is each photo, in a subfolder that has none of those.
    Folders such as ``train`` and ``test`` may stand above the signs. With no subfolders, each
    file is the one example of the sign that it is named for.
    """
    splits = _split_folders(root)
    unused = [entry for entry in _entries(root) if entry not in splits] if splits else []
    clips: dict[str, Clip] = {}
    for folder, split in (splits or {root: 'train'}).items():
        for gloss, path, column in _examples(folder, unused):
            name = unicodedata.normalize('NFC', path.relative_to(root).as_posix())
            if name in clips:
                raise InputError(
                    f'{root}: two files are named "{name}", with the accents stored in two ways. '
                    'Rename or remove one.'
                )
            cells: dict[str, Any] = {column: path.absolute(), 'layout': layout, 'fps': fps}
            clips[name] = Clip(name, gloss, split, **cells)
    check_limit(len(clips), MAX_MANIFEST_ROWS, 'clips', root)
    if not clips:
        raise InputError(
            f'{root}: it holds no examples. Give each sign a subfolder with its videos, keypoint '
            f'files or folders of frames. {describe_unused(root, unused)}'.strip()
        )
    return list(clips.values()), unused


def describe_unused(root: Path, unused: Sequence[Path]) -> str:
    if not unused:
        return ''
    names = ', '.join(path.relative_to(root).as_posix() for path in unused[:5])
    text = f'Not examples, and left out of {root}: {names} ({len(unused)} in all).'
    if any(path.parent == root and path.suffix.lower() in _TABLES for path in unused):
        text += ' To read a manifest in place of the folders, name its file.'
    return text


def _split_folders(root: Path) -> dict[Path, str]:
    """TRAIN and TEST are signs too, so these names are splits only above other folders."""
    folders = _subfolders(root)
    splits = {folder: split for folder in folders if (split := _SPLITS.get(folder.name.lower()))}
    are_alone = len(splits) == len(folders)
    suffixes = _RECORDINGS + _KEYPOINTS * are_alone
    for sign in (sign for split in splits for sign in _subfolders(split)):
        if list_files(sign, suffixes) or _subfolders(sign):
            return splits
    if are_alone and len(splits) > 1 and not any(folder.name.isupper() for folder in splits):
        raise InputError(
            f'{root}: {some(folder.name for folder in splits)} look like splits, but hold no '
            'folders of signs. Give each sign a subfolder in them, or write the names in capitals '
            'if they are signs.'
        )
    return {}


def _examples(folder: Path, unused: list[Path]) -> list[tuple[str, Path, str]]:
    """Each example's gloss, path and media column. Other entries are added to ``unused``."""
    signs = {sign: entries for sign in _subfolders(folder) if (entries := _entries(sign))}
    found = [example for sign in signs for example in _examples_of(sign, signs[sign], unused)]
    others = [entry for entry in _entries(folder) if entry not in signs]
    if found:
        unused += others
        return found
    unused += filter(os.path.isdir, others)
    return _usable(((path.stem, path) for path in others if not os.path.isdir(path)), unused)


def _examples_of(
    sign: Path, entries: list[Path], unused: list[Path]
) -> list[tuple[str, Path, str]]:
    """Photos are examples only where a sign has nothing else: beside videos, they are covers."""
    others: list[Path] = []
    found = _usable(((sign.name, path) for path in entries), others)
    if not found and (gloss := normal_text(sign.name)):
        photos = [path for path in others if path.suffix.lower() in PICTURE_SUFFIXES]
        found = [(gloss, path, 'video') for path in photos]
        others = [path for path in others if path.suffix.lower() not in PICTURE_SUFFIXES]
    unused += others
    return found


def _usable(named: Iterable[tuple[str, Path]], unused: list[Path]) -> list[tuple[str, Path, str]]:
    found = []
    for name, path in named:
        if (gloss := normal_text(name)) and (column := _column_of(path)):
            found.append((gloss, path, column))
        else:
            unused.append(path)
    return found


def _column_of(path: Path) -> str | None:
    if not os.path.isdir(path):
        suffix = path.suffix.lower()
        return 'pose' if suffix in _KEYPOINTS else 'video' if suffix in _VIDEOS else None
    if _is_output(path):
        return None
    _refuse_recordings_in(path)
    if list_files(path, PICTURE_SUFFIXES):
        return 'video'
    return 'pose' if list_files(path, _KEYPOINT_FRAMES) else None


def _refuse_recordings_in(example: Path) -> None:
    """Refuse nested videos, since SIGN/signer/1.mp4 cannot be told from signer/SIGN/1.mp4."""
    # One video among many pictures is the one that the frames were taken from.
    if len(list_files(example, PICTURE_SUFFIXES)) > max(len(list_files(example, _RECORDINGS)), 1):
        return
    for folder in (example, *_subfolders(example)):
        if recordings := list_files(folder, _RECORDINGS):
            raise InputError(
                f'{folder / recordings[0]} lies too deep: each sign needs one subfolder, with its '
                f'videos right in it. If {folder.name} is a sign, name the folder {folder.parent}; '
                'otherwise move the videos up, or list them in a manifest.'
            )


def _entries(folder: Path) -> list[Path]:
    return [folder / name for name in list_files(folder, ('',)) if name.lower() not in _LITTER]


def _subfolders(folder: Path) -> list[Path]:
    return [entry for entry in _entries(folder) if os.path.isdir(entry) and not _is_output(entry)]


def _is_output(folder: Path) -> bool:
    return folder.name == 'work_dirs' or not _OUTPUTS.isdisjoint(list_files(folder, ('',)))
