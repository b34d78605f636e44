"""Index arithmetic on packed frames and padded steps."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from mmslr.structures import StepMap


def length_mask(lengths: Tensor, size: int) -> Tensor:
    """B×size, true where a sequence is real."""
    return torch.arange(size, device=lengths.device) < lengths[:, None]


def continues_clip(lengths: Tensor) -> Tensor:
    """For each of N packed frames, whether the next one belongs to the same clip."""
    ends: Any = lengths.cumsum(0)
    return (torch.arange(1, ends[-1] + 1)[:, None] != ends).all(dim=1)


def map_clips(function: Callable[[Tensor], Tensor], x: Tensor, lengths: Tensor) -> Tensor:
    """``function`` of each clip's frames alone, packed again."""
    # Splitting would fix a lone clip's length in an exported graph.
    if len(lengths) == 1:
        return function(x)
    return torch.cat([function(clip) for clip in x.split(lengths.tolist())])


def edge_padded_indices(lengths: Tensor, step_map: StepMap) -> tuple[Tensor, Tensor]:
    """Lay packed frames out as rows, with copies of each clip's first and last frame.

    Returns B×L indices into the N frames, and how many of each row count as real.
    """
    padded: Any = step_map.padded_frames(lengths)
    offsets = (torch.arange(padded.max()) - step_map.margin).clamp(min=0)
    first = lengths.cumsum(0) - lengths
    return first[:, None] + torch.minimum(offsets, lengths[:, None] - 1), padded
