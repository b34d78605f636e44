"""What recognition asks of a network, whether torch or ONNX Runtime runs it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from mmslr.structures import StepMap
from mmslr.structures.frames import FrameLayer, Frames


@dataclass
class Network:
    """A model of sentences, in the pieces that a long recording needs.

    Its functions take arrays. Between them, torch keeps tensors on the model's device, and
    ``as_array`` takes either kind.

    Attributes:
        layers: From the pipeline's frames to T×D features. They take one clip, and no lengths.
        classify: From L×D features, edge copies included, to S×C logits. A model that cannot be
            taken apart has no ``layers`` and no ``edge_copies``, and this takes its frames.
        decoder: From S×C log-probabilities to classes.
        chunk: The fewest frames that are worth giving a layer at a time.
        whole: True if it cannot be chunked, and takes each recording at once.
        predict: From the frames to glosses, if the model has a way of its own.
    """

    layers: Sequence[FrameLayer]
    classify: Callable[[Frames], Frames]
    decoder: Callable[[np.ndarray], list[int]]
    step_map: StepMap
    edge_copies: str | None
    chunk: int
    whole: bool = False
    predict: Callable[[Frames], Sequence[str]] | None = None


@dataclass
class FrameNetwork:
    """An isolated model whose backbone is a ``LandmarkEncoder``. It takes and gives arrays.

    Attributes:
        read: From T×49×4 landmarks to T×D vectors, and the T×3 log-probabilities of the tags.
        classify: From the N×D mean vectors of some spans to their N×C logits.
        rate: The frame rate that it reads.
        reach, ahead: How many earlier and how many later frames can change a frame's output.
    """

    read: Callable[[np.ndarray], Sequence[np.ndarray]]
    classify: Callable[[np.ndarray], np.ndarray]
    rate: float
    reach: int
    ahead: int


@dataclass
class Classifier:
    """A model of isolated signs. Its functions take what the pipeline made of a clip.

    Attributes:
        scores: The C probabilities of one clip.
        logits: The B×C logits of some clips, each the mean over its views. An ensemble has none.
        frames: With this, it spots signs frame by frame, and otherwise in windows.
    """

    scores: Callable[[Frames], np.ndarray]
    logits: Callable[[Sequence[Frames]], np.ndarray] | None = None
    frames: FrameNetwork | None = None


def least_chunk(device_type: str) -> int:
    """``Network.chunk``: a CPU is fastest on maps that fit its cache, and a GPU on many at once."""
    return 8 if device_type == 'cpu' else 64
