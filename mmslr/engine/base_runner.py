"""MMEngine's runner, adapted to CPUs and to several runs in one process.

Also the lock on a work directory, and clear messages for a run's failures.
"""

import gc
import itertools
import logging
import os
import re
import traceback
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock, Timeout
from mmengine.config import Config
from mmengine.device import get_device
from mmengine.dist import is_main_process
from mmengine.logging import MMLogger
from mmengine.model import MMDistributedDataParallel, is_model_wrapper, revert_sync_batchnorm
from mmengine.optim import AmpOptimWrapper
from mmengine.runner import IterBasedTrainLoop, Runner
from torch import nn

from mmslr.compat.mmengine import set_console_level, start_gloo, staying_current
from mmslr.engine.optimizers import CpuAmpOptimWrapper, for_this_device
from mmslr.safety import InputError
from mmslr.safety.notices import tell

_LOCAL_VISUALIZER = {'type': 'Visualizer', 'vis_backends': [{'type': 'LocalVisBackend'}]}
_run_numbers = itertools.count(1)

_LOST_PEER = re.compile(
    r'gloo.*(Connection (closed|reset)|Timed out|Broken pipe)|NCCL.*remote', re.S
)
# The functions in which MMEngine's and MMAction2's components check their settings.
_CHECKING_SETTINGS = (
    'build_from_cfg',
    '_init_env',
    'before_run',
    'before_train',
    'after_val_epoch',
)
_WRONG_ARGUMENT = re.compile(r'unexpected keyword argument|missing \d+ required')


class PortableRunner(Runner):
    """Runs the same config on GPUs or CPUs. The environment and config go to the log file only."""

    visualizer: Any

    def __init__(self, **options: Any) -> None:
        # Runners that start in the same second would share a logger and a message hub.
        name = options.get('experiment_name') or Path(options['work_dir']).name
        options['experiment_name'] = f'{name}_{next(_run_numbers)}'
        if isinstance(options.get('cfg'), Config):
            # MMEngine renders the config several times, and its formatter takes seconds.
            options['cfg'] = Config(options['cfg'].to_dict(), format_python_code=False)
        super().__init__(**options)
        set_console_level(self.logger, options.get('log_level', 'INFO'))

    @property
    def recognizer(self) -> Any:
        return self.model.module if is_model_wrapper(self.model) else self.model

    @property
    def _shared_seed(self) -> int:
        return self.seed - self.rank * self._randomness_cfg.get('diff_rank_seed', False)

    @property
    def counts_iterations(self) -> bool:
        return isinstance(self.train_loop, IterBasedTrainLoop)

    @property
    def progress(self) -> str:
        return f'iteration {self.iter}' if self.counts_iterations else f'epoch {self.epoch}'

    def build_train_loop(self, loop: Any) -> Any:
        _collect_finished_runs()
        return super().build_train_loop(loop)

    def build_test_loop(self, loop: Any) -> Any:
        _collect_finished_runs()
        return super().build_test_loop(loop)

    def build_logger(self, *args: Any, **kwargs: Any) -> MMLogger:
        logger = super().build_logger(*args, **kwargs)
        set_console_level(logger, logging.WARNING)
        return logger

    def setup_env(self, env_cfg: dict[str, Any]) -> None:
        if self.distributed and get_device() in ('cpu', 'mps'):
            options = env_cfg.get('dist_cfg', {})
            for_gloo = {key: options[key] for key in ('timeout', 'port') if key in options}
            start_gloo(self.launcher, **for_gloo)
        super().setup_env(env_cfg)

    def set_randomness(
        self, seed: int | None, diff_rank_seed: bool = False, deterministic: bool = False
    ) -> None:
        if deterministic:
            # Without it, torch 2.6 refuses every matrix product on a GPU.
            os.environ.setdefault('CUBLAS_WORKSPACE_CONFIG', ':4096:8')
        super().set_randomness(seed, diff_rank_seed, deterministic)

    def wrap_model(self, model_wrapper_cfg: Any, model: nn.Module) -> nn.Module:
        if not self.distributed or get_device() not in ('cpu', 'mps'):
            return super().wrap_model(model_wrapper_cfg, model)
        if self.cfg.get('sync_bn'):
            self.logger.warning('SyncBN needs GPUs, so each process normalises its own batch.')
        return MMDistributedDataParallel(
            module=revert_sync_batchnorm(model),
            broadcast_buffers=False,
            find_unused_parameters=self.cfg.get('find_unused_parameters', False),
        )

    def build_optim_wrapper(self, optim_wrapper: Any) -> Any:
        return super().build_optim_wrapper(for_this_device(optim_wrapper))

    @contextmanager
    def stepping_back(self) -> Iterator[None]:
        """Let another runner work in this process."""
        # Back ends such as Weights & Biases and MLflow have one open run in a process.
        self.visualizer.close()
        with staying_current(self.logger, self.message_hub, self.default_scope):
            yield
        options = self.cfg.get('visualizer') or _LOCAL_VISUALIZER
        self.visualizer = self.build_visualizer({**options, 'name': f'{self.experiment_name}_2'})
        self.visualizer.add_config(self.cfg)

    def autocast(self) -> AbstractContextManager[Any]:
        """The precision that training runs in."""
        return torch.autocast(
            get_device(),
            dtype=getattr(self.optim_wrapper, 'cast_dtype', None),
            enabled=isinstance(self.optim_wrapper, AmpOptimWrapper | CpuAmpOptimWrapper),
        )


def _collect_finished_runs() -> None:
    """A runner and its loops refer to each other, so a finished one waits for the collector.

    If that ran in a forked data loader worker, it would free CUDA's tensors there, and abort.
    """
    gc.collect()


@contextmanager
def lock_work_dir(job: str, folder: Path) -> Iterator[None]:
    """Allow one ``job`` at a time in a folder. The system frees the lock if its process dies."""
    lock = FileLock(folder / f'.{job}.lock', blocking=False)
    try:
        if is_main_process():
            lock.acquire()
    except Timeout as error:
        raise InputError(
            f'Another {job} is running in {folder}, and one would replace the results of the '
            'other. Wait for it, or choose another --work-dir.'
        ) from error
    except (OSError, NotImplementedError) as error:
        tell(f'{folder} cannot be locked ({error}). Start no other {job} in it.')
    try:
        yield
    finally:
        lock.release()


@contextmanager
def explaining_failures() -> Iterator[None]:
    """Turn the failures that MMEngine and torch report obscurely into an ``InputError``."""
    try:
        with _explaining_stock_parts(), _explaining_tracing():
            yield
    except KeyError as error:
        if 'registry' not in str(error):
            raise
        raise InputError(
            f'{error.args[0].split(". ")[0]}. Check its spelling or, if it is your own, name its '
            'module in custom_imports or with --import MODULE.'
        ) from error
    except TypeError as error:
        if not (_WRONG_ARGUMENT.search(str(error)) and _arose_in('build_from_cfg', error)):
            raise
        raise InputError(f'{error}. Correct the config or --cfg-options.') from error
    except RuntimeError as error:
        if _LOST_PEER.search(str(error)):
            cause = 'Another process of this run died or stopped answering.'
        elif re.search(r'DataLoader worker .* (exited unexpectedly|killed by)', str(error)):
            cause = 'A data loader worker died. If memory ran out, lower num_workers.'
        else:
            raise
        raise InputError(
            f'{cause} The checkpoints are whole, and --resume continues from the last one.'
        ) from error


@contextmanager
def _explaining_stock_parts() -> Iterator[None]:
    """When a stock component rejects its settings or lacks a library, report a user's mistake."""
    try:
        yield
    except (AssertionError, ImportError, ValueError, RuntimeError) as error:
        frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
        is_checking = any(frame.f_code.co_name in _CHECKING_SETTINGS for frame in frames)
        part = frames[-1].f_locals.get('self')
        is_stock = frames[-1].f_globals['__name__'].startswith(('mmengine.', 'mmaction.'))
        if not (is_checking and is_stock and part is not None):
            raise
        reason = str(error).rstrip('. ') or 'it does not accept its settings'
        raise InputError(
            f'{type(part).__name__}: {reason}. Correct it in the config, or remove it.'
        ) from error


@contextmanager
def _explaining_tracing() -> Iterator[None]:
    try:
        yield
    # Tracing runs a module on stand-ins for tensors, which can raise anything.
    except Exception as error:
        if not _arose_in('turn_on_efficient_conv_bn_eval', error):
            raise
        raise InputError(
            f'efficient_conv_bn_eval cannot trace the module that it names ({error}). Remove it '
            'from the config.'
        ) from error


def _arose_in(function: str, error: Exception) -> bool:
    return any(frame.name == function for frame in traceback.extract_tb(error.__traceback__))
