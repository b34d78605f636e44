"""Adapting MMEngine's and MMAction2's own components to a run, or refusing those that cannot be."""

import sys
from collections.abc import Iterable, Mapping
from typing import Any

from mmaction.engine import VisualizationHook
from mmaction.evaluation import AccMetric, ConfusionMatrix
from mmaction.models import ActionDataPreprocessor
from mmaction.registry import DATA_SAMPLERS, HOOKS, METRICS, PARAM_SCHEDULERS
from mmaction.visualization import ActionVisualizer
from mmengine.config import Config
from mmengine.dataset import InfiniteSampler
from mmengine.hooks import CheckpointHook, EarlyStoppingHook, NaiveVisualizationHook, ProfilerHook
from mmengine.optim import ReduceOnPlateauParamScheduler
from mmengine.runner import Runner

from mmslr.checkpoints.building import builds, component_class, listed
from mmslr.engine.checkpoint_hook import AtomicCheckpointHook
from mmslr.models.packing import ClipPreprocessor
from mmslr.models.recognizers import CSLRRecognizer
from mmslr.safety import InputError

_STOCK_HOOKS = ('runtime_info', 'timer', 'sampler_seed', 'logger', 'param_scheduler', 'checkpoint')
# The CheckpointHook options that AtomicCheckpointHook always follows.
_IMPLIED = {'save_last': True, 'save_optimizer': True, 'save_param_scheduler': True}
# The options that both hooks have.
_SHARED = ('interval', 'by_epoch', 'max_keep_ckpts', 'save_best', 'rule', 'priority')


def with_atomic_checkpoints(default_hooks: Mapping[str, Any] | None) -> dict[str, Any]:
    """MMEngine's ``CheckpointHook`` as mmslr's, since only its files can recognize and resume."""
    # None turns a hook off. MMEngine accepts that only for its own default hooks.
    given = (default_hooks or {}).items()
    hooks = {name: hook for name, hook in given if hook is not None or name in _STOCK_HOOKS}
    stock = hooks.get('checkpoint', {'type': 'CheckpointHook', 'interval': 1})
    if not isinstance(stock, Mapping) or component_class(stock, HOOKS) is not CheckpointHook:
        return hooks
    options = {key: value for key, value in stock.items() if key != 'type' and value is not None}
    others = [key for key in options if key not in _SHARED and options[key] != _IMPLIED.get(key)]
    if isinstance(options.get('save_best'), list | tuple):
        others.append('save_best')
    if others:
        raise InputError(
            f"mmslr cannot follow the CheckpointHook's {others[0]}={options[others[0]]!r}. It "
            'keeps one best.pth, and whole checkpoints to resume from, in the work directory. '
            'Leave that option out.'
        )
    atomic: dict[str, Any] = {'type': 'AtomicCheckpointHook', 'save_best': 'auto', 'rule': None}
    atomic |= {key: options[key] for key in _SHARED if key in options}
    # In MMEngine these mean "only at the end" and "keep all" unless they are positive.
    for key in ('interval', 'max_keep_ckpts'):
        if atomic.get(key, -1) < 1:
            atomic[key] = sys.maxsize
    return {**hooks, 'checkpoint': atomic}


def refuse_unfit_hooks(runner: Runner) -> None:
    for hook in runner.hooks:
        name = type(hook).__name__
        if isinstance(hook, CheckpointHook) and _shares_our_names(hook):
            raise InputError(
                f"This {name} would write MMEngine's format under the names of mmslr's "
                'checkpoints. Give it an out_dir, or set default_hooks.checkpoint to a plain '
                'CheckpointHook instead.'
            )
        if isinstance(hook, VisualizationHook) and hook.enable:
            has_classes = hasattr(runner.recognizer, 'cls_head')
            can_draw = has_classes and isinstance(runner.visualizer, ActionVisualizer)
        else:
            can_draw = not isinstance(hook, NaiveVisualizationHook)
        if not can_draw:
            raise InputError(
                f'{name} cannot draw these samples. Remove it, and test with --show or --show-dir.'
            )


def _shares_our_names(hook: CheckpointHook) -> bool:
    return hook.out_dir is None and hook.filename_tmpl in ('epoch_{}.pth', 'iter_{}.pth')


def refuse_unfit_training(cfg: Config) -> None:
    """Refuse an endless epoch, a scheduler that never steps, and a state that cannot be saved."""
    sampler = cfg.train_dataloader.get('sampler')
    if 'max_iters' in cfg.train_cfg:
        for scheduler in listed(cfg.get('param_scheduler')):
            _refuse_counting_epochs(scheduler)
    elif isinstance(sampler, Mapping) and builds(sampler, InfiniteSampler, DATA_SAMPLERS):
        raise InputError(
            'With an InfiniteSampler the first epoch never ends. Use SeededSampler, or an '
            'IterBasedTrainLoop.'
        )
    optimizer = cfg.optim_wrapper.get('optimizer') or {}
    model_wrapper = cfg.get('model_wrapper_cfg') or {}
    for name in (optimizer.get('type'), model_wrapper.get('type')):
        if name in ('ZeroRedundancyOptimizer', 'MMFullyShardedDataParallel'):
            raise InputError(
                f'{name} spreads its state over the ranks, and one rank writes the checkpoints. '
                'Remove it. To save memory, use --amp or with_cp=True.'
            )


def _refuse_counting_epochs(scheduler: Mapping[str, Any]) -> None:
    if builds(scheduler, ReduceOnPlateauParamScheduler, PARAM_SCHEDULERS):
        # It steps after each validation, but by default ends with the last epoch.
        is_fit, remedy = 'end' in scheduler, 'an `end`, counted in validations'
    else:
        is_fit = scheduler.get('convert_to_iter_based') or not scheduler.get('by_epoch', True)
        remedy = 'by_epoch=False and count iterations'
    if not is_fit:
        raise InputError(
            f'The {scheduler["type"]} of param_scheduler counts epochs, and an '
            f'IterBasedTrainLoop has none. Give it {remedy}.'
        )


def refuse_unfit_collation(dataloader: Mapping[str, Any], recognizer: Any) -> None:
    """Refuse ``default_collate`` where the preprocessor takes a list of clips."""
    collation = dataloader.get('collate_fn')
    stacks = isinstance(collation, Mapping) and collation.get('type') == 'default_collate'
    if stacks and type(recognizer.data_preprocessor) in (ClipPreprocessor, ActionDataPreprocessor):
        raise InputError(
            "default_collate stacks a batch's clips, and this model takes them as a list. Remove "
            "the dataloader's collate_fn."
        )


def refuse_unfit_metrics(cfg: Config, recognizer: Any) -> None:
    """MMAction2's metrics would only fail at the first validation."""
    metrics = [*listed(cfg.get('val_evaluator')), *listed(cfg.get('test_evaluator'))]
    for metric in metrics if isinstance(recognizer, CSLRRecognizer) else ():
        if builds(metric, AccMetric, METRICS) or builds(metric, ConfusionMatrix, METRICS):
            raise InputError(
                f'{metric["type"]} scores one class a clip, and this model gives sentences. Use '
                'WERMetric.'
            )


def without_training_hooks(hooks: Iterable[Any] | None) -> list[Any]:
    """Leave out the hooks that need the training loop even in a test."""
    kinds = (EarlyStoppingHook, ProfilerHook)
    return [hook for hook in hooks or () if not any(builds(hook, kind, HOOKS) for kind in kinds)]


def saves_best(cfg: Config) -> bool:
    hooks = [*with_atomic_checkpoints(cfg.get('default_hooks')).values()]
    hooks += cfg.get('custom_hooks') or ()
    return any(hook and builds(hook, AtomicCheckpointHook, HOOKS) for hook in hooks)
