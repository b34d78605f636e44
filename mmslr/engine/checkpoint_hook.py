"""Saving so that a kill at any moment leaves a whole checkpoint."""

import math
from typing import Any

from mmaction.registry import HOOKS
from mmengine.dist import master_only
from mmengine.hooks import Hook

from mmslr.checkpoints import read_checkpoint
from mmslr.engine.saving_runner import SavingRunner
from mmslr.safety import InputError


@HOOKS.register_module()
class AtomicCheckpointHook(Hook):
    """Keeps ``best.pth``, and the last epochs as ``epoch_N.pth`` to resume from.

    An epoch is saved after its validation, and an old file goes only once the new one is whole.

    Args:
        save_best: The metric that chooses ``best.pth``. Without validation, it is the last epoch.
        rule: ``less`` or ``greater`` is better.
        interval: Epochs between the checkpoints to resume from.
        max_keep_ckpts: How many of those to keep.
    """

    priority = 'VERY_LOW'

    def __init__(
        self, save_best: str = 'wer', rule: str = 'less', interval: int = 1, max_keep_ckpts: int = 1
    ) -> None:
        if rule not in ('less', 'greater') or min(interval, max_keep_ckpts) < 1:
            raise InputError(
                "AtomicCheckpointHook needs the rule 'less' or 'greater', and an interval and "
                'max_keep_ckpts of 1 or more.'
            )
        self.save_best = save_best
        self.sign = 1 if rule == 'less' else -1
        self.interval = interval
        self.max_keep_ckpts = max_keep_ckpts
        self._best_score = math.inf

    def before_train(self, runner: SavingRunner) -> None:
        self._first_epoch = runner.epoch
        if runner.history:
            self._best_score = self._saved_score(runner)

    def _saved_score(self, runner: SavingRunner) -> float:
        """That of ``best.pth``, which is not there if the run resumes in another folder."""
        if not runner.files.best.is_file():
            runner.logger.warning(
                f'{runner.files.best} will be the best of the epochs after {runner.epoch} only.'
            )
            return math.inf
        history = read_checkpoint(runner.files.best).meta.get('history') or [{}]
        return self.sign * history[-1].get(self.save_best, self.sign * math.inf)

    def before_train_epoch(self, runner: SavingRunner) -> None:
        if runner.epoch > self._first_epoch and runner.epoch % self.interval == 0:
            self._save_epoch(runner)

    def after_val_epoch(self, runner: SavingRunner, metrics: Any = None) -> None:
        if self.save_best not in metrics:
            raise InputError(
                f'Validation gives no "{self.save_best}" (it gives {", ".join(metrics)}). Label '
                'the dev split, or set default_hooks.checkpoint.save_best.'
            )
        runner.history.append({'epoch': runner.epoch, **metrics})
        score = self.sign * metrics[self.save_best]
        # A tie goes to the later epoch, which has settled further.
        if score <= self._best_score:
            self._best_score = score
            self._save_best(runner)

    @master_only
    def after_train(self, runner: SavingRunner) -> None:
        if not runner.history or not runner.files.best.is_file():
            self._save_best(runner)
        self._save_epoch(runner)
        runner.files.update_record(finished=True)

    @master_only
    def _save_best(self, runner: SavingRunner) -> None:
        runner.write_checkpoint(runner.files.best, resumable=False)
        runner.logger.info(f'Saved epoch {runner.epoch} as {runner.files.best}')

    @master_only
    def _save_epoch(self, runner: SavingRunner) -> None:
        newest = runner.files.epoch_file(runner.epoch)
        runner.write_checkpoint(newest, resumable=True)
        runner.files.update_record(history=runner.history)
        files = runner.files.epoch_files()
        so_far = files[: files.index(newest) + 1]
        for file in so_far[: -self.max_keep_ckpts]:
            file.unlink()
