"""``torch.compile`` for batches of any number of frames."""

from collections.abc import Sequence
from typing import Any

import torch
from mmaction.registry import HOOKS
from mmengine.hooks import Hook
from torch import Tensor

from mmslr.compat.sync_batch_norm import make_traceable
from mmslr.engine.base_runner import PortableRunner
from mmslr.models.backbones import FrameBackbone
from mmslr.safety import InputError


@HOOKS.register_module()
class CompileHook(Hook):
    """Compiles each stage of the backbone once for training.

    MMEngine's ``compile=True`` takes the whole step, in which the clips' lengths decide shapes.

    Args:
        devices: Compile only on these. A CPU is faster with the kernels that it has uncompiled.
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
