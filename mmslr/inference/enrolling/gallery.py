"""Each sign as the mean of its examples, and how well those tell the signs apart."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mmslr.inference.enrolling.examples import Example

_ROWS_AT_A_TIME = 512


class Confusion(NamedTuple):
    """``times`` of the ``examples`` of ``gloss`` were ``taken_for`` another."""

    gloss: str
    taken_for: str
    times: int
    examples: int


class Gallery:
    """The signs that some examples show.

    Attributes:
        glosses: The C signs, sorted.
        classes: Each of the N examples' place among them.
        vectors, means: N×D and C×D unit vectors.
    """

    def __init__(self, examples: Sequence[Example]) -> None:
        self.glosses = tuple(sorted({example.gloss for example in examples}))
        places = {gloss: index for index, gloss in enumerate(self.glosses)}
        self.classes = np.array([places[example.gloss] for example in examples])
        self.vectors = np.stack([example.vector for example in examples])
        self._sums = sum_by(self.classes, self.vectors)
        self.means = unit(self._sums)
        self._sources = [example.source for example in examples]
        self._signers = [example.signer or example.source for example in examples]

    def own_cosines(self, by_signer: bool = False) -> np.ndarray:
        """N: each example's with the mean of its sign's others, or -inf if there are none.

        Other views of its recording are left out with it. With ``by_signer`` so is all that its
        signer gave, unless nothing would be left.
        """
        cosines = self._without(self._sources)
        if by_signer:
            strict = self._without(self._signers)
            return np.where(np.isfinite(strict), strict, cosines)
        return cosines

    def held_out(self, rows: np.ndarray, own_cosines: np.ndarray) -> np.ndarray:
        """Some examples' cosines with all C signs, as if they had not been enrolled."""
        cosines = self.vectors[rows] @ self.means.T
        cosines[np.arange(len(rows)), self.classes[rows]] = own_cosines[rows]
        return cosines

    def leave_one_out(self) -> tuple[int, list[Confusion]]:
        """How many examples could be tested, and the mistakes, the most frequent first."""
        own = self.own_cosines()
        tested = np.flatnonzero(np.isfinite(own))
        pairs: Counter[tuple[int, int]] = Counter()
        for rows in blocks(tested):
            pairs.update(
                zip(self.classes[rows], self.held_out(rows, own).argmax(axis=1), strict=True)
            )
        counts, names = np.bincount(self.classes), self.glosses
        return len(tested), [
            Confusion(names[true], names[found], times, int(counts[true]))
            for (true, found), times in pairs.most_common()
            if true != found
        ]

    def closest_pairs(self, count: int) -> list[tuple[str, str, float]]:
        """The signs that are most alike, with their cosines. One example of each is enough."""
        pairs = set()
        for rows in blocks(np.arange(len(self.means))) if len(self.means) > 1 else ():
            cosines = self.means[rows] @ self.means.T
            cosines[np.arange(len(rows)), rows] = -np.inf
            pairs |= {
                (min(pair), max(pair)) for pair in zip(rows, cosines.argmax(axis=1), strict=True)
            }
        names, means = self.glosses, self.means
        found = [(names[a], names[b], float(means[a] @ means[b])) for a, b in sorted(pairs)]
        return sorted(found, key=lambda pair: -pair[2])[:count]

    def _without(self, names: Sequence[str]) -> np.ndarray:
        numbers: dict[tuple[int, str], int] = {}
        keys = zip(self.classes.tolist(), names, strict=True)
        groups = np.array([numbers.setdefault(key, len(numbers)) for key in keys])
        others = self._sums[self.classes] - sum_by(groups, self.vectors)[groups]
        has_others = np.bincount(self.classes)[self.classes] > np.bincount(groups)[groups]
        return np.where(has_others, (self.vectors * unit(others)).sum(axis=1), -np.inf)


def blocks(rows: np.ndarray) -> list[np.ndarray]:
    return np.split(rows, range(_ROWS_AT_A_TIME, len(rows), _ROWS_AT_A_TIME))


def sum_by(groups: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    sums = np.zeros((groups.max() + 1, vectors.shape[1]), vectors.dtype)
    np.add.at(sums, groups, vectors)
    return sums


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)
