"""What MMEngine's loops and hooks lose on the way to the first step.

This can go when ``IterBasedTrainLoop`` starts its workers after ``before_train``, and
``EarlyStoppingHook`` saves its patience.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from mmengine.hooks import EarlyStoppingHook
from mmengine.runner import IterBasedTrainLoop, Runner


def restart_workers(loop: Any) -> None:
    """Let the data loader's workers see a change to the dataset."""
    if isinstance(loop, IterBasedTrainLoop):
        loop.dataloader._iterator = None
        loop.dataloader_iterator = type(loop.dataloader_iterator)(loop.dataloader)


def restore_patience(runner: Runner, history: Sequence[Mapping[str, Any]]) -> None:
    """Show each ``EarlyStoppingHook`` the dev scores of the run that is resumed."""
    for hook in runner.hooks:
        if isinstance(hook, EarlyStoppingHook):
            scores = [entry[hook.monitor] for entry in history if hook.monitor in entry]
            stop, reason = False, ''
            for score in scores:
                stop, reason = hook._check_stop_condition(score)
            if stop:
                runner.train_loop.stop_training = True
                runner.logger.warning(f'The run had stopped early: {reason}')
