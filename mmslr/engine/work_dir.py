"""The files of a training run. None holds a path, so the folder can move."""

import json
import re
import shutil
import tempfile
import time
from pathlib import Path
from typing import Any

from mmslr.safety import atomic_path, write_json


class WorkDir:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.best = self.path / 'best.pth'
        self.record = self.path / 'run.json'

    def epoch_file(self, epoch: int) -> Path:
        return self.path / f'epoch_{epoch}.pth'

    def epoch_files(self) -> list[Path]:
        """Oldest first."""
        names = (re.fullmatch(r'epoch_(\d+)\.pth', file.name) for file in self.path.glob('*.pth'))
        epochs = sorted(int(name[1]) for name in names if name)
        return [self.epoch_file(epoch) for epoch in epochs]

    def latest(self) -> Path | None:
        return next(reversed(self.epoch_files()), None)

    def ends_with(self, checkpoint: str | Path | None) -> bool:
        """Whether this is the latest checkpoint here, by any name."""
        latest = self.latest()
        return bool(checkpoint and latest and latest.samefile(checkpoint))

    def read_record(self) -> dict[str, Any]:
        """``fingerprint``, ``finished``, and ``history``: the dev metrics of each epoch."""
        return json.loads(self.record.read_bytes()) if self.record.is_file() else {}

    def update_record(self, **entries: Any) -> None:
        write_json(self.record, {**self.read_record(), **entries})

    def is_finished(self, fingerprint: str | None) -> bool:
        record = self.read_record()
        same_run = record.get('fingerprint') == fingerprint
        return same_run and record.get('finished', False) and self.best.is_file()

    def set_aside(self) -> Path | None:
        """Move an earlier run's checkpoints and results into a folder, and return it if any."""
        checkpoints = [*self.epoch_files(), *self.path.glob('best.pth')]
        if not checkpoints:
            self.record.unlink(missing_ok=True)
            return None
        folder = Path(tempfile.mkdtemp(prefix=time.strftime('previous_%Y%m%d_'), dir=self.path))
        folder.chmod(self.path.stat().st_mode)
        names = ('run.json', 'config.py', 'metrics.json', 'predictions.*')
        results = [file for name in names for file in self.path.glob(name)]
        # Oldest first, so that a kill in between still leaves the newest to resume from.
        for file in [*checkpoints, *results]:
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
