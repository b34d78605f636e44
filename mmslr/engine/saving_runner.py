"""The runner's checkpoints: starting from one, resuming, and saving with the optimizer's state."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from mmengine.hooks import ParamSchedulerHook

from mmslr.checkpoints import Checkpoint, load_state, write_checkpoint
from mmslr.compat.mmengine import restore_patience
from mmslr.engine.base_runner import PortableRunner
from mmslr.engine.resuming import (
    SCHEDULE_KEYS,
    changed_settings,
    listing,
    matching,
    refuse_lost_changes,
    taking_effect,
)
from mmslr.engine.work_dir import WorkDir
from mmslr.engine.wrapped_datasets import expose_test_pipeline
from mmslr.safety import InputError
from mmslr.structures import DataSpec

_SCHEDULE = '|'.join([*SCHEDULE_KEYS, r'train_dataloader\.batch_size'])


class SavingRunner(PortableRunner):
    """Starts from, resumes and writes mmslr's checkpoints. Hooks use no more of the runner."""

    files: WorkDir
    spec: DataSpec
    history: list[dict[str, Any]]
    _resume_from: str | Path | None
    _loaded: Checkpoint | dict[str, Any] | None
    _has_loaded: bool
    _is_testing = False
    _teacher_identity: str | None = None
    optim_wrapper: Any

    def load_or_resume(self) -> None:
        if self._has_loaded or self._loaded is None:
            return
        if not isinstance(self._loaded, Checkpoint):
            self.load_checkpoint(self._load_from)
        elif self._resume_from:
            self._restore_run(self._loaded)
        elif self._is_testing:
            self._load_whole(self._loaded)
        else:
            self.start_from(self._loaded)
        self._has_loaded, self._loaded = True, None

    def _check_resumable(self, checkpoint: Checkpoint, identity: str) -> None:
        """Refuse a checkpoint that cannot be resumed, before any file moves."""
        if 'optimizer' not in checkpoint.training_state:
            raise InputError(
                f'{checkpoint.path} has no optimizer state. Resume from an epoch_N.pth, or start '
                'from its weights with --cfg-options load_from=FILE.'
            )
        if checkpoint.spec != self.spec:
            raise InputError(
                f'{checkpoint.path} was trained on other glosses or at another frame rate. '
                'Restore the manifest, or start from its weights with --cfg-options load_from=FILE.'
            )
        load_state(self.recognizer, checkpoint.state_dict, checkpoint.path)
        in_place = self.files.ends_with(checkpoint.path)
        is_recorded = in_place and self.files.read_record().get('fingerprint') == identity
        refuse_lost_changes(checkpoint, self.cfg, in_place, same_start=is_recorded)
        self.optim_wrapper = self.build_optim_wrapper(self.optim_wrapper)
        _check_parameter_groups(self, checkpoint)
        changes = changed_settings(checkpoint.config, self.cfg)
        if settings := taking_effect(changes):
            self.logger.warning(f'These changes apply from here on: {listing(settings)}.')
        elif in_place and not is_recorded and not changes:
            self.logger.warning('The data changed since the run being resumed.')

    def _restore_run(self, checkpoint: Checkpoint) -> None:
        self._load_whole(checkpoint)
        meta, loop = checkpoint.meta, self.train_loop
        self.history = meta['history']
        # Another batch size, or more clips, gives the epochs so far another number of steps.
        steps = meta['epoch'] * len(self.train_dataloader) or meta['iter']
        loop._epoch, loop._iter = meta['epoch'], steps
        changes = changed_settings(checkpoint.config, self.cfg)
        if steps != meta['iter'] or matching(changes, _SCHEDULE):
            _restore_under_new_schedule(self, checkpoint.training_state, self.history)
        else:
            _restore_optimizer(self, checkpoint.training_state)
        restore_patience(self, self.history)
        self.logger.info(f'Resumed {checkpoint.path} after {self.progress}.')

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
        # A backbone with no weights, such as MSKA's, leaves the encoding to the next part.
        has_backbone = any(key.startswith('backbone.') for key in own)
        encoder = 'backbone.' if has_backbone else 'temporal_conv.'
        if not any(key.startswith(encoder) for key in fitting):
            raise InputError(f'{checkpoint.path}: its backbone is not that of this config.')
        self.recognizer.load_state_dict(fitting, strict=False)
        fresh = sorted({'.'.join(key.split('.')[:2]) for key in own if key not in fitting})
        self.logger.info(
            f'Started from {checkpoint.path}; new parts: {", ".join(fresh) or "none"}.'
        )

    def complete_best(self) -> None:
        """Add to ``best.pth`` what needs its final weights. Only the main process calls this."""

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
        if self._teacher_identity:
            content['meta']['teacher'] = self._teacher_identity
        if not all(weights.isfinite().all() for weights in content['state_dict'].values()):
            raise InputError(
                f'Some weights are not finite after {self.progress}, so they are not saved. '
                'Lower the learning rate, and resume.'
            )
        if resumable:
            content |= _optimizer_state(self)
        self.call_hook('before_save_checkpoint', checkpoint=content)
        state, meta = content.pop('state_dict'), content.pop('meta')
        config = self.cfg.to_dict()
        expose_test_pipeline(config)
        write_checkpoint(path, Checkpoint(state, config, self.spec, meta, content))


def _optimizer_state(runner: PortableRunner) -> dict[str, Any]:
    schedulers = [scheduler.state_dict() for scheduler in runner.param_schedulers or ()]
    state = {
        'optimizer': runner.optim_wrapper.state_dict(),
        # OneCycleLR keeps one of its methods, which a checkpoint may not hold.
        'param_schedulers': [{k: v for k, v in s.items() if not callable(v)} for s in schedulers],
    }
    # An epoch can end between two steps of an optimizer that accumulates. Only rank 0's are kept.
    weights = runner.recognizer.named_parameters()
    if gradients := {name: p.grad.cpu() for name, p in weights if p.grad is not None}:
        state['gradients'] = gradients
    return state


def _check_parameter_groups(runner: PortableRunner, checkpoint: Checkpoint) -> None:
    saved = checkpoint.training_state['optimizer']['param_groups']
    own = runner.optim_wrapper.optimizer.param_groups
    if [len(group['params']) for group in saved] != [len(group['params']) for group in own]:
        raise InputError(
            f"{checkpoint.path}: its optimizer groups the weights in another way than this run's. "
            "Set back optim_wrapper.paramwise_cfg and the model's frozen_stages, or start from its "
            'weights with --cfg-options load_from=FILE.'
        )


def _restore_optimizer(runner: PortableRunner, state: Mapping[str, Any]) -> None:
    """Restore the optimizer, its schedulers and any accumulated gradients."""
    runner.optim_wrapper.load_state_dict(state['optimizer'])
    schedulers = zip(runner.param_schedulers or (), state['param_schedulers'], strict=False)
    for scheduler, scheduler_state in schedulers:
        scheduler.load_state_dict(scheduler_state)
    for name, gradient in state.get('gradients', {}).items():
        weight = runner.recognizer.get_parameter(name)
        weight.grad = gradient.to(weight.device)


def _restore_under_new_schedule(
    runner: PortableRunner, state: Mapping[str, Any], history: Sequence[Mapping[str, Any]]
) -> None:
    """Keep the optimizer's state, and replay the new schedule up to the current step."""
    hook, steps = ParamSchedulerHook(), len(runner.train_dataloader)
    scores = {entry['epoch']: entry for entry in history}
    with warnings.catch_warnings():
        warnings.filterwarnings('ignore', 'Detected call of `scheduler.step')
        for done in range(1, runner.iter + 1):
            hook.after_train_iter(runner, done)
            if runner.epoch and done % steps == 0:
                hook.after_train_epoch(runner)
                hook.after_val_epoch(runner, scores.get(done // steps))
    fresh = runner.optim_wrapper.state_dict()
    runner.optim_wrapper.load_state_dict({**fresh, 'state': state['optimizer']['state']})
