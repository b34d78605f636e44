"""Training as one line on the screen."""

import logging
import sys
from typing import Any

from mmaction.registry import HOOKS
from mmengine.dist import is_main_process
from mmengine.hooks import Hook
from mmengine.runner import Runner
from tqdm import tqdm

from mmslr.compat.logging import set_console_level


@HOOKS.register_module()
class ProgressBarHook(Hook):
    """Shows a bar, with the last dev WER, in place of the log. The log file stays complete."""

    def before_run(self, runner: Runner) -> None:
        set_console_level(runner.logger, logging.WARNING)

    def before_train(self, runner: Runner) -> None:
        self._bar = _bar('Training', 'step', runner.max_iters, runner.iter)

    def after_train_iter(self, runner: Runner, *args: Any, **kwargs: Any) -> None:
        self._bar.update()

    def after_val_epoch(self, runner: Runner, metrics: Any = None) -> None:
        if 'wer' in metrics:
            self._bar.set_postfix_str(f'dev WER {metrics["wer"]:.1f}%')

    def after_train(self, runner: Runner) -> None:
        self._bar.close()

    def before_test(self, runner: Runner) -> None:
        self._bar = _bar('Testing', 'batch', len(runner.test_dataloader))

    def after_test_iter(self, runner: Runner, *args: Any, **kwargs: Any) -> None:
        self._bar.update()

    def after_test(self, runner: Runner) -> None:
        self._bar.close()


def _bar(title: str, unit: str, total: int, done: int = 0) -> tqdm:
    # A file gets a line for each refresh.
    seconds = 0.2 if sys.stderr.isatty() else 5
    shown = {'desc': title, 'unit': unit, 'mininterval': seconds, 'disable': not is_main_process()}
    return tqdm(total=total, initial=done, **shown)
