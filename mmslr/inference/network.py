"""The arithmetic of a continuous recognizer, in the pieces that a long recording needs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from torch import Tensor

from mmslr.structures import StepMap
from mmslr.structures.data_sample import Frames


class Layer(NamedTuple):
    """Maps T frames of one clip to T.

    ``reach`` is how many frames it sees to each side, or ``None`` if it does not say.
    """

    name: str
    function: Callable[[Frames], Frames]
    reach: int | None


@dataclass
class Network:
    """The same for torch and for ONNX Runtime.

    Attributes:
        layers: From the pipeline's frames to T×D features.
        classify: From L×D features, edge copies included, to S×C logits. A model that cannot be
            taken apart has no ``layers`` and no ``edge_copies``, and this takes its frames.
        decoder: From S×C log-probabilities to classes.
        chunk: The fewest frames that are worth giving a layer at a time.
        whole: It cannot be chunked, and takes each recording at once.
        predict: From the frames to glosses, if the model has a way of its own.
    """

    layers: Sequence[Layer]
    classify: Callable[[Frames], Tensor]
    decoder: Callable[[np.ndarray], list[int]]
    step_map: StepMap
    edge_copies: str | None
    chunk: int
    whole: bool = False
    predict: Callable[[Frames], Sequence[str]] | None = None


def least_chunk(device_type: str) -> int:
    """A CPU is fastest on maps that stay in its cache, and a GPU on many at once."""
    return 8 if device_type == 'cpu' else 64
