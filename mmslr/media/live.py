"""Pictures from a camera or a stream, as they come."""

import math
import os
import queue
import re
import stat
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from mmslr.media.ffmpeg import ANY_METADATA, upright_picture
from mmslr.media.video_index import display_turn
from mmslr.safety import InputError
from mmslr.safety.errors import MAX_FRAME_SIDE

# A frame's time, and the function that gives its picture. Most frames are never converted.
LazyFrame = tuple[float, Callable[[], np.ndarray]]

_BACKLOG = 0.25  # seconds of frames that may wait, so that one slow frame loses none
_SILENCE = 15.0  # seconds after which a stream that sends nothing counts as lost
_LONGEST_STEP = 60.0  # seconds between timestamps, beyond which a stream's clock was reset
_POLL = 0.1
# Formats that are one picture after another, with no times. FFmpeg says 25 a second for any.
_BARE_PICTURES = ('mpjpeg', 'mjpeg', 'jpeg_pipe', 'png_pipe', 'image2pipe')
_FASTEST_CAMERA = 100  # frames a second


def tick_at(seconds: float, rate: float) -> int:
    """The tick of a clock at ``rate`` that a frame stands for. It may come a little early."""
    return math.floor(seconds * rate + 0.25)


def is_address(source: str) -> bool:
    """Also a mistyped one, with a password or a query but no scheme."""
    return bool(re.search(r'\w\w://|\w\w:.*@|\?.*=', source)) and not os.path.exists(source)


def source_name(source: str | int) -> str:
    """What to call a source in results and messages.

    An address keeps only its host, since cameras take a password in any other part of it.
    """
    if (source := str(source)).isdecimal():
        return f'camera {source}'
    if not is_address(source):
        return 'stdin' if source == '-' else source
    scheme, has_scheme, rest = source.partition('://')
    if not (has_scheme and scheme.isalnum()):
        return 'the address'
    # With an @ after a slash, the host cannot be told from a piece of a password.
    host = re.fullmatch(r'(?:[^/?#]*@)?([\w.:\[\]-]+)(?:[/?#][^@]*)?', rest)
    return f'{scheme}://{host[1] if host else ""}'


def _is_file(source: str) -> bool:
    """Whether it is a recording, which waits for its reader."""
    if source == '-':
        return stat.S_ISREG(os.fstat(0).st_mode)
    return not source.isdecimal() and os.path.isfile(source.removeprefix('file:'))


class LiveFrames:
    """Yields each H×W×3 RGB picture with its time in seconds, and never falls behind.

    A thread reads the source. When frames wait for longer than they would take to play, the oldest
    are dropped. A file loses none.

    Args:
        source: A camera's number, ``-`` for standard input, or whatever FFmpeg opens.
        rate: The most frames a second to yield.
        fps: The rate of a stream whose timestamps are missing or wrong.

    Attributes:
        dropped: How many frames at that rate were lost so far.
    """

    def __init__(self, source: str | int, rate: float, fps: float | None = None) -> None:
        self._source, self._rate, self._fps = str(source), rate, fps
        self._waiting: queue.Queue[tuple[np.ndarray, float]] = queue.Queue(
            math.ceil(_BACKLOG * rate)
        )
        self._stopped = self._is_starved = False
        self._error: Exception | None = None
        self.dropped = 0

    def stop(self) -> None:
        """End the iteration. A signal handler or another thread may call it."""
        self._stopped = True

    def __iter__(self) -> Iterator[tuple[np.ndarray, float]]:
        # macOS asks for permission to use the camera only if the main thread opens it.
        if self._source.isdecimal():
            frames = _camera(cv2.VideoCapture(int(self._source)), self._source)
        else:
            frames = _stream(self._source, self._fps)
        reader = threading.Thread(target=self._read, args=(frames,), daemon=True)
        reader.start()
        try:
            while not self._stopped and (reader.is_alive() or not self._waiting.empty()):
                self._is_starved = self._waiting.empty()
                try:
                    frame = self._waiting.get(timeout=_POLL)
                except queue.Empty:
                    continue
                self._is_starved = False
                yield frame
        finally:
            interrupted, self._stopped = self._stopped, True
            reader.join(timeout=1)
        if self._error and not interrupted:
            raise self._error

    def _read(self, frames: Iterator[LazyFrame]) -> None:
        started, last_tick = math.inf if _is_file(self._source) else -math.inf, -1
        try:
            for seconds, picture in frames:
                if self._stopped:
                    break
                if self._is_starved or last_tick < 0:
                    # Waiting on an empty queue means that the source is late, so the clock shifts.
                    started = max(started, time.monotonic() - seconds)
                if (tick := tick_at(seconds, self._rate)) > last_tick:
                    last_tick = tick
                    self._offer((picture(), seconds), due=started + seconds)
        except Exception as error:
            self._error = error

    def _offer(self, frame: tuple[np.ndarray, float], due: float) -> None:
        while not self._stopped:
            with suppress(queue.Full):
                self._waiting.put(frame, timeout=min(max(due - time.monotonic(), 0), _POLL))
                return
            if time.monotonic() >= due:
                with suppress(queue.Empty):
                    self._waiting.get_nowait()
                    self.dropped += 1


def _camera(camera: cv2.VideoCapture, number: str) -> Iterator[LazyFrame]:
    first = None
    try:
        while (shot := camera.read())[0]:
            now = time.monotonic()
            first = now if first is None else first
            yield now - first, partial(cv2.cvtColor, shot[1], cv2.COLOR_BGR2RGB)
    finally:
        camera.release()
    fault = 'gives no picture' if first is None else 'has stopped'
    raise InputError(
        f'Camera {number} {fault}. Check that it is plugged in, that this program may use it, '
        'and that no other is using it.'
    )


def _stream(source: str, fps: float | None) -> Iterator[LazyFrame]:
    name, reformatter = source_name(source), VideoReformatter()
    options = {
        'max_pixels': str(MAX_FRAME_SIDE**2),
        # FFmpeg would study the first five seconds before it gave a frame.
        'analyzeduration': '500000',
        'fpsprobesize': '0',
        # UDP seldom passes a router, and the timeout would end the wait before FFmpeg tried TCP.
        'rtsp_flags': 'prefer_tcp',
    }
    address, timeout = ('pipe:0', None) if source == '-' else (source, _SILENCE)
    seconds: float | None = None
    try:
        with av.open(address, 'r', options=options, timeout=timeout, **ANY_METADATA) as container:
            video = container.streams.best('video')
            # FFmpeg would also play a text file.
            if not isinstance(video, av.VideoStream) or container.format.name == 'tty':
                raise _no_video(name)
            frames = _frames(container, video)
            by_arrival = container.format.name in _BARE_PICTURES and not (fps or _is_file(source))
            timed = _by_arrival(frames, name) if by_arrival else _by_stamps(frames, video, fps)
            for seconds, frame in timed:
                size = round(frame.width * (video.sample_aspect_ratio or 1)), frame.height
                yield (
                    seconds,
                    partial(upright_picture, frame, size, display_turn(frame), reformatter),
                )
    except av.FFmpegError as error:
        reason = f'nothing came for {_SILENCE:g} s' if isinstance(error, av.ExitError) else ''
        fault = 'cannot be read' if seconds is None else f'broke off after {seconds:.1f} s'
        # FFmpeg's own error holds the whole address.
        raise InputError(
            f'{name}: the stream {fault} ({reason or error.strerror}). Check its sender.'
        ) from None
    if seconds is None:
        raise _no_video(name)


def _by_stamps(
    frames: Iterator[av.VideoFrame], video: av.VideoStream, fps: float | None
) -> Iterator[tuple[float, av.VideoFrame]]:
    """Each frame with its seconds since the first: at the rate ``fps``, or else by its stamp."""
    seconds = 0.0
    stamp: float | None = None
    for number, frame in enumerate(frames):
        step = 0.0 if frame.time is None or stamp is None else frame.time - stamp
        if fps or not 0 < step < _LONGEST_STEP:
            step = 1 / float(fps or video.guessed_rate or 25)
        seconds, stamp = seconds + step if number else 0.0, frame.time
        yield seconds, frame


def _by_arrival(
    frames: Iterator[av.VideoFrame], name: str
) -> Iterator[tuple[float, av.VideoFrame]]:
    count, first, seconds = 0, 0.0, 0.0
    for count, frame in enumerate(frames, 1):
        first = time.monotonic() if count == 1 else first
        seconds = time.monotonic() - first
        # A network may hold back a second's frames, and then give them at once.
        if count > _FASTEST_CAMERA * (seconds + 1):
            break
        yield seconds, frame
    if count > _FASTEST_CAMERA * seconds + 1:
        raise InputError(
            f'{name}: its pictures have no times, and come faster than a camera takes them. Give '
            'their rate with --fps.'
        )


def _no_video(name: str) -> InputError:
    return InputError(
        f'{name}: no video came. Send a format that can be streamed, such as MPEG-TS or Matroska.'
    )


def _frames(
    container: av.container.InputContainer, video: av.stream.Stream
) -> Iterator[av.VideoFrame]:
    """A stream may be joined between keyframes and may lose packets, so damage is passed over."""
    for packet in container.demux(video):
        with suppress(av.InvalidDataError):
            yield from packet.decode()  # type: ignore[misc]
