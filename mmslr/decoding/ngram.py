"""An n-gram over a model's classes, with interpolated modified Kneser-Ney smoothing.

The blank's class stands for both ends of a sentence, and the class after the last for any gloss
that the model lacks. The smoothing is that of Chen and Goodman (1998).
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from mmslr.structures import BLANK

Gram = tuple[int, ...]

BORDER = BLANK
# What came before, where nobody knows: a class that no history has.
MID_SENTENCE = (-1,)
# What is taken from a count of 1, of 2, and of more, where the text is too short to tell.
_USUAL_DISCOUNTS = (0.5, 1.0, 1.5)


class Context(NamedTuple):
    """What may follow a history.

    A class that never did has ``backoff`` times its probability in the ``shorter`` context. None
    is likelier than ``highest``.
    """

    history: Gram
    seen: dict[int, float]
    backoff: float
    shorter: 'Context | None'
    highest: float

    def probability(self, label: int) -> float:
        share = 1.0
        context: Context | None = self
        while context is not None:
            if label in context.seen:
                return share * context.seen[label]
            share *= context.backoff
            context = context.shorter
        return share


def count_grams(sentences: Iterable[Sequence[int]], order: int) -> Counter[Gram]:
    """Each gloss and each end, with up to ``order - 1`` classes before it."""
    counts: Counter[Gram] = Counter()
    for sentence in sentences:
        labels = (BORDER, *sentence, BORDER)
        counts.update(labels[max(stop - order, 0) : stop] for stop in range(2, len(labels) + 1))
    return counts


class NGram:
    """The probability of each class after the classes before it.

    Args:
        counts: As ``count_grams`` gives them.
        classes: The model's glosses and its blank.
    """

    def __init__(self, counts: Mapping[Gram, int], classes: int) -> None:
        self.counts, self.classes = counts, classes
        self.order = max(map(len, counts))
        even = 1 / (classes + 1)
        uniform = Context((), {}, even, None, even)
        self._contexts: dict[Gram, Context] = {}
        for table in _tables(counts, self.order):
            discounts = _discounts(table)
            followers: dict[Gram, dict[int, int]] = defaultdict(dict)
            for gram, count in table.items():
                followers[gram[:-1]][gram[-1]] = count
            for history, after in followers.items():
                shorter = self._contexts[history[1:]] if history else uniform
                self._contexts[history] = _smooth(history, after, discounts, shorter)

    def start(self, before: Sequence[int] = ()) -> Context:
        """The context after a sentence's first glosses."""
        return self._longest((BORDER, *before[-self.order :]))

    def follow(self, context: Context, label: int) -> Context:
        return self._longest((*context.history, label))

    def _longest(self, history: Gram) -> Context:
        while history not in self._contexts:
            history = history[1:]
        return self._contexts[history]

    def log_probabilities(self, labels: Sequence[int], before: Sequence[int] = ()) -> list[float]:
        """That of each label, and last that of the sentence's end."""
        context, terms = self.start(before), []
        for label in (*labels, BORDER):
            terms.append(math.log(context.probability(label)))
            context = self.follow(context, label)
        return terms

    def perplexity(self, sentences: Iterable[Sequence[int]]) -> float:
        """Over the ends and the glosses, except those that the model lacks."""
        terms = [
            term
            for sentence in sentences
            for label, term in zip(
                (*sentence, BORDER), self.log_probabilities(sentence), strict=True
            )
            if label < self.classes
        ]
        return math.exp(-sum(terms) / len(terms))


def _tables(counts: Mapping[Gram, int], order: int) -> list[Counter[Gram]]:
    """By length. A shorter gram counts the classes that it follows, unless it opens a sentence."""
    tables: list[Counter[Gram]] = [Counter() for _ in range(order)]
    for gram, count in counts.items():
        tables[len(gram) - 1][gram] = count
    for length in range(order - 1, 0, -1):
        tables[length - 1].update(gram[1:] for gram in tables[length])
    return tables


def _discounts(table: Counter[Gram]) -> tuple[float, ...]:
    with_count = Counter(table.values())
    if not all(with_count[count] for count in (1, 2, 3, 4)):
        return _USUAL_DISCOUNTS
    scale = with_count[1] / (with_count[1] + 2 * with_count[2])
    discounts = tuple(k - (k + 1) * scale * with_count[k + 1] / with_count[k] for k in (1, 2, 3))
    return discounts if min(discounts) > 0 else _USUAL_DISCOUNTS


def _smooth(
    history: Gram, counts: dict[int, int], discounts: Sequence[float], shorter: Context
) -> Context:
    total = sum(counts.values())
    taken = {label: discounts[min(count, 3) - 1] for label, count in counts.items()}
    backoff = sum(taken.values()) / total
    seen = {
        label: (count - taken[label]) / total + backoff * shorter.probability(label)
        for label, count in counts.items()
    }
    return Context(history, seen, backoff, shorter, max(*seen.values(), backoff * shorter.highest))
