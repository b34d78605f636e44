"""Signs of a hole within a video file, which FFmpeg steps over to the next thing it can read."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from threading import Lock

import av
import numpy as np

_HARMLESS = (
    # A browser's recording has no stated end. In other files, their stated size shows a cut.
    'File ended prematurely',
    # Two such recordings were joined.
    'unknown-length element with ID 0x18538067',
    # An MXF file was trimmed within a group of pictures.
    'TemporalOffset',
)
# The demuxers that report lost packets in their log alone.
_DEMUXERS = ('matroska', 'asf', 'flv', 'ogg', 'mxf', 'nut')
_ZEROS = bytes(64)
_log_lock = Lock()


@contextmanager
def demuxer_errors(path: Path) -> Iterator[list[str]]:
    """A list that holds, after the block, the errors that FFmpeg's demuxers logged within it."""
    errors: list[str] = []
    with path.open('rb') as file:
        is_mp4 = file.read(8).endswith(b'ftyp')
    if is_mp4:  # It has a table of its packets, and listening takes time.
        yield errors
        return
    with _log_lock, av.logging.Capture() as log:
        level, skips = av.logging.get_level(), av.logging.get_skip_repeated()
        av.logging.set_level(av.logging.ERROR)
        av.logging.set_skip_repeated(False)
        try:
            yield errors
        finally:
            av.logging.set_level(level)
            av.logging.set_skip_repeated(skips)
    for _, name, message in log:
        if name.startswith(_DEMUXERS) and not any(words in message for words in _HARMLESS):
            errors.append(message.strip())


def is_zeroed_hevc(packet: av.Packet) -> bool:
    """HEVC never has three zero bytes within a unit, yet its decoder draws whatever comes."""
    return _ZEROS in bytes(packet).rstrip(b'\0')


def has_lost_frames(stream: av.VideoStream, stamps: Sequence[int | None], ever_torn: bool) -> bool:
    """``stamps`` are those of the packets that were read. ``ever_torn``: FFmpeg marked one."""
    muxer = stream.container.format.name
    if muxer == 'avi':  # Its frames are numbered as they come, so a loss leaves no gap.
        return len(stamps) < len(stream.index_entries)
    # MXF has one rate. A mark alone can mean that two pieces of a transport stream were joined.
    if muxer != 'mxf' and not ever_torn:
        return False
    steps = np.diff(np.unique([stamp for stamp in stamps if stamp is not None]))
    return bool(len(steps) and steps.max() > 1.5 * np.median(steps))


def has_lost_start(
    stream: av.VideoStream, first_stamp: int | None, is_key: bool, first: av.VideoFrame
) -> bool:
    """Whether the file starts with a keyframe, yet the ``first`` frame to be decoded is later.

    ``first_stamp`` and ``is_key`` describe the first packet. A file that was cut between keyframes
    has frames that cannot be shown, and is whole.
    """
    muxer, codec = stream.container.format.name, stream.codec_context
    if first_stamp is None or first.pts is None or first.pts <= first_stamp:
        return False
    # A broadcast can begin anywhere, and an AVI's reordered frames come out under later stamps.
    if muxer.startswith('mpeg') or muxer == 'avi' and codec.has_b_frames:
        return False
    # A stream that is refreshed stripe by stripe shows nothing at its keyframes.
    if codec.name == 'h264' and not first.key_frame:
        return False
    # Damage takes the mark off a packet, but not out of the container's table. MXF shows no table.
    table = stream.index_entries
    is_listed = len(table) > 0 and table[0].is_keyframe and table[0].timestamp <= first_stamp
    return is_key or is_listed or muxer == 'mxf'
