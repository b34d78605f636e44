"""Small hooks around each training step: seeds, finite losses, joined clips, speed."""

import ctypes
import platform
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from mmaction.registry import HOOKS
from mmengine.hooks import Hook
from mmengine.runner import Runner
from torch import Tensor

from mmslr.compat.torch import make_traceable
from mmslr.engine.base_runner import PortableRunner
from mmslr.models.backbones import FrameBackbone
from mmslr.safety import InputError
from mmslr.structures.data_sample import SignDataSample
from mmslr.structures.frames import count_frames, join_frames

# The parameters of glibc's mallopt.
_TRIM_THRESHOLD, _MMAP_THRESHOLD, _MMAP_MAX = -1, -3, -4


@HOOKS.register_module()
class StepSeedHook(Hook):
    """Seeds dropout from the iteration, so that resuming needs no saved random state.

    A GPU is seeded only as an epoch starts, which is where a run resumes: after each seeding,
    cuDNN builds an LSTM's dropout state anew.
    """

    priority = 'VERY_HIGH'
    _starts_epoch = True

    def before_train_epoch(self, runner: Runner) -> None:
        self._starts_epoch = True

    def before_train_iter(self, runner: Runner, batch_idx: int, data_batch: Any = None) -> None:
        seeds = np.random.SeedSequence([runner.seed, runner.rank, runner.iter])
        seed = int(seeds.generate_state(1)[0])
        if self._starts_epoch:
            torch.manual_seed(seed)
        else:
            torch.default_generator.manual_seed(seed)
        self._starts_epoch = False


@HOOKS.register_module()
class FiniteLossHook(Hook):
    """Stops at a loss that is not finite, and names the clips."""

    priority = 'VERY_HIGH'

    def after_train_iter(
        self, runner: Runner, batch_idx: int, data_batch: Any = None, outputs: Any = None
    ) -> None:
        if outputs['loss'].isfinite():
            return
        terms = ', '.join(f'{name} {value.item():.4g}' for name, value in outputs.items())
        clips = ', '.join(str(sample.get('id')) for sample in data_batch['data_samples'])
        raise InputError(
            f'The loss is not finite at iteration {runner.iter + 1} ({terms}), on the clips '
            f'{clips}. If one is too short for its glosses, put RescaleTime in the pipeline, with '
            "the model's stride. Otherwise lower the learning rate, or train without --amp."
        )


@HOOKS.register_module()
class JoinClipsHook(Hook):
    """Joins neighbours in a batch into one clip, with the glosses of both.

    A model that has seen only whole sentences by one signer expects each to begin and end with its
    input, but in a long video or a live stream they follow one another. The frames are packed, so
    joining adds no work. A clip with a teacher stays alone. The joined clip has the first one's
    other columns, such as its signer.

    Args:
        probability: The chance that a clip is joined to the one before it.
    """

    # After SSDHook has said which clips have a teacher.
    priority = 'LOW'

    def __init__(self, probability: float = 0.5) -> None:
        if not 0 <= probability <= 1:
            raise InputError(f'The probability of JoinClipsHook is from 0 to 1, not {probability}.')
        self.probability = probability

    def before_train_iter(
        self, runner: PortableRunner, batch_idx: int, data_batch: Any = None
    ) -> None:
        step_map = runner.recognizer.temporal_conv.step_map
        rng = np.random.default_rng([runner.seed, runner.rank, runner.iter])
        inputs, samples = data_batch['inputs'], data_batch['data_samples']
        streams = list(inputs.values()) if isinstance(inputs, Mapping) else [inputs]
        for later in reversed(range(1, len(samples))):
            pair = slice(later - 1, later + 1)
            first, second = samples[pair]
            has_teacher = 'teacher_logits' in first or 'teacher_logits' in second
            needed = step_map.frames_needed(first.gt_glosses + second.gt_glosses)
            fits = sum(map(count_frames, streams[0][pair])) >= needed
            if rng.random() < self.probability and fits and not has_teacher:
                samples[pair] = [_joined(first, second)]
                for clips in streams:
                    clips[pair] = [join_frames(*clips[pair])]


def _joined(first: SignDataSample, second: SignDataSample) -> SignDataSample:
    sample = SignDataSample(metainfo={**first.metainfo, 'id': f'{first.id} + {second.id}'})
    sample.gt_glosses = first.gt_glosses + second.gt_glosses
    sample.gt_label = torch.cat([first.gt_label, second.gt_label])
    return sample


@HOOKS.register_module()
class CompileHook(Hook):
    """Compiles each stage of the backbone once for training.

    MMEngine's ``compile=True`` takes the whole step, in which the clips' lengths decide shapes.

    Args:
        devices: Compile only on these. A CPU is faster without compiling.
        options: For ``torch.compile``, such as ``backend`` or ``mode``.
    """

    def __init__(self, devices: Sequence[str] = ('cuda',), **options: Any) -> None:
        self.devices = devices
        self.options = options

    def before_train(self, runner: PortableRunner) -> None:
        self.compile(runner.recognizer)

    def compile(self, recognizer: Any) -> None:
        backbone = recognizer.backbone
        if not isinstance(backbone, FrameBackbone) or backbone.reach != 0:
            raise InputError(
                f'CompileHook needs a backbone that sees single frames, and '
                f'{type(backbone).__name__} is not one. Remove the hook from custom_hooks.'
            )
        if recognizer.data_preprocessor.device.type not in self.devices:
            return
        make_traceable(backbone)
        eager = backbone.forward_stage
        compiled = torch.compile(eager, dynamic=False, **self.options)

        def forward_stage(stage: int, x: Tensor, lengths: Tensor) -> Tensor:
            if not backbone.training:
                return eager(stage, x, lengths)
            torch._dynamo.maybe_mark_dynamic(x, 0)
            # A stage is small enough for DistributedDataParallel, which would split its graph.
            with torch._dynamo.config.patch(optimize_ddp=False):
                return compiled(stage, x, lengths)

        backbone.forward_stage = forward_stage  # type: ignore[method-assign]


@HOOKS.register_module()
class ReuseMemoryHook(Hook):
    """Trades memory for speed when training on a CPU under Linux. Elsewhere it does nothing.

    glibc gives each large tensor back to the system, which must clear new pages for the next.
    """

    def before_train(self, runner: PortableRunner) -> None:
        if runner.recognizer.data_preprocessor.device.type == 'cpu':
            keep_freed_memory()

    def after_train(self, runner: PortableRunner) -> None:
        if runner.recognizer.data_preprocessor.device.type == 'cpu':
            release_freed_memory()


def keep_freed_memory() -> None:
    if libc := _glibc():
        libc.mallopt(_MMAP_MAX, 0)
        libc.mallopt(_TRIM_THRESHOLD, -1)


def release_freed_memory() -> None:
    """Go back to the values that glibc settles on by itself."""
    if libc := _glibc():
        libc.mallopt(_MMAP_MAX, 65536)
        libc.mallopt(_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(_TRIM_THRESHOLD, 64 << 20)
        libc.malloc_trim(0)


def _glibc() -> ctypes.CDLL | None:
    return ctypes.CDLL(None) if platform.libc_ver()[0] == 'glibc' else None
