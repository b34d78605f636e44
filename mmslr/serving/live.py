"""The WebSocket ``/live``: frames in, glosses out."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import anyio
from anyio.to_thread import run_sync
from starlette.websockets import WebSocket, WebSocketDisconnect

from mmslr.safety import InputError
from mmslr.serving.captioning import Captioner, Message
from mmslr.serving.inbox import Inbox
from mmslr.serving.limits import Limits, Places, status_of

_CLOSE_CODES = {413: 1009, 503: 1013}  # "too big" and "try again later"
_POLICY_VIOLATION = 1008
# A client that reads nothing for long is as good as gone.
_GONE = (WebSocketDisconnect, TimeoutError)


async def run_session(
    socket: WebSocket, captioner: Captioner, places: Places, limits: Limits
) -> None:
    async def answer(work: Callable[..., list[Message]], *arguments: Any) -> None:
        for message in await run_sync(work, *arguments):
            with anyio.fail_after(limits.idle_seconds):
                await socket.send_json(message)

    await socket.accept()
    inbox = Inbox(socket, limits)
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
    """In a message, since a browser tells a page nothing about a refused handshake."""
    status = status_of(error)
    with suppress(*_GONE), anyio.fail_after(limits.idle_seconds):
        await socket.send_json({'type': 'error', 'status': status, 'error': str(error)})
        await socket.close(_CLOSE_CODES.get(status, _POLICY_VIOLATION))
