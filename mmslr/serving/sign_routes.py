"""The routes of enrolled signs: seeing, practising and looking them up, and teaching them."""

import tempfile
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from anyio.to_thread import run_sync
from fastapi import APIRouter, Query, Request, Response

from mmslr import apis
from mmslr.recognition.gallery import Example
from mmslr.recognition.signs import NO_RAISED_HAND, EnrolledSigns
from mmslr.recognition.steps.landmarks import as_keypoints
from mmslr.safety import InputError
from mmslr.serving.exports import checked_gloss
from mmslr.serving.jobs import Jobs
from mmslr.serving.limits import Limits, Refusal
from mmslr.serving.live import as_rows
from mmslr.serving.served import Served
from mmslr.serving.teacher import Teacher, find_take
from mmslr.serving.uploads import leaving_no_trace, read_landmarks, received_file
from mmslr.structures.sign_landmarks import RATE

# A sign as a request gives it: a video, or T×49×4 landmarks.
_Take = Path | np.ndarray


class SignRoutes:
    """Each route is a method, whose docstring describes it in ``/openapi.json``."""

    def __init__(self, served: Served, teacher: Teacher | None, jobs: Jobs, limits: Limits) -> None:
        self._served, self._jobs, self._limits = served, jobs, limits
        self.router = router = APIRouter()
        router.get('/takes')(self.takes)
        router.get('/takes/{take_id}')(self.take)
        router.post('/practice')(self.practise)
        router.post('/lookup')(self.look_up)
        self._teaches = teacher is not None
        if teacher:
            self._teacher = teacher
            router.get('/signs')(self.signs)
            router.post('/signs')(self.teach)
            router.patch('/signs')(self.rename)
            router.delete('/signs')(self.forget)
            router.post('/takes')(self.add_take)
            router.delete('/takes/{take_id}')(self.take_back)
            router.post('/undo')(self.undo)
            router.get('/signs/file')(self.download)
            router.post('/signs/file')(self.load)

    @property
    def _signs(self) -> EnrolledSigns:
        assert self._served.signs
        return self._served.signs

    def takes(self) -> dict[str, Any]:
        """Every take with any doubt about it, and the change that /undo would undo."""
        signs = self._signs
        undo = self._teacher.last_change if self._teaches else None
        return {'takes': [_describe(signs, take) for take in signs.examples], 'undo': undo}

    def take(self, take_id: str) -> dict[str, Any]:
        """A take with its landmarks, if it has kept any."""
        signs = self._signs
        take = find_take(signs, take_id)
        landmarks = None if take.keypoints is None else as_rows(take.keypoints)
        return _describe(signs, take) | {'landmarks': landmarks}

    async def practise(
        self, request: Request, gloss: str, sensitivity: Annotated[float, Query(ge=0, le=1)] = 0.5
    ) -> dict[str, Any]:
        """The body is an attempt at the sign. Says whether it matched, or what differed most."""
        self._served.required_model()
        signs = self._signs
        if not signs.examples_of(gloss := signs.spelling(gloss)):
            raise Refusal(404, f'No sign "{gloss}" was taught. Check its spelling.')
        check = partial(signs.check, gloss, sensitivity=sensitivity)
        return asdict(await self._with_take(request, partial(_as_source, check)))

    async def look_up(
        self, request: Request, top_k: Annotated[int, Query(ge=1)] = 5
    ) -> dict[str, Any]:
        """The body is one sign. Gives the likeliest entries, each with its most alike take."""
        self._served.required_model()
        look_up = partial(self._signs.look_up, top_k=top_k)
        entries, none = await self._with_take(request, partial(_as_source, look_up))
        listed = [{'gloss': g, 'confidence': c, 'take': example.id} for g, c, example in entries]
        return {'entries': listed, 'none_of_these': none}

    def signs(self) -> dict[str, Any]:
        """The taught signs, and how many examples each has."""
        counts = sorted(Counter(example.gloss for example in self._signs.examples).items())
        return {'signs': [{'gloss': gloss, 'examples': count} for gloss, count in counts]}

    async def add_take(self, request: Request, gloss: str) -> dict[str, Any]:
        """The body shows the sign once. Gives the new take, and its `number` in the sign."""
        add = partial(self._teacher.add, self._teacher.checked_name(gloss))
        take = await self._with_take(request, add, saves=True)
        signs = self._signs
        described = await run_sync(_describe, signs, find_take(signs, take.id))
        ids = [example.id for example in signs.examples_of(take.gloss)]
        return described | {'number': ids.index(take.id) + 1}

    async def teach(self, request: Request, gloss: str) -> dict[str, Any]:
        """As POST /takes, but it gives the taught signs."""
        await self.add_take(request, gloss)
        return self.signs()

    async def rename(self, gloss: str, to: str) -> dict[str, Any]:
        """Renames a sign. The name of another sign merges the two."""
        name = self._teacher.checked_name(to)
        return await self._edit(self._teacher.rename, checked_gloss(gloss), name)

    async def forget(self, gloss: str) -> dict[str, Any]:
        """Removes a sign with all its takes."""
        return await self._edit(self._teacher.remove, checked_gloss(gloss))

    async def take_back(self, take_id: str) -> dict[str, Any]:
        """Removes one take."""
        return await self._edit(self._teacher.take_back, take_id)

    async def undo(self) -> dict[str, Any]:
        """Undoes the last removal, renaming, merge or load."""
        return await self._edit(self._teacher.undo)

    async def download(self, format: Literal['pth', 'onnx'] = 'pth') -> Response:
        """The taught signs: their own file, or the ONNX file for an app."""
        self._served.required_model()
        path = self._teacher.path
        content = await self._jobs.run(Path.read_bytes if format == 'pth' else _app_file, path)
        name = {'Content-Disposition': f'attachment; filename="signs.{format}"'}
        return Response(content, media_type='application/octet-stream', headers=name)

    async def load(self, request: Request) -> dict[str, Any]:
        """The body is a .pth file of signs. Its takes join those that are here."""
        with self._jobs.uploads.take():
            async with received_file(request, self._limits) as file:
                with leaving_no_trace(file):
                    await run_sync(self._teacher.load, file)
        return self.signs()

    async def _edit(self, change: Callable[..., None], *arguments: str) -> dict[str, Any]:
        await self._jobs.run(change, *arguments)
        return self.signs()

    async def _with_take(
        self, request: Request, job: Callable[[_Take], Any], saves: bool = False
    ) -> Any:
        """The body is a video, or else JSON with the ``landmarks`` of a take."""
        if not request.headers.get('content-type', '').startswith('application/json'):
            return await self._jobs.work_on(request, self._limits.example_seconds, job, saves)
        if not self._signs.encoder.reads_keypoints:
            raise InputError('The encoder of these signs reads pictures. Give it a video instead.')
        with self._jobs.errands.take():
            return await run_sync(job, await read_landmarks(request, self._limits))


def _describe(signs: EnrolledSigns, take: Example) -> dict[str, Any]:
    seconds = None if take.keypoints is None else round(len(take.keypoints) / RATE, 1)
    doubt = signs.doubts[take.id]
    return {'id': take.id, 'gloss': take.gloss, 'seconds': seconds, **doubt._asdict()}


def _as_source(recognize: Callable[..., Any], take: _Take) -> Any:
    if isinstance(take, Path):
        return recognize(take)
    if not take.any():
        raise InputError(NO_RAISED_HAND)
    keypoints = as_keypoints(take)
    return recognize(keypoints.points, layout=str(keypoints.layout), fps=RATE)


def _app_file(signs: Path) -> bytes:
    with tempfile.TemporaryDirectory(prefix='mmslr-') as folder:
        apis.export_onnx(signs, Path(folder, 'app.onnx'), landmarks=True)
        return Path(folder, 'app.onnx').read_bytes()
