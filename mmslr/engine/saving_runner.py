"""The part of a run that reads and writes checkpoints, which is all that hooks see of it."""

from pathlib import Path
from typing import Any

from mmslr.checkpoints import Checkpoint, load_state, write_checkpoint
from mmslr.engine.base_runner import PortableRunner
from mmslr.engine.work_dir import WorkDir
from mmslr.engine.wrapped_datasets import expose_test_pipeline
from mmslr.safety import InputError
from mmslr.structures import DataSpec


class SavingRunner(PortableRunner):
    """Starts from, resumes and writes mmslr's checkpoints."""

    files: WorkDir
    spec: DataSpec
    history: list[dict[str, Any]]
    _resume_from: str | Path | None
    _loaded: Checkpoint | dict[str, Any] | None
    _has_loaded: bool

    def load_or_resume(self) -> None:
        if self._has_loaded or self._loaded is None:
            return
        if not isinstance(self._loaded, Checkpoint):
            self.load_checkpoint(self._load_from)
        elif self._resume_from:
            self._restore_run(self._loaded)
        else:
            self.start_from(self._loaded)
        self._has_loaded, self._loaded = True, None

    def _restore_run(self, checkpoint: Checkpoint) -> None:
        state = checkpoint.training_state
        self._load_whole(checkpoint)
        self.optim_wrapper.load_state_dict(state['optimizer'])
        schedulers = zip(self.param_schedulers or (), state['param_schedulers'], strict=False)
        for scheduler, scheduler_state in schedulers:
            scheduler.load_state_dict(scheduler_state)
        self.history = checkpoint.meta['history']
        self.train_loop._epoch = checkpoint.meta['epoch']
        self.train_loop._iter = checkpoint.meta['iter']
        self.logger.info(f'Resumed {checkpoint.path} after epoch {self.epoch}.')

    def _load_whole(self, checkpoint: Checkpoint) -> None:
        content = {**checkpoint.training_state, 'state_dict': checkpoint.state_dict}
        self.call_hook('after_load_checkpoint', checkpoint={**content, 'meta': checkpoint.meta})
        load_state(self.recognizer, checkpoint.state_dict, checkpoint.path)

    def start_from(self, checkpoint: Checkpoint) -> None:
        """Take the weights that fit, and the classifier rows of the glosses in common."""
        state, own = checkpoint.state_dict, self.recognizer.state_dict()
        if hasattr(self.recognizer, 'adapt_state'):
            state = self.recognizer.adapt_state(state, checkpoint.spec.glosses)
        fitting = {k: v for k, v in state.items() if k in own and v.shape == own[k].shape}
        if not any(key.startswith('backbone.') for key in fitting):
            raise InputError(f'{checkpoint.path}: its backbone is not that of this config.')
        self.recognizer.load_state_dict(fitting, strict=False)
        fresh = sorted({'.'.join(key.split('.')[:2]) for key in own if key not in fitting})
        self.logger.info(
            f'Started from {checkpoint.path}; new parts: {", ".join(fresh) or "none"}.'
        )

    def write_checkpoint(self, path: Path, resumable: bool) -> None:
        content = {
            'state_dict': self.recognizer.state_dict(),
            'meta': {
                'epoch': self.epoch,
                'iter': self.iter,
                'seed': self._shared_seed,
                'history': self.history,
            },
        }
        if not all(weights.isfinite().all() for weights in content['state_dict'].values()):
            raise InputError(
                f'Some weights are not finite after epoch {self.epoch}, so they are not saved. '
                'Lower the learning rate, and resume.'
            )
        if resumable:
            content['optimizer'] = self.optim_wrapper.state_dict()
            content['param_schedulers'] = [s.state_dict() for s in self.param_schedulers or ()]
        self.call_hook('before_save_checkpoint', checkpoint=content)
        state, meta = content.pop('state_dict'), content.pop('meta')
        config = self.cfg.to_dict()
        expose_test_pipeline(config)
        write_checkpoint(path, Checkpoint(state, config, self.spec, meta, content))
