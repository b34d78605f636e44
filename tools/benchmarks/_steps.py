"""A student's training step, from a loaded batch to updated weights, teacher included."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from mmaction.registry import HOOKS
from mmengine.config import Config
from mmengine.optim import build_optim_wrapper
from mmengine.registry import DefaultScope
from torch import Tensor

import mmslr.plugin  # noqa: F401
from benchmarks import Options
from benchmarks._plain import PlainRecognizer, pad_batch, plain_loss
from benchmarks._timing import Job
from benchmarks._workload import SPEC
from mmslr.apis.configs import load_config
from mmslr.checkpoints import build_model, without_pretrained
from mmslr.compat.torch import has_fast_bfloat16
from mmslr.engine import CompileHook, SSDHook
from mmslr.engine.recipes import teacher_config
from mmslr.engine.ssd_hook import run_teacher, warp_logits
from mmslr.structures.data_sample import SignDataSample

TOY_WIDTH = 16


class Batch:
    """Random clips and labels. The first ``side_clips`` are in a side view, so need the teacher."""

    def __init__(self, lengths: Sequence[int], side_clips: int, options: Options) -> None:
        generator, side = torch.Generator().manual_seed(0), 32 if options.quick else 224
        self.clips = [
            torch.randint(256, (n, side, side, 3), generator=generator, dtype=torch.uint8)
            for n in lengths
        ]
        self.labels = [torch.arange(1, 2 + n // 15) for n in lengths]
        self.twins = self.clips[:side_clips]


class PlainTrainer:
    def __init__(self, options: Options) -> None:
        self.device = options.device
        width = {'width': TOY_WIDTH} if options.quick else {}
        self.student = PlainRecognizer(len(SPEC.glosses) + 1, True, **width).to(self.device)
        self.teacher = PlainRecognizer(len(SPEC.glosses) + 1, False, **width).to(self.device).eval()
        self.optimizer = torch.optim.Adam(self.student.parameters(), 1e-4, weight_decay=1e-4)

    def job(self, batch: Batch) -> Job:
        (frames, steps), (twins, twin_steps) = pad_batch(batch.clips), pad_batch(batch.twins)

        def step() -> Tensor:
            with torch.no_grad():
                taught = self.teacher(twins.to(self.device), twin_steps)[1]
            heads = self.student(frames.to(self.device), steps)
            loss = plain_loss(heads, steps, batch.labels, taught)
            loss.backward()
            self.optimizer.step()
            self.optimizer.zero_grad()
            return loss

        return step


class ConfigTrainer:
    """The model, optimizer and hooks of a shipped config, without the runner's files."""

    def __init__(self, config: str, options: Options) -> None:
        cfg = paper_config(config, options)
        student: Any = build_model(cfg.model, SPEC)
        self.student = student.to(options.device)
        self.teacher: Any = build_model(teacher_config(cfg).model, SPEC).to(options.device)
        self.teacher.eval().requires_grad_(False)
        self.mixed = 'dtype' in cfg.optim_wrapper and has_fast_bfloat16(options.device)
        if not self.mixed:
            cfg.optim_wrapper = {'optimizer': cfg.optim_wrapper.optimizer}
        elif options.device == 'cpu':
            cfg.optim_wrapper = {
                'type': 'CpuAmpOptimWrapper',
                'optimizer': cfg.optim_wrapper.optimizer,
            }
        with DefaultScope.overwrite_default_scope('mmaction'):
            self.optim_wrapper = build_optim_wrapper(self.student, cfg.optim_wrapper)
        for hook in map(HOOKS.build, cfg.custom_hooks):
            if isinstance(hook, SSDHook):
                self.student.head.losses.append(hook.loss)
                self.caches_logits = hook.cache_logits
            elif isinstance(hook, CompileHook) and not options.quick:
                hook.compile(self.student)

    def job(self, batch: Batch) -> Job:
        # A cached clip's one pass through the teacher serves all its views in all epochs.
        cached = [logits.cpu() for logits in self._teach(batch)] if self.caches_logits else []
        stride = self.teacher.temporal_conv.step_map.stride

        def step() -> Tensor:
            samples = [SignDataSample(gt_label=label) for label in batch.labels]
            taught = [
                warp_logits(logits, np.arange(len(clip)), stride)
                for logits, clip in zip(cached, batch.clips, strict=False)
            ]
            for sample, logits in zip(samples, taught or self._teach(batch), strict=False):
                sample.teacher_logits = logits
            data = {'inputs': batch.clips, 'data_samples': samples}
            return self.student.train_step(data, self.optim_wrapper)['loss']

        return step

    def _teach(self, batch: Batch) -> list[Tensor]:
        device = self.teacher.data_preprocessor.device.type
        with torch.autocast(device, torch.bfloat16, enabled=self.mixed):
            return run_teacher(self.teacher, batch.twins)


def paper_config(name: str, options: Options) -> Config:
    """A shipped config with random weights, which take as long as trained ones."""
    cfg = load_config(name, {'model.temporal_conv.channels': TOY_WIDTH} if options.quick else {})
    cfg.model = without_pretrained(cfg.model)
    return cfg


def warmed_up(config: str | None, batch: Batch, options: Options) -> Job:
    """The step of a config, or of the plain baseline, once its kernels and optimizer are ready."""
    trainer = ConfigTrainer(config, options) if config else PlainTrainer(options)
    job = trainer.job(batch)
    # A GPU tunes and allocates for each size, and a CPU would take a minute over it.
    (trainer.job(Batch((4, 4), 1, options)) if options.device == 'cpu' else job)()
    return job
