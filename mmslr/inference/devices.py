"""Where a model runs."""

from typing import TYPE_CHECKING

from mmslr.safety import InputError

if TYPE_CHECKING:
    import torch


def find_device(name: 'str | torch.device | None') -> 'torch.device':
    import torch

    if name is None:
        return torch.device('cuda' if torch.cuda.is_available() else 'cpu')
    try:
        return torch.empty(0, device=name).device
    # A torch built without CUDA asserts.
    except (RuntimeError, AssertionError) as error:
        raise InputError(f'There is no device "{name}" here. Use cpu, or leave it out.') from error
