"""From the glosses of two hands to sentences."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from mmslr.corpora.elan.document import Annotation


class Utterance(NamedTuple):
    start: int
    end: int
    signs: list[Annotation]
    text: str = ''


def merge_hands(hands: Sequence[Sequence[Annotation]]) -> list[Annotation]:
    """Signs by onset. One gloss on several tiers, for half of the shorter or more, is one sign."""
    signs: list[Annotation] = []
    # By gloss: the place of its latest sign, and the tiers that this sign was found on.
    latest: dict[str, tuple[int, set[int]]] = {}
    onsets = sorted((sign.start, hand, sign) for hand, tier in enumerate(hands) for sign in tier)
    for _, hand, sign in onsets:
        place, found_on = latest.get(sign.text, (0, {hand}))
        if hand not in found_on and _are_simultaneous(signs[place], sign):
            signs[place] = signs[place]._replace(end=max(signs[place].end, sign.end))
            found_on.add(hand)
        else:
            latest[sign.text] = len(signs), {hand}
            signs.append(sign)
    return signs


def cut_at_pauses(signs: Sequence[Annotation], pause: float) -> list[Utterance]:
    """``pause`` is in milliseconds. No margin is added: what is unannotated may be signing."""
    utterances: list[Utterance] = []
    for sign in signs:
        if utterances and sign.start - utterances[-1].end < pause:
            utterances[-1].signs.append(sign)
            utterances[-1] = utterances[-1]._replace(end=max(utterances[-1].end, sign.end))
        else:
            utterances.append(Utterance(sign.start, sign.end, [sign]))
    return utterances


def cut_at_sentences(
    signs: Sequence[Annotation], sentences: Sequence[Annotation]
) -> tuple[list[Utterance], list[Annotation]]:
    """Each sign joins the sentence that holds most of it. Also returns the signs in none."""
    utterances = [Utterance(start, end, [], text) for start, end, text in sentences]
    # In a file converted from another tool, sentences can overlap or lie inside one another.
    starts, ends = [s.start for s in sentences], list(accumulate((s.end for s in sentences), max))
    outside = []
    for sign in signs:
        touched = range(bisect_right(ends, sign.start), bisect_left(starts, sign.end))
        if touched:
            overlaps = [_overlap(sign, sentences[place]) for place in touched]
            utterances[touched[overlaps.index(max(overlaps))]].signs.append(sign)
        else:
            outside.append(sign)
    return utterances, outside


def _overlap(first: Annotation, second: Annotation) -> int:
    return min(first.end, second.end) - max(first.start, second.start)


def _are_simultaneous(first: Annotation, second: Annotation) -> bool:
    return 2 * _overlap(first, second) >= min(first.end - first.start, second.end - second.start)
