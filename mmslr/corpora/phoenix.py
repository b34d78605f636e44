"""RWTH-PHOENIX-Weather 2014 and 2014T."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from mmslr.corpora.release import Release, existing_root, require_base
from mmslr.structures import Clip
from mmslr.structures.tables import read_table
from mmslr.structures.text import normal_text

_FPS = 25.0
_LABELS = 'annotations/manual/'
_FRAMES = 'features/fullFrame-210x260px'
# The releases say to stretch the frames to this size, as the broadcast's pixels were not square.
_TRUE_WIDTH, _TRUE_HEIGHT = 210, 300


@dataclass(frozen=True)
class _Edition:
    name: str
    label_file: str
    # The columns of the id, the signer and the glosses.
    columns: tuple[str, str, str]
    counts: dict[str, int]


_2014 = _Edition(
    'PHOENIX-2014',
    '{}.corpus.csv',
    ('id', 'signer', 'annotation'),
    {'train': 5672, 'dev': 540, 'test': 629},
)
_2014T = _Edition(
    'PHOENIX-2014T',
    'PHOENIX-2014-T.{}.corpus.csv',
    ('name', 'speaker', 'orth'),
    {'train': 7096, 'dev': 519, 'test': 642},
)


def read_phoenix2014(root: str | Path, encoding: str | None = None) -> Release:
    return _read(_2014, existing_root(root), encoding)


def read_phoenix2014t(root: str | Path, encoding: str | None = None) -> Release:
    return _read(_2014T, existing_root(root), encoding)


def _read(edition: _Edition, root: Path, encoding: str | None) -> Release:
    names = {split: edition.label_file.format(split) for split in edition.counts}
    patterns = [folder + name for folder in (_LABELS, '') for name in names.values()]
    base = require_base(root, edition.name, *patterns)
    labels = base / _LABELS if (base / _LABELS).is_dir() else base
    # Other toolboxes leave resized copies beside the frames, and sometimes only those.
    copies = [base / _FRAMES, *sorted(base.glob('features/fullFrame-*'))]
    frames = next(filter(Path.is_dir, copies), copies[0])
    release = Release(edition.name, [], edition.counts)
    for split, name in names.items():
        if (labels / name).exists():
            release.clips.extend(_clips(edition, labels / name, split, frames / split, encoding))
        else:
            release.notes.append(f'{labels / name} is missing, so there is no {split} split.')
    return release


def _clips(
    edition: _Edition, labels: Path, split: str, frames: Path, encoding: str | None
) -> Iterator[Clip]:
    for _, cells in read_table(labels, edition.columns, encoding).rows():
        name, signer, gloss = (cells[column] for column in edition.columns)
        # The labels of both editions name a folder "1", which only PHOENIX-2014 has.
        folder = frames / name
        nested = os.path.isdir(folder / '1') if os.path.isdir(folder) else edition is _2014
        yield Clip(
            name,
            normal_text(gloss),
            split,
            video=folder / '1' if nested else folder,
            fps=_FPS,
            signer=signer,
            pixel_aspect=_pixel_aspect(frames.parent),
            extra={key: cells[key] for key in ('translation',) if key in cells},
        )


def _pixel_aspect(frames: Path) -> float | None:
    """From the size in the folder's name, which a resized copy states too."""
    size = re.search(r'([1-9]\d*)x([1-9]\d*)', frames.name)
    return round(_TRUE_WIDTH / int(size[1]) * int(size[2]) / _TRUE_HEIGHT, 4) if size else None
