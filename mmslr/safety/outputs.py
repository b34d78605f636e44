"""A result takes the place of no file but mmslr's own unedited one.

A command asks before its work, and wraps each write of a file that people may open and change::

    check_outputs([table], inputs=[manifest, *videos])
    ...
    with replacing(table):
        write_table(table, header, rows)

What happens to a file that is already there:

- It is an input: ``check_outputs`` refuses.
- mmslr wrote it, and it is unchanged: it is replaced.
- mmslr wrote it, and it was edited: ``check_outputs`` refuses.
- Anything else: ``replacing`` keeps it as ``NAME.bak`` and says so, unless the result has the
  same bytes. It never refuses, which would throw a finished computation away.

``replacing`` marks a result with its SHA-256, in an extended attribute, which follows the file when
it moves and needs no lock between shards. Where the file system has none, the mark is the file
``.mmslr/NAME.sha256`` beside it. A mark that a copy or an editor drops costs one ``.bak`` file.

The plain writers do not mark, since a script that edits a manifest through them is a person's work.
"""

import hashlib
import itertools
import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mmslr.safety.atomic import atomic_path, refuse_overwrites, write_text
from mmslr.safety.errors import InputError

_ATTRIBUTE = 'user.mmslr.sha256'


def check_outputs(
    outputs: Iterable[str | Path | None], inputs: Iterable[str | Path | None] = ()
) -> None:
    """Refuse an output that is any of the inputs, by any name, or that was edited."""
    existing = [Path(output) for output in outputs if output and os.path.isfile(output)]
    refuse_overwrites(existing, inputs)
    for path in existing:
        if (mark := _read_mark(path)) and mark != _digest(path):
            raise InputError(
                f'{path} was edited since mmslr wrote it, and the changes would be lost. Name '
                'another output, or rename or delete the file.'
            )


@contextmanager
def replacing(*paths: str | Path) -> Iterator[None]:
    """Around a block that may write or delete these files: keep others' work, and mark ours."""
    before = {Path(path): _version(path) for path in paths}
    copies = {p: _copy_aside(p) for p in before if os.path.isfile(p) and not is_unedited(p)}
    try:
        yield
    finally:
        for path, copy in copies.items():
            if os.path.isfile(path) and _digest(path) == _digest(copy):
                copy.unlink()
            else:
                print(f'{path} may have held your work, which is kept as {copy}', file=sys.stderr)
        for path, version in before.items():
            if _version(path) not in (version, None):
                _write_mark(path)


def is_unedited(path: Path) -> bool:
    """Whether the file is known to be just as mmslr wrote it."""
    mark = _read_mark(path)
    return bool(mark) and os.path.isfile(path) and mark == _digest(path)


def _version(path: str | Path) -> tuple[int, int] | None:
    """It changes when a file is written."""
    if not os.path.isfile(path):
        return None
    status = os.stat(path)
    return status.st_ino, status.st_mtime_ns


def _copy_aside(path: Path) -> Path:
    numbered = (f'{path}.{number}.bak' for number in itertools.count(2))
    copy = next(n for n in itertools.chain([f'{path}.bak'], numbered) if not os.path.lexists(n))
    with atomic_path(copy) as partial:
        shutil.copyfile(path, partial)
    return Path(copy)


def _digest(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open('rb') as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def _mark_file(path: Path) -> Path:
    return path.parent / '.mmslr' / f'{path.name}.sha256'


def _read_mark(path: Path) -> str | None:
    # Python has the calls for extended attributes only on Linux.
    with suppress(OSError, AttributeError):
        return os.getxattr(path, _ATTRIBUTE).decode('latin-1')
    with suppress(OSError):
        return _mark_file(path).read_text('latin-1')
    return None


def _write_mark(path: Path) -> None:
    digest = _digest(path)
    try:
        os.setxattr(path, _ATTRIBUTE, digest.encode())
    except (OSError, AttributeError):
        with suppress(InputError):
            write_text(_mark_file(path), digest)
