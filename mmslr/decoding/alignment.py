"""Where in a clip each gloss lies."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mmslr.decoding.decoders import Decoder
from mmslr.decoding.passages import PieceSearch
from mmslr.structures import BLANK, StepMap


class Spike(NamedTuple):
    """The steps from ``first`` up to ``stop`` that emit a class, and its peak probability there."""

    label: int
    first: int
    stop: int
    confidence: float

    def moved(self, steps: int) -> 'Spike':
        return self._replace(first=self.first + steps, stop=self.stop + steps)


def decode_stream(
    stretches: Iterable[np.ndarray], search: Decoder | PieceSearch, steps: int = 256
) -> Iterator[Spike]:
    """Decode and align consecutive S×C log-probabilities, in pieces of at most about ``steps``."""
    pieces = search if isinstance(search, PieceSearch) else PieceSearch(search)
    offset = 0
    for piece, is_last in _independent_pieces(stretches, steps):
        for spike in force_align(piece, pieces.read(piece, is_last)):
            yield spike.moved(offset)
        offset += len(piece)


def _independent_pieces(
    stretches: Iterable[np.ndarray], steps: int
) -> Iterator[tuple[np.ndarray, bool]]:
    """Cut where one gloss is least likely to run on: any other path reads the same in two parts."""
    held = None
    for stretch in stretches:
        held = stretch if held is None else np.concatenate([held, stretch])
        while len(held) > steps:
            glosses = np.exp(held[steps // 2 : steps + 1, BLANK + 1 :])
            cut = steps // 2 + 1 + int((glosses[:-1] * glosses[1:]).sum(axis=1).argmin())
            yield held[:cut], False
            held = held[cut:]
    if held is not None:
        yield held, True


def force_align(log_probs: np.ndarray, labels: Sequence[int]) -> list[Spike]:
    """The spikes of the best CTC path through S×C log-probabilities that spells ``labels``.

    There must be a step for each label, and one more within each repeat.
    """
    if not labels:
        return []
    states = np.full(2 * len(labels) + 1, BLANK)
    states[1::2] = labels
    path = _best_path(log_probs, states)
    emitted = np.exp(log_probs[np.arange(len(path)), states[path]])
    firsts = np.searchsorted(path, np.arange(1, len(states), 2), side='left').tolist()
    stops = np.searchsorted(path, np.arange(1, len(states), 2), side='right').tolist()
    return [
        Spike(label, first, stop, float(emitted[first:stop].max()))
        for label, first, stop in zip(labels, firsts, stops, strict=True)
    ]


def _best_path(log_probs: np.ndarray, states: np.ndarray) -> np.ndarray:
    """Viterbi: the index into ``states`` at each step."""
    skip_cost = np.where(states[2:] != states[:-2], 0, -np.inf)
    moves = np.zeros((len(log_probs), len(states)), np.int8)
    # The best score of reaching each state by staying, by advancing, and by skipping a blank.
    arrivals = np.full((3, len(states)), -np.inf)
    scores = np.where(np.arange(len(states)) < 2, log_probs[0, states].astype(float), -np.inf)
    for step in range(1, len(log_probs)):
        arrivals[0], arrivals[1, 1:], arrivals[2, 2:] = scores, scores[:-1], scores[:-2] + skip_cost
        moves[step] = arrivals.argmax(axis=0)
        scores = arrivals.max(axis=0) + log_probs[step, states]
    state = len(states) - 2 + int(scores[-2:].argmax())
    path = np.empty(len(log_probs), int)
    for step in reversed(range(len(log_probs))):
        path[step] = state
        state -= int(moves[step, state])
    return path


def widen(spikes: Sequence[Spike], step_map: StepMap, frames: int) -> np.ndarray:
    """A row for each sign: its first frame and the one past its last, in fractions of frames.

    A spike marks one moment of a sign. The sign is taken to fill what the 1D CNN saw from there,
    but to share any gap with its neighbour equally.
    """
    spans = np.array([(spike.first, spike.stop) for spike in spikes], float).reshape(-1, 2)
    spans = np.minimum(spans * step_map.stride, frames)
    borders = np.concatenate([[0], (spans[:-1, 1] + spans[1:, 0]) / 2, [frames]])
    starts = np.maximum(spans[:, 0] - step_map.margin, borders[:-1])
    ends = np.minimum(spans[:, 1] + step_map.margin, borders[1:])
    return np.stack([starts, ends], axis=1)
