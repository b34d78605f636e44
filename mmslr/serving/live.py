"""The WebSocket ``/live``: frames in; glosses and takes out."""

import io
import json
import struct
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import anyio
import numpy as np
from anyio.to_thread import run_sync
from PIL import Image
from starlette.websockets import WebSocket, WebSocketDisconnect

from mmslr.recognition.live import GlossStream, Update
from mmslr.recognition.takes import TakeCutter
from mmslr.safety import InputError
from mmslr.serving.limits import Limits, Places, Refusal, refuse_above, status_of
from mmslr.serving.served import Served
from mmslr.structures import Layout
from mmslr.structures.layouts import SHOULDERS, WHOLEBODY_JOINTS, find_skeleton

_TIME = struct.Struct('<d')
# Seconds since 1970 fit. Milliseconds, the usual mistake, do not.
_LATEST = 1e10
_FORM = 'A frame is its seconds as a little-endian float64, and then a JPEG, PNG or WebP picture.'

Message = dict[str, Any]

_PARTS = dict(
    zip(
        ('body', 'left_hand', 'right_hand'),
        find_skeleton(Layout('wholebody', WHOLEBODY_JOINTS, 'xyc')).parts,
        strict=True,
    )
)
_BONES = {name: np.take(part.joints, part.bones).tolist() for name, part in _PARTS.items()}
_WATCHED = {
    'signer': SHOULDERS,
    'left_hand': list(_PARTS['left_hand'].joints),
    'right_hand': list(_PARTS['right_hand'].joints),
}
# A point that is guessed to lie beyond the picture's edge has a confidence of 0.25 at most.
_SEEN, _SHARE_SEEN = 0.3, 0.7

_CLOSE_CODES = {413: 1009, 503: 1013}  # "too big" and "try again later"
_POLICY_VIOLATION = 1008
# A client that stops reading counts as disconnected.
_GONE = (WebSocketDisconnect, TimeoutError)


class Frame(NamedTuple):
    time: float
    encoded: bytes

    def decode(self, most_side: int) -> np.ndarray:
        """H×W×3 RGB. Its size is checked before its pixels are made."""
        try:
            with Image.open(io.BytesIO(self.encoded), formats=('JPEG', 'PNG', 'WEBP')) as image:
                refuse_above(max(image.size), most_side, 'pixels on a side')
                return np.array(image.convert('RGB'))
        except Refusal:
            raise
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
            raise Refusal(415, f'The picture cannot be read. {_FORM}') from error


class _Inbox:
    """Keeps only the newest frame, so that a slow server skips frames and never falls behind."""

    def __init__(self, socket: WebSocket, limits: Limits) -> None:
        self._socket, self._limits = socket, limits
        self._frame: Frame | None = None
        self._last_time, self._is_finished = -1.0, False
        self._fault: Exception | None = None
        self._news = anyio.Event()

    async def fill(self) -> None:
        """Receive frames until the client is done. It runs as a task beside ``take``."""
        try:
            while not self._is_finished:
                await self._receive()
                self._news.set()
        except (InputError, WebSocketDisconnect) as fault:
            self._fault = fault
            self._news.set()

    async def take(self) -> Frame | None:
        """The newest frame, or None after the last."""
        if not (self._frame or self._is_finished or self._fault):
            self._news = anyio.Event()
            with anyio.move_on_after(self._limits.idle_seconds) as waiting:
                await self._news.wait()
            if waiting.cancelled_caught:
                raise Refusal(408, f'No frame came for {self._limits.idle_seconds:g} seconds.')
        if self._fault:
            raise self._fault
        frame, self._frame = self._frame, None
        return frame

    async def _receive(self) -> None:
        message = await self._socket.receive()
        if message['type'] == 'websocket.disconnect':
            raise WebSocketDisconnect(message['code'])
        if (content := message.get('bytes')) is not None:
            self._frame = self._unpack(content)
        elif _is_finish(message['text']):
            self._is_finished = True
        else:
            raise InputError(f'The only text message is {{"type": "finish"}}. {_FORM}')

    def _unpack(self, content: bytes) -> Frame:
        refuse_above(len(content), self._limits.frame_bytes, 'bytes in a frame')
        if len(content) <= _TIME.size or not 0 <= (time := _TIME.unpack_from(content)[0]) < _LATEST:
            raise InputError(f'The frame has no time from 0 to {_LATEST:,.0f}. {_FORM}')
        if time <= self._last_time:
            raise InputError(f'Times must increase, and {time} came after {self._last_time}.')
        self._last_time = time
        return Frame(time, content[_TIME.size :])


def _is_finish(text: str) -> bool:
    with suppress(ValueError, RecursionError):
        return json.loads(text) == {'type': 'finish'}
    return False


class Captioner:
    """Turns one client's frames into the messages that answer them. All of it is CPU work.

    It follows the served model, so a sign that is taught meanwhile is known from the next frame.
    """

    def __init__(
        self, served: Served, limits: Limits, skeleton: bool, takes: bool, **options: Any
    ) -> None:
        self._served, self._limits = served, limits
        self._options, self._skeleton = options, skeleton and served.follows_body
        self._cutter = TakeCutter() if takes and served.follows_body else None
        self._last = Update()

    def start(self) -> list[Message]:
        self._model = self._served.model
        follows_body = self._skeleton or self._cutter is not None
        with self._served.building:
            self._stream = GlossStream(self._model, skeleton=follows_body, **self._options)
        return [self._ready()]

    def see(self, frame: Frame) -> list[Message]:
        """The last of the messages is the frame's one ``update``."""
        messages, earlier = [], Update()
        if self._model is not self._served.model:
            self._model = self._served.model
            with self._served.building:
                earlier = self._stream.change_model(self._model)
            messages.append(self._ready())
        if self._stream.wants(frame.time):
            self._last = self._stream.push(frame.decode(self._limits.frame_side), frame.time)
            messages += self._cut_take(frame.time)
        else:
            self._last = replace(self._last, settled=(), skipped=0)
        update = {
            'type': 'update',
            'time': frame.time,
            'settled': [gloss._asdict() for gloss in (*earlier.settled, *self._last.settled)],
            'tentative': [gloss._asdict() for gloss in self._last.tentative],
            'skipped': int(self._last.skipped),
        }
        if self._skeleton:
            update |= _describe_body(self._last.points)
        if self._cutter:
            update['signer'] = self._cutter.state
        return [*messages, update]

    def _ready(self) -> Message:
        ready = {'type': 'ready', 'rate': self._stream.rate}
        return ready | {'bones': _BONES} if self._skeleton else ready

    def _cut_take(self, time: float) -> list[Message]:
        if self._cutter is None or (body := self._stream.body) is None:
            return []
        if (take := self._cutter.push(body, time)) is None:
            return []
        landmarks = None if take.landmarks is None else as_rows(take.landmarks)
        return [{'type': 'take', 'landmarks': landmarks, 'fault': take.fault}]

    def finish(self) -> list[Message]:
        settled = self._stream.finish().settled
        return [{'type': 'finished', 'settled': [gloss._asdict() for gloss in settled]}]


def as_rows(points: np.ndarray) -> list[Any]:
    """Short numbers for JSON. Points that count in pictures or metres need five digits."""
    return points.astype(float).round(2 if np.abs(points).max() > 100 else 5).tolist()


def _describe_body(points: np.ndarray | None) -> Message:
    if points is None:
        points = np.zeros((WHOLEBODY_JOINTS, 3))
    # JSON has no NaN.
    points = np.nan_to_num(points.astype(float))
    seen = points[:, 2] > _SEEN
    in_view = {name: bool(seen[joints].mean() > _SHARE_SEEN) for name, joints in _WATCHED.items()}
    return {'points': points.round(2).tolist(), 'in_view': in_view}


async def run_session(
    socket: WebSocket, captioner: Captioner, places: Places, limits: Limits
) -> None:
    async def answer(work: Callable[..., list[Message]], *arguments: Any) -> None:
        for message in await run_sync(work, *arguments):
            with anyio.fail_after(limits.idle_seconds):
                await socket.send_json(message)

    await socket.accept()
    inbox = _Inbox(socket, limits)
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(inbox.fill)
        try:
            with suppress(*_GONE), places.take():
                await answer(captioner.start)
                while frame := await inbox.take():
                    await answer(captioner.see, frame)
                await answer(captioner.finish)
                await socket.close()
        except InputError as error:
            await refuse(socket, error, limits)
        tasks.cancel_scope.cancel()


async def refuse(socket: WebSocket, error: InputError, limits: Limits) -> None:
    """Send the error as a message, since a browser hides why a handshake was refused."""
    status = status_of(error)
    with suppress(*_GONE), anyio.fail_after(limits.idle_seconds):
        await socket.send_json({'type': 'error', 'status': status, 'error': str(error)})
        await socket.close(_CLOSE_CODES.get(status, _POLICY_VIOLATION))
