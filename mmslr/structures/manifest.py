"""Reading and writing the manifest, the one table that describes any corpus."""

import math
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mmslr.safety import InputError
from mmslr.safety.errors import MAX_SENTENCE_GLOSSES, check_limit
from mmslr.safety.notices import tell_once
from mmslr.structures.clips import NAMED_VIEWS, Clip
from mmslr.structures.framing import Box
from mmslr.structures.layouts import Layout
from mmslr.structures.sign_folders import MANIFEST_NAME, read_sign_folders
from mmslr.structures.tables import MissingColumnError, Table, read_table, write_table
from mmslr.structures.text import normal_text

MEDIA_COLUMNS = ('video', 'depth', 'pose')
COLUMNS = (
    'id', *MEDIA_COLUMNS, 'layout', 'fps', 'gloss', 'split', 'view', 'source', 'signer',
    'start', 'end', 'box', 'pixel_aspect', 'motion_file',
)  # fmt: skip
# The largest pixel_aspect. Its inverse is the smallest.
MAX_PIXEL_ASPECT = 4

_NUMBER = re.compile(r'[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?', re.IGNORECASE)
_CLOCK = re.compile(r'(\d{1,3}):([0-5]\d):([0-5]\d([.,]\d+)?)')
_VIEWS = {view.lower(): view for view in NAMED_VIEWS}

# A manifest is of version 1 unless this column says otherwise, so that any plain table is one.
_VERSION_COLUMN, _VERSION = 'manifest_version', '1'

_known: ContextVar['dict[object, Manifest] | None'] = ContextVar('manifests', default=None)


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
    known, key = _known.get(), (os.fspath(path), encoding, fps)
    if known and key in known:
        return known[key]
    manifest, faults = scan_manifest(path, encoding, fps)
    if faults:
        row, fault = faults[0]
        more = f' `mmslr check` lists all {len(faults)} faulty rows.' if len(faults) > 1 else ''
        raise InputError(f'{path}, row {row}: {fault}{more}')
    if known is not None:
        known[key] = manifest
    return manifest


@contextmanager
def reading_once() -> Iterator[None]:
    """Within the block, each manifest is read once. So a whole run sees one state of its corpus."""
    known = _known.get()
    before = _known.set({} if known is None else known)
    try:
        yield
    finally:
        _known.reset(before)


def scan_manifest(
    path: str | Path, encoding: str | None = None, fps: float | None = None
) -> tuple[Manifest, list[tuple[int, str]]]:
    """Every clip that can be read, even under a repeated id, and each faulty row's message."""
    path = Path(path)
    if os.path.isfile(path / MANIFEST_NAME):
        path /= MANIFEST_NAME
    if os.path.isdir(path):
        examples, notes = read_sign_folders(path, fps=fps)
        for note in notes:
            tell_once(note)
        return Manifest(path, tuple(examples)), []
    if not os.path.isfile(path):
        raise InputError(
            f'{path}: no such manifest or folder. Write one with `mmslr prepare`, or name yours.'
        )
    table = read_manifest_table(path, encoding)
    if not set(table.header) & set(MEDIA_COLUMNS):
        raise InputError(f'{path}: the column "video" is missing. Add it, or "depth" or "pose".')
    paths = _PathCells(path)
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
            clip = _read_clip(cells, row, paths, fps)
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
    """Open a table whose header has ``gloss``, and ``id`` or a media column."""
    errors = {}
    for name in ('id', *MEDIA_COLUMNS):
        try:
            return read_table(path, (name, 'gloss'), encoding)
        except MissingColumnError as error:
            errors[name] = error
    raise errors['video']


def write_manifest(path: str | Path, clips: Iterable[Clip]) -> None:
    """Write the columns in use, with paths relative to the manifest."""
    clips, paths = list(clips), _PathCells(Path(path))
    used = {key for key in COLUMNS if any(getattr(clip, key) not in (None, '') for clip in clips)}
    used |= {'id', 'gloss'} if used & set(MEDIA_COLUMNS) else {'id', 'video', 'gloss'}
    columns = [key for key in COLUMNS if key in used]
    extra = list(dict.fromkeys(key for clip in clips for key in clip.extra))
    rows = (
        [_write_cell(getattr(clip, key), paths) for key in columns]
        + [_write_cell(clip.extra.get(key), paths) for key in extra]
        for clip in clips
    )
    write_table(path, columns + extra, rows)


def files_of(clips: Iterable[Clip]) -> list[Path]:
    paths = (getattr(clip, column) for clip in clips for column in MEDIA_COLUMNS)
    return [path for path in paths if path]


# A row's cells to a clip's fields, and back.


def split_name(name: str) -> str:
    name = normal_text(name).lower()
    return 'dev' if name in ('val', 'valid') else name


def view_name(name: str) -> str:
    return _VIEWS.get(name.lower(), name)


class _PathCells:
    """Paths relative to a manifest. Links on the way to a video are kept as they are."""

    def __init__(self, manifest: Path) -> None:
        self._folder = absolute_path(manifest.parent)
        # The system resolves ".." from the real folder, not from a link to it.
        self._real_folder = self._folder.resolve()

    def read(self, cell: str) -> Path:
        cell = cell.replace('\\', '/')
        folder = self._real_folder if cell.startswith('../') else self._folder
        spellings = [cell]
        if not cell.isascii():
            # macOS decomposes the accents of file names, and Linux tells the two forms apart.
            spellings += [unicodedata.normalize('NFC', cell), unicodedata.normalize('NFD', cell)]
            cell = next((s for s in spellings if os.path.exists(folder / s)), cell)
        return Path(os.path.normpath(os.path.join(folder, cell)))

    def write(self, path: Path) -> str:
        path = absolute_path(path)
        inside = str(path).startswith(f'{self._folder}{os.sep}')
        cell = os.path.relpath(path, self._folder if inside else self._real_folder)
        return cell.replace(os.sep, '/')


def relative_path(path: str | Path, folder: Path) -> str:
    """``path`` as a file in ``folder`` stores it."""
    return _PathCells(folder / MANIFEST_NAME).write(Path(path))


def absolute_path(path: Path) -> Path:
    return path.resolve() if '..' in path.parts else path.absolute()


def read_labels(cells: Mapping[str, str]) -> dict[str, Any]:
    """The fields of a row that scoring also needs. The caller adds the row to any error."""
    if 'id' not in cells:
        cells = {**cells, 'id': _default_id(cells)}
    if not cells['id']:
        raise InputError('the id is empty. Give the clip a name.')
    fields: dict[str, Any] = {
        key: unicodedata.normalize('NFC', cells[key])
        for key in ('id', 'view', 'source', 'signer')
        if cells.get(key)
    }
    if 'view' in fields:
        fields['view'] = view_name(fields['view'])
    fields['gloss'] = normal_text(cells['gloss'])
    check_limit(fields['gloss'].count(' ') + 1, MAX_SENTENCE_GLOSSES, 'glosses', 'the gloss cell')
    fields['split'] = split_name(cells.get('split', 'train'))
    if not fields['split']:
        raise InputError('the split is empty. Write train, dev, test or another name.')
    fields['extra'] = {
        key: unicodedata.normalize('NFC', cell) for key, cell in cells.items() if key not in COLUMNS
    }
    return fields


def _default_id(cells: Mapping[str, str]) -> str:
    """The id in a table with no id column: the row's file, with its span and box."""
    name = _require_file(cells).replace('\\', '/').removeprefix('./')
    start, end = (_write_number(_seconds(key, cells.get(key, ''))) for key in ('start', 'end'))
    if start or end:
        name += f'@{start}-{end}'
    if box := _box(cells.get('box', '')):
        name += f'@{"_".join(map(str, box))}'
    return name


def _require_file(cells: Mapping[str, str]) -> str:
    for column in MEDIA_COLUMNS:
        if cells.get(column):
            return cells[column]
    raise InputError('the row names no video, depth or pose. Fill in one of them.')


def _read_clip(cells: Mapping[str, str], row: int, paths: _PathCells, fps: float | None) -> Clip:
    fields = read_labels(cells)
    _require_file(cells)
    files = [key for key in (*MEDIA_COLUMNS, 'motion_file') if cells.get(key)]
    fields |= {key: paths.read(cells[key]) for key in files}
    if cells.get('layout'):
        fields['layout'] = str(Layout.parse(cells['layout']))
    if cells.get('fps'):
        fps = _number(cells['fps'])
        if not 0 < fps < math.inf:
            raise InputError(f'the fps "{cells["fps"]}" is not a rate. Write one such as 29.97.')
    if cells.get('pixel_aspect'):
        fields['pixel_aspect'] = _pixel_aspect(cells['pixel_aspect'])
    start, end = (_seconds(key, cells.get(key, '')) for key in ('start', 'end'))
    if end is not None and end <= (start or 0):
        raise InputError(
            f'the end, {end:g} s, is not after the start, {start or 0:g} s. Correct them.'
        )
    return Clip(**fields, fps=fps, start=start, end=end, box=_box(cells.get('box', '')), row=row)


def _write_cell(value: object, paths: _PathCells) -> str:
    if isinstance(value, Path):
        return paths.write(value)
    if isinstance(value, tuple):
        return ' '.join(map(str, value))
    return _write_number(value) if isinstance(value, float | None) else str(value)


def _write_number(value: float | None) -> str:
    return '' if value is None else str(value).removesuffix('.0')


def _number(cell: str) -> float:
    """NaN for anything but a plain number, so that it fails every test of its range."""
    return float(cell.replace(',', '.')) if len(cell) < 50 and _NUMBER.fullmatch(cell) else math.nan


def _seconds(column: str, cell: str) -> float | None:
    if not cell:
        return None
    clock = _CLOCK.fullmatch(cell)
    seconds = (
        3600 * int(clock[1]) + 60 * int(clock[2]) + _number(clock[3]) if clock else _number(cell)
    )
    if not 0 <= seconds < math.inf:
        raise InputError(
            f'the {column} "{cell}" is not a time. Write seconds, such as 62.5, or 0:01:02.5, '
            'or leave it empty.'
        )
    return seconds


def _pixel_aspect(cell: str) -> float:
    width, separator, height = cell.replace(':', '/').partition('/')
    divisor = _number(height.strip()) if separator else 1.0
    aspect = _number(width.strip()) / divisor if divisor else math.nan
    if not 1 / MAX_PIXEL_ASPECT <= aspect <= MAX_PIXEL_ASPECT:
        raise InputError(
            f'the pixel_aspect "{cell}" is not a pixel\'s width over its height. Write a number '
            f'from {1 / MAX_PIXEL_ASPECT:g} to {MAX_PIXEL_ASPECT}, such as 0.867 or 13:15, or '
            'leave it empty for square pixels.'
        )
    return aspect


def _box(cell: str) -> Box | None:
    if not cell:
        return None
    numbers = [_number(part) for part in re.split(r'[\s,;]+', cell.strip('[]() '))]
    if len(numbers) != 4 or not all(n.is_integer() for n in numbers) or min(numbers[2:]) < 1:
        raise InputError(
            f'"{cell}" is not a box. Write x y width height in whole pixels, such as 80 0 480 480.'
        )
    x, y, width, height = map(int, numbers)
    return x, y, width, height
