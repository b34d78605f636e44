"""The searches of ``mmslr.decoding`` as components."""

from dataclasses import dataclass

import numpy as np
from mmaction.registry import TASK_UTILS

from mmslr.decoding import beam_search, greedy_search

DEFAULT_DECODER = {'type': 'BeamSearchDecoder'}


@TASK_UTILS.register_module()
class GreedyDecoder:
    """The likeliest class of each step, with repeats merged and blanks dropped."""

    def __call__(self, log_probs: np.ndarray) -> list[int]:
        return greedy_search(log_probs)


@TASK_UTILS.register_module()
@dataclass
class BeamSearchDecoder:
    """Prefix beam search, which sums over the paths of each labelling.

    Args:
        width: How many labellings it keeps at each step.
    """

    width: int = 10

    def __call__(self, log_probs: np.ndarray) -> list[int]:
        return beam_search(log_probs, self.width)
