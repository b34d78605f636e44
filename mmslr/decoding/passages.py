"""A long recording as the passages that are searched one after another."""

import heapq
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mmslr.decoding.decoders import Decoder, language_model_of, rank
from mmslr.decoding.ngram import MID_SENTENCE
from mmslr.decoding.search import Hypothesis
from mmslr.structures import BLANK

# 17 steps, or 2.7 s at full size, is longer than the gaps within a sentence.
_PAUSE_REACH = 8


class Passage(NamedTuple):
    """Steps with no pause among them. A pause ends one sentence, and begins another."""

    first: int
    stop: int
    after_pause: bool
    before_pause: bool


def find_pauses(is_blank: np.ndarray) -> np.ndarray:
    """Each step around which the blank is best for ``_PAUSE_REACH`` steps both ways.

    A search sums over the places where a gloss could be, so in a long rest it would find glosses
    that are likely nowhere.
    """
    around = sliding_window_view(np.pad(is_blank, _PAUSE_REACH), 2 * _PAUSE_REACH + 1)
    return np.asarray(around.all(axis=1))


def find_passages(is_blank: np.ndarray, longest: int | None = None) -> Iterator[Passage]:
    """What lies between the pauses. One of over ``longest`` steps is cut far from any gloss."""
    pauses, steps = find_pauses(is_blank), len(is_blank)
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
    """Joining can give the same classes twice, with a gloss on either side of a cut."""
    distinct: dict[tuple[int, ...], Hypothesis] = {}
    for hypothesis in hypotheses:
        distinct.setdefault(tuple(hypothesis.classes), hypothesis)
    return list(distinct.values())


class PieceSearch:
    """Searches one piece of a recording after another, and tells a language model what came before.

    Args:
        decoder: Of any kind.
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
        """Of all the pieces so far, best first."""
        return without_repeats(self._hypotheses)

    def read(self, log_probs: np.ndarray, is_last: bool) -> list[int]:
        """The classes of the next S×C log-probabilities."""
        is_blank = log_probs.argmax(axis=1) == BLANK
        if language_model_of(self._decoder) is None:
            signing = log_probs[~find_pauses(is_blank)]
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
