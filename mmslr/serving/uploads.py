"""A request's body: received within limits, and kept no longer than the request."""

import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from typing import Annotated

import anyio
import av
import numpy as np
from pydantic import BaseModel, Field
from starlette.requests import Request

from mmslr.media import open_frames
from mmslr.media.ffmpeg import ANY_METADATA
from mmslr.safety import InputError, NobodyFound
from mmslr.safety.cache import caching_in
from mmslr.serving.limits import Limits, Refusal, refuse_above, status_of
from mmslr.structures.sign_landmarks import JOINTS, RATE

NAME = 'upload'
# Self-contained formats only. A playlist or a concat script would make FFmpeg open what it names.
_CONTAINERS = 'mov,matroska,avi,mpeg,mpegts,asf,flv,ogg'
_FARTHEST = 1e6  # pixels

_Point = tuple[float, float, float, float]


class _Take(BaseModel):
    landmarks: list[Annotated[list[_Point], Field(min_length=len(JOINTS), max_length=len(JOINTS))]]


async def read_body(request: Request, most_bytes: int, limits: Limits) -> AsyncIterator[bytes]:
    """Yield the body in pieces. If its Content-Length is too large, it is refused unread."""
    refuse_above(int(request.headers.get('content-length', 0)), most_bytes, 'bytes')
    pieces, size = request.stream(), 0
    deadline = anyio.current_time() + limits.upload_seconds
    while True:
        try:
            with anyio.fail_after(min(limits.idle_seconds, deadline - anyio.current_time())):
                piece = await anext(pieces, None)
        except TimeoutError:
            raise Refusal(408, 'The upload took too long. Send it again.') from None
        if piece is None:
            return
        size += len(piece)
        refuse_above(size, most_bytes, 'bytes')
        yield piece


async def read_json(request: Request, limits: Limits) -> bytes:
    return b''.join([piece async for piece in read_body(request, limits.record_bytes, limits)])


async def read_landmarks(request: Request, limits: Limits) -> np.ndarray:
    """A take as the WebSocket gives it."""
    rows = _Take.model_validate_json(await read_json(request, limits)).landmarks
    refuse_above(len(rows) / RATE, limits.example_seconds, 'seconds')
    landmarks = np.array(rows)
    check_landmarks(landmarks)
    return landmarks.astype(np.float32)


def check_landmarks(landmarks: np.ndarray) -> None:
    is_sound = landmarks.shape[1:] == (len(JOINTS), 4) and (np.abs(landmarks) < _FARTHEST).all()
    if not (is_sound and np.isin(landmarks[..., 3], (0, 1)).all()):
        raise InputError('Landmarks are T×49×4 numbers: x, y, z, and 1 if found or else 0.')


@asynccontextmanager
async def received_file(request: Request, limits: Limits) -> AsyncIterator[Path]:
    """A private file, which is gone after the block."""
    if request.headers.get('content-type', '').startswith('multipart/'):
        raise Refusal(415, "Send the file's own bytes, and not a form.")
    with tempfile.TemporaryDirectory(prefix='mmslr-upload-') as folder:
        path = Path(folder, NAME)
        with path.open('wb') as file:
            async for piece in read_body(request, limits.upload_bytes, limits):
                file.write(piece)
        yield path


@contextmanager
def leaving_no_trace(video: Path) -> Iterator[None]:
    """Cache the video's keypoints in its temporary folder, and keep its path out of errors."""
    try:
        with caching_in(video.parent):
            yield
    except InputError as error:
        message = str(error).replace(f'{video}: ', '').replace(str(video), NAME)
        message = message[:1].upper() + message[1:]
        # The usual remedies are about manifests.
        if isinstance(error, NobodyFound):
            message = 'Nobody was found in the video. Show the head, the shoulders and the hands.'
        raise Refusal(status_of(error), message) from error


def check_video(path: Path, limits: Limits, most_seconds: float) -> float:
    """Check the format and the limits, and give the duration. Nothing may open the file before."""
    options = {'format_whitelist': _CONTAINERS, 'max_pixels': str(limits.video_side**2)}
    try:
        with av.open(str(path), options=options, **ANY_METADATA) as container:
            if not container.streams.video:
                raise Refusal(415, 'The file has no picture. Choose a video.')
            for stream in container.streams.video:
                side = max(stream.width, stream.height) if stream.codec_context else 0
                refuse_above(side, limits.video_side, 'pixels on a side')
            for count, _ in enumerate(container.demux(container.streams.video)):
                refuse_above(count, limits.video_frames, 'frames')
    except (av.FFmpegError, OSError) as error:
        raise Refusal(
            415,
            'That is not a whole video. If it was cut off while it was recorded or copied, get it '
            'again. A video is MP4, MOV, WebM, MKV, AVI, MPEG, WMV, FLV or Ogg.',
        ) from error
    # A browser's recording states no duration.
    seconds = open_frames(path).timeline.duration
    refuse_above(seconds, most_seconds, 'seconds')
    return seconds


def clock_span(path: Path) -> list[float]:
    """When a checked video starts and ends on the file's own clock, which need not start at 0."""
    with av.open(str(path), **ANY_METADATA) as container:
        start = max(container.start_time or 0, 0) / av.time_base
    return [start, start + open_frames(path).timeline.duration]
