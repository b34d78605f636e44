"""The files of a training run. None holds a path, so the folder can move."""

import json
import re
import shutil
import tempfile
import time
from pathlib import Path
from typing import Any

from mmslr.safety import InputError, atomic_path, replacing, write_json, write_text
from mmslr.safety.outputs import is_unedited

# What a test of either kind of model writes.
_RESULTS = (
    'metrics.json',
    'predictions.json',
    'predictions.ctm',
    'references.stm',
    'predictions.csv',
    'accuracy.md',
    'scores.npz',
    'table.tex',
)


class WorkDir:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.best = self.path / 'best.pth'
        self.record = self.path / 'run.json'
        self.config = self.path / 'config.py'
        self.metrics = self.path / 'metrics.json'

    def epoch_file(self, epoch: int) -> Path:
        return self.path / f'epoch_{epoch}.pth'

    def iteration_file(self, iteration: int) -> Path:
        return self.path / f'iter_{iteration}.pth'

    def epoch_files(self) -> list[Path]:
        """The checkpoints to resume from, oldest first."""
        numbered = []
        for file in self.path.glob('*.pth'):
            if name := re.fullmatch(r'(?:epoch|iter)_(\d+)\.pth', file.name):
                numbered.append((int(name[1]), file))
        return [file for _, file in sorted(numbered)]

    def latest(self) -> Path | None:
        return next(reversed(self.epoch_files()), None)

    def ends_with(self, checkpoint: str | Path | None) -> bool:
        """Whether this is the latest checkpoint here, by any name."""
        latest = self.latest()
        return bool(checkpoint and latest and latest.samefile(checkpoint))

    def read_record(self) -> dict[str, Any]:
        """``fingerprint``, ``finished``, and ``history``: the dev metrics of each epoch."""
        if not self.record.is_file():
            return {}
        try:
            return {**json.loads(self.record.read_bytes())}
        except (ValueError, TypeError) as error:
            raise InputError(
                f'{self.record} is damaged, or is not the record of a run. Rename it, or choose '
                'another --work-dir.'
            ) from error

    def update_record(self, **entries: Any) -> None:
        with replacing(self.record):
            write_json(self.record, {**self.read_record(), **entries})

    def write_config(self, text: str, spare: str | Path | None = None) -> None:
        """``spare`` is the config that the run was started with. A person's stays as it is."""
        if not self._is_spared(self.config, spare):
            with replacing(self.config):
                write_text(self.config, text)

    def _is_spared(self, file: Path, spare: str | Path | None) -> bool:
        if spare is None or file.resolve() != Path(spare).resolve():
            return False
        return file.is_file() and not is_unedited(file)

    def results(self) -> list[Path]:
        """Those of a test that are there."""
        return [self.path / name for name in _RESULTS if (self.path / name).is_file()]

    def is_finished(self, fingerprint: str | None) -> bool:
        record = self.read_record()
        same_run = record.get('fingerprint') == fingerprint
        return same_run and record.get('finished', False) and self.best.is_file()

    def set_aside(self, spare: str | Path | None = None) -> Path | None:
        """Move an earlier run's checkpoints and results into a folder, and return it if any."""
        checkpoints = [*self.epoch_files(), *self.path.glob('best.pth')]
        if not checkpoints:
            with replacing(self.record):
                self.record.unlink(missing_ok=True)
            return None
        folder = Path(tempfile.mkdtemp(prefix=time.strftime('previous_%Y%m%d_'), dir=self.path))
        folder.chmod(self.path.stat().st_mode)
        # Oldest first, so that a kill in between still leaves the newest to resume from.
        for file in [*checkpoints, self.record, self.config, *self.results()]:
            if file.is_file() and not self._is_spared(file, spare):
                file.rename(folder / file.name)
        return folder

    def adopt(self, finished: 'WorkDir') -> None:
        """Become a copy of a finished run, as far as using its result needs."""
        record = finished.read_record()
        if self.is_finished(record['fingerprint']):
            return
        self.set_aside()
        with atomic_path(self.best) as partial:
            shutil.copyfile(finished.best, partial)
        self.update_record(**record)

    def remove_partial_files(self) -> None:
        """Delete what a kill left of a checkpoint being written."""
        for file in self.path.glob('.partial-*.pth'):
            file.unlink(missing_ok=True)
