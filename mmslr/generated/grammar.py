"""How often each sign is used, and which signs follow which."""

from dataclasses import dataclass

import numpy as np

_SUCCESSORS = 3


@dataclass(frozen=True, eq=False)
class Grammar:
    """``opening[i]`` is the chance that sign i begins a sentence.

    ``following[i, j]`` is the chance that j comes after i, unless i is repeated.
    """

    opening: np.ndarray
    following: np.ndarray


def invent_grammar(signs: int, zipf: float, share: float, rng: np.random.Generator) -> Grammar:
    """Each sign has a few usual successors, which follow it a ``share`` of the time.

    The successors, and every other choice, are drawn in proportion to 1 / rank ** ``zipf``.
    """
    frequency = (1.0 + rng.permutation(signs)) ** -zipf
    following = frequency * (1 - np.eye(signs))
    following /= following.sum(axis=1, keepdims=True)
    for chances in following:
        usual = rng.choice(signs, min(_SUCCESSORS, signs - 1), replace=False, p=chances)
        chances *= 1 - share
        chances[usual] += share / len(usual)
    return Grammar(frequency / frequency.sum(), following)
