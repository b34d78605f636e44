"""What passes from a dataset through a torch model to a metric. Importing it loads torch."""

from typing import Any, NamedTuple

import torch
from mmaction.structures import ActionDataSample
from torch import Tensor

from mmslr.structures.frames import Frames, map_streams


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


def as_tensors(frames: Frames) -> Frames:
    """Each stream's array as a tensor that shares its memory."""
    return map_streams(torch.as_tensor, frames)
