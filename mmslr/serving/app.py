"""The server's routes, and its replies to errors."""

import mimetypes
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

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
from mmslr.serving.access import CERTIFICATE_ROUTE, Access, Guard
from mmslr.serving.exports import MEDIA_TYPES, Format, export_record
from mmslr.serving.jobs import Jobs
from mmslr.serving.limits import Limits, Places, Refusal, status_of
from mmslr.serving.live import Captioner, refuse, run_session
from mmslr.serving.served import Served
from mmslr.serving.sign_routes import SignRoutes
from mmslr.serving.teacher import Teacher
from mmslr.serving.uploads import clock_span, read_json

_PAGE = Path(__file__).with_name('page')
# Windows' registry may call scripts plain text, which a browser refuses to run as modules.
mimetypes.add_type('text/javascript', '.js')


class _Options(BaseModel, extra='forbid'):
    """A misspelled option is refused, and not silently ignored."""

    token: str = Field('', exclude=True)
    min_confidence: float = Field(0.0, ge=0, le=1)
    sensitivity: float = Field(0.5, ge=0, le=1)


class FileOptions(_Options):
    spot: bool | None = None
    top_k: int = Field(5, ge=1)
    job: str = Field('', max_length=64, exclude=True)


class LiveOptions(_Options):
    skeleton: bool = False
    takes: bool = False


def create_app(
    served: Served, teacher: Teacher | None, access: Access, limits: Limits, root: bytes = b''
) -> FastAPI:
    """``root`` is the certificate that a phone must trust, if the server made its own."""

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
    started = time.time()
    jobs, sessions = Jobs(limits), Places(limits.sessions, 'cameras')

    @app.get('/', include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(_PAGE / 'index.html')

    @app.get('/health')
    async def health() -> dict[str, Any]:
        return served.describe() | {
            'teaching': teacher is not None,
            'version': __version__,
            'started': started,
            'in_use': {'uploads': jobs.uploads.taken, 'sessions': sessions.taken},
            'limits': asdict(limits),
        }

    @app.post('/recognize')
    async def recognize(request: Request, options: Annotated[FileOptions, Query()]) -> Any:
        """The body is a video's bytes. The reply is one record of `mmslr recognize --json`.

        Its times count from the video's start. The header X-Video-Span has the start and the end
        on the file's own clock, which some players keep.
        """
        model = served.required_model()
        if options.spot:
            model.check_spotting()

        def job(video: Path) -> Response:
            record = served.recognize(video, **options.model_dump())
            return JSONResponse(record, headers={'X-Video-Span': str(clock_span(video))})

        return await jobs.work_on(request, limits.video_seconds, job, name=options.job)

    @app.get('/progress')
    async def progress(job: str) -> dict[str, Any]:
        """How far the /recognize with this `job` has come."""
        if job not in jobs.progress:
            raise Refusal(404, 'No job of that name is running.')
        return asdict(jobs.progress[job])

    @app.websocket('/live')
    async def live(socket: WebSocket, options: Annotated[LiveOptions, Query()]) -> None:
        captioner = Captioner(served, limits, **options.model_dump())
        await run_session(socket, captioner, sessions, limits)

    @app.post('/export')
    async def export(request: Request, format: Format) -> Response:
        """The body is a record from /recognize. The reply is an ELAN or subtitle file."""
        with jobs.errands.take():
            content = await run_sync(export_record, await read_json(request, limits), format)
        return Response(content, media_type=MEDIA_TYPES[format])

    if root:

        @app.get(CERTIFICATE_ROUTE, include_in_schema=False)
        async def certificate() -> Response:
            return Response(root, media_type='application/x-x509-ca-cert')

    if served.signs:
        app.include_router(SignRoutes(served, teacher, jobs, limits).router)
    app.mount('/page', StaticFiles(directory=_PAGE))
    _add_error_handlers(app, limits)
    app.add_middleware(Guard, access=access)
    # Outermost, so that an allowed site's page can read the guard's refusals too.
    app.add_middleware(
        CORSMiddleware,
        allow_origins=list(access.origins),
        allow_methods=['*'],
        allow_headers=['*'],
        expose_headers=['Retry-After', 'X-Video-Span'],
    )
    return app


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
