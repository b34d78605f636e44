"""Packed frames: a batch's clips as one tensor on the device, and the indices into it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from mmaction.registry import MODELS
from mmengine.model import BaseDataPreprocessor
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from mmslr.structures import StepMap
from mmslr.structures.data_sample import PackedClips
from mmslr.structures.frames import count_frames, join_frames, map_streams


@MODELS.register_module()
class ClipPreprocessor(BaseDataPreprocessor):
    """Packs clips of any lengths. Pictures travel as uint8 and are normalised on the device.

    Args:
        mean, std: For each channel of a picture, on the scale 0–255. Keypoints pass unchanged.
    """

    def __init__(
        self, mean: Sequence[float] = (127.5,) * 3, std: Sequence[float] = (127.5,) * 3
    ) -> None:
        super().__init__(non_blocking=True)
        self.register_buffer('mean', torch.tensor(mean).view(-1, 1, 1), persistent=False)
        self.register_buffer('std', torch.tensor(std).view(-1, 1, 1), persistent=False)

    def forward(self, data: dict[str, Any], training: bool = False) -> dict[str, Any]:
        """``data['inputs']`` has T×H×W×3 pictures or T×K×C keypoints for each clip, or several."""
        data = self.cast_data(data)
        clips = data['inputs']
        if isinstance(clips, Mapping):
            # MMEngine collates a list of dicts into a dict of lists.
            by_clip = zip(*clips.values(), strict=True)
            clips = [dict(zip(clips, streams, strict=True)) for streams in by_clip]
        frames = map_streams(self._normalize, join_frames(*clips))
        lengths = torch.tensor([count_frames(clip) for clip in clips])
        return {'inputs': PackedClips(frames, lengths), 'data_samples': data.get('data_samples')}

    def _normalize(self, frames: Tensor) -> Tensor:
        if frames.ndim != 4:
            return frames
        # The permuted view is in channels-last order, which convolutions prefer.
        return (frames.permute(0, 3, 1, 2) - self.mean).div_(self.std)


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


def pack_rows(x: Tensor, lengths: Tensor) -> Tensor:
    """From B×L×D to N×D, without the padding."""
    return x[0] if len(lengths) == 1 else x[length_mask(lengths, x.shape[1])]


def unpack_rows(x: Tensor, lengths: Tensor) -> Tensor:
    """From N×D to B×L×D, padded with zeros."""
    # Padding would fix a lone clip's length in an exported graph.
    if len(lengths) == 1:
        return x[None]
    return pad_sequence(list(x.split(lengths.tolist())), batch_first=True)


def edge_padded_indices(lengths: Tensor, step_map: StepMap) -> tuple[Tensor, Tensor]:
    """Lay packed frames out as rows, with copies of each clip's first and last frame.

    Returns B×L indices into the N frames, and how many of each row count as real.
    """
    padded: Any = step_map.padded_frames(lengths)
    offsets = (torch.arange(padded.max()) - step_map.margin).clamp(min=0)
    first = lengths.cumsum(0) - lengths
    return first[:, None] + torch.minimum(offsets, lengths[:, None] - 1), padded
