"""One pass over a video's packets: its frames' times, where decoding can start, and any damage."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from threading import Lock

import av
import numpy as np
from av.container import InputContainer

from mmslr import __version__
from mmslr.media.ffmpeg import has_broken_seal, is_hdr, open_video
from mmslr.safety import InputError
from mmslr.safety.cache import CacheEntry
from mmslr.safety.errors import MAX_FRAME_SIDE, MAX_VIDEO_FRAMES, check_limit
from mmslr.structures import Timeline

_HARMLESS_ERRORS = (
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

# Whole files miss the length that they state by a frame or two, or by a packet of sound.
_SLACK_FRAMES, _SLACK_SECONDS = 3, 0.15

# Above this size, reading a file through again in each worker and epoch costs too much.
_LARGE_FILE_BYTES = 64 << 20


@dataclass(frozen=True, eq=False)
class VideoIndex:
    codec: str
    container: str
    # The size before turning, with square pixels.
    width: int
    height: int
    # The display matrix: a pixel at (x, y) is shown at (ax + cy, bx + dy).
    turn: tuple[int, int, int, int]
    fps: float
    seconds_per_tick: float
    # Each frame's timestamp in ticks, ascending.
    stamps: np.ndarray
    # K×2: the timestamp and the size in bytes of each keyframe that can be sought.
    keyframes: np.ndarray
    # Whether a decoded frame's timestamp identifies it. If not, frames must be counted.
    stamps_name_frames: bool
    has_open_gops: bool
    # Frames that are stored but not shown, which cutting without re-encoding leaves behind.
    has_hidden_frames: bool
    # The seconds for which the sound plays before the first frame.
    delay: float
    is_hdr: bool

    @property
    def timeline(self) -> Timeline:
        times = (self.stamps - self.stamps[0]) * self.seconds_per_tick
        return Timeline(self.delay + times, self.fps)


def cached_index(path: Path) -> VideoIndex:
    """A video's index, cached because every utterance of a long recording opens the same file."""
    status = path.stat()
    return _index(path.absolute(), status.st_size, status.st_ctime_ns, status.st_ino)


@lru_cache(maxsize=256)
def _index(path: Path, size: int, modified: int, inode: int) -> VideoIndex:
    if size < _LARGE_FILE_BYTES:
        return index_video(path)
    entry = CacheEntry('video_indices', [__version__, path, size, modified, inode])
    if stored := entry.read():
        return VideoIndex(turn=tuple(stored.pop('turn')), **stored)
    index = index_video(path)
    entry.write(vars(index))
    return index


def index_video(path: Path) -> VideoIndex:
    if has_broken_seal(path):
        raise _damaged(path, 'it is not as mmslr wrote it')
    with _demuxer_errors(path) as errors, open_video(path) as (container, stream):
        first, stamps, keyframes, hidden = _scan(path, container, stream)
        rate, tick = float(stream.guessed_rate or 25), float(stream.time_base or 1)
        aspect = stream.sample_aspect_ratio or 1
        reorders = stream.codec_context.has_b_frames
        codec, muxer = stream.codec_context.codec.canonical_name, container.format.name
        delay = _delay(container, first)
    if errors:
        raise _damaged(path, errors[0])

    stored = np.array([stamp for stamp in stamps if stamp is not None], np.int64)
    shown = np.sort(stored[stored >= (first.pts or 0)])
    usable = len(stored) == len(stamps) and _is_one_recording(stored) and first.pts in shown
    if not usable:
        shown, tick, keyframes = _repaired_microseconds(_decoded_times(path), rate), 1e-6, []
    # AVI numbers its frames in the order of storage, even where they are shown in another.
    numbered_as_stored = reorders and bool(np.all(np.diff(stored) > 0))
    width = max(1, round(first.width * aspect))
    check_limit(max(width, first.height), MAX_FRAME_SIDE, 'pixels on a side', path)
    fps = _mean_rate(shown * tick, rate)
    return VideoIndex(
        codec=codec,
        container=muxer,
        width=width,
        height=first.height,
        turn=display_turn(first),
        fps=fps,
        seconds_per_tick=tick,
        stamps=shown,
        keyframes=np.array(sorted(keyframes), np.int64).reshape(-1, 2),
        stamps_name_frames=usable and not numbered_as_stored,
        has_open_gops=_has_open_gops(stored, keyframes),
        has_hidden_frames=hidden or len(shown) < len(stamps),
        # Most files have a few milliseconds, which come of how their sound is coded.
        delay=delay if delay > 0.5 / fps else 0.0,
        is_hdr=is_hdr(first),
    )


def decode_packets(packets: Iterator[av.Packet]) -> Iterator[av.VideoFrame]:
    """Skips what cannot be decoded before the first frame, as a file cut mid-stream begins."""
    started = False
    for packet in packets:
        # Theora repeats a frame with an empty packet. Only one with no time ends a stream.
        if not packet.size and packet.pts is not None:
            continue
        with suppress(*(() if started else (av.InvalidDataError,))):
            for frame in packet.decode():
                started = True
                yield frame


def _scan(
    path: Path, container: InputContainer, stream: av.VideoStream
) -> tuple[av.VideoFrame, list[int | None], list[tuple[int, int]], bool]:
    """The first frame, the timestamps as stored, the keyframes, and whether any are hidden."""
    stamps: list[int | None] = []
    keyframes = []
    ends: dict[int, int] = {}
    hidden = last_corrupt = any_corrupt = False
    is_hevc = stream.codec_context.name == 'hevc'

    def video_packets() -> Iterator[av.Packet]:
        nonlocal hidden, last_corrupt, any_corrupt
        for packet in container.demux():
            if packet.size:
                last_corrupt = packet.is_corrupt
                end = (packet.pts or 0) + (packet.duration or 0)
                ends[packet.stream_index] = max(end, ends.get(packet.stream_index, end))
            if packet.stream is not stream:
                continue
            if packet.is_discard:
                hidden = True
            elif packet.size:
                any_corrupt |= last_corrupt
                if is_hevc and _is_zeroed_hevc(packet):
                    raise _damaged(path, f'frame {len(stamps)} is partly zeros')
                stamps.append(packet.pts)
                check_limit(len(stamps), MAX_VIDEO_FRAMES, 'frames', path)
                if packet.is_keyframe and packet.pts is not None:
                    keyframes.append((packet.pts, packet.size))
            yield packet

    packets = video_packets()
    first = next(decode_packets(packets), None)
    for _ in packets:
        pass
    if first is None:
        raise InputError(f'{path}: no frame of the video can be decoded. Copy or export it again.')
    if last_corrupt or _is_truncated(container, stream, ends):
        raise InputError(
            f'{path}: the video is truncated after {len(stamps)} frames. Copy it again, or keep '
            'what is there with `ffmpeg -i OLD NEW.mp4`.'
        )
    starts_with_key = bool(keyframes) and keyframes[0][0] == stamps[0]
    if not hidden and _has_lost_start(stream, stamps[0], starts_with_key, first):
        raise _damaged(path, 'its first frames cannot be decoded')
    if _has_lost_frames(stream, stamps, any_corrupt):
        raise _damaged(path, 'frames are lost')
    return first, stamps, keyframes, hidden


def _is_one_recording(stored: np.ndarray) -> bool:
    """False for joined files, whose clock starts again. Reordering steps back 16 frames at most."""
    place = np.argsort(np.argsort(stored))
    distinct = len(np.unique(stored)) == len(stored)
    return distinct and bool(np.all(place > np.arange(len(stored)) - 32))


def _damaged(path: Path, sign: str) -> InputError:
    return InputError(
        f'{path}: the video is damaged ({sign}). Copy it again, or keep what is there with '
        '`ffmpeg -i OLD NEW.mp4`.'
    )


def _delay(container: InputContainer, first: av.VideoFrame) -> float:
    """A player's clock starts with the sound or the picture, whichever is first."""
    starts = [
        float(sound.start_time * sound.time_base)
        for sound in container.streams.audio
        if sound.start_time is not None and sound.time_base
    ]
    # AVI's streams start together, and its timestamps are FFmpeg's guess.
    if not starts or first.time is None or container.format.name == 'avi':
        return 0.0
    # Sound before 0 only primes its decoder.
    return max(0.0, first.time - max(0.0, min(starts)))


def _decoded_times(path: Path) -> np.ndarray:
    """Each frame's seconds in the order of showing, with NaN where it has none."""
    with open_video(path) as (container, stream):
        return np.array([frame.time for frame in decode_packets(container.demux(stream))], float)


def _repaired_microseconds(times: np.ndarray, nominal_rate: float) -> np.ndarray:
    """Ascending times, from a clock that stands still at some frames or starts again."""
    steps = np.diff(times)
    forward = steps[steps > 0]
    if np.isnan(times).any() or not len(forward) or np.mean(steps < 0) > 0.1:
        times = np.arange(len(times)) / nominal_rate
    else:
        usual = np.median(forward)
        times = np.append(0, np.cumsum(np.where(steps < 0, usual, steps)))
        # Frames with the same time are spread evenly up to the next time.
        distinct, firsts = np.unique(np.append(times, times[-1] + usual), return_index=True)
        times = np.interp(np.arange(len(times)), firsts, distinct)
    return np.rint(times * 1e6).astype(np.int64)


def _mean_rate(times: np.ndarray, nominal: float) -> float:
    """The nominal rate, unless the times differ from it by more than their rounding."""
    periods, span = len(times) - 1, float(times[-1] - times[0])
    return nominal if abs(span - periods / nominal) < 2e-3 else periods / span


def display_turn(frame: av.VideoFrame) -> tuple[int, int, int, int]:
    side_data = frame.side_data.get('DISPLAYMATRIX')
    if side_data is None:
        return 1, 0, 0, 1
    a, b, _, c, d = np.frombuffer(bytes(side_data), np.int32)[:5].tolist()
    if abs(a) >= abs(b):
        return -1 if a < 0 else 1, 0, 0, -1 if d < 0 else 1
    return 0, -1 if b < 0 else 1, -1 if c < 0 else 1, 0


def _has_open_gops(stored: np.ndarray, keyframes: list[tuple[int, int]]) -> bool:
    """Whether a frame is stored after a keyframe and shown before it."""
    is_key = np.isin(stored[:-1], [stamp for stamp, _ in keyframes])
    return bool(np.any(is_key & (stored[1:] < stored[:-1])))


# Detecting damage that FFmpeg would skip without raising an error.


@contextmanager
def _demuxer_errors(path: Path) -> Iterator[list[str]]:
    """A list that holds, after the block, the errors that FFmpeg's demuxers logged within it."""
    errors: list[str] = []
    with path.open('rb') as file:
        is_mp4 = file.read(8).endswith(b'ftyp')
    if is_mp4:  # It has a table of its packets, and capturing the log is slow.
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
        if name.startswith(_DEMUXERS) and not any(words in message for words in _HARMLESS_ERRORS):
            errors.append(message.strip())


def _is_zeroed_hevc(packet: av.Packet) -> bool:
    """HEVC never has three zero bytes within a unit, yet its decoder draws whatever comes."""
    return _ZEROS in bytes(packet).rstrip(b'\0')


def _has_lost_frames(
    stream: av.VideoStream, stamps: Sequence[int | None], any_corrupt: bool
) -> bool:
    """``stamps`` are the packets' timestamps, and ``any_corrupt`` whether FFmpeg marked one."""
    muxer = stream.container.format.name
    if muxer == 'avi':  # Its frames are numbered as they come, so a loss leaves no gap.
        return len(stamps) < len(stream.index_entries)
    # MXF has a constant rate, so any gap is a loss. Other formats need a gap and a corrupt packet,
    # since joining two transport streams also marks a packet as corrupt.
    if muxer != 'mxf' and not any_corrupt:
        return False
    steps = np.diff(np.unique([stamp for stamp in stamps if stamp is not None]))
    return bool(len(steps) and steps.max() > 1.5 * np.median(steps))


def _has_lost_start(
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
    # A stream with intra refresh shows nothing at its keyframes.
    if codec.name == 'h264' and not first.key_frame:
        return False
    # Damage clears a packet's keyframe flag, but not the container's table. MXF shows no table.
    table = stream.index_entries
    is_listed = len(table) > 0 and table[0].is_keyframe and table[0].timestamp <= first_stamp
    return is_key or is_listed or muxer == 'mxf'


def _is_truncated(
    container: InputContainer, stream: av.VideoStream, ends: Mapping[int, int]
) -> bool:
    """Whether the packets end before the length that FFmpeg reports, which it does not check.

    ``ends`` holds the last tick that each stream's packets reach, by the stream's index. Where a
    file states no length, FFmpeg reports what it finds, and so a cut cannot be seen.
    """
    seconds = {i: float(end * (container.streams[i].time_base or 0)) for i, end in ends.items()}
    reached, tick = seconds[stream.index], float(stream.time_base or 0)
    match container.format.name.split(',')[0]:
        case 'mov' | 'mxf' | 'ivf':
            stated = (stream.duration or 0) * tick
        case 'avi' if stream.frames < MAX_VIDEO_FRAMES:  # A streamed file holds a placeholder.
            stated = stream.frames * tick
        # These state one length for the picture and the sound.
        case 'matroska' | 'flv':
            stated, reached = (container.duration or 0) / av.time_base, max(seconds.values())
        case _:
            return False
    return stated - reached > max(_SLACK_FRAMES / float(stream.guessed_rate or 25), _SLACK_SECONDS)
