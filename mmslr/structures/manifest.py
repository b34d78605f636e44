"""The one table that describes any corpus."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from mmslr.safety import InputError
from mmslr.safety.notices import tell_once
from mmslr.structures.cells import (
    COLUMNS,
    MEDIA_COLUMNS,
    PathCells,
    read_clip,
    split_name,
    write_cell,
)
from mmslr.structures.clip import Clip
from mmslr.structures.sign_folders import MANIFEST_NAME, describe_unused, read_sign_folders
from mmslr.structures.tables import MissingColumnError, Table, read_table, write_table

# A manifest is of version 1 unless this column says otherwise, so that any plain table is one.
_VERSION_COLUMN, _VERSION = 'manifest_version', '1'


@dataclass(frozen=True)
class Manifest:
    """``path`` is the table, or the folder of signs that stands for one."""

    path: Path
    clips: tuple[Clip, ...]

    def split(self, name: str) -> list[Clip]:
        """The clips of a split, which must have some."""
        clips = [clip for clip in self.clips if clip.split == split_name(name)]
        if not clips:
            found = ', '.join(sorted({clip.split for clip in self.clips})) or 'none'
            remedy = (
                'Put its signs in a folder of that name, beside one named train'
                if self.is_folder
                else 'Assign rows to it in the split column'
            )
            raise InputError(
                f'{self.path}: the split "{name}" is empty (splits found: {found}). {remedy}, or '
                'choose another split.'
            )
        return clips

    @property
    def is_folder(self) -> bool:
        return os.path.isdir(self.path)


def read_manifest(
    path: str | Path, encoding: str | None = None, fps: float | None = None
) -> Manifest:
    """Read a manifest, a folder with a ``manifest.csv``, or one with a subfolder for each sign.

    Paths become absolute, and ``fps`` fills the empty cells of its column.
    """
    manifest, faults = scan_manifest(path, encoding, fps)
    if faults:
        row, fault = faults[0]
        more = f' `mmslr check` lists all {len(faults)} faulty rows.' if len(faults) > 1 else ''
        raise InputError(f'{path}, row {row}: {fault}{more}')
    return manifest


def scan_manifest(
    path: str | Path, encoding: str | None = None, fps: float | None = None
) -> tuple[Manifest, list[tuple[int, str]]]:
    """Every clip that can be read, even under a repeated id, and each faulty row's message."""
    path = Path(path)
    if os.path.isfile(path / MANIFEST_NAME):
        path /= MANIFEST_NAME
    if os.path.isdir(path):
        examples, unused = read_sign_folders(path, fps=fps)
        if unused:
            tell_once(describe_unused(path, unused))
        return Manifest(path, tuple(examples)), []
    if not os.path.isfile(path):
        raise InputError(
            f'{path}: no such manifest or folder. Write one with `mmslr prepare`, or name yours.'
        )
    table = read_manifest_table(path, encoding)
    if not set(table.header) & set(MEDIA_COLUMNS):
        raise InputError(f'{path}: the column "video" is missing. Add it, or "depth" or "pose".')
    paths = PathCells(path)
    clips = []
    faults: list[tuple[int, str]] = []
    first_rows: dict[str, int] = {}
    for row, cells in table.rows(faults):
        if (version := cells.pop(_VERSION_COLUMN, '')) not in ('', _VERSION):
            raise InputError(
                f'{path}, row {row}: the manifest is of version {version}, and this mmslr reads '
                f'version {_VERSION}. Upgrade mmslr.'
            )
        try:
            clip = read_clip(cells, row, paths, fps)
        except InputError as error:
            faults.append((row, str(error)))
            continue
        if (first := first_rows.setdefault(clip.id, row)) != row:
            fault = f'duplicate id "{clip.id}", also in row {first}. Rename one.'
            if 'id' not in cells:
                fault = f'{clip.id} is also in row {first}. Remove one, or add an id column.'
            faults.append((row, fault))
        clips.append(clip)
    return Manifest(path, tuple(clips)), faults


def read_manifest_table(path: Path, encoding: str | None = None) -> Table:
    """Its header has ``gloss``, and an ``id`` or a file to name each row by."""
    errors = {}
    for name in ('id', *MEDIA_COLUMNS):
        try:
            return read_table(path, (name, 'gloss'), encoding)
        except MissingColumnError as error:
            errors[name] = error
    raise errors['video']


def write_manifest(path: str | Path, clips: Iterable[Clip]) -> None:
    """Write the columns in use, with paths relative to the manifest."""
    clips, paths = list(clips), PathCells(Path(path))
    used = {key for key in COLUMNS if any(getattr(clip, key) not in (None, '') for clip in clips)}
    used |= {'id', 'gloss'} if used & set(MEDIA_COLUMNS) else {'id', 'video', 'gloss'}
    columns = [key for key in COLUMNS if key in used]
    extra = list(dict.fromkeys(key for clip in clips for key in clip.extra))
    rows = (
        [write_cell(getattr(clip, key), paths) for key in columns]
        + [write_cell(clip.extra.get(key), paths) for key in extra]
        for clip in clips
    )
    write_table(path, columns + extra, rows)
