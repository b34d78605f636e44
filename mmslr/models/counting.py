"""The FLOPs of a recognizer, part by part, with torch's counter."""

import copy
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import torch
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from mmslr.models.backbones.winograd import WinogradConv2d


@torch.no_grad()
def count_flops(recognizer: Any, batch: dict[str, Any]) -> dict[str, int]:
    """Those of ``test_step`` in each child of the recognizer. A multiply-add is two.

    Convolutions and matrix products count as they are defined, whichever kernel computes them.
    """
    model, flops = _with_direct_convolutions(recognizer), Counter[str]()
    counter = FlopCounterMode(display=False)
    working = ''

    # The counter's own breakdown follows `forward`, and a backbone is called stage by stage.
    def hand_over(part: str, *_: object) -> None:
        nonlocal working
        flops[working or part] += counter.get_total_flops() - flops.total()
        working = part

    for name, child in model.named_children():
        for module in child.modules():
            module.register_forward_pre_hook(partial(hand_over, name))
    with _without_fused_kernels(), counter:
        model.test_step(batch)
    hand_over('')
    return dict(flops)


def _with_direct_convolutions(recognizer: nn.Module) -> Any:
    """A copy on the CPU, in eval mode."""
    model = copy.deepcopy(recognizer).cpu().eval()
    for module in model.modules():
        if isinstance(module, WinogradConv2d):
            module.__class__ = nn.Conv2d  # type: ignore[assignment]
    return model


@contextmanager
def _without_fused_kernels() -> Iterator[None]:
    """The counter takes a CPU's fused LSTM and attention for no work at all."""
    mha, mkldnn = torch.backends.mha, torch.backends.mkldnn
    with sdpa_kernel(SDPBackend.MATH), ExitStack() as restore:
        restore.callback(mha.set_fastpath_enabled, mha.get_fastpath_enabled())
        restore.callback(setattr, mkldnn, 'enabled', mkldnn.enabled)
        mha.set_fastpath_enabled(False)
        mkldnn.enabled = False  # type: ignore[assignment]
        yield
