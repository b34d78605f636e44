"""Reading a corpus that is a folder with a subfolder for each sign."""

import os
import re
import unicodedata
from collections import Counter, defaultdict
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
# These words, with a number, name a person or a sitting, and never a sign.
_SIGNER = r'(?:signer|person|user|subject|participant|speaker|volunteer|informant|p)[ _-]*\d+'
_SITTING = r'(?:take|session|day|cam|camera|view|round|trial|rep|repetition|part|batch)[ _-]*\d+'
_SIGNER_FOLDER = re.compile(rf'{_SIGNER}|signer[ _-].+', re.IGNORECASE)
_SITTING_FOLDER = re.compile(_SITTING, re.IGNORECASE)
# What tells the takes of one sign apart in their files' names, as in S01_water_take2 (1).
_COUNTER = re.compile(rf'(?<![^\W_])(?:{_SIGNER}|{_SITTING}|s\d+)|\d+', re.IGNORECASE)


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
) -> tuple[list[Clip], list[str]]:
    """The clips, and notes on what was left out or may be misread.

    Each subfolder is a sign, and each video, keypoint file or folder of frames in it an example.
    So is each photo, in a subfolder that has none of those.
    Folders such as ``train`` and ``signer1`` may stand above the signs. With no subfolders, each
    file is an example of the sign that it is named for.
    """
    unused: list[Path] = []
    notes: list[str] = []
    clips: dict[str, Clip] = {}
    for folder, labels in _folders_of_signs(root, {}, unused):
        for gloss, path, column in _examples(folder, unused, notes):
            name = unicodedata.normalize('NFC', path.relative_to(root).as_posix())
            if name in clips:
                raise InputError(
                    f'{root}: two files are named "{name}", with the accents stored in two ways. '
                    'Rename or remove one.'
                )
            cells: dict[str, Any] = {column: path.absolute(), 'layout': layout, 'fps': fps}
            clips[name] = Clip(name, gloss, **labels, **cells)
    check_limit(len(clips), MAX_MANIFEST_ROWS, 'clips', root)
    if not clips:
        raise InputError(
            f'{root}: it holds no examples. Give each sign a subfolder with its videos, keypoint '
            f'files or folders of frames. {_describe_unused(root, unused)}'.strip()
        )
    notes = [*notes[:1], _describe_unused(root, unused), doubt_about_folders(root, clips.values())]
    return list(clips.values()), list(filter(None, notes))


def doubt_about_folders(root: Path, clips: Iterable[Clip]) -> str:
    """``ana/water.mp4`` has the form of ``water/ana.mp4``. Only capitals tell which is the sign."""
    names = defaultdict(set)
    for clip in clips:
        if Path(clip.id).parent.name == clip.gloss:
            names[clip.gloss].add(Path(clip.id).stem)
    if len(names) < 2 or all(gloss.isupper() and gloss.isalpha() for gloss in names):
        return ''
    shared = sorted(name for name in set.intersection(*names.values()) if not _COUNTER.search(name))
    if len(shared) < 2:
        return ''
    return (
        f'{root}: the signs are taken to be {some(names)}, and each has files named '
        f'{some(shared)}. If those are the signs and the folders are people, name the folders '
        'signer_NAME.'
    )


def _describe_unused(root: Path, unused: Sequence[Path]) -> str:
    if not unused:
        return ''
    names = ', '.join(path.relative_to(root).as_posix() for path in unused[:5])
    text = f'Not examples, and left out of {root}: {names} ({len(unused)} in all).'
    if any(path.parent == root and path.suffix.lower() in _TABLES for path in unused):
        text += ' To read a manifest in place of the folders, name its file.'
    return text


def _folders_of_signs(
    folder: Path, labels: dict[str, Any], unused: list[Path]
) -> list[tuple[Path, dict[str, Any]]]:
    """The folders right above the signs, each with the ``split`` and ``signer`` of its clips."""
    groups = _groups_in(folder, labels)
    if not groups:
        return [(folder, labels)]
    unused += [entry for entry in _entries(folder) if entry not in groups]
    return [
        found
        for group, own in groups.items()
        for found in _folders_of_signs(group, labels | own, unused)
    ]


def _groups_in(folder: Path, labels: dict[str, Any]) -> dict[Path, dict[str, str]]:
    """The subfolders, with their labels, if they are splits, signers or sittings."""
    folders = _subfolders(folder)
    if all(_SIGNER_FOLDER.fullmatch(one.name) for one in folders):
        return {one: {'signer': normal_text(one.name)} for one in folders}
    if all(_SITTING_FOLDER.fullmatch(one.name) for one in folders):
        return {one: {} for one in folders}
    splits = {} if 'split' in labels else _split_folders(folder, folders)
    return {one: {'split': split} for one, split in splits.items()}


def _split_folders(root: Path, folders: Sequence[Path]) -> dict[Path, str]:
    """TRAIN and TEST are signs too, so these names are splits only above other folders."""
    splits = {folder: split for folder in folders if (split := _split_in(folder.name))}
    if len(splits) < len(folders):
        # Beside other folders, "train station" is a sign.
        splits = {one: split for one, split in splits.items() if one.name.lower() in _SPLITS}
    are_alone = len(splits) == len(folders)
    are_clearly_splits = are_alone and len(set(splits.values())) > 1
    are_clearly_splits &= not any(one.name.isupper() and one.name.isalpha() for one in splits)
    suffixes = _RECORDINGS + _KEYPOINTS * are_alone
    for sign in (sign for split in splits for sign in _subfolders(split)):
        # A folder of pictures is the photos of a sign, or else the frames of a numbered take.
        is_named = are_alone and len(_subfolders(sign.parent)) > 1 and sign.name.isalpha()
        if are_clearly_splits or is_named or list_files(sign, suffixes) or _subfolders(sign):
            return splits
    if are_clearly_splits:
        raise InputError(
            f'{root}: {some(folder.name for folder in splits)} look like splits, but hold no '
            'folders of signs. Give each sign a subfolder in them, or write the names in capitals '
            'if they are signs.'
        )
    return {}


def _split_in(name: str) -> str | None:
    """The split that a folder's name has as a word, as in ``training_set`` or ``TestData``."""
    words = re.findall('[A-Z]?[a-z]+|[A-Z]+', name)
    stems = (re.sub('(set|data|dataset)$', '', word.lower()) for word in words)
    return next((_SPLITS[stem] for stem in stems if stem in _SPLITS), None)


def _examples(folder: Path, unused: list[Path], notes: list[str]) -> list[tuple[str, Path, str]]:
    """Each example's gloss, path and media column. Other entries are added to ``unused``."""
    signs = {sign: entries for sign in _subfolders(folder) if (entries := _entries(sign))}
    found = [example for sign in signs for example in _examples_of(sign, signs[sign], unused)]
    others = [entry for entry in _entries(folder) if entry not in signs]
    if found:
        unused += others
        return found
    unused += filter(os.path.isdir, others)
    found = _usable(((path.stem, path) for path in others if not os.path.isdir(path)), unused)
    glosses, note = _signs_of_files([name for name, _, _ in found])
    if note:
        notes.append(f'{folder}: {note}')
    return [(gloss, path, column) for gloss, (_, path, column) in zip(glosses, found, strict=True)]


def _signs_of_files(names: list[str]) -> tuple[list[str], str]:
    """The sign of each file of a flat folder, and a note unless that is just the file's name."""
    words = [re.sub(r'[\s_.()-]*\0[\0\s_.()-]*', ' ', _COUNTER.sub('\0', n)).strip() for n in names]
    counts = Counter(words)
    if len(counts) > 1 and '' not in counts and 2 * sum(counts[w] > 1 for w in words) > len(words):
        return words, f'its files are read as numbered takes of {some(counts)}.'
    # With one number that varies, it is the sign's. With more, any of them may be.
    columns = zip(*(re.findall(r'\d+', name) for name in names), strict=False)
    if sum(len(set(column)) > 1 for column in columns) > 1:
        return [''] * len(names), (
            f'names such as {names[0]} have several numbers, and any may be the sign, the signer '
            'or the take. So its clips have no gloss. Give each sign a subfolder, or write a '
            'manifest.'
        )
    return names, ''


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
