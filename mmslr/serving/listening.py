"""The socket, and uvicorn on it."""

import asyncio
import logging
import socket
import ssl

import uvicorn
from starlette.types import ASGIApp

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


def check_certificate(certificate: str | None, key: str | None) -> None:
    if key and not certificate:
        raise InputError('A --key belongs to a --certificate. Name that too.')
    try:
        if certificate:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key)
    except OSError as error:
        raise InputError(
            f'{certificate}: not a PEM certificate with its key ({error.strerror}). Check '
            '--certificate and --key.'
        ) from error


def address_of(listener: socket.socket, is_secure: bool = False) -> str:
    """What to open in a browser."""
    host, port = listener.getsockname()[:2]
    if host in ('0.0.0.0', '::'):
        host = socket.gethostname()
    return f'{"https" if is_secure else "http"}://{f"[{host}]" if ":" in host else host}:{port}/'


def make_server(
    app: ASGIApp, limits: Limits, certificate: str | None = None, key: str | None = None
) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        # A log of requests would hold tokens and glosses.
        log_level='warning',
        proxy_headers=False,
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
