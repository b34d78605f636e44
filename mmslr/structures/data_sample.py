"""What passes from a dataset through a recognizer to a metric. Importing it loads torch."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from mmaction.structures import ActionDataSample
from torch import Tensor

# Time comes first. Several streams have a tensor each, by name, at the same moments.
Frames = Tensor | dict[str, Tensor]


class SignDataSample(ActionDataSample):
    """One clip's labels and predictions.

    Meta information: the manifest's ``id``, ``view``, ``source``, ``signer`` and ``extra`` columns.

    Fields, each where it applies:
        gt_glosses, pred_glosses: The reference and the hypothesis, as tuples of text.
        gt_label: The reference's classes, in training.
        twin_inputs: The same moments from the anchor view, until the teacher has seen them.
        teacher_logits: S×C, in the student's classes.
    """


class PackedClips(NamedTuple):
    """The real frames of a batch, one clip after another.

    ``frames`` is N×3×H×W or N×K×C, or a dict of those by stream. ``lengths`` has B entries that sum
    to N, and stays on the CPU.
    """

    frames: Any
    lengths: Tensor


def map_streams(function: Callable[..., Tensor], *parts: Any) -> Any:
    """``function`` of the parts' tensors, stream by stream."""
    if isinstance(parts[0], Tensor):
        return function(*parts)
    return {name: function(*(part[name] for part in parts)) for name in parts[0]}


def count_frames(frames: Frames) -> int:
    """Unlike ``len``, it stays variable in an exported graph."""
    return (frames if isinstance(frames, Tensor) else next(iter(frames.values()))).shape[0]


def take_frames(frames: Frames, index: Any) -> Any:
    return map_streams(lambda stream: stream[index], frames)


def join_frames(*parts: Frames) -> Any:
    return map_streams(lambda *pieces: torch.cat(pieces), *parts)
