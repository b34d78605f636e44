"""One clip's new views."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path

from mmslr.media import open_frames
from mmslr.media.footage import Footage
from mmslr.pose.quality import Quality
from mmslr.structures import FRONT, Clip
from mmslr.structures.tables import write_table
from mmslr.synthesis.batch.jobs import Job, Result
from mmslr.synthesis.batch.plan import view_clip
from mmslr.synthesis.batch.receipts import Receipt
from mmslr.synthesis.pipeline import decisive_settings
from mmslr.synthesis.views.preview import write_preview

_PREVIEW = 'preview.png'


@dataclass(frozen=True)
class ViewJob(Job):
    """With ``keep_poor``, a poor fit is flagged. Without it, the clip gets no views."""

    views: Sequence[str]
    keep_poor: bool
    preview: bool

    @property
    def receipt(self) -> Receipt:
        clip = self.clip
        assert clip.video is not None
        settings = [
            decisive_settings(self.pipeline.picture_components),
            clip.start,
            clip.end,
            clip.box,
            clip.fps,
        ]
        inputs = [clip.video, *self.pipeline.recover.inputs(clip)]
        return Receipt(self.folder / 'views.json', inputs, settings)

    def fault(self, result: Result) -> str:
        return result.get('error') or self.pipeline.limits.fault(Quality(**result['quality']))

    def status(self, result: Result) -> str:
        if 'error' in result:
            return 'unreadable'
        # A video that is named by itself has no benchmark to stay in, if it shows nobody.
        keep = self.keep_poor and (FRONT not in self.views or result['quality']['body'] > 0)
        return ('flagged' if keep else 'left out') if self.fault(result) else 'ok'

    def has_views(self, result: Result) -> bool:
        return self.status(result) in ('ok', 'flagged')

    def remark(self, result: Result) -> str:
        return f'{self.status(result)}: {fault}' if (fault := self.fault(result)) else ''

    def wanted_files(self, result: Result) -> list[str]:
        videos = [name for view in self.views for name in self.pipeline.files(view)]
        return videos + [_PREVIEW] * self.preview if self.has_views(result) else []

    def work(self, earlier: Result | None) -> Result:
        missing = [
            view
            for view in self.views
            if not all(self.is_intact(earlier, name) for name in self.pipeline.files(view))
        ]
        if earlier and not missing:
            result = dict(earlier)
        else:
            with self.pipeline.recovering(self.clip) as recovered:
                result = {'quality': asdict(Quality.of(recovered))}
                if self.has_views(result):
                    self.pipeline.write_views(recovered, missing, self.folder)
        if _PREVIEW in self.wanted_files(result):
            videos = {v: self.folder / self.pipeline.files(v)[0] for v in self.views if v != FRONT}
            columns = {view: Footage(open_frames(path)) for view, path in videos.items()}
            write_preview(self.folder / _PREVIEW, {'Source': Footage.of(self.clip), **columns})
        return result

    def rows(self, result: Result) -> list[Clip]:
        if not self.has_views(result):
            return []
        clip = replace(self.clip, extra={**self.clip.extra, 'fit': self.status(result)})
        return [
            view_clip(clip, view, *(self.folder / name for name in self.pipeline.files(view)))
            for view in self.views
        ]


def write_quality(path: Path, done: Sequence[tuple[ViewJob, Result]]) -> None:
    figures = [field.name for field in fields(Quality)]
    rows = []
    for job, result in done:
        values = [result.get('quality', {}).get(name) for name in figures]
        cells = ['' if value is None else str(value) for value in values]
        rows.append([job.clip.id, job.clip.split, job.status(result), *cells, job.fault(result)])
    write_table(path, ['id', 'split', 'fit', *figures, 'cause'], rows)
