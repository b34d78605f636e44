"""An entry of an n-best list."""

from collections.abc import Iterable
from typing import NamedTuple

from mmslr.structures.vocabulary import Vocabulary


class ScoredSentence(NamedTuple):
    """``score`` is the natural logarithm of its probability, plus what a language model adds."""

    glosses: tuple[str, ...]
    score: float

    @classmethod
    def spell(
        cls, hypotheses: Iterable[tuple[list[int], float]], vocabulary: Vocabulary
    ) -> tuple['ScoredSentence', ...]:
        return tuple(
            cls(tuple(vocabulary.decode(classes)), round(score, 4)) for classes, score in hypotheses
        )
