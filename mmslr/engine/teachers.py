"""Training, resuming or reusing the teacher of a student whose ``SSDHook`` names none."""

import copy
from pathlib import Path
from typing import Any

from mmaction.registry import RUNNERS
from mmengine.config import Config
from mmengine.dist import barrier, broadcast_object_list, is_main_process
from mmengine.logging import print_log

from mmslr.checkpoints import Checkpoint, read_checkpoint
from mmslr.datasets import ContinuousSignDataset
from mmslr.engine.base_runner import PortableRunner
from mmslr.engine.recipes import fingerprint, teacher_config
from mmslr.engine.resuming import SCHEDULE_KEYS, changed_settings, listing
from mmslr.engine.work_dir import WorkDir
from mmslr.engine.wrapped_datasets import dataset_parts
from mmslr.safety import InputError
from mmslr.structures.clips import FRONTAL_VIEWS


def train_once(cfg: Config) -> Path:
    """The ``best.pth`` of a run: reused if it is finished, and resumed if it is begun."""
    files, identity = WorkDir(cfg.work_dir), fingerprint(cfg)
    begun = files.read_record().get('fingerprint') == identity and files.latest() is not None
    # Ranks must agree, though a shared disk may show a change to some of them later.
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


def needs_teacher(dataset: Any, anchor: str) -> bool:
    parts = dataset_parts(dataset)
    if any(part.twins_in(anchor) for part in parts):
        return True
    if {clip.view for clip in dataset.clips} == {anchor}:
        return False
    raise InputError(
        f'{parts[0].manifest.path}: no training clip has a twin in the anchor view {anchor}. '
        "Give the views of one utterance the same `source`, or set the SSDHook's anchor."
    )


def could_use_a_teacher(dataset: Any) -> bool:
    """Whether a dataset has sentences in several views, some of them from the side."""
    views = {clip.view for clip in dataset.clips}
    has_sentences = isinstance(dataset_parts(dataset)[0], ContinuousSignDataset)
    return has_sentences and len(views) > 1 and not views.issubset(FRONTAL_VIEWS)


class DerivedTeacher:
    """Lives in ``WORK_DIR/teacher``. A resumed student keeps the one that it began with.

    Args:
        student: The student's recipe.
        resumed: The student's checkpoint. While the teacher trains, there is none yet.
    """

    def __init__(self, student: Config, resumed: Checkpoint | None) -> None:
        self.cfg = teacher_config(student)
        self.files = WorkDir(self.cfg.work_dir)
        self._resumed = resumed
        self._kept = self._find_teacher_of(resumed) if resumed else None

    def _find_teacher_of(self, student: Checkpoint) -> WorkDir | None:
        assert student.path is not None
        run = student.path.parent
        if run.name.startswith('previous_'):
            run = run.parent
        folders = [run / 'teacher', self.files.path]
        # Older checkpoints do not say which teacher they had.
        if identity := student.meta.get('teacher'):
            folders += [
                earlier for folder in folders for earlier in sorted(folder.glob('previous_*'))
            ]
        for files in map(WorkDir, folders):
            if files.is_finished(identity or files.read_record().get('fingerprint')):
                return files
        return None

    def refuse_changes(self) -> None:
        """When resuming, the config must still describe the teacher that is there."""
        files, cfg = self._kept or self.files, copy.deepcopy(self.cfg)
        saved = files.best if files.best.is_file() else files.latest()
        recorded = files.read_record().get('fingerprint')
        if not (saved and recorded) or recorded == fingerprint(cfg):
            return
        stored = read_checkpoint(saved).config
        if self._kept:
            # A new schedule is for the student, since its teacher has finished.
            for key in SCHEDULE_KEYS:
                cfg[key] = stored.get(key)
        if recorded != fingerprint(cfg):
            changed = listing(changed_settings(stored, cfg)) or 'the clips'
            raise InputError(
                f'The teacher in {files.path} was trained with another config or other data '
                f"(changed: {changed}). To go on with it, set the SSDHook's teacher to its "
                'best.pth; to train both again, leave out --resume.'
            )

    def provide(self, runner: PortableRunner) -> Path:
        """Its checkpoint, trained now if need be."""
        if self._kept:
            runner.logger.info(f'The student keeps its teacher, from {self._kept.path}.')
            # Every rank has looked at the folders before any file moves.
            barrier()
            if is_main_process() and self._kept.path.resolve() != self.files.path.resolve():
                self.files.adopt(self._kept)
            barrier()
            return self.files.best
        if self._resumed:
            runner.logger.warning(
                f'The teacher of {self._resumed.path} is not beside it, so one is derived again. '
                "To use the first one, set the SSDHook's teacher to its best.pth."
            )
        runner.logger.info('First the teacher, on the clips of its one view.')
        with runner.stepping_back():
            train_once(self.cfg)
        runner.logger.info('Now the student, on every view.')
        return self.files.best
