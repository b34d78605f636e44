"""An invented language: what a sign is made of, a vocabulary with minimal pairs, and a grammar.

Positions are in metres from the base of the neck: x toward the arm's own side, y down and z back.
"""

import itertools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mmslr.generated.handshapes import RIG_HANDSHAPES

HANDS = ('one', 'both', 'base')

# Where the middle of the palm is, midway through the movement.
LOCATIONS = {
    'temple': (0.16, -0.09, -0.25),
    'chin': (0.03, 0.03, -0.31),
    'shoulder': (0.20, 0.10, -0.29),
    'chest': (0.04, 0.19, -0.33),
}

# Where the fingers point, and where the palm faces.
ORIENTATIONS = {
    'palm_out': ((-0.05, -1, -0.25), (-0.15, 0.2, -1)),
    'across': ((-1, -0.45, -0.2), (-0.2, 0, 1)),
    'palm_in': ((-0.3, -1, -0.2), (-0.25, -0.1, 1)),
    'edge': ((-0.1, -1, -0.6), (-1, 0, 0)),
}

STROKE = np.linspace(0, 1, 7)
_EASED = -np.cos(np.pi * STROKE)[:, None]
_ROUND = np.stack([np.sin(2 * np.pi * STROKE), np.cos(2 * np.pi * STROKE), 0 * STROKE], axis=1)

# The palm's offset from its location, at each moment of STROKE.
MOVEMENTS = {
    'up': _EASED * (0, -0.07, 0),
    'down': _EASED * (0, 0.07, 0),
    'outward': _EASED * (0.075, 0, 0),
    'inward': _EASED * (-0.075, 0, 0),
    'push': _EASED * (0, 0, -0.11),
    'pull': _EASED * (0, 0, 0.11),
    'circle': _ROUND * 0.06,
    'bounce': _ROUND * (0, -0.06, 0),
}

MAX_SIGNS = 200

# The feature in which a pair differs, and its two values. Pairs take the contrasts in turn.
# A side camera looks along the `lateral` one, as a frontal camera looks along `depth`.
_CONTRASTS = {
    'handshape': ('handshape', [('spread', 'fist'), ('flat', 'index'), ('vee', 'wye')]),
    'lateral': ('movement', [('outward', 'inward')]),
    'depth': ('movement', [('push', 'pull')]),
    'location': ('location', [('temple', 'chest'), ('chin', 'shoulder')]),
    'orientation': ('orientation', [('palm_out', 'across')]),
    'hands': ('hands', [('one', 'both')]),
    'movement': ('movement', [('up', 'down'), ('circle', 'bounce')]),
}
_SYLLABLES = [consonant + vowel for consonant in 'BDKLMNRSTV' for vowel in 'AEIOU']
_CANDIDATES = 200

_SUCCESSORS = 3


class Sign(NamedTuple):
    """``hands`` is one (the right), both (mirrored) or base (the left lies flat below)."""

    handshape: str
    location: str
    movement: str
    orientation: str
    hands: str


@dataclass(frozen=True)
class Entry:
    """A sign. In a minimal pair, it differs from the gloss ``partner`` only by ``contrast``."""

    gloss: str
    sign: Sign
    partner: str = ''
    contrast: str = ''


def invent_lexicon(count: int, paired_share: float, rng: np.random.Generator) -> list[Entry]:
    """Minimal pairs, then single signs, each chosen to be unlike the signs before it."""
    words = [first + second for first, second in itertools.permutations(_SYLLABLES, 2)]
    glosses = (words[index] for index in rng.permutation(len(words)))
    entries: list[Entry] = []
    pairs = int(count * paired_share / 2 + 1e-9)
    for contrast in itertools.islice(itertools.cycle(_CONTRASTS), pairs):
        candidates = [_draw_pair(contrast, rng) for _ in range(_CANDIDATES)]
        one, other = _most_distinct(candidates, entries)
        first, second = next(glosses), next(glosses)
        entries += [Entry(first, one, second, contrast), Entry(second, other, first, contrast)]
    while len(entries) < count:
        (sign,) = _most_distinct([(_draw_sign(rng),) for _ in range(_CANDIDATES)], entries)
        entries.append(Entry(next(glosses), sign))
    return entries


def _draw_sign(rng: np.random.Generator) -> Sign:
    inventories = (RIG_HANDSHAPES, LOCATIONS, MOVEMENTS, ORIENTATIONS, HANDS)
    return Sign(*(list(values)[rng.integers(len(values))] for values in inventories))


def _draw_pair(contrast: str, rng: np.random.Generator) -> tuple[Sign, ...]:
    feature, choices = _CONTRASTS[contrast]
    sign = _draw_sign(rng)
    # A contrast in the hand itself must show from the front.
    if contrast == 'handshape':
        sign = sign._replace(orientation='palm_out')
    elif contrast == 'orientation' and sign.handshape in ('fist', 'cup'):
        sign = sign._replace(handshape='flat')
    return tuple(sign._replace(**{feature: v}) for v in choices[rng.integers(len(choices))])


def _most_distinct(candidates: list[tuple[Sign, ...]], entries: list[Entry]) -> tuple[Sign, ...]:
    if not entries:
        return candidates[0]
    differs = np.array(candidates)[:, :, None] != np.array([entry.sign for entry in entries])
    # Location, movement and the number of hands show in the smallest picture, so they count more.
    weights = [3 if name in ('location', 'movement', 'hands') else 1 for name in Sign._fields]
    distances = differs @ np.array(weights)
    return candidates[int((0.2**distances).sum(axis=(1, 2)).argmin())]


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
