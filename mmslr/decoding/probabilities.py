"""From logits to probabilities along the last axis, and the CTC probability of a labelling.

SciPy has the first four functions too, but takes half a second to import.
"""

from collections.abc import Sequence

import numpy as np

from mmslr.structures import BLANK


def logsumexp(logits: np.ndarray) -> np.ndarray:
    peak = logits.max(axis=-1)
    return peak + np.log(np.exp(logits - peak[..., None]).sum(axis=-1))


def log_softmax(logits: np.ndarray) -> np.ndarray:
    shifted = logits - logits.max(axis=-1, keepdims=True)
    return shifted - logsumexp(shifted)[..., None]


def softmax(logits: np.ndarray) -> np.ndarray:
    return np.exp(log_softmax(logits))


def expit(log_odds: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -log_odds))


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
