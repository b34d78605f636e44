"""An n-gram with its say in a search, and the plain data that a decoder's config keeps of it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from mmslr.decoding.ngram import BORDER, Context, NGram
from mmslr.safety import InputError
from mmslr.safety.limits import check_limit

FORMAT_VERSION = 1
MAX_ORDER = 6
MAX_GRAMS = 2_000_000
# The search multiplies probabilities, which a far larger weight or bonus would take out of range.
_MAX_WEIGHT, _MAX_BONUS = 10, 50


@dataclass(frozen=True)
class LanguageModel:
    """A labelling scores ``weight`` times its log-probability, and ``bonus`` for each gloss."""

    ngram: NGram
    weight: float
    bonus: float

    def score(
        self, labels: Sequence[int], before: Sequence[int] = (), finished: bool = True
    ) -> float:
        *glosses, end = self.ngram.log_probabilities(labels, before)
        return self.weight * (sum(glosses) + finished * end) + self.bonus * len(labels)

    def end_score(self, context: Context) -> float:
        return self.weight * math.log(context.probability(BORDER))

    def stored(self) -> dict[str, Any]:
        """The counts are one text, since configs are copied and vetted value by value."""
        rows = ((*gram, count) for gram, count in sorted(self.ngram.counts.items()))
        return {
            'version': FORMAT_VERSION,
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
        if not isinstance(self.order, int) or not 1 <= self.order <= MAX_ORDER:
            raise InputError(
                f"The language model's order is {self.order!r}. Give a whole number from 1 to "
                f'{MAX_ORDER}.'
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
            if (version := self.fitted['version']) != FORMAT_VERSION:
                raise InputError(
                    f"The language model's format version is {version}, and this mmslr reads "
                    f'{FORMAT_VERSION}. Upgrade mmslr.'
                )
            weight = float(self.fitted['weight'] if self.weight is None else self.weight)
            bonus = float(self.fitted['bonus'] if self.bonus is None else self.bonus)
            LanguageModelOptions(weight=weight, bonus=bonus)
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
    check_limit(text.count(',') + 1, MAX_GRAMS, 'n-grams', 'the language model')
    counts = {}
    for row in text.split(','):
        *gram, count = map(int, row.split())
        if count < 1 or len(gram) > MAX_ORDER or min(gram) < 0 or max(gram) > classes:
            raise ValueError(f'the count "{row[:40]}"')
        counts[tuple(gram)] = count
    return NGram(counts, classes)
