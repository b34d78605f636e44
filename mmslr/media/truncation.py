"""Whether a video file was cut off, which FFmpeg mostly passes over in silence."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import av
from av.container import InputContainer

from mmslr.safety.limits import MAX_VIDEO_FRAMES

# Whole files miss the duration in their header by a frame or two, or by a packet of sound.
_SLACK_FRAMES = 3
_SLACK_SECONDS = 0.15

_TAIL_BYTES = 1 << 17
_START_CODE, _PACK_HEADER = b'\0\0\1', b'\0\0\1\xba'
_SEGMENT = bytes.fromhex('18538067')
_FILE_PROPERTIES = bytes.fromhex('a1dcab8c47a9cf118ee400c00c205365')
_NO_SUCH_SIZE = 1 << 42


def is_truncated(
    path: Path, container: InputContainer, stream: av.VideoStream, ends: Mapping[int, int]
) -> bool:
    """``ends`` holds the last tick that each stream's packets reach, by the stream's index."""
    muxer = container.format.name.split(',')[0]
    if muxer in _STATED_SIZES:
        with path.open('rb') as file:
            if _STATED_SIZES[muxer](file) > file.seek(0, os.SEEK_END):
                return True
    seconds = {i: float(end * (container.streams[i].time_base or 0)) for i, end in ends.items()}
    reached, tick = seconds[stream.index], float(stream.time_base or 0)
    match muxer:
        case 'mov' | 'mxf' | 'ivf':
            stated = (stream.duration or 0) * tick
        case 'avi' if stream.frames < MAX_VIDEO_FRAMES:  # A streamed file holds a placeholder.
            stated = stream.frames * tick
        case 'matroska' | 'flv':
            stated, reached = (container.duration or 0) / av.time_base, max(seconds.values())
        case 'gif':
            return not _reaches_gif_trailer(path.read_bytes())
        case 'ogg':
            return not _ends_with_a_last_page(_tail(path))
        # MPEG streams state no length, so only a cut within a packet shows.
        case 'mpeg':
            return _ends_within_a_program_packet(_tail(path))
        case 'mpegts':
            return _ends_within_a_transport_packet(_tail(path))
        case _:
            return False
    return stated - reached > max(_SLACK_FRAMES / float(stream.guessed_rate or 25), _SLACK_SECONDS)


def _tail(path: Path) -> bytes:
    with path.open('rb') as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL_BYTES))
        return file.read()


def _mov_size(file: BinaryIO) -> int:
    """Where the last box of media ends. Some cameras add bytes that are no box."""
    place = end = 0
    for _ in range(MAX_VIDEO_FRAMES):
        file.seek(place)
        header = file.read(16)
        size = int.from_bytes(header[:4], 'big')
        if size == 1:
            size = int.from_bytes(header[8:], 'big')
        if not 8 <= size < _NO_SUCH_SIZE or not header[4:8].isalnum():
            break
        place += size
        if header[4:8] in (b'mdat', b'moof', b'moov'):
            end = place
    return end


def _avi_size(file: BinaryIO) -> int:
    size = int.from_bytes(file.read(8)[4:], 'little')
    return 0 if size >= 0x7FFFFFFF else size  # A streamed file holds a placeholder.


def _matroska_size(file: BinaryIO) -> int:
    head = file.read(256)
    start = head.find(_SEGMENT) + len(_SEGMENT)
    if not len(_SEGMENT) <= start < len(head):
        return 0
    # The number's leading zeros tell its length. All ones stand for a size that is unknown.
    length = 9 - head[start].bit_length()
    ones = (1 << 7 * length) - 1
    size = int.from_bytes(head[start : start + length], 'big') & ones
    return 0 if size == ones else start + length + size


def _asf_size(file: BinaryIO) -> int:
    _, found, properties = file.read(_TAIL_BYTES).partition(_FILE_PROPERTIES)
    is_broadcast = not found or any(flags & 1 for flags in properties[72:73])
    return 0 if is_broadcast else int.from_bytes(properties[24:32], 'little')


# Each gives the size in bytes that a file claims, or 0 if it claims none.
_STATED_SIZES = {'mov': _mov_size, 'avi': _avi_size, 'matroska': _matroska_size, 'asf': _asf_size}


def _reaches_gif_trailer(content: bytes) -> bool:
    """Follow the blocks' lengths. FFmpeg stops in silence at a cut, and at a hole too."""

    def palette_bytes(flags: int) -> int:
        return 6 << (flags & 7) if flags & 0x80 else 0

    with suppress(IndexError):
        place = 13 + palette_bytes(content[10])
        while content[place] in b'!,':  # An extension, or a picture.
            place += 2 if content[place] == ord('!') else 11 + palette_bytes(content[place + 9])
            while content[place]:
                place += 1 + content[place]
            place += 1
        return content[place] == ord(';')
    return False


def _ends_with_a_last_page(tail: bytes) -> bool:
    _, _, page = tail.rpartition(b'OggS')
    if len(page) < 23 or not page[1] & 4:
        return False
    segments = page[23 : 23 + page[22]]
    return len(page) >= 23 + page[22] + sum(segments)


def _ends_within_a_program_packet(tail: bytes) -> bool:
    """Follow the packets' lengths from the last pack header, and see if one leads past the end."""
    place = tail.rfind(_PACK_HEADER)
    if place < 0:
        return False
    place = tail.find(_START_CODE, place + 12)
    while place >= 0 and tail[place : place + 3] == _START_CODE and place + 6 <= len(tail):
        if tail[place + 3] == 0xB9:  # The end code has no length.
            return False
        place += 6 + int.from_bytes(tail[place + 4 : place + 6], 'big')
    return place > len(tail)


def _ends_within_a_transport_packet(tail: bytes) -> bool:
    """A packet is 188 bytes from its mark, G. Some files add 16 bytes after each."""
    return b'G' not in (tail[-188:][:1], tail[-204:][:1]) and any(tail[-188:])
