"""Placing necks between the stages of a backbone."""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any

from mmaction.registry import MODELS
from mmengine.model import ModuleDict
from torch import Tensor

from mmslr.safety import InputError


class StagedNecks(ModuleDict):
    """One instance of each neck after each of its ``stages``.

    A neck maps ``(x, lengths)`` to a tensor of the shape of ``x``, and is given ``in_channels``
    if it takes that. Without ``stages`` it goes after its class's ``default_stages``, or else
    after the last or only one. Its ``reach`` is how many frames it sees to each side.

    Weights are named ``stage3.TMENeck...``, so adding one neck never renames another's.
    """

    def __init__(self, configs: Sequence[Mapping[str, Any]], channels: Sequence[int]) -> None:
        super().__init__()
        for config in configs:
            options = dict(config)
            kind = options['type']
            kind = MODELS.get(kind) if isinstance(kind, str) else kind
            if kind is None:
                raise InputError(f'The neck {config["type"]} is not registered. Import its module.')
            usual = getattr(kind, 'default_stages', len(channels)) if len(channels) > 1 else 1
            stages = options.pop('stages', usual)
            for stage in [stages] if isinstance(stages, int) else stages:
                if not 1 <= stage <= len(channels):
                    raise InputError(
                        f'{kind.__name__} cannot follow stage {stage}, as the backbone has '
                        f'{len(channels)}. Set its `stages`, as in stages={len(channels)}.'
                    )
                if 'in_channels' in inspect.signature(kind).parameters:
                    options['in_channels'] = channels[stage - 1]
                self._add(stage, MODELS.build(options))

    def _add(self, stage: int, neck: Any) -> None:
        if f'stage{stage}' not in self:
            self[f'stage{stage}'] = ModuleDict()
        if type(neck).__name__ in self[f'stage{stage}']:
            raise InputError(f'{type(neck).__name__} follows stage {stage} twice. Keep one.')
        self[f'stage{stage}'][type(neck).__name__] = neck

    def after(self, stage: int) -> list[Any]:
        return list(self[f'stage{stage}'].values()) if f'stage{stage}' in self else []

    def reach(self, stage: int) -> int | None:
        """The summed reach of the necks after a stage, or ``None`` if one does not state it."""
        reaches: list[Any] = [getattr(neck, 'reach', None) for neck in self.after(stage)]
        return None if None in reaches else sum(reaches)

    def forward(self, stage: int, x: Tensor, lengths: Tensor) -> Tensor:
        for neck in self.after(stage):
            x = neck(x, lengths)
        return x
