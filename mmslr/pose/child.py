"""A program that needs a Python environment of its own."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from mmslr.safety import InputError
from mmslr.safety.shards import own_gpu

_LOG_LINES = 15
# A child that saw these would wait for ranks of its own.
_RANK_VARIABLES = ('RANK', 'LOCAL_RANK', 'WORLD_SIZE', 'LOCAL_WORLD_SIZE')


class ChildProgram:
    """``script`` in the checkout ``repo``, run from its own folder by ``python``."""

    def __init__(self, name: str, repo: str, script: str, python: str) -> None:
        self._name, self._python = name, os.path.expanduser(python)
        self.repo = Path(repo).expanduser().absolute()
        self._script = self.repo / script

    def check(self) -> None:
        if not self._script.is_file():
            raise InputError(
                f'{self._script}: no such program. Clone {self._name}, and set `repo` in its '
                'component of the config to that folder.'
            )
        if not shutil.which(self._python):
            raise InputError(
                f'{self._python}: no such interpreter. Set `python` in the {self._name} part of '
                "the config to the one in that program's environment."
            )

    def run(self, arguments: Sequence[object], log: Path) -> None:
        self.check()
        python = os.path.abspath(shutil.which(self._python) or '')
        environment = {k: v for k, v in os.environ.items() if k not in _RANK_VARIABLES}
        if (gpu := own_gpu()) is not None:
            visible = environment.get('CUDA_VISIBLE_DEVICES')
            environment['CUDA_VISIBLE_DEVICES'] = visible.split(',')[gpu] if visible else str(gpu)
        with log.open('wb') as output:
            status = subprocess.run(
                [python, self._script.name, *map(str, arguments)],
                cwd=self._script.parent,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
            ).returncode
        if status:
            tail = log.read_text('utf-8', 'replace').strip().splitlines()[-_LOG_LINES:]
            raise InputError(
                f'{self._name} ended with status {status}. Mend its environment and run this '
                'again; finished clips are kept. Its last words:\n  ' + '\n  '.join(tail)
            )
