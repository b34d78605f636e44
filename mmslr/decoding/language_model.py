"""A gloss n-gram: its counts, its weight in a search, and the text that it is counted from.

The smoothing is the interpolated modified Kneser-Ney of Chen and Goodman (1998). The blank's class
stands for both ends of a sentence, and the class after the last for any gloss that the model lacks.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, NamedTuple

from mmslr.safety import InputError
from mmslr.safety.errors import check_limit
from mmslr.safety.notices import tell
from mmslr.structures import BLANK, Clip, Vocabulary
from mmslr.structures.text import normal_text, read_lines

Gram = tuple[int, ...]
Sentence = Sequence[str]

_BORDER = BLANK
# The history of a recording that starts in mid-sentence: a class that no n-gram has.
MID_SENTENCE = (-1,)
# The discounts of a count of 1, of 2, and of more, if the text is too short to estimate them.
_USUAL_DISCOUNTS = (0.5, 1.0, 1.5)

_FORMAT_VERSION = 1
_MAX_ORDER = 6
_MAX_GRAMS = 2_000_000
# The search multiplies probabilities, which a far larger weight or bonus would take out of range.
_MAX_WEIGHT, _MAX_BONUS = 10, 50


class Context(NamedTuple):
    """The probabilities of the classes that may follow a history.

    A class that is not in ``seen`` has ``backoff`` times its probability in the ``shorter``
    context. ``highest`` is an upper bound on the probability of any class.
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
    """Count each gloss and each sentence end, with up to ``order - 1`` classes before it."""
    counts: Counter[Gram] = Counter()
    for sentence in sentences:
        labels = (_BORDER, *sentence, _BORDER)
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
        return self._longest((_BORDER, *before[-self.order :]))

    def follow(self, context: Context, label: int) -> Context:
        return self._longest((*context.history, label))

    def _longest(self, history: Gram) -> Context:
        while history not in self._contexts:
            history = history[1:]
        return self._contexts[history]

    def log_probabilities(self, labels: Sequence[int], before: Sequence[int] = ()) -> list[float]:
        """The log-probability of each label, and then of the sentence's end."""
        context, terms = self.start(before), []
        for label in (*labels, _BORDER):
            terms.append(math.log(context.probability(label)))
            context = self.follow(context, label)
        return terms

    def perplexity(self, sentences: Iterable[Sequence[int]]) -> float:
        """Counts the glosses and sentence ends, but not glosses that the model lacks."""
        terms = [
            term
            for sentence in sentences
            for label, term in zip(
                (*sentence, _BORDER), self.log_probabilities(sentence), strict=True
            )
            if label < self.classes
        ]
        return math.exp(-sum(terms) / len(terms))


def _tables(counts: Mapping[Gram, int], order: int) -> list[Counter[Gram]]:
    """Kneser-Ney's counts, by n-gram length.

    A lower-order n-gram counts the distinct classes before it, unless it opens a sentence.
    """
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


@dataclass(frozen=True)
class LanguageModel:
    """An n-gram with its weight in a search.

    A labelling scores ``weight`` times its log-probability, and ``bonus`` for each gloss.
    """

    ngram: NGram
    weight: float
    bonus: float

    def score(
        self, labels: Sequence[int], before: Sequence[int] = (), finished: bool = True
    ) -> float:
        *glosses, end = self.ngram.log_probabilities(labels, before)
        return self.weight * (sum(glosses) + finished * end) + self.bonus * len(labels)

    def end_score(self, context: Context) -> float:
        return self.weight * math.log(context.probability(_BORDER))

    def stored(self) -> dict[str, Any]:
        """Plain data for a decoder's config.

        The counts are one string, since configs are copied and checked value by value.
        """
        rows = ((*gram, count) for gram, count in sorted(self.ngram.counts.items()))
        return {
            'version': _FORMAT_VERSION,
            'weight': self.weight,
            'bonus': self.bonus,
            'classes': self.ngram.classes,
            'counts': ','.join(' '.join(map(str, row)) for row in rows),
        }


@dataclass(frozen=True)
class LanguageModelOptions:
    """A decoder's ``language_model``.

    Args:
        order: A gloss depends on the ``order - 1`` before it.
        text: A file with one sentence a line, in place of the training split's sentences.
        weight, bonus: Those of ``LanguageModel``. Each that is ``None`` is tuned on dev.
        fitted: The counts, and what was tuned. The end of training adds it to ``best.pth``.
    """

    order: int = 3
    text: str | None = None
    weight: float | None = None
    bonus: float | None = None
    fitted: Mapping[str, Any] | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.order, int) or not 1 <= self.order <= _MAX_ORDER:
            raise InputError(
                f"The language model's order is {self.order!r}. Give a whole number from 1 to "
                f'{_MAX_ORDER}.'
            )
        _check_range('weight', self.weight, 0, _MAX_WEIGHT)
        _check_range('bonus', self.bonus, -_MAX_BONUS, _MAX_BONUS)

    @classmethod
    def read(cls, config: Any) -> 'LanguageModelOptions':
        if not isinstance(config, Mapping):
            raise InputError("The decoder's language_model is a dict, such as dict(order=3).")
        if unknown := set(config) - {field.name for field in fields(cls)}:
            raise InputError(
                f'The language model has no option "{min(unknown)}". It has order, text, weight '
                'and bonus.'
            )
        return cls(**config)

    def build(self) -> LanguageModel | None:
        """``None`` until it is fitted."""
        if self.fitted is None:
            return None
        try:
            if (version := self.fitted['version']) != _FORMAT_VERSION:
                raise InputError(
                    f"The language model's format version is {version}, and this mmslr reads "
                    f'{_FORMAT_VERSION}. Upgrade mmslr.'
                )
            weight = float(self.fitted['weight'] if self.weight is None else self.weight)
            bonus = float(self.fitted['bonus'] if self.bonus is None else self.bonus)
            LanguageModelOptions(weight=weight, bonus=bonus)  # Checks their ranges.
            ngram = _read_ngram(self.fitted['counts'], self.fitted['classes'])
        except InputError:
            raise
        except (KeyError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
            raise InputError(
                f'The language model is damaged ({error!r}). Copy its file again.'
            ) from error
        return LanguageModel(ngram, weight, bonus)


def _check_range(name: str, value: Any, least: float, most: float) -> None:
    if value is not None and not (isinstance(value, int | float) and least <= value <= most):
        raise InputError(
            f"The language model's {name} is {value!r}. Give a number from {least} to {most}."
        )


def _read_ngram(text: str, classes: int) -> NGram:
    check_limit(text.count(',') + 1, _MAX_GRAMS, 'n-grams', 'the language model')
    counts = {}
    for row in text.split(','):
        *gram, count = map(int, row.split())
        if count < 1 or len(gram) > _MAX_ORDER or min(gram) < 0 or max(gram) > classes:
            raise ValueError(f'the count "{row[:40]}"')
        counts[tuple(gram)] = count
    return NGram(counts, classes)


# The sentences that an n-gram is counted from: a split's labels, or a user's text.

_SENTENCE_MARK = re.compile(r'<(?:/?s|[bse]os)>', re.IGNORECASE)


def read_sentences(path: str | Path, encoding: str | None = None) -> list[Sentence]:
    """One sentence a line, with spaces between its glosses. ``<s>`` and ``</s>`` only part them."""
    sentences: list[Sentence] = []
    for line in map(normal_text, read_lines(Path(path), encoding)):
        if line == '\\data\\':
            raise InputError(
                f'{path} is a finished language model in the ARPA format, which is not read. Give '
                'the sentences that it was counted from.'
            )
        sentences += filter(None, map(str.split, _SENTENCE_MARK.split(line)))
    return sentences


def sentences_of(clips: Iterable[Clip]) -> list[Sentence]:
    """The views of one utterance count once."""
    utterances = dict.fromkeys((clip.source, clip.glosses) for clip in clips if clip.glosses)
    return [glosses for _, glosses in utterances]


def encode_sentences(sentences: Iterable[Sentence], vocabulary: Vocabulary) -> list[list[int]]:
    """A gloss that the model lacks keeps its place, so that its neighbours are not a pair."""
    classes = dict(zip(vocabulary.glosses, vocabulary.encode(vocabulary.glosses), strict=True))
    other = vocabulary.num_classes
    return [[classes.get(gloss, other) for gloss in sentence] for sentence in sentences]


def count_ngram(
    sentences: Sequence[Sentence], vocabulary: Vocabulary, order: int, where: object
) -> NGram:
    """``where`` names the sentences in messages."""
    _refuse_marks(sentences, vocabulary, where)
    _check_glosses(Counter(gloss for glosses in sentences for gloss in glosses), vocabulary, where)
    counts = count_grams(encode_sentences(sentences, vocabulary), order)
    check_limit(len(counts), _MAX_GRAMS, 'n-grams', where)
    return NGram(counts, vocabulary.num_classes)


def _refuse_marks(sentences: Sequence[Sentence], vocabulary: Vocabulary, where: object) -> None:
    """Ids, counts and marks would be counted as glosses, and hide how sentences begin or end."""
    has_glosses = any(gloss in vocabulary for glosses in sentences for gloss in glosses)
    for place, verb in ((0, 'begin'), (-1, 'end')):
        unknown = [glosses[place] for glosses in sentences if glosses[place] not in vocabulary]
        if has_glosses and len(unknown) >= max(0.9 * len(sentences), 3):
            raise InputError(
                f'{where}: {len(unknown):,} of its {len(sentences):,} lines {verb} with a word '
                f'that the model lacks, such as "{unknown[-1][:40]}". Write only the glosses, '
                'with no ids, counts or punctuation.'
            )


def _check_glosses(counts: Counter[str], vocabulary: Vocabulary, where: object) -> None:
    if not counts:
        raise InputError(f'{where} has no glosses. Write one sentence of them on each line.')
    unknown = Counter({gloss: n for gloss, n in counts.items() if gloss not in vocabulary})
    if not unknown:
        return
    examples = ', '.join(f'"{gloss[:40]}"' for gloss, _ in unknown.most_common(3))
    fault = (
        f'{where}: the model lacks {unknown.total():,} of these {counts.total():,} glosses, such '
        f'as {examples}.'
    )
    if 2 * unknown.total() > counts.total():
        raise InputError(
            f'{fault} Write one sentence a line, with spaces between its glosses, and spell them '
            f'as the model does, such as "{vocabulary.glosses[0]}".'
        )
    tell(f'{fault} It will never recognize those.')
