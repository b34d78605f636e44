"""AUTSL: isolated signs of Turkish Sign Language, in colour and depth."""

import re
from collections.abc import Iterator
from pathlib import Path

from mmslr.corpora.release import Release, existing_root, find_base, keep_downloaded, walk
from mmslr.safety import InputError
from mmslr.safety.notices import some
from mmslr.structures import Clip
from mmslr.structures.tables import read_table
from mmslr.structures.text import normal_text, read_lines

_COUNTS = {'train': 28142, 'dev': 4418, 'test': 3742}
_SPLITS = {'train': 'train', 'val': 'dev', 'dev': 'dev', 'test': 'test'}
_LABEL_FILE = re.compile(r'(.*labels?|.*ground_truth)\.csv', re.IGNORECASE)
_VIDEO = re.compile(r'(signer\d+_sample\d+)_(color|depth)\.mp4')
_ROW = re.compile(r'"?((signer\d+)_sample\d+)"? ?[,; ] ?"?(\d{1,9})"?[,;]*')
_SIGN_LIST = 'SignList_ClassId_TR_EN.csv'


def read_autsl(root: str | Path, encoding: str | None = None) -> Release:
    root = existing_root(root)
    files = list(walk(root))
    if not any(_LABEL_FILE.fullmatch(path.name) for path in files):
        root = find_base(root, '*_labels.csv', 'ground_truth.csv') or root
        files = list(walk(root))
    label_files = [path for path in files if _LABEL_FILE.fullmatch(path.name)]
    if not label_files:
        raise InputError(
            f'{root}: AUTSL is not here, as no train_labels.csv lies in, below or above it. '
            'Unpack the release with its labels, and name its folder.'
        )
    videos = {m.groups(): path for path in files if (m := _VIDEO.fullmatch(path.name))}
    signs = _sign_names(files, encoding)

    release = Release('AUTSL', [], _COUNTS, isolated=True)
    for labels in label_files:
        split = _split_of(labels)
        for name, signer, number in _rows(labels, encoding):
            video, depth = (
                videos.get((name, kind), root / split / f'{name}_{kind}.mp4')
                for kind in ('color', 'depth')
            )
            gloss = signs.get(number, number)
            release.clips.append(Clip(name, gloss, split, video=video, depth=depth, signer=signer))
    if not signs:
        release.notes.append(f'Without {_SIGN_LIST}, the glosses are class numbers.')
    if unlabelled := {name for name, _ in videos} - {clip.id for clip in release.clips}:
        release.notes.append(f'Left out, with no label: {some(sorted(unlabelled))}.')
    return keep_downloaded(release, {'depth' if kind == 'depth' else 'video' for _, kind in videos})


def _sign_names(files: list[Path], encoding: str | None) -> dict[str, str]:
    """The Turkish names, since two classes share an English one."""
    tables = [read_table(p, ('classid', 'tr'), encoding) for p in files if p.name == _SIGN_LIST]
    return {cells['classid']: normal_text(cells['tr']) for t in tables for _, cells in t.rows()}


def _split_of(labels: Path) -> str:
    """Both the validation and the test labels come as ground_truth.csv, so folders count too."""
    for name in (labels.name, labels.parent.name):
        if word := re.search(r'(?<![a-z])(train|val|dev|test)', name.lower()):
            return _SPLITS[word[1]]
    raise InputError(
        f'{labels}: its split is unknown. Rename it to train_labels.csv, validation_labels.csv '
        'or test_labels.csv.'
    )


def _rows(labels: Path, encoding: str | None) -> Iterator[tuple[str, str, str]]:
    lines = map(normal_text, read_lines(labels, encoding))
    for number, line in enumerate(lines, 1):
        if row := _ROW.fullmatch(line):
            yield row[1], row[2], str(int(row[3]))
        # The release has no header, but some copies have gained one.
        elif line.strip(',; ') and (number > 1 or re.search(r'\d', line)):
            raise InputError(f'{labels}, row {number}: not a label. Write: signer1_sample1,136')
