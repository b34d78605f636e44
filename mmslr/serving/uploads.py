"""A request's body: received within limits, and kept no longer than the request."""

import asyncio
import tempfile
import threading
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

import anyio
import av
from starlette.requests import Request

from mmslr.media import open_frames
from mmslr.media.ffmpeg import ANY_METADATA
from mmslr.safety import InputError, NobodyFound
from mmslr.safety.cache import caching_in
from mmslr.safety.workers import stopping_on
from mmslr.serving.limits import Limits, Refusal, refuse_above, status_of

NAME = 'upload'
# Self-contained formats only. A playlist or a concat script would make FFmpeg open what it names.
_CONTAINERS = 'mov,matroska,avi,mpeg,mpegts,asf,flv,ogg'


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


@asynccontextmanager
async def received_video(request: Request, limits: Limits) -> AsyncIterator[Path]:
    """A private file, which is gone after the block."""
    with tempfile.TemporaryDirectory(prefix='mmslr-upload-') as folder:
        path = Path(folder, NAME)
        with path.open('wb') as file:
            async for piece in read_body(request, limits.upload_bytes, limits):
                file.write(piece)
        yield path


@contextmanager
def stopping_if_abandoned(request: Request) -> Iterator[None]:
    """Once the body is read: work on video that starts in the block stops if the client leaves."""
    has_left = threading.Event()
    # The only message that can follow a body is that the client has gone.
    watcher = asyncio.ensure_future(request.receive())
    watcher.add_done_callback(lambda _: has_left.set())
    try:
        with stopping_on(has_left):
            yield
    finally:
        watcher.cancel()


@contextmanager
def leaving_no_trace(video: Path) -> Iterator[None]:
    """Cache the video's keypoints in its temporary folder, and keep its path out of errors."""
    try:
        with caching_in(video.parent):
            yield
    except InputError as error:
        message = str(error).replace(str(video), NAME)
        # The usual remedies are about manifests.
        if isinstance(error, NobodyFound):
            message = 'Nobody was found in the video. Show the head, the shoulders and the hands.'
        raise Refusal(status_of(error), message) from error


def check_video(path: Path, limits: Limits, most_seconds: float) -> None:
    """Check the format and the limits. Call this before anything else opens the file."""
    options = {'format_whitelist': _CONTAINERS, 'max_pixels': str(limits.video_side**2)}
    try:
        with av.open(str(path), options=options, **ANY_METADATA) as container:
            if not container.streams.video:
                raise Refusal(415, 'The file has no picture. Send a video.')
            for stream in container.streams.video:
                side = max(stream.width, stream.height) if stream.codec_context else 0
                refuse_above(side, limits.video_side, 'pixels on a side')
            for count, _ in enumerate(container.demux(container.streams.video)):
                refuse_above(count, limits.video_frames, 'frames')
    except (av.FFmpegError, OSError) as error:
        raise Refusal(
            415,
            'That is not a whole video in MP4, MOV, WebM, MKV, AVI, MPEG, WMV, FLV or Ogg. Send '
            "the file's own bytes, and not a form or a playlist.",
        ) from error
    # A browser's recording states no duration.
    refuse_above(open_frames(path).timeline.duration, most_seconds, 'seconds')
