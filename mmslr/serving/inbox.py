"""What a live client sends."""

import io
import json
import struct
from contextlib import suppress
from typing import NamedTuple

import anyio
import numpy as np
from PIL import Image
from starlette.websockets import WebSocket, WebSocketDisconnect

from mmslr.safety import InputError
from mmslr.serving.limits import Limits, Refusal, refuse_above

_TIME = struct.Struct('<d')
# Seconds since 1970 fit. Milliseconds, the usual mistake, do not.
_LATEST = 1e10
_FORM = 'A frame is its seconds as a little-endian float64, and then a JPEG, PNG or WebP picture.'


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


class Inbox:
    """Keeps only the newest frame, so that a slow server skips frames and never falls behind."""

    def __init__(self, socket: WebSocket, limits: Limits) -> None:
        self._socket, self._limits = socket, limits
        self._frame: Frame | None = None
        self._last_time, self._is_finished = -1.0, False
        self._fault: Exception | None = None
        self._news = anyio.Event()

    async def fill(self) -> None:
        """Runs beside whoever takes the frames, until the client is done."""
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
