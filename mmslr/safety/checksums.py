"""SHA-256 digests of files and values, and detecting a damaged file or zip archive.

A *seal* ends a file that mmslr wrote, and holds the checksum of all the bytes before it. Each
format gives its seal a ``header`` that makes other programs skip it.
"""

import hashlib
import json
import lzma
import struct
import zipfile
import zlib
from pathlib import Path
from typing import Any

_MARK = b'mmslr-sha256:'
SEAL_BYTES = len(_MARK) + 64
_BLOCK_BYTES = 1 << 20

# What reading a damaged zip file raises. RuntimeError is for a flag that names an unknown feature.
ARCHIVE_ERRORS = (
    OSError, EOFError, ValueError, RuntimeError, struct.error, zipfile.BadZipFile, zlib.error,
    lzma.LZMAError,
)  # fmt: skip
_ZIP_ENTRY = b'PK\x01\x02'


def text_digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors='surrogateescape')).hexdigest()


def digest(value: Any) -> str:
    """The digest of any value that JSON can hold."""
    return text_digest(json.dumps(value, sort_keys=True, default=str))


def file_digest(*paths: Path, leaving_out: int = 0) -> str:
    """The digest of the files' bytes in turn, without the last ``leaving_out`` bytes of each."""
    content = hashlib.sha256()
    for path in paths:
        size = path.stat().st_size - leaving_out
        with path.open('rb') as file:
            for start in range(0, size, _BLOCK_BYTES):
                content.update(file.read(min(_BLOCK_BYTES, size - start)))
    return content.hexdigest()


def seal(path: Path, header: bytes = b'') -> None:
    checksum = file_digest(path)
    with path.open('ab') as file:
        file.write(header + _MARK + checksum.encode())


def seal_holds(path: Path, header: bytes = b'') -> bool | None:
    """Whether the file is as it was sealed, or ``None`` if it ends with no such seal."""
    size = len(header) + SEAL_BYTES
    with path.open('rb') as file:
        file.seek(max(path.stat().st_size - size, 0))
        ending = file.read()
    if not ending.startswith(header + _MARK):
        return None
    return ending == header + _MARK + file_digest(path, leaving_out=size).encode()


def open_archive(path: str | Path) -> zipfile.ZipFile:
    """Open a zip file and check its list of members. ``zipfile`` checks only their contents."""
    archive = zipfile.ZipFile(path)
    # A damaged length makes the following entries part of one before, and they vanish.
    if any(_ZIP_ENTRY in member.comment + member.extra for member in archive.infolist()):
        archive.close()
        raise zipfile.BadZipFile('the list of members is damaged')
    return archive
