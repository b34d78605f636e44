"""Small duties around each training step."""

from typing import Any

import numpy as np
import torch
from mmaction.registry import HOOKS
from mmengine.hooks import Hook
from mmengine.runner import Runner

from mmslr.safety import InputError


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
