"""Work on uploaded videos: received side by side, and then done one at a time, in a thread."""

import asyncio
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import anyio
from anyio.to_thread import run_sync
from starlette.requests import Request

from mmslr.safety.workers import Stopped, reporting_to, stopping_on
from mmslr.serving.limits import Limits, Places
from mmslr.serving.uploads import check_video, leaving_no_trace, received_file


@dataclass
class Progress:
    """A job's ``stage`` is receiving, waiting or reading. It has read ``done`` of ``seconds``."""

    stage: str = 'receiving'
    done: float = 0.0
    seconds: float | None = None

    def reach(self, position: float) -> None:
        self.done = round(min(max(self.done, position), self.seconds or 0), 2)


class Jobs:
    """The server's running requests.

    Attributes:
        uploads: The places for videos and files.
        errands: The places for small requests, which must not wait behind a video.
        progress: Of each running job to which its client gave a name.
    """

    def __init__(self, limits: Limits) -> None:
        self.uploads = Places(limits.uploads, 'videos')
        self.errands = Places(limits.errands, 'requests')
        self.progress: dict[str, Progress] = {}
        self._limits, self._turn = limits, anyio.Lock()

    async def work_on(
        self,
        request: Request,
        seconds: float,
        job: Callable[[Path], Any],
        saves: bool = False,
        name: str = '',
    ) -> Any:
        """The job stops when its client leaves, unless it ``saves`` something."""

        def privately(step: Callable[..., Any], video: Path, *arguments: Any) -> Any:
            with leaving_no_trace(video), reporting_to(progress.reach):
                return step(video, *arguments)

        with self.uploads.take(), self._listed(name) as progress:
            async with received_file(request, self._limits) as video:
                with nullcontext() if saves else _stopping_if_abandoned(request):
                    progress.stage = 'waiting'
                    progress.seconds = await run_sync(
                        privately, check_video, video, self._limits, seconds
                    )
                    async with self._turn:
                        progress.stage = 'reading'
                        return await run_sync(privately, job, video)

    async def run(self, job: Callable[..., Any], *arguments: Any) -> Any:
        """A small job that needs no turn."""
        with self.errands.take():
            return await run_sync(job, *arguments)

    @contextmanager
    def _listed(self, name: str) -> Iterator[Progress]:
        progress = Progress()
        if name:
            self.progress[name] = progress
        try:
            yield progress
        finally:
            self.progress.pop(name, None)


@contextmanager
def _stopping_if_abandoned(request: Request) -> Iterator[None]:
    """Once the body is read: if the client leaves, work on video stops, and so does any wait."""
    has_left, waiting = threading.Event(), anyio.CancelScope()

    def leave(_: object) -> None:
        has_left.set()
        waiting.cancel()

    # The only message that can follow a body is that the client has gone.
    watcher = asyncio.ensure_future(request.receive())
    watcher.add_done_callback(leave)
    try:
        with stopping_on(has_left), waiting:
            yield
    finally:
        watcher.cancel()
    if waiting.cancelled_caught:
        raise Stopped
