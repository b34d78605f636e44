"""Activation checkpointing that counts each batch once in BatchNorm's statistics."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import torch
from torch import nn
from torch.utils.checkpoint import checkpoint


def recomputed(module: nn.Module, function: Callable[..., Any], *inputs: Any) -> Any:
    """``function(*inputs)``, which uses ``module`` and runs again in the backward pass.

    It must draw no random numbers.
    """
    if not torch.is_grad_enabled():
        return function(*inputs)
    if torch.compiler.is_compiling():
        # A compiled graph applies its changes to buffers once, whatever it recomputes.
        return checkpoint(function, *inputs, use_reentrant=False)
    contexts = nullcontext(), _SpareBuffers(module)
    # Restoring a GPU's random state would make cuDNN build the LSTM's dropout state anew.
    return checkpoint(
        function,
        *inputs,
        use_reentrant=False,
        preserve_rng_state=False,
        context_fn=lambda: contexts,
    )


class _SpareBuffers:
    """Within this context, a module writes to copies of its buffers."""

    def __init__(self, module: nn.Module) -> None:
        self._buffers = [
            (part, name, buffer)
            for part in module.modules()
            for name, buffer in part.named_buffers(recurse=False)
        ]

    def __enter__(self) -> None:
        for part, name, buffer in self._buffers:
            setattr(part, name, buffer.clone())

    def __exit__(self, *_: object) -> None:
        for part, name, buffer in self._buffers:
            setattr(part, name, buffer)
