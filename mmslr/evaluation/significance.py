"""Confidence intervals and paired tests of WER.

The unit that is drawn is an utterance with all its views, since those are not independent.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mmslr.evaluation.wer import Counts

_ROUNDS, _DRAWS_PER_ROUND = 20, 500
# Fixed, so that the same files always give the same figures.
_SEED = 0


class Comparison(NamedTuple):
    """The first system's WER less the second's in points, its 95% interval, and a two-sided p."""

    difference: float
    interval: tuple[float, float]
    p_value: float


def wer_interval(sources: Sequence[str], counts: Sequence[Counts]) -> tuple[float, float]:
    """The 95% percentile bootstrap interval."""
    return _bootstrap(_by_source(sources, [(c.errors, c.reference_glosses) for c in counts]))


def compare_systems(
    sources: Sequence[str], first: Sequence[Counts], second: Sequence[Counts]
) -> Comparison:
    """A paired bootstrap for the interval, and a paired permutation test for p."""
    pairs = zip(first, second, strict=True)
    totals = _by_source(sources, [(a.errors - b.errors, a.reference_glosses) for a, b in pairs])
    excess, glosses = totals.sum(axis=0).tolist()
    return Comparison(100 * excess / glosses, _bootstrap(totals), _permutation_p(totals[:, 0]))


def _by_source(sources: Sequence[str], rows: Sequence[tuple[int, int]]) -> np.ndarray:
    numbers: dict[str, int] = {}
    groups = [numbers.setdefault(source, len(numbers)) for source in sources]
    totals = np.zeros((len(numbers), 2), np.int64)
    np.add.at(totals, groups, rows)
    return totals


def _bootstrap(totals: np.ndarray) -> tuple[float, float]:
    """``totals`` is S×2: each source's errors and reference glosses."""
    # Sources with equal totals are interchangeable, so it is enough to draw how many of each.
    kinds, members = np.unique(totals, axis=0, return_counts=True)
    random = np.random.default_rng(_SEED)
    errors, glosses = np.concatenate([
        random.multinomial(len(totals), members / len(totals), _DRAWS_PER_ROUND) @ kinds
        for _ in range(_ROUNDS)
    ]).T  # fmt: skip
    low, high = np.percentile(100 * errors[glosses > 0] / glosses[glosses > 0], [2.5, 97.5])
    return float(low), float(high)


def _permutation_p(excess: np.ndarray) -> float:
    """How often swapping the two systems on random sources gives a gap as wide as the real one."""
    sizes, members = np.unique(np.abs(excess), return_counts=True)
    draws = _ROUNDS * _DRAWS_PER_ROUND
    kept = np.random.default_rng(_SEED).binomial(members, 0.5, (draws, len(sizes)))
    as_wide = np.abs((2 * kept - members) @ sizes) >= abs(excess.sum())
    return (1 + int(as_wide.sum())) / (1 + draws)
