"""What passes from a dataset through a recognizer to a metric.

Only ``SignDataSample`` loads torch. In a program that has not loaded it, frames are NumPy arrays
where they would be tensors, and a sample is a ``PlainSample``.
"""

import sys
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from mmslr.compat.without_torch import torch_is_loaded
from mmslr.structures.plain_sample import PlainSample

if TYPE_CHECKING:
    from torch import Tensor

    from mmslr.structures.torch_sample import SignDataSample as SignDataSample
else:

    def __getattr__(name: str) -> Any:
        if name != 'SignDataSample':
            raise AttributeError(f'module {__name__!r} has no attribute {name!r}')
        return _torch_sample()


# A tensor or an array, with time first. Several streams are a dict of those, at the same moments.
Frames: TypeAlias = Any


class PackedClips(NamedTuple):
    """The real frames of a batch, one clip after another.

    ``frames`` is N×3×H×W or N×K×C, or a dict of those by stream. ``lengths`` has B entries that sum
    to N, and stays on the CPU.
    """

    frames: Any
    lengths: 'Tensor'


def new_sample() -> 'SignDataSample':
    """An empty one, or a ``PlainSample`` if torch is not loaded."""
    kind: Any = _torch_sample() if torch_is_loaded() else PlainSample
    return kind()


def _torch_sample() -> Any:
    from mmslr.structures.torch_sample import SignDataSample

    return SignDataSample


def scores_of(sample: Any) -> np.ndarray:
    """Its ``pred_score`` as an array, which needs no torch."""
    return as_array(sample.scores if isinstance(sample, PlainSample) else sample.pred_score)


def as_array(values: Any) -> np.ndarray:
    """An array, or a tensor of any device, as an array. Half precision becomes float32."""
    if isinstance(values, np.ndarray):
        return values
    is_half = values.is_floating_point() and values.element_size() < 4
    return (values.float() if is_half else values).numpy(force=True)


def tensor_if_torch_is_loaded(array: np.ndarray) -> Any:
    return sys.modules['torch'].from_numpy(array) if torch_is_loaded() else array


def map_streams(function: Callable[..., Any], *parts: Frames) -> Frames:
    """``function`` of the parts' tensors, stream by stream."""
    if not isinstance(parts[0], Mapping):
        return function(*parts)
    return {name: function(*(part[name] for part in parts)) for name in parts[0]}


def count_frames(frames: Frames) -> int:
    """Unlike ``len``, it stays variable in an exported graph."""
    return (next(iter(frames.values())) if isinstance(frames, Mapping) else frames).shape[0]


def take_frames(frames: Frames, index: Any) -> Frames:
    return map_streams(lambda stream: stream[index], frames)


def join_frames(*parts: Frames) -> Frames:
    return map_streams(_join, *parts)


def _join(*pieces: Any) -> Any:
    if isinstance(pieces[0], np.ndarray):
        return np.concatenate(pieces)
    import torch

    return torch.cat([torch.as_tensor(piece) for piece in pieces])
