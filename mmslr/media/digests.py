"""Telling files by their content, and where results that follow from it are cached."""

import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import lru_cache
from pathlib import Path
from typing import Any

from mmslr.safety import InputError, atomic_path

Stamp = tuple[tuple[Path, int, int], ...]

_DIGEST_LENGTH = 64
_own_cache: ContextVar[Path | None] = ContextVar('own_cache', default=None)


def cache_folder(name: str) -> Path:
    root = _own_cache.get() or os.environ.get('XDG_CACHE_HOME') or Path.home() / '.cache'
    return Path(root, 'mmslr', name)


@contextmanager
def caching_in(folder: Path) -> Iterator[None]:
    """Within the block, what this thread learns of files stays out of the user's cache."""
    before = _own_cache.set(folder)
    try:
        yield
    finally:
        _own_cache.reset(before)


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()


def stamp_of(inputs: Sequence[Path]) -> Stamp:
    """Each readable file, with its size and the time of its last change."""
    files = [file for path in inputs for file in [path, *sorted(path.glob('[!.]*'))]]
    stats = [(f, f.stat()) for f in files if os.path.isfile(f) and os.access(f, os.R_OK)]
    return tuple((file, stat.st_size, stat.st_mtime_ns) for file, stat in stats)


# The clips of one long recording follow one another, and it is read once for them all.
@lru_cache(maxsize=8)
def content_digest(stamp: Stamp) -> str:
    content = hashlib.sha256()
    for path, _, _ in stamp:
        with path.open('rb') as file:
            while block := file.read(1 << 20):
                content.update(block)
    return content.hexdigest()


def remembered_digest(path: Path) -> str:
    """That of a file or a folder. It is noted in the cache, so a corpus is read through once."""
    stamp = stamp_of([path.absolute()])
    # A copy can keep a size and a time of change, but not the time of its own making.
    made = [file.stat().st_ctime_ns for file, _, _ in stamp]
    note = cache_folder('digests') / digest([stamp, made])
    with suppress(OSError, ValueError):
        if len(known := note.read_text('ascii')) == _DIGEST_LENGTH:
            return known
    found = content_digest.__wrapped__(stamp)
    with suppress(InputError), atomic_path(note) as partial:
        partial.write_text(found)
    return found
