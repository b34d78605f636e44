"""The job that makes one clip's new views, with its preview and the corpus's quality table."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from mmslr.body.kept import KeptMotion
from mmslr.body.motion import RecoveredClip
from mmslr.media.footage import Footage
from mmslr.pose.components import Component, decisive_settings
from mmslr.pose.quality import Quality
from mmslr.safety import InputError, atomic_path, replacing
from mmslr.structures import FRONT, Clip
from mmslr.structures.tables import write_table
from mmslr.synthesis.jobs import Job, Receipt, Result, picture_settings
from mmslr.synthesis.look import observe_look
from mmslr.synthesis.plan import view_clip

_MOMENTS, _TILE, _HEADER = 8, 256, 28

_PREVIEW, _MOTION = 'preview.png', 'motion.npz'


@dataclass(frozen=True)
class ViewJob(Job):
    """With ``keep_poor``, a poor fit is flagged. Without it, the clip gets no views."""

    views: Sequence[str]
    keep_poor: bool
    preview: bool

    @property
    def receipt(self) -> Receipt:
        return self._receipt('views.json', self.pipeline.picture_components)

    @property
    def _motion_receipt(self) -> Receipt:
        return self._receipt('motion.json', self.pipeline.motion_components)

    def _receipt(self, name: str, components: Mapping[str, Component]) -> Receipt:
        clip = self.clip
        assert clip.video is not None
        settings = [decisive_settings(components), clip.start, clip.end, *picture_settings(clip)]
        inputs = [clip.video, *self.pipeline.recover.inputs(clip)]
        return Receipt(self.folder / name, inputs, settings)

    def fault(self, result: Result) -> str:
        return result.get('error') or self.pipeline.limits.fault(Quality(**result['quality']))

    def status(self, result: Result) -> str:
        if 'error' in result:
            return 'unreadable'
        # With nobody found, a view would show an idle figure under the clip's label.
        keep = self.keep_poor and result['quality']['body'] > 0
        return ('flagged' if keep else 'left out') if self.fault(result) else 'ok'

    def has_views(self, result: Result) -> bool:
        return self.status(result) in ('ok', 'flagged')

    def remark(self, result: Result) -> str:
        return f'{self.status(result)}: {fault}' if (fault := self.fault(result)) else ''

    def files(self, views: Sequence[str]) -> list[str]:
        return [name for view in views for name in self.pipeline.files(view)]

    def wanted_files(self, result: Result) -> list[str]:
        if not self.has_views(result):
            return []
        motion = [_MOTION] if result.get('kept') else []
        return self.files(self.views) + motion + [_PREVIEW] * self.preview

    def work(self, earlier: Result | None) -> Result:
        missing = [
            view
            for view in self.views
            if not all(self.is_intact(earlier, name) for name in self.pipeline.files(view))
        ]
        lost_motion = earlier and earlier.get('kept') and not self.is_intact(earlier, _MOTION)
        if earlier and not missing and not lost_motion:
            result = dict(earlier)
        else:
            with self._recovering() as recovered:
                result = {
                    # A clip keeps the verdict that its finished views were made under.
                    'quality': earlier['quality'] if earlier else asdict(Quality.of(recovered)),
                    'kept': recovered.motion.look is not None,
                    'pixel_aspect': self.pipeline.render.pixel_aspect(recovered.footage),
                }
                if missing and self.has_views(result):
                    with self.replacing(self.files(missing)):
                        self.pipeline.write_views(recovered, missing, self.folder)
        if _PREVIEW in self.wanted_files(result):
            views = {row.view: Footage.of(row) for row in self.rows(result) if row.view != FRONT}
            with self.replacing([_PREVIEW]):
                _write_preview(self.folder / _PREVIEW, {'Source': Footage.of(self.clip), **views})
        return result

    @contextmanager
    def _recovering(self) -> Iterator[RecoveredClip]:
        """Load the saved motion if it is still valid. Otherwise fit the clip, and save the fit."""
        path, receipt = self.folder / _MOTION, self._motion_receipt
        kept = None
        if receipt.read() is not None:
            with suppress(InputError):
                kept = KeptMotion.read(path)
        if kept:
            yield RecoveredClip(Footage.of(self.clip), kept.landmarks, kept.motion())
            return
        fingerprint = receipt.fingerprint()
        with self.pipeline.recovering(self.clip) as (footage, landmarks, motion):
            if motion.state is not None and motion.found.any():
                look = observe_look(RecoveredClip(footage, landmarks, motion))
                KeptMotion(motion.state, landmarks, look, footage.fps).write(path)
                receipt.write(fingerprint, {})
                motion = replace(motion, look=look)
            yield RecoveredClip(footage, landmarks, motion)

    def rows(self, result: Result) -> list[Clip]:
        if not self.has_views(result):
            return []
        clip = replace(
            self.clip,
            extra={**self.clip.extra, 'fit': self.status(result)},
            motion_file=self.folder / _MOTION if result.get('kept') else None,
        )
        rows = []
        for view in self.views:
            row = view_clip(clip, view, *(self.folder / name for name in self.files([view])))
            rows.append(replace(row, pixel_aspect=result.get('pixel_aspect')))
        return rows


def _write_preview(path: Path, columns: Mapping[str, Footage]) -> None:
    """A contact sheet: a column for the source and each view, and a row for each sampled frame."""
    moments = next(iter(columns.values())).spread(_MOMENTS)
    sheet = Image.new('RGB', (_TILE * len(columns), _HEADER + _TILE * len(moments)), 'white')
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(16)
    for column, (name, footage) in enumerate(columns.items()):
        left = column * _TILE
        draw.text((left + _TILE / 2, _HEADER / 2), name, 'black', font, anchor='mm')
        for row, picture in enumerate(footage.frames(moments)):
            tile = ImageOps.pad(Image.fromarray(np.ascontiguousarray(picture)), (_TILE, _TILE))
            sheet.paste(tile, (left, _HEADER + row * _TILE))
    for row, frame in enumerate(moments):
        corner = (4, _HEADER + row * _TILE + 2)
        draw.text(corner, str(frame), 'white', font, stroke_width=2, stroke_fill='black')
    with atomic_path(path) as partial:
        sheet.save(partial)


def write_quality(path: Path, done: Sequence[tuple[ViewJob, Result]]) -> None:
    figures = [field.name for field in fields(Quality)]
    rows = []
    for job, result in done:
        values = [result.get('quality', {}).get(name) for name in figures]
        cells = ['' if value is None else str(value) for value in values]
        rows.append([job.clip.id, job.clip.split, job.status(result), *cells, job.fault(result)])
    with replacing(path):
        write_table(path, ['id', 'split', 'fit', *figures, 'cause'], rows)
