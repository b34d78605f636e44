"""Mixed precision on CPUs."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from mmaction.registry import OPTIM_WRAPPERS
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
        with super().optim_context(model), torch.autocast('cpu', torch.bfloat16):
            yield
