"""The features of a training step, for losses that read more than the logits.

A loss in the head's ``losses`` gets them as ``forward(self, outputs, samples, features)``. Its
``__init__`` is given those of these widths that it names, and ``num_classes`` if it names that:

    features.                   shape      width
    stage(3), neck(3)           N×C×H×W    stage_channels, one for each stage
    frames, frame_lengths       B×T×D, B   frame_channels
    conv, lengths               B×S×D, B   conv_channels
    sequence                    B×S×D      sequence_channels

``Features`` describes each, and ``mmslr.models.c2slr`` has two such losses. A loss's own weights
are trained and saved with the model's.
"""

import inspect
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import torch
from mmaction.registry import MODELS
from torch import Tensor, nn

from mmslr.models.packing import length_mask
from mmslr.safety import InputError


def reads_features(loss: nn.Module) -> bool:
    """A loss asks for ``Features`` by giving its ``forward`` an argument named ``features``."""
    return 'features' in inspect.signature(loss.forward).parameters


def with_widths(loss: Mapping[str, Any], widths: Mapping[str, Any]) -> dict[str, Any]:
    """A loss's config, with those of ``widths`` that its class takes."""
    kind = MODELS.get(loss['type']) if isinstance(loss['type'], str) else loss['type']
    if kind is None:
        raise InputError(f'The loss {loss["type"]} is not registered. Import its module.')
    wanted = inspect.signature(kind).parameters
    return {**{name: widths[name] for name in widths if name in wanted}, **loss}


class Features:
    """What a ``CSLRRecognizer`` computed on its way to the logits, with gradients.

    Frames are a clip's real ones, without edge copies. Half precision is given as float32.

    Attributes:
        frames: B×T×D frame features, padded to the longest clip.
        frame_lengths: Each clip's T, on the CPU.
        conv: B×S×D, from the 1D CNN.
        sequence: B×S×D, from the sequence model.
        lengths: Each clip's S, on the CPU.
        head: The recognizer's head, for a loss that shares its ``classifier``.
    """

    frames: Tensor
    conv: Tensor
    sequence: Tensor
    lengths: Tensor
    head: Any

    def __init__(self, frame_lengths: Tensor, margin: int) -> None:
        self.frame_lengths = frame_lengths
        self._margin = margin
        # With edge_copies='frames', these count the copies too.
        self._backbone_lengths = frame_lengths
        self._stages: dict[int, Tensor] = {}
        self._necks: dict[int, Tensor] = {}
        self._parts: dict[str, Any] = {}

    def stage(self, stage: int) -> Tensor:
        """The N×C×H×W maps of a backbone's stage, counted from 1, before its necks."""
        self._check_stage(stage)
        return self._real_frames(self._stages[stage])

    def stage_with_copies(self, stage: int) -> tuple[Tensor, Tensor]:
        """The same with the edge copies, if the backbone saw any, and each clip's length."""
        self._check_stage(stage)
        return _full_precision(self._stages[stage]), self._backbone_lengths

    def neck(self, stage: int, part: str | None = None) -> Tensor:
        """The maps after a stage's necks, or what one module of a neck returned.

        ``part`` is a neck's class and a module in it, such as ``'SpatialGate.mask'``.
        """
        self._check_stage(stage)
        if part is None:
            return self._real_frames(self._necks[stage])
        name = f'stage{stage}.{part}'
        if name not in self._parts:
            raise InputError(
                f'A loss reads the neck part {name}, which did not run. These did: '
                f'{", ".join(self._parts) or "none"}. Check model.neck and its stages.'
            )
        return self._real_frames(self._parts[name])

    def _check_stage(self, stage: int) -> None:
        if stage not in self._stages:
            raise InputError(
                f'A loss reads stage {stage}, and the backbone has 1 to {len(self._stages)}.'
            )

    def _real_frames(self, x: Tensor) -> Tensor:
        lengths = self._backbone_lengths
        if len(x) == lengths.sum() and not torch.equal(lengths, self.frame_lengths):
            longest = int(lengths.max())
            real = length_mask(self.frame_lengths + self._margin, longest)
            real[:, : self._margin] = False
            x = x[real[length_mask(lengths, longest)]]
        return _full_precision(x)

    # Forward hooks. Each is given the module, its arguments and its output.

    def _keep_maps(self, necks: nn.Module, arguments: Any, output: Tensor) -> None:
        stage, maps, self._backbone_lengths = arguments
        self._stages[stage], self._necks[stage] = maps, output

    def _keep_part(self, name: str, part: nn.Module, arguments: Any, output: Any) -> None:
        self._parts[name] = output

    def _keep_frames(self, conv: nn.Module, arguments: Any, output: Any) -> None:
        end = self._margin + int(self.frame_lengths.max())
        self.frames = _full_precision(arguments[0][:, self._margin : end])

    def _keep_steps(self, head: nn.Module, arguments: Any, output: Any) -> None:
        self.head = head
        conv, sequence, self.lengths = arguments
        self.conv, self.sequence = _full_precision(conv), _full_precision(sequence)


@contextmanager
def record_features(model: Any, frame_lengths: Tensor) -> Iterator[Features | None]:
    """The ``Features`` of the forward pass inside this context, or ``None`` if no loss reads them.

    Hooks collect them, so they are right whichever methods a subclass overrides.
    """
    if not any(map(reads_features, getattr(model.head, 'losses', ()))):
        yield None
        return
    features = Features(frame_lengths, model.temporal_conv.step_map.margin)
    hooks: list[tuple[nn.Module, Any]] = [
        (model.necks, features._keep_maps),
        (model.temporal_conv, features._keep_frames),
        (model.head, features._keep_steps),
    ]
    for name, part in model.necks.named_modules():
        if name:
            hooks.append((part, partial(features._keep_part, name)))
    with ExitStack() as stack:
        for module, hook in hooks:
            stack.enter_context(module.register_forward_hook(hook))
        yield features


def _full_precision(x: Tensor) -> Tensor:
    """Losses run outside autocast, where half precision would not meet their weights."""
    return x.float() if x.dtype in (torch.float16, torch.bfloat16) else x
