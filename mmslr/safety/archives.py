"""Zip files, such as workbooks and score files, whose damage must not pass."""

import lzma
import struct
import zipfile
import zlib
from pathlib import Path

# What reading a damaged zip file raises. RuntimeError is for a flag that names an unknown feature.
ARCHIVE_ERRORS = (
    OSError, EOFError, ValueError, RuntimeError, struct.error, zipfile.BadZipFile, zlib.error,
    lzma.LZMAError,
)  # fmt: skip
_ENTRY = b'PK\x01\x02'


def open_archive(path: str | Path) -> zipfile.ZipFile:
    """A member's checksum is tested when it is read to its end. This tests the list of members."""
    archive = zipfile.ZipFile(path)
    # A damaged length makes the following entries part of one before, and they vanish.
    if any(_ENTRY in member.comment + member.extra for member in archive.infolist()):
        archive.close()
        raise zipfile.BadZipFile('the list of members is damaged')
    return archive
