"""Glosses in time: decoding a long recording in pieces, forced alignment, and live results."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mmslr.decoding.language_model import MID_SENTENCE
from mmslr.decoding.search import Decoder, Hypothesis, language_model_of, rank
from mmslr.structures import BLANK, StepMap

# A pause is 2 × 8 + 1 blank steps, or 2.7 s at full size: longer than the gaps within a sentence.
_PAUSE_REACH = 8


class Passage(NamedTuple):
    """Steps with no pause among them. A pause ends one sentence, and begins another."""

    first: int
    stop: int
    after_pause: bool
    before_pause: bool


def _find_pauses(is_blank: np.ndarray) -> np.ndarray:
    """A flag for each step: whether the blank is best for ``_PAUSE_REACH`` steps both ways.

    A search sums over the places where a gloss could be, so in a long rest it would find glosses
    that are unlikely at every single step.
    """
    around = sliding_window_view(np.pad(is_blank, _PAUSE_REACH), 2 * _PAUSE_REACH + 1)
    return np.asarray(around.all(axis=1))


def find_passages(is_blank: np.ndarray, longest: int | None = None) -> Iterator[Passage]:
    """The passages between pauses. One of over ``longest`` steps is cut far from any gloss."""
    pauses, steps = _find_pauses(is_blank), len(is_blank)
    borders = np.flatnonzero(np.diff(pauses, prepend=True, append=True))
    for first, stop in borders.reshape(-1, 2).tolist():
        if pauses.any() and is_blank[first:stop].all():
            continue
        after_pause = first > 0
        while longest and stop - first > longest:
            middle = first + longest // 2
            cut = middle + _middle_of_widest_gap(is_blank[middle : first + longest])
            yield Passage(first, cut, after_pause, False)
            first, after_pause = cut, False
        yield Passage(first, stop, after_pause, stop < steps)


def _middle_of_widest_gap(is_blank: np.ndarray) -> int:
    glosses = np.array([-1, *np.flatnonzero(~is_blank), len(is_blank)])
    widest = np.diff(glosses).argmax()
    return int(glosses[widest] + glosses[widest + 1] + 1) // 2


def join_lists(
    earlier: Sequence[Hypothesis], later: Sequence[Hypothesis], count: int
) -> list[Hypothesis]:
    """The ``count`` best ways to follow a hypothesis of one passage with one of the next."""
    pairs = ((one, other) for one in earlier for other in later)
    best = heapq.nlargest(count, pairs, key=lambda pair: pair[0].score + pair[1].score)
    return [Hypothesis(one.classes + other.classes, one.score + other.score) for one, other in best]


def without_repeats(hypotheses: Sequence[Hypothesis]) -> list[Hypothesis]:
    """Drop duplicates. Joining gives them when a gloss can lie on either side of a cut."""
    distinct: dict[tuple[int, ...], Hypothesis] = {}
    for hypothesis in hypotheses:
        distinct.setdefault(tuple(hypothesis.classes), hypothesis)
    return list(distinct.values())


class PieceSearch:
    """Searches one piece of a recording after another, and tells a language model what came before.

    Args:
        decoder: Any decoder, with or without a language model.
        begins, ends: False if the recording may start, or stop, in the middle of a sentence.
        n_best: How many hypotheses of the whole recording to keep.
    """

    def __init__(
        self, decoder: Decoder, begins: bool = True, ends: bool = True, n_best: int = 0
    ) -> None:
        self._decoder, self._ends, self._count = decoder, ends, n_best
        self._before: Sequence[int] = () if begins else MID_SENTENCE
        self._hypotheses = [Hypothesis([], 0.0)]

    @property
    def n_best(self) -> list[Hypothesis]:
        """The best hypotheses of all the pieces so far, best first."""
        return without_repeats(self._hypotheses)

    def read(self, log_probs: np.ndarray, is_last: bool) -> list[int]:
        """The classes of the next S×C log-probabilities."""
        is_blank = log_probs.argmax(axis=1) == BLANK
        if language_model_of(self._decoder) is None:
            signing = log_probs[~_find_pauses(is_blank)]
            return self._search(signing, True) if self._count else self._decoder(signing)
        classes, passages = [], list(find_passages(is_blank))
        for passage in passages:
            if passage.after_pause:
                self._before = ()
            finished = passage.before_pause or (is_last and self._ends)
            found = self._search(log_probs[passage.first : passage.stop], finished)
            self._before = () if finished else (*self._before, *found)
            classes += found
        if not passages:
            self._before = ()
        return classes

    def _search(self, log_probs: np.ndarray, finished: bool) -> list[int]:
        ranked = rank(self._decoder, log_probs, self._count or 1, self._before, finished)
        self._hypotheses = join_lists(self._hypotheses, ranked, self._count)
        return ranked[0].classes


class Spike(NamedTuple):
    """The steps from ``first`` up to ``stop`` that emit a class, and its peak probability there."""

    label: int
    first: int
    stop: int
    confidence: float

    def moved(self, steps: int) -> 'Spike':
        return self._replace(first=self.first + steps, stop=self.stop + steps)


def decode_stream(
    stretches: Iterable[np.ndarray], search: PieceSearch, steps: int = 256
) -> Iterator[Spike]:
    """Decode and align consecutive S×C log-probabilities, in pieces of at most about ``steps``."""
    offset = 0
    for piece, is_last in _independent_pieces(stretches, steps):
        for spike in force_align(piece, search.read(piece, is_last)):
            yield spike.moved(offset)
        offset += len(piece)


def _independent_pieces(
    stretches: Iterable[np.ndarray], steps: int
) -> Iterator[tuple[np.ndarray, bool]]:
    """Yield each piece, and whether it is the last.

    A cut is made where a gloss is least likely to span it, since that gloss would be read twice.
    """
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


class Settler:
    """Decides which glosses of a sentence that is still being signed will not change.

    It is given the spikes of the recent steps each time that they are decoded. A gloss is settled
    when two decodings in a row agree on it, and ``wait`` steps have followed it. A spike that moves
    by up to ``drift`` steps between decodings is still the same spike.
    """

    def __init__(self, wait: float, drift: int) -> None:
        self._wait, self._drift = wait, drift
        self._last: Spike | None = None
        self._guess: list[Spike] = []

    def update(
        self, spikes: Sequence[Spike], now: float, over: bool = False
    ) -> tuple[list[Spike], list[Spike]]:
        """The spikes that are newly settled at step ``now``, and those that follow them."""
        new = self._after_settled(spikes)
        agreed = 0
        for spike, before in zip(new, self._guess, strict=False):
            if spike.label != before.label or spike.stop + self._wait > now:
                break
            agreed += 1
        count = len(new) if over else agreed
        settled, self._guess = new[:count], new[count:]
        if settled:
            self._last = settled[-1]
        return settled, self._guess

    def _after_settled(self, spikes: Sequence[Spike]) -> list[Spike]:
        if (last := self._last) is None:
            return list(spikes)
        same = [s for s in spikes if s.label == last.label and _gap(s, last) <= self._drift]
        if same:
            last = self._last = min(same, key=partial(_gap, last))
        return [spike for spike in spikes if spike.first >= last.stop]


def _gap(one: Spike, other: Spike) -> int:
    """The steps between two spikes, negative if they overlap."""
    return max(one.first, other.first) - min(one.stop, other.stop)
