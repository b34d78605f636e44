"""Whatever goes wrong in a request, as ``{"error": MESSAGE}`` with a status."""

from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError, WebSocketRequestValidationError
from pydantic import ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.websockets import WebSocket

from mmslr.safety import InputError
from mmslr.serving.limits import Limits, status_of
from mmslr.serving.live import refuse


def explain_faults(app: FastAPI, limits: Limits) -> None:
    @app.exception_handler(InputError)
    async def refused(_: Request, error: InputError) -> Response:
        status = status_of(error)
        return _reply(status, str(error), {'Retry-After': '2'} if status == 503 else None)

    @app.exception_handler(ValidationError)
    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: Any) -> Response:
        return _reply(422, _first_mistake(error))

    @app.exception_handler(WebSocketRequestValidationError)
    async def invalid_session(socket: WebSocket, error: Any) -> None:
        await socket.accept()
        await refuse(socket, InputError(_first_mistake(error)), limits)

    @app.exception_handler(HTTPException)
    async def unknown(_: Request, error: HTTPException) -> Response:
        return _reply(error.status_code, f'{error.detail}.', error.headers)

    @app.exception_handler(ClientDisconnect)
    async def gone(*_: Any) -> Response:
        return _reply(400, 'The client left.')

    @app.exception_handler(Exception)
    async def failed(*_: Any) -> Response:
        return _reply(500, 'The server failed. Its log says why.')


def _reply(status: int, message: str, headers: Mapping[str, str] | None = None) -> Response:
    return JSONResponse({'error': message}, status, headers)


def _first_mistake(error: Any) -> str:
    mistake = error.errors()[0]
    return f'{".".join(map(str, mistake["loc"])) or "body"}: {mistake["msg"]}.'
