"""Saving so that a kill at any moment leaves a whole checkpoint."""

import math
from collections.abc import Mapping
from typing import Any

from mmaction.registry import HOOKS
from mmengine.dist import master_only
from mmengine.hooks import Hook
from torch import Tensor

from mmslr.checkpoints import read_checkpoint
from mmslr.compat.mmengine import DETAIL
from mmslr.engine.saving_runner import SavingRunner
from mmslr.safety import InputError


@HOOKS.register_module()
class AtomicCheckpointHook(Hook):
    """Keeps ``best.pth``, and the last epochs as ``epoch_N.pth`` to resume from.

    An epoch is saved after its validation, and an old file goes only once the new one is whole.
    An ``IterBasedTrainLoop`` gets ``iter_N.pth``, and its ``val_interval`` counts as an epoch.

    Args:
        save_best: The metric that chooses ``best.pth``, or ``auto`` for the first one. Without
            validation, it is the last epoch.
        rule: ``less`` or ``greater`` is better. ``None`` knows that for WER and accuracy.
        interval: Epochs between the checkpoints to resume from.
        max_keep_ckpts: How many of those to keep.
        by_epoch: If false, ``interval`` counts the iterations of an ``IterBasedTrainLoop``.
    """

    priority = 'VERY_LOW'

    def __init__(
        self,
        save_best: str = 'wer',
        rule: str | None = 'less',
        interval: int = 1,
        max_keep_ckpts: int = 1,
        by_epoch: bool = True,
    ) -> None:
        if rule is None and save_best != 'auto':
            rule = _usual_rule(save_best)
        if rule not in ('less', 'greater', None) or min(interval, max_keep_ckpts) < 1:
            raise InputError(
                "AtomicCheckpointHook needs the rule 'less' or 'greater', and an interval and "
                'max_keep_ckpts of 1 or more.'
            )
        self.save_best = save_best
        self.rule = rule
        self.interval = interval
        self.max_keep_ckpts = max_keep_ckpts
        self.by_epoch = by_epoch
        self._best_score = math.inf
        # The entry of the run's history for the epoch in best.pth.
        self.best: Mapping[str, Any] | None = None

    def before_train(self, runner: SavingRunner) -> None:
        if not self.by_epoch and not runner.counts_iterations:
            raise InputError(
                "A run resumes between epochs, so the checkpoint hook's by_epoch=False needs an "
                'IterBasedTrainLoop. Give its interval in epochs.'
            )
        self._first_iter = runner.iter
        if runner.history:
            self._best_score = self._saved_score(runner)

    def _saved_score(self, runner: SavingRunner) -> float:
        """The score of ``best.pth``, which is missing if the run resumes in another folder."""
        if not runner.files.best.is_file():
            runner.logger.warning(
                f'{runner.files.best} will be the best of the epochs after {runner.epoch} only.'
            )
            return math.inf
        history = read_checkpoint(runner.files.best).meta.get('history') or [{}]
        score = self._score(history[-1])
        self.best = None if score is None else history[-1]
        return math.inf if score is None else score

    def metric_in(self, metrics: Mapping[str, Any]) -> str:
        """The name of the metric that chooses ``best.pth``."""
        names = (key for key in metrics if key not in ('epoch', 'iter'))
        return next(names, 'auto') if self.save_best == 'auto' else self.save_best

    def _score(self, metrics: Mapping[str, Any]) -> float | None:
        """Lower is better."""
        name = self.metric_in(metrics)
        if name not in metrics or isinstance(metrics[name], str):
            return None
        return metrics[name] if (self.rule or _usual_rule(name)) == 'less' else -metrics[name]

    def before_train_epoch(self, runner: SavingRunner) -> None:
        if runner.iter > self._first_iter and runner.epoch % self.interval == 0:
            self._save_epoch(runner)

    def before_train_iter(
        self, runner: SavingRunner, batch_idx: int, data_batch: Any = None
    ) -> None:
        if runner.counts_iterations and runner.iter > self._first_iter:
            unit = runner.train_loop.val_interval if self.by_epoch else 1
            if runner.iter % (self.interval * unit) == 0:
                self._save_epoch(runner)

    def after_val_epoch(self, runner: SavingRunner, metrics: Any = None) -> None:
        score = self._score(metrics)
        if score is None:
            raise InputError(
                f'Validation gives no "{self.save_best}" (it gives {", ".join(metrics)}). Label '
                'the dev split, or set default_hooks.checkpoint.save_best.'
            )
        moment = {'iter': runner.iter} if runner.counts_iterations else {}
        # A confusion matrix, say, has no place in run.json.
        plain = {key: value for key, value in metrics.items() if not isinstance(value, Tensor)}
        runner.history.append({'epoch': runner.epoch, **moment, **plain})
        # A tie goes to the later epoch, which has settled further.
        if score <= self._best_score:
            self._best_score, self.best = score, runner.history[-1]
            self._save_best(runner)

    @master_only
    def after_train(self, runner: SavingRunner) -> None:
        if not runner.history or not runner.files.best.is_file():
            self._save_best(runner)
        self._save_epoch(runner)
        runner.complete_best()
        runner.files.update_record(finished=True)

    @master_only
    def _save_best(self, runner: SavingRunner) -> None:
        runner.write_checkpoint(runner.files.best, resumable=False)
        runner.logger.info(f'Saved {runner.progress} as {runner.files.best}', extra=DETAIL)

    @master_only
    def _save_epoch(self, runner: SavingRunner) -> None:
        if runner.counts_iterations:
            newest = runner.files.iteration_file(runner.iter)
        else:
            newest = runner.files.epoch_file(runner.epoch)
        runner.write_checkpoint(newest, resumable=True)
        runner.files.update_record(history=runner.history)
        files = runner.files.epoch_files()
        so_far = files[: files.index(newest) + 1]
        for file in so_far[: -self.max_keep_ckpts]:
            file.unlink()


def _usual_rule(metric: str) -> str:
    for word, rule in (('wer', 'less'), ('loss', 'less'), ('acc', 'greater')):
        if word in metric:
            return rule
    raise InputError(
        f'Is a lower or a higher "{metric}" better? Set default_hooks.checkpoint.rule to '
        "'less' or 'greater'."
    )
