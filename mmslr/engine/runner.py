"""The runner that mmslr's configs name in ``runner_type``."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from mmaction.registry import RUNNERS
from mmengine.config import Config
from mmengine.dist import barrier, is_main_process
from mmengine.evaluator import DumpResults
from mmengine.runner import Runner
from mmengine.runner.checkpoint import CheckpointLoader
from torch import nn
from torch.utils.data import DataLoader

from mmslr.checkpoints import Checkpoint, build_model, read_checkpoint, without_pretrained
from mmslr.checkpoints.format import parse_checkpoint
from mmslr.compat.mmengine import DETAIL, keep_console_brief
from mmslr.decoding.language_model import NGram
from mmslr.decoding.search import build_decoder
from mmslr.engine.base_runner import lock_work_dir
from mmslr.engine.dev_split import VALIDATION_KEYS, hold_out_dev
from mmslr.engine.finishing import add_language_model_to_best, calibrate_best, count_ngram_for_run
from mmslr.engine.language_models import forget_fitted, language_model_options, stored_decoder
from mmslr.engine.progress_hook import (
    ProgressBarHook,
    describe_corpus,
    describe_plan,
    with_progress,
)
from mmslr.engine.recipes import (
    DATALOADERS,
    build_dataset,
    describe_data,
    find_face_if_read,
    fingerprint,
)
from mmslr.engine.resuming import keep_seed, resume_file
from mmslr.engine.saving_runner import SavingRunner
from mmslr.engine.ssd_hook import SSDHook
from mmslr.engine.stock_parts import (
    refuse_unfit_collation,
    refuse_unfit_hooks,
    refuse_unfit_metrics,
    refuse_unfit_training,
    saves_best,
    with_atomic_checkpoints,
)
from mmslr.engine.teachers import DerivedTeacher, could_use_a_teacher, needs_teacher
from mmslr.engine.work_dir import WorkDir
from mmslr.engine.wrapped_datasets import check_wrapping, dataset_parts, manifest_configs
from mmslr.models.recognizers.ensembles import build_ensemble
from mmslr.models.recognizers.members import is_ensemble
from mmslr.safety import InputError, check_outputs, replacing, write_json
from mmslr.safety.notices import tell
from mmslr.structures import DataSpec
from mmslr.structures.held_out import NOTHING_TO_SPARE
from mmslr.structures.manifest import reading_once


@RUNNERS.register_module()
class SignRunner(SavingRunner):
    """Sizes the model from the data, trains the teacher first, and writes mmslr's checkpoints.

    Args:
        options: Those of MMEngine's ``Runner``, with the whole config as ``cfg``.
    """

    _ngram: NGram | None = None

    @reading_once()
    def __init__(self, **options: Any) -> None:
        cfg = options['cfg']
        find_face_if_read(cfg)
        forget_fitted(cfg.model)
        self.files = WorkDir(options['work_dir'])
        self.history = []
        self._config_file = getattr(cfg, 'filename', None)
        # Slurm starts a requeued job with its original command, which has no --resume.
        requeued = int(os.environ.get('SLURM_RESTART_COUNT', 0)) and cfg.get('train_cfg')
        self._resume_from = resume_file(cfg)
        if requeued:
            self._resume_from = self.files.latest() or self._resume_from
        elif cfg.get('resume'):
            self._resume_from = self._resume_from or self.files.latest()
        self._loaded = self._read_start(self._resume_from or cfg.get('load_from'))
        self._corpus_lines = self._prepare_corpus(options) if cfg.get('train_dataloader') else []
        self.spec = (
            self._build_ensemble(options) if is_ensemble(cfg.model) else self._find_spec(cfg)
        )
        if isinstance(self._loaded, Checkpoint):
            options['model'] = without_pretrained(options['model'])
            if self._resume_from:
                keep_seed(cfg, self._loaded)
                options['randomness'] = {**cfg.randomness, 'seed': self._loaded.meta.get('seed')}
        # Hooks ask the runner whether the checkpoint that they see is being resumed.
        options['resume'] = bool(self._resume_from)
        options['default_hooks'] = with_atomic_checkpoints(with_progress(options))
        super().__init__(**options)
        self._progress_hooks = [hook for hook in self.hooks if isinstance(hook, ProgressBarHook)]
        if self._progress_hooks:
            keep_console_brief(self.logger)
        refuse_unfit_hooks(self)
        refuse_unfit_metrics(cfg, self.recognizer)
        for name in DATALOADERS:
            refuse_unfit_collation(cfg.get(name) or {}, self.recognizer)

    def _read_start(self, path: str | Path | None) -> Checkpoint | dict[str, Any] | None:
        if self._resume_from:
            return read_checkpoint(self._resume_from)
        content = CheckpointLoader.load_checkpoint(str(path), 'cpu', 'silent') if path else None
        if content and 'mmslr' in content:
            return parse_checkpoint(content, str(path))
        return content

    def _prepare_corpus(self, options: dict[str, Any]) -> list[str]:
        """Hold out a dev split if need be, and say what the corpus is before any of it is read."""
        cfg, resumed = options['cfg'], self._loaded if self._resume_from else None
        assert not isinstance(resumed, dict)
        is_scored = hold_out_dev(cfg, resumed)
        for key in () if is_scored else VALIDATION_KEYS:
            options[key] = cfg[key] = None
        lines = describe_corpus(cfg)
        if not is_scored:
            cause = 'the run has learned from every clip' if resumed else NOTHING_TO_SPARE
            lines.append(f'Training is not scored: there is no dev split, and {cause}.')
        if lines and options.get('log_level', 'INFO') in ('INFO', 'DEBUG'):
            tell('\n'.join(lines))
        return lines

    def _build_ensemble(self, options: dict[str, Any]) -> DataSpec:
        """An ensemble brings its own weights, glosses and test pipeline."""
        ensemble = options['model'] = build_ensemble(options['model'], self._loaded)
        for dataset in manifest_configs(options['test_dataloader']['dataset']):
            dataset['pipeline'] = ensemble.pipeline
        self._loaded = None
        return ensemble.spec

    def _find_spec(self, cfg: Config) -> DataSpec:
        if cfg.get('train_dataloader'):
            return describe_data(cfg)
        if isinstance(self._loaded, Checkpoint):
            return self._loaded.spec
        raise InputError(
            f'{cfg.get("load_from")}: not an mmslr checkpoint, so it has no vocabulary. For one of '
            'VAC, SMKD, SEN, CorrNet, SignGraph or MSKA, run `mmslr convert` first.'
        )

    def build_model(self, model: Any) -> nn.Module:
        return model if isinstance(model, nn.Module) else build_model(model, self.spec)

    def build_dataloader(self, dataloader: Any, seed: int | None = None, **_: Any) -> DataLoader:
        """All ranks share the sampler's seed, even with ``diff_rank_seed``."""
        if isinstance(dataloader, DataLoader):
            return dataloader
        dataset = build_dataset(dataloader['dataset'], self.spec)
        check_wrapping(dataset, dataloader)
        options = {**dataloader, 'dataset': dataset}
        if not options.get('num_workers'):
            options['persistent_workers'] = False
        return Runner.build_dataloader(options, self._shared_seed)

    def dump_config(self) -> None:
        """Only training writes the config, so that a test leaves the run's record alone."""

    @contextmanager
    def _showing_progress(self) -> Iterator[None]:
        try:
            yield
        finally:
            for hook in self._progress_hooks:
                hook.close()

    @reading_once()
    def train(self) -> nn.Module:
        with lock_work_dir('training', self.files.path), self._showing_progress():
            self._prepare_training()
            model = super().train()
        barrier()
        return model

    def _prepare_training(self) -> None:
        refuse_unfit_training(self.cfg)
        self._ngram = count_ngram_for_run(self)
        identity = fingerprint(self.cfg)
        resumed = self._loaded if self._resume_from else None
        assert not isinstance(resumed, dict)
        if resumed:
            self._check_resumable(resumed, identity)
        else:
            self._refuse_moving_inputs()
            if self.cfg.get('resume'):
                self.logger.warning(f'{self.files.path} has no epoch to resume from yet.')
        self._check_global_batch()
        if not saves_best(self.cfg):
            self.logger.warning('With no checkpoint hook, this run saves no best.pth.')
        ssd = next((hook for hook in self.hooks if isinstance(hook, SSDHook)), None)
        teacher = self._derive_teacher(ssd, resumed)
        for line in self._corpus_lines:
            self.logger.info(line, extra=DETAIL)
        self.logger.info(describe_plan(self.cfg, teacher and teacher.cfg, self.world_size))
        self.logger.info(f'The full log is {self.logger.log_file}')
        # Every rank has read what it starts from before any file moves.
        barrier()
        if is_main_process():
            self._claim_work_dir(identity)
        if ssd and teacher:
            ssd.teacher = teacher.provide(self)
            self._teacher_identity = teacher.files.read_record().get('fingerprint')
        # The student's start must not depend on whether its teacher was trained just now.
        self.set_randomness(**{**self._randomness_cfg, 'seed': self._shared_seed})

    def _derive_teacher(
        self, ssd: SSDHook | None, resumed: Checkpoint | None
    ) -> DerivedTeacher | None:
        if ssd and ssd.teacher is not None:
            return None
        dataset = build_dataset(self.cfg.train_dataloader.dataset, self.spec)
        if ssd is None:
            if could_use_a_teacher(dataset):
                self.logger.warning(
                    'The training data has side views, and this config has no teacher to teach '
                    'them. configs/small/canonslr.py is a teacher and student sized for a CPU.'
                )
            return None
        if not needs_teacher(dataset, ssd.anchor):
            self.logger.warning(f'Every training clip is {ssd.anchor}, so SSD needs no teacher.')
            return None
        teacher = DerivedTeacher(self.cfg, resumed)
        if not saves_best(teacher.cfg):
            raise InputError(
                'The teacher would save no best.pth. Set default_hooks.checkpoint to an '
                'AtomicCheckpointHook, or to a plain CheckpointHook.'
            )
        if resumed or self.cfg.get('resume'):
            teacher.refuse_changes()
        return teacher

    def _refuse_moving_inputs(self) -> None:
        """An earlier run's checkpoints are moved away first, so the teacher cannot use one."""
        earlier = {file.resolve() for file in (*self.files.epoch_files(), self.files.best)}
        for hook in self.hooks:
            if isinstance(hook, SSDHook):
                path = hook.teacher or self.cfg.get('load_from')
                if path and Path(path).resolve() in earlier:
                    raise InputError(
                        f'{path} is an input of this run, and its checkpoints would take that '
                        'name. Choose another --work-dir.'
                    )

    def _check_global_batch(self) -> None:
        scaling = self.auto_scale_lr or {}
        actual = self.world_size * self.cfg.train_dataloader.get('batch_size', 1)
        if not scaling.get('enable') and scaling.get('base_batch_size', actual) != actual:
            self.logger.warning(
                f'The recipe is for a global batch of {scaling["base_batch_size"]}, and this run '
                f'has {actual}. Results may differ; --auto-scale-lr scales the learning rate.'
            )

    def _claim_work_dir(self, identity: str) -> None:
        self.files.remove_partial_files()
        continues = self.files.ends_with(self._resume_from)
        if not continues and (folder := self.files.set_aside(spare=self._config_file)):
            self.logger.warning(
                f'Moved the checkpoints of an earlier run to {folder}. To continue a run '
                'instead, pass --resume.'
            )
        self.files.update_record(fingerprint=identity, finished=False)
        self.files.write_config(self.cfg.pretty_text, spare=self._config_file)

    def complete_best(self) -> None:
        if self._ngram:
            add_language_model_to_best(self, self._ngram)
        if self.cfg.get('test_dataloader'):
            try:
                calibrate_best(self)
            except InputError as error:
                self.logger.warning(f'{self.files.best} is not calibrated: {error}')

    def _report_selection(self) -> None:
        for part in dataset_parts(self.test_dataloader.dataset):
            if len(part) < len(part.split_clips):
                self.logger.warning(
                    f'Scoring {len(part)} of the {len(part.split_clips)} clips of the split '
                    f'"{part.split}" in {part.manifest.path}, since the config sets the test '
                    f"dataset's {f'views to {part.views}' if part.views else 'indices'}."
                )

    def test(self) -> dict[str, Any]:
        """Score ``load_from``, and write ``metrics.json`` and the predictions."""
        if isinstance(self._loaded, Checkpoint):
            if self._loaded.spec.glosses != self.spec.glosses:
                raise InputError(
                    f"{self._loaded.path} has other glosses than the config's training split. "
                    "Test it with mmslr's tools/test.py, which takes them from the checkpoint."
                )
            self.spec = self._loaded.spec
            _use_stored_language_model(self, self._loaded)
        if not self.cfg.get('reframe_test'):
            self.spec = replace(self.spec, framing=None)
        self._is_testing = True
        self._report_selection()
        dumps = []
        for metric in self.test_evaluator.metrics:
            if hasattr(metric, 'output_dir'):
                metric.output_dir = self.files.path
            if isinstance(metric, DumpResults):
                dumps.append(metric.out_file_path)
        manifests = [part.manifest.path for part in dataset_parts(self.test_dataloader.dataset)]
        inputs = [*manifests, self._load_from, self._config_file]
        check_outputs([*self.files.results(), *dumps], inputs)
        if not is_main_process():
            return super().test()
        with lock_work_dir('test', self.files.path), replacing(self.files.metrics, *dumps):
            with self._showing_progress():
                metrics = super().test()
            metrics = {k: v.tolist() if hasattr(v, 'tolist') else v for k, v in metrics.items()}
            write_json(self.files.metrics, metrics)
        return metrics


def _use_stored_language_model(runner: SavingRunner, checkpoint: Checkpoint) -> None:
    if decoder := stored_decoder(runner.cfg.model, checkpoint):
        runner.recognizer.head.decoder = build_decoder(decoder)
    elif language_model_options(runner.cfg.model):
        runner.logger.warning(
            f'{checkpoint.path} has no language model, so it is decoded without one. The best.pth '
            'of a finished run has it, and `mmslr lm` adds one to any checkpoint.'
        )
