"""The optimizer of pretraining. torch's own Muon works in bfloat16, which is slow on most CPUs."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM, _SQUARES_MOMENTUM = 0.9, 0.98
# A smaller matrix is a classifier or a gate, whose few directions need no evening out.
_LEAST_SIDE = 16


class Muon(torch.optim.Optimizer):
    """Steps each weight matrix along its orthogonalized momentum, and the rest as Adam does.

    Both kinds of step have about the same size, so they share one rate.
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
                    change = 0.2 * max(weight.shape) ** 0.5 * orthogonalize(nesterov)
                else:
                    state['squares'].lerp_(gradient**2, 1 - _SQUARES_MOMENTUM)
                    change = state['mean'] / (state['squares'].sqrt() + 1e-8)
                weight.sub_(change, alpha=group['lr'])


def orthogonalize(matrix: Tensor) -> Tensor:
    """The matrix with its singular values all near 1, by five Newton-Schulz steps."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalize(matrix.T).T
    x = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = x @ x.T
        x = 3.4445 * x + (2.0315 * gram @ gram - 4.775 * gram) @ x
    return x
