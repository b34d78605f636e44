"""Workarounds for MMEngine: its loggers, its loops, and its launchers on a CPU."""

import atexit
import functools
import logging
import os
import subprocess
import sys
import traceback
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

import torch.distributed
from mmengine.hooks import EarlyStoppingHook
from mmengine.logging import MMLogger
from mmengine.runner import IterBasedTrainLoop, Runner
from mmengine.utils import ManagerMixin
from tqdm import tqdm

# A record with this as its `extra` goes to the log file, and not to a brief console.
DETAIL = {'is_detail': True}

_LOGGING_MODULES = ('logging', 'mmengine.logging.logger', __name__)

_RANK_VARIABLES = {
    'pytorch': ('RANK', 'WORLD_SIZE', 'LOCAL_RANK'),
    'slurm': ('SLURM_PROCID', 'SLURM_NTASKS', 'SLURM_LOCALID'),
    'mpi': ('OMPI_COMM_WORLD_RANK', 'OMPI_COMM_WORLD_SIZE', 'OMPI_COMM_WORLD_LOCAL_RANK'),
}


class _StandardError:
    """Whatever ``sys.stderr`` is at the time, since notebooks and tests replace it."""

    def write(self, text: str) -> None:
        # This takes any progress bar off the line, and draws it again below.
        tqdm.write(text, sys.stderr, end='')

    def flush(self) -> None:
        sys.stderr.flush()


def _console_handlers(logger: logging.Logger) -> list[logging.StreamHandler]:
    return [handler for handler in logger.handlers if type(handler) is logging.StreamHandler]


@functools.cache
def log_to_standard_error() -> None:
    """Keep standard output for results. This can go when a logger's stream is an option."""
    create = MMLogger.__init__

    @functools.wraps(create)
    def create_on_standard_error(logger: MMLogger, *args: Any, **kwargs: Any) -> None:
        create(logger, *args, **kwargs)
        for handler in _console_handlers(logger):
            handler.setStream(_StandardError())

    MMLogger.__init__ = create_on_standard_error


def set_console_level(logger: logging.Logger, level: int | str) -> None:
    for handler in _console_handlers(logger):
        # The other ranks show errors only.
        if handler.level < logging.ERROR:
            handler.setLevel(level)


def keep_console_brief(logger: logging.Logger) -> None:
    """Show warnings, and what mmslr and a user's own parts say, as plain lines."""
    for handler in _console_handlers(logger):
        handler.addFilter(_is_worth_showing)
        handler.setFormatter(_PlainFormatter())


class _PlainFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        level = f'{record.levelname.capitalize()}: ' * (record.levelno > logging.INFO)
        return level + super().format(record)


def _is_worth_showing(record: logging.LogRecord) -> bool:
    if getattr(record, 'is_detail', False) or 'will be deprecated' in str(record.msg):
        return False
    # A record of print_log names that function as its origin, so ask the stack who called it.
    modules = (frame.f_globals.get('__name__', '') for frame, _ in traceback.walk_stack(None))
    caller = next((name for name in modules if name not in _LOGGING_MODULES), '')
    is_upstream = caller.startswith(('mmengine.', 'mmaction.', 'mmcv.'))
    return record.levelno > logging.INFO or not is_upstream


@contextmanager
def staying_current(*instances: ManagerMixin) -> Iterator[None]:
    """After a block that builds another runner, make these the current logger, hub etc. again.

    This can go when a runner can be made current.
    """
    try:
        yield
    finally:
        for instance in instances:
            type(instance)._instance_dict.move_to_end(instance.instance_name)


def restart_workers(loop: Any) -> None:
    """Let the data loader's workers see a change to the dataset.

    This can go when ``IterBasedTrainLoop`` starts its workers after ``before_train``.
    """
    if isinstance(loop, IterBasedTrainLoop):
        loop.dataloader._iterator = None
        loop.dataloader_iterator = type(loop.dataloader_iterator)(loop.dataloader)


def restore_patience(runner: Runner, history: Sequence[Mapping[str, Any]]) -> None:
    """Show each ``EarlyStoppingHook`` the dev scores of the run that is resumed.

    This can go when the hook saves its patience.
    """
    for hook in runner.hooks:
        if isinstance(hook, EarlyStoppingHook):
            scores = [entry[hook.monitor] for entry in history if hook.monitor in entry]
            stop, reason = False, ''
            for score in scores:
                stop, reason = hook._check_stop_condition(score)
            if stop:
                runner.train_loop.stop_training = True
                runner.logger.warning(f'The run had stopped early: {reason}')


def start_gloo(launcher: str, timeout: float = 1800, port: int = 29500) -> None:
    """Start a distributed run on CPUs, where MMEngine's launchers ask for a GPU.

    This can go when they start gloo on a machine that has none.
    """
    if torch.distributed.is_initialized():
        return
    for ours, theirs in zip(_RANK_VARIABLES['pytorch'], _RANK_VARIABLES[launcher], strict=True):
        os.environ[ours] = os.environ[theirs]
    if launcher == 'slurm' and 'MASTER_ADDR' not in os.environ:
        command = ['scontrol', 'show', 'hostnames', os.environ['SLURM_NODELIST']]
        os.environ['MASTER_ADDR'] = subprocess.check_output(command, text=True).split()[0]
    os.environ.setdefault('MASTER_PORT', str(port))
    torch.distributed.init_process_group('gloo', timeout=timedelta(seconds=timeout))
    atexit.register(_stop_gloo)


def _stop_gloo() -> None:
    """A thread of gloo that outlives Python aborts the process, after all its work is done."""
    if torch.distributed.is_initialized():
        torch.distributed.destroy_process_group()
