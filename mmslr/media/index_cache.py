"""Indices are kept, since every utterance of a long recording opens the same file."""

import hashlib
import zlib
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from mmslr import __version__
from mmslr.media.digests import cache_folder
from mmslr.media.indexing import VideoIndex, index_video
from mmslr.safety import InputError, atomic_path

# Above this size, reading a file through again in each worker and epoch costs too much.
_LARGE_FILE_BYTES = 64 << 20
# A missing, damaged or outdated index is made again. zipfile raises all of these.
_FAULTS_OF_A_CACHE = (
    OSError, ValueError, TypeError, KeyError, EOFError, RuntimeError, BadZipFile, zlib.error,
)  # fmt: skip


def cached_index(path: Path) -> VideoIndex:
    status = path.stat()
    return _index(path.absolute(), status.st_size, status.st_mtime_ns, status.st_ino)


@lru_cache(maxsize=256)
def _index(path: Path, size: int, modified: int, inode: int) -> VideoIndex:
    if size < _LARGE_FILE_BYTES:
        return index_video(path)
    key = hashlib.sha256(repr((__version__, path, size, modified, inode)).encode()).hexdigest()
    stored = cache_folder('video_indices') / f'{key[:32]}.npz'
    with suppress(*_FAULTS_OF_A_CACHE):
        return _load(stored)
    index = index_video(path)
    # A home folder that cannot be written only costs time.
    with suppress(InputError), atomic_path(stored) as partial:
        np.savez(partial, **vars(index))
    return index


def _load(path: Path) -> VideoIndex:
    with np.load(path, allow_pickle=False) as arrays:
        # numpy alone would trust an array's header, and stop before its checksum.
        if arrays.zip.testzip():
            raise BadZipFile(path)
        fields = {name: array if array.ndim else array.item() for name, array in arrays.items()}
    return VideoIndex(turn=tuple(fields.pop('turn').tolist()), **fields)
