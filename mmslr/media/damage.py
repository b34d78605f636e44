"""Signs of a hole within a video file, which FFmpeg steps over to the next thing it can read."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from threading import Lock

import av
import numpy as np

# A browser's recording has no stated end. In other files, their stated size shows a cut.
_HARMLESS = 'File ended prematurely'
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
        if name.startswith(_DEMUXERS) and _HARMLESS not in message:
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


def has_lost_start(stream: av.VideoStream, first_stamp: int | None, first: av.VideoFrame) -> bool:
    """Whether the ``first`` frame that could be decoded comes after the first that is stored."""
    muxer = stream.container.format.name
    # A broadcast can begin anywhere, and an AVI's reordered frames come out under later stamps.
    if muxer.startswith('mpeg') or muxer == 'avi' and stream.codec_context.has_b_frames:
        return False
    return first_stamp is not None and first.pts is not None and first_stamp < first.pts
