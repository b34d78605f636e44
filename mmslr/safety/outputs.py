"""Writing files whole or not at all, under safe names, and never over a person's work.

A command checks its outputs first, and wraps each write of a file that people may edit::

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

import itertools
import json
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from mmslr.safety.checksums import file_digest, text_digest
from mmslr.safety.errors import InputError
from mmslr.safety.notices import tell

_MARK_ATTRIBUTE = 'user.mmslr.sha256'
_UNSAFE_IN_A_NAME = re.compile(r'[\x00-\x1f/\\:*?"<>|%]|^\.|[. ]$')
_MAX_NAME_BYTES = 150


@contextmanager
def atomic_path(path: str | Path, like: Path | None = None) -> Iterator[Path]:
    """Yield a hidden name to write to, which replaces ``path`` if the block succeeds.

    The name keeps the suffix, since many writers choose their format by it. The new file has the
    permissions of the one that it replaces, or of ``like``, so a private file stays private.
    """
    path = Path(path)
    partial = path.with_name(f'.partial-{os.getpid()}-{path.name}')
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        earlier = os.stat(like or path) if os.path.isfile(like or path) else None
        if earlier:
            partial.touch(0o600)
        yield partial
        with partial.open('rb+') as file:
            os.fsync(file.fileno())
        if earlier:
            _take_permissions(partial, earlier)
        partial.replace(path)
    except OSError as error:
        raise InputError(
            f'Cannot write {path}: {error.strerror or error}. Free some space or choose another '
            'place. An earlier file of that name is unchanged.'
        ) from error
    finally:
        with suppress(OSError):
            partial.unlink()


def _take_permissions(path: Path, earlier: os.stat_result) -> None:
    # Windows and some file systems have no groups, or no permissions at all.
    with suppress(OSError, AttributeError):
        os.chown(path, -1, earlier.st_gid)
    with suppress(OSError):
        path.chmod(earlier.st_mode & 0o777 | 0o200)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Wait until no other program or thread is in such a block for ``path``.

    The system frees the lock if its process dies.
    """
    from filelock import FileLock  # Slow to import.

    # Anyone who may write in the folder may take the lock, which holds nothing.
    lock = FileLock(path.with_name(f'.{path.name}.lock'), mode=0o666)
    # Where no lock can be made, nothing can be written either, and the writer says why.
    with suppress(OSError):
        lock.acquire()
    try:
        yield
    finally:
        # Leave no file behind. Whoever waits on the deleted one notices that, and locks a new one.
        if lock.is_locked:
            with suppress(OSError):
                os.unlink(lock.lock_file)
        lock.release()


def write_text(path: str | Path, text: str) -> None:
    with atomic_path(path) as partial:
        partial.write_bytes(text.encode('utf-8'))


def write_json(path: str | Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False) + '\n')


def refuse_overwrites(outputs: Iterable[str | Path], inputs: Iterable[str | Path | None]) -> None:
    """Stop before an output takes the place of a file that it is made from."""
    existing = {identity: path for path in outputs if (identity := _identity(path))}
    for path in filter(None, inputs) if existing else ():
        if (identity := _identity(path)) in existing:
            raise InputError(
                f'{existing[identity]} is an input, and would be lost. Name another output.'
            )


def _identity(path: str | Path) -> tuple[int, ...]:
    """Equal for all the names and links of one file, and empty where there is none."""
    if not os.path.exists(path):
        return ()
    status = os.stat(path)
    return status.st_dev, status.st_ino


def can_write_file(path: Path) -> bool:
    """Whether a file can be written at ``path``, once its missing folders are made."""
    folder = next(parent for parent in path.absolute().parents if os.path.exists(parent))
    return not os.path.isdir(path) and folder.is_dir() and os.access(folder, os.W_OK)


def check_outputs(
    outputs: Iterable[str | Path | None], inputs: Iterable[str | Path | None] = ()
) -> None:
    """Refuse an output that is any of the inputs, by any name, or that was edited."""
    existing = [Path(output) for output in outputs if output and os.path.isfile(output)]
    refuse_overwrites(existing, inputs)
    for path in existing:
        if (mark := _read_mark(path)) and mark != file_digest(path):
            raise InputError(
                f'{path} was edited since mmslr wrote it, or another file was copied over it, and '
                'that would be lost. Name another output, or rename the file.'
            )


@contextmanager
def replacing(*paths: str | Path, mark: bool = True) -> Iterator[None]:
    """Around a block that may write or delete these files: keep others' work, and mark ours.

    With ``mark=False``, what the block writes is a person's work too.
    """
    before = {Path(path): _version(path) for path in paths}
    copies = {p: _copy_aside(p) for p in before if os.path.isfile(p) and not is_unedited(p)}
    try:
        yield
    finally:
        for path, copy in copies.items():
            if os.path.isfile(path) and file_digest(path) == file_digest(copy):
                copy.unlink()
            else:
                tell(f'{path} may have held your work, which is kept as {copy}', every_rank=True)
        for path, version in before.items():
            if mark and _version(path) not in (version, None):
                _write_mark(path)


def is_unedited(path: Path) -> bool:
    """Whether the file is known to be just as mmslr wrote it."""
    mark = _read_mark(path)
    return bool(mark) and os.path.isfile(path) and mark == file_digest(path)


def _version(path: str | Path) -> tuple[int, int] | None:
    """A value that changes whenever the file is written, or ``None`` if there is no file."""
    if not os.path.isfile(path):
        return None
    status = os.stat(path)
    return status.st_ino, status.st_mtime_ns


def _copy_aside(path: Path) -> Path:
    numbered = (f'{path}.{number}.bak' for number in itertools.count(2))
    copy = next(n for n in itertools.chain([f'{path}.bak'], numbered) if not os.path.lexists(n))
    with atomic_path(copy, like=path) as partial:
        shutil.copyfile(path, partial)
    return Path(copy)


def _mark_file(path: Path) -> Path:
    return path.parent / '.mmslr' / f'{path.name}.sha256'


def _read_mark(path: Path) -> str | None:
    # Python has the calls for extended attributes only on Linux.
    with suppress(OSError, AttributeError):
        return os.getxattr(path, _MARK_ATTRIBUTE).decode('latin-1')
    with suppress(OSError):
        return _mark_file(path).read_text('latin-1')
    return None


def _write_mark(path: Path) -> None:
    digest = file_digest(path)
    try:
        os.setxattr(path, _MARK_ATTRIBUTE, digest.encode())
    except (OSError, AttributeError):
        with suppress(InputError):
            write_text(_mark_file(path), digest)


def file_name(text: str) -> str:
    """Any text as a file name that cannot leave its folder. Different texts get different names."""
    name = _UNSAFE_IN_A_NAME.sub(lambda match: f'%{ord(match[0]):02X}', text) or '%'
    if len(name.encode()) <= _MAX_NAME_BYTES:
        return name
    return f'{name[:30]}%{text_digest(text)[:24]}'
