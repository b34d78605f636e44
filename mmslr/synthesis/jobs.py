"""Many clips as jobs, of which only the unfinished ones run."""

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mmslr.media.footage import ClipError
from mmslr.pose.components import Component
from mmslr.safety import InputError, replacing, write_json
from mmslr.safety.cache import content_digest, stamp_of
from mmslr.safety.checksums import digest
from mmslr.safety.notices import some, tell, tracked
from mmslr.safety.workers import Shard, run_jobs
from mmslr.structures import Clip
from mmslr.structures.manifest import relative_path
from mmslr.synthesis.pipeline import Pipeline

Result = dict[str, Any]


@dataclass(frozen=True)
class Receipt:
    """The record of a finished clip, valid only while its inputs and settings are unchanged.

    ``inputs`` are files or folders of files. ``settings`` is anything that JSON can hold.
    """

    path: Path
    inputs: Sequence[Path]
    settings: Any

    def read(self) -> dict[str, Any] | None:
        """The result, unless there is none or it is out of date.

        Inputs that were only moved or copied are told from changed ones by their content.
        """
        try:
            stored = json.loads(self.path.read_bytes())
            stamp = stamp_of(self.inputs)
            same = stored['settings'] == digest(self.settings) and (
                stored['stamp'] == digest(stamp) or stored['content'] == content_digest(stamp)
            )
            return dict(stored['result']) if same else None
        except (OSError, ValueError, KeyError, TypeError):
            return None

    def fingerprint(self) -> dict[str, str]:
        """Take this before the work, so that a change during it is noticed too."""
        stamp = stamp_of(self.inputs)
        digests = {'settings': digest(self.settings), 'stamp': digest(stamp)}
        return {**digests, 'content': content_digest(stamp)}

    def write(self, fingerprint: Mapping[str, str], result: Mapping[str, Any]) -> None:
        write_json(self.path, {**fingerprint, 'source': self._source, 'result': result})

    @property
    def _source(self) -> str:
        return relative_path(self.inputs[0], self.path.parent)

    def other_source(self) -> str | None:
        """The file that it was written for, if that has both another path and other content."""
        try:
            stored = json.loads(self.path.read_bytes())
            source = stored.get('source', 'another video of that name')
            is_elsewhere = source not in (self._source, str(self.inputs[0]))
            if is_elsewhere and stored['content'] != content_digest(stamp_of(self.inputs)):
                return os.path.normpath(self.path.parent / source) if 'source' in stored else source
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            pass
        return None


def picture_settings(clip: Clip) -> list[Any]:
    """A row's picture settings. An unset ``pixel_aspect`` is omitted, as in older receipts."""
    return [clip.box, clip.fps] + [clip.pixel_aspect] * bool(clip.pixel_aspect)


@dataclass(frozen=True)
class Job(ABC):
    """The work on one clip, in a folder of its own.

    A result has the size of each file written as ``files``, or else the clip's ``error``.
    """

    clip: Clip
    folder: Path
    pipeline: Pipeline
    overwrite: bool = field(default=False, kw_only=True)

    @property
    @abstractmethod
    def receipt(self) -> Receipt: ...

    @abstractmethod
    def wanted_files(self, result: Result) -> list[str]: ...

    @abstractmethod
    def work(self, earlier: Result | None) -> Result:
        """Write what the ``earlier`` result lacks."""

    def remark(self, result: Result) -> str:
        """A message for the user about this result, or an empty string."""
        return result.get('error', '')

    def replacing(self, names: Iterable[str]) -> AbstractContextManager[None]:
        """A context for writing these files. Without ``overwrite``, a user's edits are kept."""
        return replacing(*(self.folder / name for name in names if not self.overwrite))

    def is_intact(self, result: Result | None, name: str) -> bool:
        path, sizes = self.folder / name, (result or {}).get('files', {})
        return os.path.isfile(path) and path.stat().st_size == sizes.get(name)

    def result(self) -> Result | None:
        """The result of an earlier run, if it is still valid and its files are there."""
        result = self.receipt.read()
        if result is None or 'error' in result:
            return result
        intact = all(self.is_intact(result, name) for name in self.wanted_files(result))
        return result if intact else None

    def __call__(self) -> str:
        for partial in self.folder.glob('.partial-*'):
            partial.unlink(missing_ok=True)
        earlier, fingerprint = self.receipt.read(), self.receipt.fingerprint()
        try:
            result = self.work(earlier if earlier and 'error' not in earlier else None)
            kept = [
                name for name in (earlier or {}).get('files', ()) if self.is_intact(earlier, name)
            ]
            names = dict.fromkeys(kept + self.wanted_files(result))
            result['files'] = {name: (self.folder / name).stat().st_size for name in names}
        except ClipError as error:
            result = {'error': str(error)}
        self.receipt.write(fingerprint, result)
        return f'{self.clip.where}: {remark}' if (remark := self.remark(result)) else ''


def finish_jobs(
    jobs: Sequence[Job], components: Mapping[str, Component], shard: Shard, workers: int
) -> list[Result] | None:
    """Do this shard's share. Give every job's result, or ``None`` while other shards lack some."""
    own = shard.share(jobs)
    # A clip that could not be read is tried again, which costs little.
    pending = [job for job in own if 'files' not in (job.result() or {})]
    stale = [job.clip for job in pending if job.receipt.path.is_file() and not job.receipt.read()]
    if stale:
        report(
            f'Making {len(stale)} again, as the source or the settings changed: {_list_ids(stale)}.'
        )
    for component in components.values() if pending else ():
        component.fetch_model_files()
    for remark in tracked(run_jobs(pending, workers), 'Clips', len(own), len(own) - len(pending)):
        if remark:
            report(remark)
    results = [result for job in jobs if (result := job.result()) is not None]
    if len(results) == len(jobs):
        return results
    if changed := [job.clip for job in own if job.result() is None]:
        raise InputError(f'Files changed during the run: {_list_ids(changed)}. Run this again.')
    report(
        f'Shard {shard.index}/{shard.count} is done, and {len(jobs) - len(results)} clips of the '
        'others are not. The last to finish writes the manifest.'
    )
    return None


def refuse_namesakes(jobs: Iterable[Job]) -> None:
    """A video that is named by itself must not take the results and the labels of another."""
    for job in jobs:
        if not job.overwrite and (other := job.receipt.other_source()):
            raise InputError(
                f'{job.clip.video} would take the row "{job.clip.id}" and the folder {job.folder} '
                f'from {other}. Rename it, choose another --out, or pass --overwrite.'
            )


def refuse_gaps(failed: Sequence[tuple[Clip, str]], manifest: Path) -> None:
    if failed:
        clip, cause = failed[0]
        raise InputError(
            f'{clip.where}: {cause}\n{manifest} is written, but has nothing new for '
            f'{_list_ids(clip for clip, _ in failed)}. Fix that and run this again; finished clips '
            'are kept.'
        )


def report(message: str) -> None:
    """Print on every rank, since each shard has clips of its own."""
    tell(message, every_rank=True)


def _list_ids(clips: Iterable[Clip]) -> str:
    return some((f'"{clip.id}"' for clip in clips), 3)
