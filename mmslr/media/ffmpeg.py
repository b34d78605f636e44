"""FFmpeg, through PyAV: opening a video, its frames as a player shows them, and writing one."""

import struct
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from mmslr.media.frames import depth_picture
from mmslr.safety import InputError, atomic_path
from mmslr.safety.checksums import SEAL_BYTES, seal, seal_holds
from mmslr.safety.errors import MAX_FRAME_SIDE, check_limit

# Before version 19, PyAV refuses a file whose tags are not UTF-8 unless given this argument.
# Version 19 accepts the file and rejects the argument. This can go when PyAV 19 is required.
ANY_METADATA: dict[str, Any] = (
    {'metadata_errors': 'replace'} if int(av.__version__.split('.')[0]) < 19 else {}
)

# The transfer curves PQ and HLG, as H.273 numbers them.
_HDR_CURVES = (16, 18)
# With this intent, reference white becomes white and skin keeps its level. Highlights are clipped.
_TO_SDR = 'out_transfer=bt709:out_primaries=bt709:intent=relative_colorimetric'
_sdr_lock = Lock()

# An MP4's seal (its checksum) lies in a `free` box, which players skip. The box starts with its
# size, its type, and the number of bytes that the checksum covers.
_FREE_BOX = struct.Struct('>I4sQ')


@contextmanager
def open_video(path: Path) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    """Within the block, FFmpeg's errors become an ``InputError`` that names the file."""
    try:
        # An absolute path is never taken for a URL. max_pixels bounds FFmpeg's own probing.
        with av.open(
            str(path.absolute()),
            options={'max_pixels': str(MAX_FRAME_SIDE**2)},
            **ANY_METADATA,
        ) as container:
            stream = container.streams.best('video')
            # FFmpeg opens a text file as a video of a terminal.
            is_text = container.format.name == 'tty'
            if is_text or not isinstance(stream, av.VideoStream) or not stream.codec_context:
                raise InputError(f'{path}: the file holds no video that can be read. Replace it.')
            side = max(stream.width, stream.height)
            check_limit(side, MAX_FRAME_SIDE, 'pixels on a side', path)
            # Loading is spread over processes, and a decoder's threads do not survive a fork.
            stream.codec_context.thread_count = 1
            yield container, stream
    except av.FFmpegError as error:
        raise InputError(
            f'{path}: not a readable video ({error.strerror}). Copy or export it again.'
        ) from error


def upright_picture(
    frame: av.VideoFrame,
    size: tuple[int, int],
    turn: tuple[int, int, int, int],
    reformatter: VideoReformatter,
) -> np.ndarray:
    """H×W×3 RGB, scaled to ``size`` and then turned by the display matrix ``turn``."""
    if is_hdr(frame):
        frame = _to_sdr(frame)
    is_depth = frame.format.name.startswith('gray16')
    pixels = 'gray16le' if is_depth else 'rgb24'
    # A forked worker hangs in a conversion once its parent has made one with threads.
    picture = reformatter.reformat(frame, *size, pixels, threads=1).to_ndarray()
    if is_depth:
        picture = depth_picture(picture)
    a, b, c, d = turn
    upright = picture[::d, ::a] if a else picture.swapaxes(0, 1)[::b, ::c]
    return np.ascontiguousarray(upright)


def is_hdr(frame: av.VideoFrame) -> bool:
    return frame.color_trc in _HDR_CURVES


def _to_sdr(frame: av.VideoFrame) -> av.VideoFrame:
    """Convert an HDR frame, as phones record them, to standard colours."""
    with _sdr_lock:
        graph = _sdr_converter(frame.width, frame.height, frame.format.name, frame.color_trc)
        graph.vpush(frame)
        return graph.vpull()


# FFmpeg takes seconds to make its table of colours, so one serves all the clips of a kind.
@lru_cache(maxsize=8)
def _sdr_converter(width: int, height: int, pixels: str, curve: int) -> av.filter.Graph:
    graph = av.filter.Graph()
    graph.threads = 1  # Threads do not survive a fork.
    source = graph.add('buffer', f'video_size={width}x{height}:pix_fmt={pixels}:time_base=1/25')
    steps = graph.add('scale', _TO_SDR), graph.add('format', 'rgb24'), graph.add('buffersink')
    graph.link_nodes(source, *steps).configure()
    return graph


def write_video(path: str | Path, frames: Iterable[np.ndarray], fps: float, crf: int = 18) -> None:
    """Stream H×W×3 uint8 RGB frames into closed-GOP H.264, which every reader gets right."""
    with video_writer(path, fps, crf) as write:
        for picture in frames:
            write(picture)


@contextmanager
def video_writer(
    path: str | Path, fps: float, crf: int = 18
) -> Iterator[Callable[[np.ndarray], None]]:
    """``write_video`` a frame at a time, so that one pass can fill several videos."""
    with _sealed_path(path) as partial, av.open(str(partial.absolute()), 'w') as container:
        options = {'crf': str(crf), 'preset': 'veryfast', 'threads': '1'}
        # Without it, a processor with AVX-512 writes other bytes each time at many frame sizes.
        options['x264-params'] = 'cpu-independent=1'
        stream = container.add_stream('libx264', Fraction(fps).limit_denominator(1001), options)
        reformatter = VideoReformatter()

        def write(picture: np.ndarray) -> None:
            if not stream.codec_context.is_open:
                stream.height, stream.width = picture.shape[:2]
                stream.pix_fmt = 'yuv444p' if (stream.height | stream.width) % 2 else 'yuv420p'
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), format='rgb24')
            frame = reformatter.reformat(
                frame, stream.width, stream.height, stream.pix_fmt, threads=1
            )
            container.mux(stream.encode(frame))

        yield write
        if not stream.codec_context.is_open:
            raise InputError(
                f'{path}: there are no frames to write. Check the source and its span.'
            )
        container.mux(stream.encode())


@contextmanager
def _sealed_path(path: str | Path) -> Iterator[Path]:
    with atomic_path(path) as partial:
        yield partial
        if partial.suffix.lower() == '.mp4':
            seal(partial, _free_box(partial.stat().st_size))


def has_broken_seal(path: Path) -> bool:
    """False for a file with no seal, or one that a program has since rewritten to another size."""
    size = path.stat().st_size - _FREE_BOX.size - SEAL_BYTES
    return size > 0 and seal_holds(path, _free_box(size)) is False


def _free_box(sealed_bytes: int) -> bytes:
    return _FREE_BOX.pack(_FREE_BOX.size + SEAL_BYTES, b'free', sealed_bytes)
