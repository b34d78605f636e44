"""An invented vocabulary, with minimal pairs."""

import itertools
from dataclasses import dataclass

import numpy as np

from mmslr.generated.handshapes import HANDSHAPES
from mmslr.generated.phonology import HANDS, LOCATIONS, MOVEMENTS, ORIENTATIONS, Sign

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
    inventories = (HANDSHAPES, LOCATIONS, MOVEMENTS, ORIENTATIONS, HANDS)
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
