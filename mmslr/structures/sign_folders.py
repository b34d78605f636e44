"""Reading a corpus that is a folder with a subfolder for each sign."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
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
RECORDINGS = (*_VIDEOS, '.pose')
_TABLES = ('.csv', '.tsv', '.xlsx')
# Windows, macOS and network drives leave these.
LITTER = ('thumbs.db', 'desktop.ini', '__macosx', 'icon\r', '@eadir', '$recycle.bin')
# A folder with one of these is mmslr's own output, which a command run in the corpus puts there.
_OUTPUTS = {MANIFEST_NAME, 'pose.json', 'synthesis.json', 'run.json', 'metrics.json', 'vis_data'}
_SPLITS = {
    **dict.fromkeys(('train', 'training'), 'train'),
    **dict.fromkeys(('dev', 'development', 'val', 'valid', 'validation', 'eval'), 'dev'),
    **dict.fromkeys(('test', 'testing'), 'test'),
}
# What else the name of a split's folder may say, as in training_set.
_FILLER = {'', 'set', 'data', 'dataset', 'split', 'images', 'imgs', 'videos', 'clips', 'keypoints'}
_SIGNER = r'(?:signer|person|user|subject|participant|speaker|volunteer|informant)[ _-]?\d+'
_SITTING = r'(?:take|session|cam|camera|trial|rep|repetition)[ _-]?\d+'
_SIGNER_FOLDER = re.compile(rf'{_SIGNER}|p\d+|signer.+', re.IGNORECASE)
_SITTING_FOLDER = re.compile(_SITTING, re.IGNORECASE)
# A sign between what tells its takes apart, as in S01_water_take2 (1).
_COUNTER = rf'(?:{_SIGNER}|{_SITTING}|[sp]\d+)'
_TAKE = re.compile(
    rf'(?:{_COUNTER}[ _-]+)*(.+?)(?:[ _-]+(?:{_COUNTER}|\d+)| ?\(\d+\))*', re.IGNORECASE
)


def is_corpus_folder(path: str | Path) -> bool:
    """Whether it holds a manifest or several clips, and not the frames of one."""
    folder = Path(path)
    if not os.path.isdir(folder):
        return False
    if os.path.isfile(folder / MANIFEST_NAME):
        return True
    # A cover picture may lie beside the signs, and a video beside its frames.
    frames = list_files(folder, PICTURE_SUFFIXES + _KEYPOINT_FRAMES)
    others = [*list_files(folder, RECORDINGS), *_subfolders(folder)]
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
    clips: dict[str, Clip] = {}
    loose: list[str] = []
    for folder, labels in _folders_of_signs(root, {}, unused):
        for gloss, path, column in _examples(folder, unused):
            name = unicodedata.normalize('NFC', path.relative_to(root).as_posix())
            if name in clips:
                raise InputError(
                    f'{root}: two files are named "{name}", with the accents stored in two ways. '
                    'Rename or remove one.'
                )
            cells: dict[str, Any] = {column: path.absolute(), 'layout': layout, 'fps': fps}
            clips[name] = Clip(name, gloss, **labels, **cells)
            if path.parent == folder:
                loose.append(name)
    glosses, on_names = _signs_of_files([clips[name].gloss for name in loose])
    for name, gloss in zip(loose, glosses, strict=True):
        clips[name] = replace(clips[name], gloss=gloss)
    check_limit(len(clips), MAX_MANIFEST_ROWS, 'clips', root)
    if not clips:
        raise InputError(
            f'{root}: it holds no examples. Give each sign a subfolder with its videos, keypoint '
            f'files or folders of frames. {_describe_unused(root, unused)}'.strip()
        )
    notes = [
        on_names and f'{root}: {on_names}',
        _describe_unused(root, unused),
        doubt_about_folders(root, clips.values()),
    ]
    return list(clips.values()), list(filter(None, notes))


def doubt_about_folders(root: Path, clips: Iterable[Clip]) -> str:
    """``ana/water.mp4`` has the form of ``water/ana.mp4``. Only capitals tell which is the sign."""
    names = defaultdict(set)
    for clip in clips:
        if Path(clip.id).parent.name == clip.gloss:
            names[clip.gloss].add(Path(clip.id).stem)
    if not names or all(gloss.isupper() and gloss.isalpha() for gloss in names):
        return ''
    shared = sorted(name for name in set.intersection(*names.values()) if name.isalpha())
    if len(shared) < 2:
        return ''
    remedy = (
        'name the folder that holds them' if len(names) == 1 else 'call those folders signer_NAME'
    )
    return (
        f'{root}: the signs are taken to be {some(names)}, with the examples {some(shared)}. If '
        f'the latter are the signs, {remedy}.'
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
    signers = [one for one in folders if _SIGNER_FOLDER.fullmatch(one.name)]
    if 2 * len(signers) > len(folders):
        return {one: {'signer': normal_text(one.name)} for one in signers}
    sittings = [one for one in folders if _SITTING_FOLDER.fullmatch(one.name)]
    if 2 * len(sittings) > len(folders):
        return {one: {} for one in sittings}
    splits = {} if 'split' in labels else _split_folders(folder, folders)
    return {one: {'split': split} for one, split in splits.items()}


def _split_folders(root: Path, folders: Sequence[Path]) -> dict[Path, str]:
    """TRAIN and TEST are signs too, so these names are splits only above other folders."""
    splits = _named_splits(folders)
    are_alone = len(splits) == len(folders)
    suffixes = RECORDINGS + _KEYPOINTS * are_alone
    signs = {split: _subfolders(split) for split in splits}
    if any(
        list_files(sign, suffixes) or _subfolders(sign) for own in signs.values() for sign in own
    ):
        return splits
    if len(splits) < 2 or any(one.name.isupper() and one.name.isalpha() for one in splits):
        return {}
    # Pictures are the photos of a sign if every split has its folder, and else a take's frames.
    shared = set.intersection(*({sign.name for sign in own} for own in signs.values()))
    if shared and (are_alone or not all(map(str.isdecimal, shared))):
        return splits
    if are_alone:
        raise InputError(
            f'{root}: {some(folder.name for folder in splits)} look like splits, but hold no '
            'folders of signs. Give each sign a subfolder in them, or write the names in capitals '
            'if they are signs.'
        )
    return {}


def _named_splits(folders: Sequence[Path]) -> dict[Path, str]:
    """Those named for a split, as ``TestData`` is, or ``asl_train`` beside ``asl_test``."""
    words = {}
    for folder in folders:
        found = re.findall('[A-Z]?[a-z]+|[A-Z]+', folder.name)
        words[folder] = {re.sub('(set|data)$', '', word.lower()) for word in found} - _FILLER
    common = set.intersection(*words.values()) - _SPLITS.keys() if len(words) > 1 else set()
    own = {folder: ' '.join(found - common) for folder, found in words.items()}
    return {folder: _SPLITS[name] for folder, name in own.items() if name in _SPLITS}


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


def _signs_of_files(names: list[str]) -> tuple[list[str], str]:
    """The sign of each file that is named for one, and a note unless that is plainly its name."""
    signs = [take[1] if (take := _TAKE.fullmatch(name)) else name for name in names]
    # Only where every name ends so is water1 a take. Elsewhere it is a variant of a sign.
    if all(re.fullmatch(r'\D+\d+', sign) for sign in signs):
        signs = [sign.rstrip('0123456789') for sign in signs]
    numbered = sum(sign != name for sign, name in zip(signs, names, strict=True))
    if not numbered or 2 * numbered < len(names):
        return names, ''
    if len(set(signs)) > 1 and not all(map(str.isdecimal, signs)):
        return signs, f'its files are read as numbered takes of {some(dict.fromkeys(signs))}.'
    # With one number that varies, it is the sign's. With more, any of them may be.
    columns = zip(*(re.findall(r'\d+', name) for name in names), strict=False)
    if sum(len(set(column)) > 1 for column in columns) > 1:
        return [''] * len(names), (
            f'names such as {names[0]} have several numbers, and any may be the sign, the signer '
            'or the take. So its clips have no gloss. Give each sign a subfolder, or write a '
            'manifest.'
        )
    return names, f'each file is a sign of its own, such as {names[0]}. Give takes a subfolder.'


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
    if len(list_files(example, PICTURE_SUFFIXES)) > max(len(list_files(example, RECORDINGS)), 1):
        return
    for folder in (example, *_subfolders(example)):
        if recordings := list_files(folder, RECORDINGS):
            raise InputError(
                f'{folder / recordings[0]} lies too deep: each sign needs one subfolder, with its '
                f'videos right in it. If {folder.name} is a sign, name the folder {folder.parent}; '
                'otherwise move the videos up, or list them in a manifest.'
            )


def _entries(folder: Path) -> list[Path]:
    return [folder / name for name in list_files(folder, ('',)) if name.lower() not in LITTER]


def _subfolders(folder: Path) -> list[Path]:
    return [entry for entry in _entries(folder) if os.path.isdir(entry) and not _is_output(entry)]


def _is_output(folder: Path) -> bool:
    return folder.name == 'work_dirs' or not _OUTPUTS.isdisjoint(list_files(folder, ('',)))
