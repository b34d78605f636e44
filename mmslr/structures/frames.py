"""A clip's frames between a pipeline and a network, as NumPy arrays or torch tensors."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np

# A tensor or an array, with time first. Several streams are a dict of those, at the same moments.
Frames: TypeAlias = Any


def as_array(values: Any) -> np.ndarray:
    """An array, or a tensor of any device, as an array. Half precision becomes float32."""
    if isinstance(values, np.ndarray):
        return values
    is_half = values.is_floating_point() and values.element_size() < 4
    return (values.float() if is_half else values).numpy(force=True)


def map_streams(function: Callable[..., Any], *parts: Frames) -> Frames:
    """Apply ``function`` to the parts' tensors, stream by stream."""
    if not isinstance(parts[0], Mapping):
        return function(*parts)
    return {name: function(*(part[name] for part in parts)) for name in parts[0]}


def count_frames(frames: Frames) -> int:
    """Uses ``shape``, since ``len`` would become a constant in an exported graph."""
    return (next(iter(frames.values())) if isinstance(frames, Mapping) else frames).shape[0]


def take_frames(frames: Frames, index: Any) -> Frames:
    return map_streams(lambda stream: stream[index], frames)


def join_frames(*parts: Frames) -> Frames:
    return map_streams(_join, *parts)


def _join(*pieces: Any) -> Any:
    if isinstance(pieces[0], np.ndarray):
        return np.concatenate(pieces)
    # A torch network keeps its features as tensors, on its own device.
    import torch

    return torch.cat([torch.as_tensor(piece) for piece in pieces])


class FrameLayer(NamedTuple):
    """One part of a network, through which a long recording is run in chunks.

    ``function`` maps N packed frames and B lengths to N frames.
    ``reach`` is how many frames it sees to each side, or ``None`` if that is unknown.
    """

    name: str
    function: Callable[..., Any]
    reach: int | None
