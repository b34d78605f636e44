"""The files of a training run. None holds a path, so the folder can move."""

import json
import re
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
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
        """Whether ``checkpoint`` is the latest one here, under any path."""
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
        """``spare`` is the config that the run was started with. It stays if a person wrote it."""
        if not self._is_spared(self.config, spare):
            with replacing(self.config):
                write_text(self.config, text)

    def _is_spared(self, file: Path, spare: str | Path | None) -> bool:
        if spare is None or file.resolve() != Path(spare).resolve():
            return False
        return file.is_file() and not is_unedited(file)

    def results(self) -> list[Path]:
        """The result files of a test that exist here."""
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
        """Copy the ``best.pth`` and the record of a finished run here."""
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


def read_steps(folder: Path) -> list[dict[str, Any]]:
    """``LoggerHook``'s records of the steps that led to the present checkpoints.

    Each has ``iter``, the losses, ``lr`` and, in a loop of epochs, ``epoch``.
    """
    latest = WorkDir(folder).latest()
    unit = 'iter' if latest and latest.name.startswith('iter_') else 'epoch'
    steps: list[dict[str, Any]] = []
    # MMEngine names each start's folder by its time.
    for log in sorted(folder.glob('*/vis_data/scalars.json')):
        for number, step in enumerate(_training_records(log)):
            if unit == 'iter':
                step.pop('epoch', None)
            # Steps that were trained again, after a restart, replace their earlier records.
            if number == 0 or step['iter'] <= steps[-1]['iter']:
                start = unit if unit in step else 'iter'
                steps = [old for old in steps if old.get(start, step[start]) < step[start]]
            steps.append(step)
    return steps


def _training_records(log: Path) -> Iterator[dict[str, Any]]:
    for line in log.read_bytes().splitlines():
        # A run that is under way, or was killed, can leave half a line.
        with suppress(ValueError, AttributeError):
            record = {key.removeprefix('train/'): value for key, value in json.loads(line).items()}
            if 'loss' in record and 'iter' in record:
                yield record
