"""Text files with one id or gloss a line."""

import re
import unicodedata
from collections.abc import Container, Iterator
from pathlib import Path

from mmslr.safety import InputError
from mmslr.structures.text import read_lines, trim

_SEPARATORS = re.compile(r'[,;|\t]')
_FILE_NAME = re.compile(
    r'(?:.*[/\\])?(.*?)(_rgb|_color|_depth)?(\.[a-z][a-z\d]{1,3})?', re.IGNORECASE
)
# MM-WLAuslan's ids end with the camera, so no ending can make one into another.
_CHALLENGE_FILE = re.compile(r'(\d+_(?:kf|kl|kr|rf))[_.-]\S*')


def read_list(path: Path, encoding: str | None = None) -> Iterator[tuple[int, str]]:
    """The number and text of each line that is not blank, spelt as a manifest's cell would be."""
    for number, line in enumerate(read_lines(path, encoding), 1):
        if item := unicodedata.normalize('NFC', trim(line)):
            yield number, item


def read_ids(
    path: Path, known: Container[str], what: str, encoding: str | None = None
) -> list[str]:
    """Ids in the file's order, perhaps under the heading ``id``. ``what`` describes the known.

    A line is an id or the name of its file, such as ``08133_kl_rgb.mp4``. Other columns may follow.
    """
    ids: list[str] = []
    for number, line in read_list(path, encoding):
        if name := _id_in(line, known):
            ids.append(name)
        elif ids or _cells(line)[0].lower() != 'id':
            raise InputError(
                f'{path}, line {number}: "{line[:200]}" is not the id of {what}. Write one id a '
                'line.'
            )
    if not ids:
        raise InputError(f'{path}: it lists no ids. Write one a line.')
    return ids


def _cells(line: str) -> list[str]:
    cells = _SEPARATORS.split(line) if _SEPARATORS.search(line) else line.split()
    return [cell.strip(' "') for cell in cells]


def _id_in(line: str, known: Container[str]) -> str | None:
    if line in known:
        return line
    if not _SEPARATORS.search(line) and (name := _as_id(line.strip('"'), known)):
        return name
    first, *others = (_as_id(cell, known) for cell in _cells(line))
    # Of several ids on a line, all but one would be lost.
    return first if set(others) <= {None, first} else None


def _as_id(cell: str, known: Container[str]) -> str | None:
    file = _FILE_NAME.fullmatch(cell)
    spellings = [cell, file[1] + (file[2] or ''), file[1]] if file else [cell]
    if file and (challenge := _CHALLENGE_FILE.fullmatch(file[1])):
        spellings.append(challenge[1])
    return next((name for name in spellings if name in known), None)
