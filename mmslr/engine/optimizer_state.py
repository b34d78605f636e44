"""The optimizer, its schedule and the gradients that wait for it, in a checkpoint."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from mmengine.hooks import ParamSchedulerHook

from mmslr.checkpoints import Checkpoint
from mmslr.engine.base_runner import PortableRunner
from mmslr.safety import InputError


def optimizer_state(runner: PortableRunner) -> dict[str, Any]:
    schedulers = [scheduler.state_dict() for scheduler in runner.param_schedulers or ()]
    state = {
        'optimizer': runner.optim_wrapper.state_dict(),
        # OneCycleLR keeps one of its methods, which a checkpoint may not hold.
        'param_schedulers': [{k: v for k, v in s.items() if not callable(v)} for s in schedulers],
    }
    # An epoch can end between two steps of an optimizer that accumulates.
    weights = runner.recognizer.named_parameters()
    if gradients := {name: p.grad.cpu() for name, p in weights if p.grad is not None}:
        state['gradients'] = gradients
    return state


def check_parameter_groups(runner: PortableRunner, checkpoint: Checkpoint) -> None:
    saved = checkpoint.training_state['optimizer']['param_groups']
    own = runner.optim_wrapper.optimizer.param_groups
    if [len(group['params']) for group in saved] != [len(group['params']) for group in own]:
        raise InputError(
            f"{checkpoint.path}: its optimizer groups the weights in another way than this run's. "
            "Set back optim_wrapper.paramwise_cfg and the model's frozen_stages, or start from its "
            'weights with --cfg-options load_from=FILE.'
        )


def restore_optimizer(runner: PortableRunner, state: Mapping[str, Any]) -> None:
    """Go on exactly as the saved run would have."""
    runner.optim_wrapper.load_state_dict(state['optimizer'])
    schedulers = zip(runner.param_schedulers or (), state['param_schedulers'], strict=False)
    for scheduler, scheduler_state in schedulers:
        scheduler.load_state_dict(scheduler_state)
    for name, gradient in state.get('gradients', {}).items():
        weight = runner.recognizer.get_parameter(name)
        weight.grad = gradient.to(weight.device)


def restore_under_new_schedule(
    runner: PortableRunner, state: Mapping[str, Any], history: Sequence[Mapping[str, Any]]
) -> None:
    """Keep what the optimizer has gathered, at the rates that this config has reached by now."""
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
