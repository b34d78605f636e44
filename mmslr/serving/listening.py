"""The socket, and uvicorn on it."""

import asyncio
import logging
import socket
from pathlib import Path
from typing import Any

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.h11_impl import H11Protocol

from mmslr.safety import InputError
from mmslr.serving.limits import Limits

_MOST_CONNECTIONS = 256
_SECONDS_TO_STOP = 5


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ':' in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except (OSError, OverflowError, TypeError) as error:
        raise InputError(
            f'Cannot listen on {host}, port {port} ({error}). Choose another --port or --host.'
        ) from error


class _Connection(H11Protocol):
    """Drops a client that sends no whole request, or reads no reply. uvicorn would wait forever."""

    idle_seconds: float

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._busy_at = self.loop.time()
        self._watch()
        # In a crowd, whoever has been silent for longest makes room at once.
        silent = [one for one in self.connections if isinstance(one, _Connection) and one._is_idle]
        if len(silent) > _MOST_CONNECTIONS // 2:
            min(silent, key=lambda one: one._busy_at)._drop()

    def on_response_complete(self) -> None:
        self._busy_at = self.loop.time()
        super().on_response_complete()

    @property
    def _is_idle(self) -> bool:
        return self.cycle is None or self.cycle.response_complete or self.flow.write_paused

    def _watch(self) -> None:
        # A connection that became a WebSocket has left this set, and has its own limit.
        if self not in self.connections:
            return
        if not self._is_idle:
            self._busy_at = self.loop.time()
        if self.loop.time() - self._busy_at >= self.idle_seconds:
            self._drop()
        else:
            self.loop.call_later(self.idle_seconds / 10, self._watch)

    def _drop(self) -> None:
        self.connections.discard(self)
        self.transport.abort()


def make_server(
    app: ASGIApp, limits: Limits, certificate: str | Path | None = None, key: str | None = None
) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        # A log of requests would hold tokens and glosses.
        log_level='warning',
        proxy_headers=False,
        http=type('Connection', (_Connection,), {'idle_seconds': limits.idle_seconds}),
        limit_concurrency=_MOST_CONNECTIONS + limits.sessions,
        # With room to spare, so that a frame which is merely too large gets an explanation.
        ws_max_size=2 * limits.frame_bytes,
        ws_per_message_deflate=False,
        timeout_graceful_shutdown=_SECONDS_TO_STOP,
        ssl_certfile=certificate,
        ssl_keyfile=key,
    )
    logging.getLogger('uvicorn.error').addFilter(_is_no_cancellation)
    return uvicorn.Server(config)


def _is_no_cancellation(record: logging.LogRecord) -> bool:
    """Stopping the server in the middle of a request is no fault, and needs no traceback."""
    return not (record.exc_info and record.exc_info[0] is asyncio.CancelledError)
