"""The checksum that ends each MP4 that mmslr writes, in a box that players skip."""

import os
import struct
import zlib
from pathlib import Path
from typing import BinaryIO

# The box's size and type, the mark with its version, and the number and CRC of the bytes before.
_BOX = struct.Struct('>I4s8sQI')
_MARK = b'mmslr\0\0\1'


def seal(path: Path) -> None:
    with path.open('rb+') as file:
        size = file.seek(0, os.SEEK_END)
        file.write(_BOX.pack(_BOX.size, b'free', _MARK, size, _checksum(file, size)))


def has_broken_seal(path: Path) -> bool:
    """False for a file with no seal, or one that a program has since rewritten to another size."""
    with path.open('rb') as file:
        size = file.seek(0, os.SEEK_END) - _BOX.size
        if size < 0:
            return False
        file.seek(size)
        _, _, mark, sealed_size, checksum = _BOX.unpack(file.read())
        return (mark, sealed_size) == (_MARK, size) and checksum != _checksum(file, size)


def _checksum(file: BinaryIO, size: int) -> int:
    """Of the first ``size`` bytes, after which the file then stands."""
    file.seek(0)
    checksum = 0
    for start in range(0, size, 1 << 20):
        checksum = zlib.crc32(file.read(min(1 << 20, size - start)), checksum)
    return checksum
