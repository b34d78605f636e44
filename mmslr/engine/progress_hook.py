"""What a run shows on the screen: its corpus and plan, its progress, and each dev score."""

from collections import deque
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from mmaction.registry import HOOKS
from mmengine.config import Config
from mmengine.device import get_device
from mmengine.dist import master_only
from mmengine.hooks import Hook
from mmengine.runner import IterBasedTrainLoop, Runner

from mmslr.checkpoints.building import builds
from mmslr.compat.mmengine import keep_console_brief
from mmslr.engine.checkpoint_hook import AtomicCheckpointHook
from mmslr.engine.dev_split import corpus_datasets, is_isolated, read_corpus
from mmslr.safety.notices import Progress, counted
from mmslr.structures import Clip
from mmslr.structures.held_out import describe_dev, marked, with_dev
from mmslr.structures.manifest import split_name

# The loss that is shown is the mean of at most this many steps of the current epoch.
_STEPS_TO_AVERAGE = 50


@HOOKS.register_module()
class ProgressBarHook(Hook):
    """Shows the progress, the time left and each dev score, in place of MMEngine's log.

    The log file stays complete. ``SignRunner`` adds this hook, unless ``default_hooks.progress``
    is ``None``.
    """

    # After the checkpoint hook, which knows the best score.
    priority = 'LOWEST'

    def __init__(self) -> None:
        self._progress: Progress | None = None
        self._losses: deque[float] = deque(maxlen=_STEPS_TO_AVERAGE)

    @property
    def _loss(self) -> str:
        return f'loss {fmean(self._losses):.2f}' if self._losses else ''

    def before_run(self, runner: Runner) -> None:
        keep_console_brief(runner.logger)

    @master_only
    def before_train(self, runner: Runner) -> None:
        self._progress = Progress('Training', runner.max_iters, runner.iter)

    def before_train_epoch(self, runner: Runner) -> None:
        self._losses.clear()

    def after_train_iter(self, runner: Runner, *args: Any, **kwargs: Any) -> None:
        if self._progress:
            if (loss := (kwargs.get('outputs') or {}).get('loss')) is not None:
                self._losses.append(loss.item())
            position = _describe_position(runner, runner.epoch + 1, runner.iter + 1)
            self._progress.show(runner.iter + 1, position, self._loss)

    def after_val_iter(self, runner: Runner, batch_idx: int, *args: Any, **kwargs: Any) -> None:
        if self._progress:
            scoring = f'scoring {batch_idx + 1}/{len(runner.val_dataloader)}'
            self._progress.show(
                runner.iter, _describe_position(runner, runner.epoch, runner.iter), scoring
            )

    def after_val_epoch(self, runner: Runner, metrics: Any = None) -> None:
        saver = _checkpoint_hook(runner)
        score = _describe_score(runner, metrics or {})
        if not self._progress:
            runner.logger.info(score)
            return
        if score and saver and saver.best is runner.history[-1]:
            score += ' (best)'
        details = ', '.join(filter(None, (self._loss, score, self._progress.time_left)))
        runner.logger.info(
            f'{_describe_position(runner, runner.epoch, runner.iter).capitalize()}: {details}'
        )

    def after_train(self, runner: Runner) -> None:
        if not self._progress:
            return
        self._finish()
        if (saver := _checkpoint_hook(runner)) and (best := saver.best):
            position = _describe_position(runner, best['epoch'], best.get('iter', 0))
            runner.logger.info(f'Best: {_describe_score(runner, best)}, at {position}.')
        elif saver:
            runner.logger.info('Nothing was scored, so best.pth has the last weights.')

    @master_only
    def before_test(self, runner: Runner) -> None:
        self._progress = Progress('Testing', len(runner.test_dataloader))

    def after_test_iter(self, runner: Runner, *args: Any, **kwargs: Any) -> None:
        if self._progress:
            self._progress.show(kwargs['batch_idx'] + 1)

    def after_test(self, runner: Runner) -> None:
        self._finish()

    def _finish(self) -> None:
        if self._progress:
            self._progress.finish()
        self._progress = None

    def close(self) -> None:
        """Take the bar away, so that an error's message gets a line of its own."""
        if self._progress:
            self._progress.close()


def with_progress(options: Mapping[str, Any]) -> dict[str, Any]:
    """A runner's ``default_hooks``, with this hook unless the config has it or wants the log."""
    hooks = dict(options.get('default_hooks') or {})
    others = filter(None, [*hooks.values(), *(options.get('custom_hooks') or ())])
    is_there = any(builds(hook, ProgressBarHook, HOOKS) for hook in others)
    if not is_there and options.get('log_level', 'INFO') == 'INFO':
        hooks.setdefault('progress', {'type': 'ProgressBarHook'})
    return hooks


def _checkpoint_hook(runner: Runner) -> AtomicCheckpointHook | None:
    return next((hook for hook in runner.hooks if isinstance(hook, AtomicCheckpointHook)), None)


def _describe_position(runner: Runner, epoch: int, step: int) -> str:
    if isinstance(runner.train_loop, IterBasedTrainLoop):
        return f'step {step}/{runner.max_iters}'
    return f'epoch {epoch}/{runner.max_epochs}'


def _describe_score(runner: Runner, metrics: Mapping[str, Any]) -> str:
    """The metric that chooses ``best.pth``, or else the first, as text."""
    saver = _checkpoint_hook(runner)
    name = saver.metric_in(metrics) if saver else next(iter(metrics), '')
    if not isinstance(value := metrics.get(name), int | float):
        return ''
    if name.endswith('wer'):
        return f'dev WER {value:.1f}%'
    return f'dev top-1 {value:.1%}' if name.endswith('acc/top1') else f'dev {name} {value:.4g}'


def describe_corpus(cfg: Config) -> list[str]:
    """A line for each manifest. No media is opened, so they come before any long wait."""
    lines = []
    for dataset in corpus_datasets(cfg, 'train_dataloader'):
        if clips := _clips(dataset)[0]:
            lines.append(
                f'Corpus: {dataset["manifest"]}. Training on {_describe_clips(clips, dataset)}.'
            )
    for dataset in corpus_datasets(cfg, 'val_dataloader'):
        clips, others = _clips(dataset)
        if clips and dataset.get('held_out'):
            lines.append(f'It has no dev split, so one is held out: {describe_dev(others, clips)}.')
        elif clips:
            lines.append(f'Scoring on {counted(len(clips), "clip")} of the split {clips[0].split}.')
    return lines


def _clips(dataset: Mapping[str, Any]) -> tuple[list[Clip], Sequence[Clip]]:
    """The clips that a dataset will have, and all the clips of its manifest."""
    manifest = read_corpus(dataset)
    if marks := dataset.get('held_out'):
        manifest = with_dev(manifest, marked(manifest.clips, marks))
    split, views = split_name(dataset.get('split', 'train')), dataset.get('views')
    views = [views] if isinstance(views, str) else views
    clips = [c for c in manifest.clips if c.split == split and (not views or c.view in views)]
    if isinstance(first := dataset.get('indices'), int):
        clips = clips[:first] if first >= 0 else clips[first:]
    elif first is not None:
        clips = [clips[index] for index in first if index < len(clips)]
    return clips, manifest.clips


def _describe_clips(clips: Sequence[Clip], dataset: Mapping[str, Any]) -> str:
    if is_isolated(dataset):
        labels = counted(len({clip.gloss for clip in clips}), 'sign')
    else:
        labels = counted(len({gloss for clip in clips for gloss in clip.glosses}), 'gloss')
    text = f'{counted(len(clips), "clip")} of {labels}'
    if signers := {clip.signer for clip in clips} - {''}:
        text += f', by {counted(len(signers), "signer")}'
    if len(views := {clip.view for clip in clips}) > 1:
        text += f', in {len(views)} views'
    return text


def describe_plan(cfg: Config, teacher: Config | None, processes: int) -> str:
    length = _describe_length(cfg)
    if teacher:
        length = f'{_describe_length(teacher)} for a teacher and {length} for its student'
    batch = cfg.train_dataloader.get('batch_size', 1) * processes
    device = 'the CPU' if get_device() == 'cpu' else counted(processes, 'GPU')
    if get_device() == 'cpu' and processes > 1:
        device += f', in {processes} processes'
    return f'Plan: {length}, in batches of {batch}, on {device}. Results go to {cfg.work_dir}.'


def _describe_length(cfg: Config) -> str:
    if 'max_iters' in cfg.train_cfg:
        return counted(cfg.train_cfg.max_iters, 'step')
    return counted(cfg.train_cfg.max_epochs, 'epoch')
