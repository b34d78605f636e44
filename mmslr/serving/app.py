"""The server's routes, and its replies to errors."""

import mimetypes
from collections.abc import Callable, Mapping
from contextlib import nullcontext, suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import anyio
from anyio.to_thread import run_sync
from fastapi import Depends, FastAPI, Query, Request, Response, WebSocket
from fastapi.exceptions import RequestValidationError, WebSocketRequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, Field, ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import JSONResponse

from mmslr import __version__
from mmslr.safety import InputError
from mmslr.safety.workers import Stopped
from mmslr.serving.access import Access, Guard
from mmslr.serving.exports import MEDIA_TYPES, Format, checked_gloss, export_record
from mmslr.serving.limits import Limits, Places, Refusal, refuse_above, status_of
from mmslr.serving.live import Captioner, refuse, run_session
from mmslr.serving.served import Served
from mmslr.serving.uploads import (
    check_video,
    leaving_no_trace,
    read_body,
    received_video,
    stopping_if_abandoned,
)

if TYPE_CHECKING:
    from mmslr.serving.served import Teacher

_PAGE = Path(__file__).with_name('page')
# Windows' registry may call scripts plain text, which a browser refuses to run as modules.
mimetypes.add_type('text/javascript', '.js')


class _Options(BaseModel, extra='forbid'):
    """A misspelled option is refused, where it would otherwise be passed over in silence."""

    token: str = Field('', exclude=True)
    min_confidence: float = Field(0.0, ge=0, le=1)
    sensitivity: float = Field(0.5, ge=0, le=1)


class FileOptions(_Options):
    spot: bool | None = None
    top_k: int = Field(5, ge=1)


class LiveOptions(_Options):
    skeleton: bool = False


class _Files:
    """Uploads are received side by side, and then worked on one at a time, in a thread."""

    def __init__(self, limits: Limits) -> None:
        self.places, self.turn = Places(limits.uploads, 'videos'), anyio.Lock()
        self._limits = limits

    async def work_on(
        self, request: Request, seconds: float, job: Callable[[Path], Any], saves: bool = False
    ) -> Any:
        """The job stops when its client leaves, unless it ``saves`` something."""

        def privately(step: Callable[..., Any], video: Path, *arguments: Any) -> Any:
            with leaving_no_trace(video):
                return step(video, *arguments)

        with self.places.take():
            async with received_video(request, self._limits) as video:
                with nullcontext() if saves else stopping_if_abandoned(request):
                    await run_sync(privately, check_video, video, self._limits, seconds)
                    async with self.turn:
                        return await run_sync(privately, job, video)


def create_app(
    served: Served, teacher: 'Teacher | None', access: Access, limits: Limits
) -> FastAPI:
    def follow_the_file() -> None:
        # A file that is half copied is read at a later request.
        with suppress(InputError, OSError):
            if teacher:
                teacher.refresh()

    app = FastAPI(
        title='mmslr',
        version=__version__,
        # FastAPI's own pages of documentation load their scripts from the internet.
        docs_url=None,
        redoc_url=None,
        dependencies=[Depends(follow_the_file)] if teacher else [],
    )
    files, sessions = _Files(limits), Places(limits.sessions, 'cameras')

    @app.get('/', include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(_PAGE / 'index.html')

    @app.get('/health')
    async def health() -> dict[str, Any]:
        return served.describe() | {
            'teaching': teacher is not None,
            'version': __version__,
            'in_use': {'uploads': files.places.taken, 'sessions': sessions.taken},
            'limits': asdict(limits),
        }

    @app.post('/recognize')
    async def recognize(request: Request, options: Annotated[FileOptions, Query()]) -> Any:
        """The body is a video's bytes. The reply is one record of `mmslr recognize --json`."""
        model = served.required_model()
        if options.spot:
            model.check_spotting()
        job = partial(served.recognize, **options.model_dump())
        return await files.work_on(request, limits.video_seconds, job)

    @app.websocket('/live')
    async def live(socket: WebSocket, options: Annotated[LiveOptions, Query()]) -> None:
        captioner = Captioner(served, limits, **options.model_dump())
        await run_session(socket, captioner, sessions, limits)

    @app.post('/export')
    async def export(request: Request, format: Format) -> Response:
        """The body is a record from /recognize. The reply is an ELAN or subtitle file."""
        with files.places.take():
            pieces = [piece async for piece in read_body(request, limits.record_bytes, limits)]
            content = await run_sync(export_record, b''.join(pieces), format)
        return Response(content, media_type=MEDIA_TYPES[format])

    if teacher:
        _add_teaching(app, teacher, files, limits)
    app.mount('/page', StaticFiles(directory=_PAGE))
    _add_error_handlers(app, limits)
    app.add_middleware(
        CORSMiddleware, allow_origins=list(access.origins), allow_methods=['*'], allow_headers=['*']
    )
    app.add_middleware(Guard, access=access)
    return app


def _add_teaching(app: FastAPI, teacher: 'Teacher', files: _Files, limits: Limits) -> None:
    @app.get('/signs')
    async def signs() -> dict[str, Any]:
        """The taught signs, and how many examples each has."""
        counts = sorted(teacher.counts.items())
        return {'signs': [{'gloss': gloss, 'examples': count} for gloss, count in counts]}

    @app.post('/signs')
    async def teach(request: Request, gloss: str) -> dict[str, Any]:
        """The body is a video that shows the sign once."""
        gloss = checked_gloss(gloss)
        refuse_above(len(gloss), limits.gloss_characters, 'characters in a gloss')
        if teacher.counts.total() >= limits.examples:
            raise Refusal(409, f'The limit is {limits.examples:,} examples. Remove some signs.')
        job = partial(teacher.add, gloss)
        await files.work_on(request, limits.example_seconds, job, saves=True)
        return await signs()

    @app.delete('/signs')
    async def forget(gloss: str) -> dict[str, Any]:
        """Removes a sign with all its examples."""
        with files.places.take():
            async with files.turn:
                await run_sync(teacher.remove, checked_gloss(gloss))
        return await signs()


def _add_error_handlers(app: FastAPI, limits: Limits) -> None:
    """Answer every error as ``{"error": MESSAGE}``, with a status."""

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

    @app.exception_handler(Stopped)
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
