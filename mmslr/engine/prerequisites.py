"""Runs that others depend on, such as the teacher's: reused, resumed or begun as need be."""

import copy
from pathlib import Path

from mmaction.registry import RUNNERS
from mmengine.config import Config
from mmengine.dist import broadcast_object_list
from mmengine.logging import print_log

from mmslr.compat.logging import staying_current
from mmslr.engine.recipes import build_dataset, fingerprint, teacher_config
from mmslr.engine.saving_runner import SavingRunner
from mmslr.engine.ssd_hook import SSDHook
from mmslr.engine.work_dir import WorkDir
from mmslr.engine.wrapped_datasets import dataset_parts
from mmslr.safety import InputError


def train_once(cfg: Config) -> Path:
    """The ``best.pth`` of a run: reused if it is finished, and resumed if it is begun."""
    files, identity = WorkDir(cfg.work_dir), fingerprint(cfg)
    begun = files.read_record().get('fingerprint') == identity and files.latest() is not None
    # Ranks must agree, though a shared disk may show them different moments.
    state = [files.is_finished(identity), begun]
    broadcast_object_list(state)
    finished, begun = state
    if finished:
        print_log(f'Reusing the finished run in {files.path}.', 'current')
    else:
        cfg = copy.deepcopy(cfg)
        cfg.resume = 'latest' if begun else False
        RUNNERS.build(cfg).train()
    return files.best


def train_teacher(runner: SavingRunner, hook: SSDHook, resuming: bool) -> Path | None:
    """The checkpoint of the runner's derived teacher, or ``None`` if its data needs none."""
    dataset = build_dataset(runner.cfg.train_dataloader.dataset, runner.spec)
    if {clip.view for clip in dataset.clips} == {hook.anchor}:
        runner.logger.warning(f'Every training clip is {hook.anchor}, so SSD needs no teacher.')
        return None
    parts = dataset_parts(dataset)
    if not any(part.twins_in(hook.anchor) for part in parts):
        raise InputError(
            f'{parts[0].manifest.path}: no training clip has a twin in the anchor view '
            f'{hook.anchor}. Give the views of one utterance the same `source`, or set the '
            "SSDHook's anchor."
        )
    cfg = teacher_config(runner.cfg)
    recorded = WorkDir(cfg.work_dir).read_record().get('fingerprint')
    if resuming and recorded and recorded != fingerprint(cfg):
        raise InputError(
            f'The teacher in {cfg.work_dir} was trained with another config or other data. '
            "To go on with it, set the SSDHook's teacher to its best.pth; to train both "
            'again, leave out --resume.'
        )
    runner.logger.info(f'First the teacher, on the {hook.anchor} clips.')
    with staying_current(
        runner.logger, runner.message_hub, runner.visualizer, runner.default_scope
    ):
        teacher = train_once(cfg)
    runner.logger.info('Now the student, on every view.')
    return teacher
