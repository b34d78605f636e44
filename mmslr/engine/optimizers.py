"""Mixed precision on CPUs."""

import copy
import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from mmaction.models import BaseHead
from mmaction.registry import OPTIM_WRAPPERS
from mmengine.device import get_device
from mmengine.logging import print_log
from mmengine.optim import OptimWrapper

from mmslr.compat.hardware import has_fast_bfloat16


@OPTIM_WRAPPERS.register_module()
class CpuAmpOptimWrapper(OptimWrapper):
    """What ``--amp`` means without a GPU: bfloat16, whose range needs no loss scaling.

    Args:
        args, kwargs: Those of MMEngine's ``OptimWrapper``: ``optimizer``, ``accumulative_counts``
            and ``clip_grad``.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not has_fast_bfloat16('cpu'):
            print_log(
                'This CPU has no AVX-512 bfloat16 instructions, so mixed precision is likely to be '
                'much slower than float32. Leave out --amp, or the AmpOptimWrapper.',
                'current',
                logging.WARNING,
            )

    @contextmanager
    def optim_context(self, model: torch.nn.Module) -> Iterator[None]:
        # MMAction2's heads pass their scores to NumPy, which has no bfloat16.
        heads = [module for module in model.modules() if isinstance(module, BaseHead)]
        with ExitStack() as hooks, super().optim_context(model):
            for head in heads:
                hooks.enter_context(head.register_forward_hook(_scores_as_float32))
            with torch.autocast('cpu', torch.bfloat16):
                yield


def for_this_device(optim_wrapper: Any) -> Any:
    """On a CPU, the config of an ``AmpOptimWrapper`` becomes that of a ``CpuAmpOptimWrapper``."""
    is_amp = isinstance(optim_wrapper, dict) and optim_wrapper.get('type') == 'AmpOptimWrapper'
    if is_amp and get_device() == 'cpu':
        optim_wrapper = copy.deepcopy(optim_wrapper)
        optim_wrapper['type'] = 'CpuAmpOptimWrapper'
        optim_wrapper.pop('loss_scale', None)
        optim_wrapper.pop('dtype', None)
    return optim_wrapper


def _scores_as_float32(head: BaseHead, inputs: Any, scores: Any) -> Any:
    return scores.float() if isinstance(scores, torch.Tensor) else scores
