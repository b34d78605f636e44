"""What a training has logged in its work directory, through restarts and resumes."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from mmslr.engine.work_dir import WorkDir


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
            # What was trained again replaces what was logged of it before.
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
