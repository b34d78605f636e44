"""Optimizers: mixed precision on CPUs, and the Muon of pretraining."""

import copy
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from mmaction.models import BaseHead
from mmaction.registry import OPTIM_WRAPPERS
from mmengine.device import get_device
from mmengine.optim import OptimWrapper
from torch import Tensor

from mmslr.compat.torch import has_fast_bfloat16
from mmslr.safety.notices import tell

_MOMENTUM, _SQUARES_MOMENTUM = 0.9, 0.98
# A smaller matrix is a classifier or a gate, which Muon does not orthogonalize.
_LEAST_SIDE = 16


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
            tell(
                'This CPU has no AVX-512 bfloat16 instructions, so mixed precision is likely to be '
                'much slower than float32. Leave out --amp, or the AmpOptimWrapper.'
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


class Muon(torch.optim.Optimizer):
    """Steps each weight matrix along its orthogonalized momentum, and the rest as Adam does.

    Both kinds of step have about the same size, so they share one rate. torch's own Muon is not
    used, since it works in bfloat16, which is slow on most CPUs.
    """

    def __init__(self, weights: Iterable[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(weights, {'lr': lr, 'weight_decay': weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for weight in group['params']:
                state, gradient = self.state[weight], weight.grad
                if not state:
                    state.update(mean=gradient.clone(), squares=gradient**2)
                state['mean'].lerp_(gradient, 1 - _MOMENTUM)
                if weight.ndim == 2 and min(weight.shape) >= _LEAST_SIDE:
                    weight.mul_(1 - group['lr'] * group['weight_decay'])
                    nesterov = gradient.lerp(state['mean'], _MOMENTUM)
                    change = 0.2 * max(weight.shape) ** 0.5 * _orthogonalize(nesterov)
                else:
                    state['squares'].lerp_(gradient**2, 1 - _SQUARES_MOMENTUM)
                    change = state['mean'] / (state['squares'].sqrt() + 1e-8)
                weight.sub_(change, alpha=group['lr'])


def _orthogonalize(matrix: Tensor) -> Tensor:
    """The matrix with its singular values all near 1, by five Newton-Schulz steps."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalize(matrix.T).T
    x = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = x @ x.T
        x = 3.4445 * x + (2.0315 * gram @ gram - 4.775 * gram) @ x
    return x
