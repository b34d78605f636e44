"""The cache on disk, for results that are slow to compute from a file, such as its keypoints.

Only its owner may open it. Past its size limit, the entries that were used longest ago go.
"""

import json
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from mmslr.safety.checksums import SEAL_BYTES, digest, file_digest, seal, seal_holds
from mmslr.safety.errors import InputError
from mmslr.safety.notices import tell_once
from mmslr.safety.outputs import atomic_path

_Stamp = tuple[tuple[Path, int, int], ...]

# The name of the array that holds an entry's other values, as JSON.
_OTHER_VALUES = 'json'
_KINDS = ('keypoints', 'tracks', 'signers', 'vectors', 'digests', 'video_indices', 'corpora')
_MOST_BYTES = 5 << 30
_BLOCK_BYTES = 4096  # the least room that a file takes
# What was used this recently stays even past the limit: a run reads its corpus in every epoch.
_IN_USE_SECONDS = 24 * 3600

_own_cache: ContextVar[Path | None] = ContextVar('own_cache', default=None)


def user_cache() -> Path:
    return Path(os.environ.get('XDG_CACHE_HOME') or '~/.cache', 'mmslr').expanduser()


@contextmanager
def caching_in(folder: Path) -> Iterator[None]:
    """Within the block, this thread uses ``folder`` in place of the user's cache."""
    before = _own_cache.set(folder)
    try:
        yield
    finally:
        _own_cache.reset(before)


class CacheEntry:
    """Named arrays, and values that JSON can hold. ``key`` is all that they depend on."""

    # Measuring the cache is slow, so it is trimmed at a process's first write, and then seldom.
    _bytes_until_trimming = 0

    def __init__(self, kind: str, key: Any) -> None:
        assert kind in _KINDS
        self.path = (_own_cache.get() or user_cache()) / kind / digest(key)[:32]

    def touch(self) -> bool:
        """Record that it is in use. False if it is missing."""
        with suppress(OSError):
            os.utime(self.path)
        return os.path.isfile(self.path)

    def read(self) -> dict[str, Any] | None:
        """``None`` if it is missing or damaged."""
        with suppress(OSError):
            if self.touch() and seal_holds(self.path):
                arrays = safetensors.numpy.load(self.path.read_bytes()[:-SEAL_BYTES])
                others = json.loads(arrays.pop(_OTHER_VALUES).tobytes())
                return arrays | others
        return None

    def write(self, values: Mapping[str, Any]) -> None:
        """A cache that cannot be written only costs time, so that is no error."""
        arrays, others = {}, {}
        for name, value in values.items():
            if isinstance(value, np.ndarray):
                arrays[name] = np.ascontiguousarray(value)
            else:
                others[name] = value
        arrays[_OTHER_VALUES] = np.frombuffer(json.dumps(others).encode(), np.uint8)
        content = safetensors.numpy.save(arrays)
        try:
            self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
            with atomic_path(self.path) as partial:
                partial.touch(0o600)
                partial.write_bytes(content)
                seal(partial)
        except (InputError, OSError):
            tell_once(
                f'Cannot write the cache in {self.path.parents[1]}, so slow work is repeated. Free '
                'some space, or set XDG_CACHE_HOME to another folder.'
            )
        CacheEntry._bytes_until_trimming -= len(content)
        if CacheEntry._bytes_until_trimming < 0:
            CacheEntry._bytes_until_trimming = _MOST_BYTES // 20
            trim_cache()


def trim_cache() -> None:
    """Close the user's cache to others, and delete its oldest entries down to the size limit."""
    entries = []
    for folder in (user_cache() / kind for kind in _KINDS):
        with suppress(OSError):
            folder.chmod(0o700)
            for path in folder.iterdir():
                # Another process may be trimming too.
                with suppress(OSError):
                    status = path.stat()
                    entries.append((status.st_mtime, max(status.st_size, _BLOCK_BYTES), path))
    total = sum(size for _, size, _ in entries)
    for used, size, path in sorted(entries):
        if total <= _MOST_BYTES or used > time.time() - _IN_USE_SECONDS:
            break
        with suppress(OSError):
            path.unlink()
            total -= size


def stamp_of(inputs: Sequence[Path]) -> _Stamp:
    """The path, size and modification time of each readable input, or of each file in a folder."""
    files = [file for path in inputs for file in [path, *sorted(path.glob('[!.]*'))]]
    stats = [(f, f.stat()) for f in files if os.path.isfile(f) and os.access(f, os.R_OK)]
    return tuple((file, stat.st_size, stat.st_mtime_ns) for file, stat in stats)


# Consecutive clips often come from one long recording, which is then read only once.
@lru_cache(maxsize=8)
def content_digest(stamp: _Stamp) -> str:
    return file_digest(*(path for path, _, _ in stamp))


def version_of(path: Path) -> tuple[Any, ...]:
    """A value that changes when a file does, or any file of a folder. Nothing is read for it."""
    stamp = stamp_of([path.absolute()])
    # A file that is copied over another can have the same size and mtime, but has a new ctime.
    return stamp, tuple(file.stat().st_ctime_ns for file, _, _ in stamp)


def remembered_digest(path: Path) -> str:
    """The digest of a file or a folder. It is cached, so that a corpus is read through once."""
    return _digest_of(version_of(path))


# A video's digest is asked for several times in a row.
@lru_cache(maxsize=8)
def _digest_of(version: tuple[Any, ...]) -> str:
    entry = CacheEntry('digests', version)
    if (known := entry.read()) is None:
        known = {'digest': file_digest(*(file for file, _, _ in version[0]))}
        entry.write(known)
    return known['digest']
