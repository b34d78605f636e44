"""The cache on disk, for results that are slow to compute from a file, such as its keypoints."""

import json
import os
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

    def __init__(self, kind: str, key: Any) -> None:
        self.path = (_own_cache.get() or user_cache()) / kind / digest(key)[:32]

    def read(self) -> dict[str, Any] | None:
        """``None`` if it is missing or damaged."""
        with suppress(OSError):
            if seal_holds(self.path):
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
        try:
            with atomic_path(self.path) as partial:
                partial.write_bytes(safetensors.numpy.save(arrays))
                seal(partial)
        except InputError:
            tell_once(
                f'Cannot write the cache in {self.path.parents[1]}, so slow work is repeated. Free '
                'some space, or set XDG_CACHE_HOME to another folder.'
            )


def stamp_of(inputs: Sequence[Path]) -> _Stamp:
    """The path, size and modification time of each readable input, or of each file in a folder."""
    files = [file for path in inputs for file in [path, *sorted(path.glob('[!.]*'))]]
    stats = [(f, f.stat()) for f in files if os.path.isfile(f) and os.access(f, os.R_OK)]
    return tuple((file, stat.st_size, stat.st_mtime_ns) for file, stat in stats)


# Consecutive clips often come from one long recording, which is then read only once.
@lru_cache(maxsize=8)
def content_digest(stamp: _Stamp) -> str:
    return file_digest(*(path for path, _, _ in stamp))


def remembered_digest(path: Path) -> str:
    """The digest of a file or a folder. It is cached, so that a corpus is read through once."""
    stamp = stamp_of([path.absolute()])
    files = [file for file, _, _ in stamp]
    # A file that is copied over another can have the same size and mtime, but has a new ctime.
    entry = CacheEntry('digests', [stamp, [file.stat().st_ctime_ns for file in files]])
    if (known := entry.read()) is None:
        known = {'digest': file_digest(*files)}
        entry.write(known)
    return known['digest']
