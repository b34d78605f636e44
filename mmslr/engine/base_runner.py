"""MMEngine's runner, mended for CPUs and for several runs in one process."""

import gc
import itertools
import logging
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import torch
from mmengine.config import Config
from mmengine.device import get_device
from mmengine.logging import MMLogger
from mmengine.model import MMDistributedDataParallel, is_model_wrapper, revert_sync_batchnorm
from mmengine.optim import AmpOptimWrapper
from mmengine.runner import IterBasedTrainLoop, Runner
from torch import nn

from mmslr.compat.distributed import start_gloo
from mmslr.compat.logging import set_console_level, staying_current
from mmslr.engine.optimizers import CpuAmpOptimWrapper, for_this_device

_LOCAL_VISUALIZER = {'type': 'Visualizer', 'vis_backends': [{'type': 'LocalVisBackend'}]}
_run_numbers = itertools.count(1)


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
        if self.distributed and get_device() == 'cpu':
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
        if not self.distributed or get_device() != 'cpu':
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
