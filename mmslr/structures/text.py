"""Reading text files and lists of ids, normalizing text, and listing the files of a folder."""

import io
import os
import re
import unicodedata
from collections.abc import Container, Iterator
from pathlib import Path

from mmslr.safety import InputError
from mmslr.safety.errors import MAX_MANIFEST_ROWS, MAX_TEXT_BYTES, MAX_VIDEO_FRAMES, check_limit

PICTURE_SUFFIXES = ('.png', '.jpg', '.jpeg', '.bmp', '.webp', '.tif', '.tiff')


# Copying from a web page or a right-to-left sheet leaves these at the ends of a cell.
_INVISIBLE = '\ufeff\u200b\u200e\u200f\u2060'

_SEPARATORS = re.compile(r'[,;|\t]')
_FILE_NAME = re.compile(
    r'(?:.*[/\\])?(.*?)(_rgb|_color|_depth)?(\.[a-z][a-z\d]{1,3})?', re.IGNORECASE
)
# MM-WLAuslan's ids end with the camera, so whatever follows that in a file name can be dropped.
_CHALLENGE_FILE = re.compile(r'(\d+_(?:kf|kl|kr|rf))[_.-]\S*')


_NUMBER = re.compile(r'(\d+)')


def read_text(path: Path, encoding: str | None = None) -> str:
    if not os.path.isfile(path):
        raise InputError(f'{path}: no such file. Check the path.')
    check_limit(path.stat().st_size, MAX_TEXT_BYTES, 'bytes', path)
    remedy = 'Save it as UTF-8, or name its encoding, such as --encoding cp1252, gbk or utf-16.'
    try:
        text = path.read_bytes().decode(encoding or 'utf-8')
    except OSError as error:
        raise InputError(f'{path}: cannot read the file ({error.strerror}).') from error
    except LookupError as error:
        raise InputError(f'"{encoding}" is not a text encoding. Correct --encoding.') from error
    except UnicodeDecodeError as error:
        line = error.object.count(b'\n', 0, error.start) + 1
        raise InputError(
            f'{path}, line {line}: not {encoding or "UTF-8"} text. {remedy}'
        ) from error
    if '\0' in text:
        raise InputError(f'{path}: not {encoding or "UTF-8"} text, as it has zero bytes. {remedy}')
    return text.removeprefix('\ufeff')


def read_lines(path: Path, encoding: str | None = None) -> io.StringIO:
    text = read_text(path, encoding)
    check_limit(max(text.count('\n'), text.count('\r')) - 1, MAX_MANIFEST_ROWS, 'rows', path)
    return io.StringIO(text, newline=None)


def trim(text: str) -> str:
    return text.strip().strip(_INVISIBLE).strip()


def normal_text(text: str) -> str:
    """One spelling for texts that look the same: composed accents and single spaces."""
    words = (word.strip(_INVISIBLE) for word in unicodedata.normalize('NFC', text).split())
    return ' '.join(filter(None, words))


def read_list(path: Path, encoding: str | None = None) -> Iterator[tuple[int, str]]:
    """The number and text of each line that is not blank, spelt as a manifest's cell would be."""
    for number, line in enumerate(read_lines(path, encoding), 1):
        if item := unicodedata.normalize('NFC', trim(line)):
            yield number, item


def read_ids(
    path: Path, known: Container[str], what: str, encoding: str | None = None
) -> list[str]:
    """Ids in the file's order, perhaps under the heading ``id``.

    A line is an id or the name of its file, such as ``08133_kl_rgb.mp4``. Other columns may follow.
    ``what`` describes the ``known`` ids in a message.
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


def list_files(folder: Path, suffixes: tuple[str, ...]) -> list[str]:
    """The visible files with these suffixes in natural order, so that 2.png precedes 10.png."""
    try:
        names = [n for n in os.listdir(folder) if n.lower().endswith(suffixes) and n[0] != '.']
    except OSError as error:
        raise InputError(f'{folder}: cannot list the folder ({error.strerror}).') from error
    check_limit(len(names), MAX_VIDEO_FRAMES, 'frames', folder)
    return sorted(names, key=_natural_order)


def _natural_order(name: str) -> list[str | int]:
    return [int(part) if i % 2 else part for i, part in enumerate(_NUMBER.split(name))]
