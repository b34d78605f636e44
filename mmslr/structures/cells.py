"""A manifest's cells to a clip's fields, and back."""

import math
import os
import re
import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mmslr.safety import InputError
from mmslr.safety.limits import MAX_SENTENCE_GLOSSES, check_limit
from mmslr.structures.clip import Clip
from mmslr.structures.layouts import Layout
from mmslr.structures.text import normal_text
from mmslr.structures.views import NAMED_VIEWS

MEDIA_COLUMNS = ('video', 'depth', 'pose')
COLUMNS = (
    'id', *MEDIA_COLUMNS, 'layout', 'fps', 'gloss', 'split', 'view', 'source', 'signer',
    'start', 'end', 'box', 'pixel_aspect', 'motion_file',
)  # fmt: skip

_NUMBER = re.compile(r'[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?', re.IGNORECASE)
_CLOCK = re.compile(r'(\d{1,3}):([0-5]\d):([0-5]\d([.,]\d+)?)')
MOST_STRETCH = 4
_VIEWS = {view.lower(): view for view in NAMED_VIEWS}


def split_name(name: str) -> str:
    name = normal_text(name).lower()
    return 'dev' if name in ('val', 'valid') else name


def view_name(name: str) -> str:
    return _VIEWS.get(name.lower(), name)


class PathCells:
    """Paths relative to a manifest. Links on the way to a video are kept as they are."""

    def __init__(self, manifest: Path) -> None:
        self._folder = absolute_path(manifest.parent)
        # ".." leads out of the real folder, wherever a link to it lies.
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


def absolute_path(path: Path) -> Path:
    return path.resolve() if '..' in path.parts else path.absolute()


def read_labels(cells: Mapping[str, str]) -> dict[str, Any]:
    """The fields that scoring needs too. A fault's message does not name the row."""
    if 'id' not in cells:
        cells = {**cells, 'id': _own_name(cells)}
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


def _own_name(cells: Mapping[str, str]) -> str:
    """In a table with no ids: the row's file, and the part of it that the row takes."""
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


def read_clip(cells: Mapping[str, str], row: int, paths: PathCells, fps: float | None) -> Clip:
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


def write_cell(value: object, paths: PathCells) -> str:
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
    if not 1 / MOST_STRETCH <= aspect <= MOST_STRETCH:
        raise InputError(
            f'the pixel_aspect "{cell}" is not a pixel\'s width over its height. Write a number '
            f'from {1 / MOST_STRETCH:g} to {MOST_STRETCH}, such as 0.867 or 13:15, or leave it '
            'empty for square pixels.'
        )
    return aspect


def _box(cell: str) -> tuple[int, int, int, int] | None:
    if not cell:
        return None
    numbers = [_number(part) for part in re.split(r'[\s,;]+', cell.strip('[]() '))]
    if len(numbers) != 4 or not all(n.is_integer() for n in numbers) or min(numbers[2:]) < 1:
        raise InputError(
            f'"{cell}" is not a box. Write x y width height in whole pixels, such as 80 0 480 480.'
        )
    x, y, width, height = map(int, numbers)
    return x, y, width, height
