"""The videos that mmslr writes."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from mmslr.media.seals import seal
from mmslr.safety import InputError, atomic_path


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
            seal(partial)
