"""How likely a labelling is, over all of its paths."""

from collections.abc import Sequence

import numpy as np

from mmslr.structures import BLANK


def ctc_log_probabilities(log_probs: np.ndarray, labellings: Sequence[Sequence[int]]) -> np.ndarray:
    """Exact, by CTC's forward pass over S×C log-probabilities. Too few steps give ``-inf``."""
    lengths = np.array([len(labels) for labels in labellings])
    # Paths only move on, so the states that pad a short labelling change none of its own.
    states = np.full((len(labellings), 2 * lengths.max() + 1), BLANK)
    for row, labels in zip(states, labellings, strict=True):
        row[1 : 2 * len(labels) : 2] = labels
    skip_cost = np.where(states[:, 2:] != states[:, :-2], 0, -np.inf)
    # Before the first step, every path is as if in the first blank.
    scores = np.full(states.shape, -np.inf)
    scores[:, 0] = 0
    for step in log_probs:
        arrived = scores.copy()
        arrived[:, 1:] = np.logaddexp(arrived[:, 1:], scores[:, :-1])
        arrived[:, 2:] = np.logaddexp(arrived[:, 2:], scores[:, :-2] + skip_cost)
        scores = arrived + step[states]
    rows = np.arange(len(labellings))
    ends_in_gloss = np.where(lengths > 0, scores[rows, 2 * lengths - 1], -np.inf)
    return np.logaddexp(scores[rows, 2 * lengths], ends_in_gloss)
