"""The signers of an ELAN file: which tiers are one person's hands, and their signs in order."""

from collections.abc import Sequence
from dataclasses import dataclass

from mmslr.media.elan.documents import GLOSS, Annotation, Document, Link, Place, Tier
from mmslr.media.elan.review import are_simultaneous
from mmslr.media.elan.tiers import (
    box_in,
    choose_tiers,
    free_seat,
    link_of,
    participant_of,
    places_of,
    seats_of,
)
from mmslr.safety import InputError
from mmslr.safety.notices import some
from mmslr.structures.framing import Box


@dataclass(frozen=True)
class Signer:
    """``is_seat`` says that the name is one that mmslr made up, such as ``signer1``."""

    document: Document
    name: str
    is_seat: bool
    hands: list[Tier]

    @property
    def places(self) -> list[Place]:
        return [place for tier in self.hands for place in places_of(self.document, tier)]

    @property
    def link(self) -> Link | None:
        """The video in which mmslr saw them, or else the file's first."""
        links = [link_of(self.document, place) for place in self.places]
        return next(filter(None, [*links, *self.document.videos]), None)

    def box(self, link: Link | None) -> Box | None:
        """Where they are in one of the linked videos."""
        return next(filter(None, [box_in(self.document, tier, link) for tier in self.hands]), None)

    def signs(self) -> list[Annotation]:
        """Those of all hands by onset, the empty ones too."""
        return merge_hands([[a for a in t.annotations if a.end > a.start] for t in self.hands])


def signers_of(document: Document, patterns: Sequence[str]) -> list[Signer]:
    """The annotated tiers that these patterns mean, by signer."""
    tiers = [tier for tier in choose_tiers(document, patterns) if tier.annotations]
    names, seats = [participant_of(document, tier) for tier in tiers], seats_of(document)
    # Tiers of different places are different signers, even with their participants cleared.
    spare: dict[Place, str] = {}
    for number, tier in enumerate(tiers):
        boxed = (place for place in places_of(document, tier) if place.box)
        place = tier.place or next(boxed, None)
        if not names[number] and place and len(document.places) > 1:
            taken = [*spare.values(), *(other.signer for other in document.tiers)]
            names[number] = spare.setdefault(place, free_seat(taken))
    seats |= set(spare.values())

    # With one signer, it is enough that one of the tiers names them.
    named = set(names) - {''}
    if len(seats) == 1 and len(document.places) < 2 and not any(p.box for p in document.places):
        named = named - seats if len(named - seats) == 1 else named
    by_name: dict[str, list[Tier]] = {}
    for name, tier in zip(names, tiers, strict=True):
        by_name.setdefault(min(named) if len(named) == 1 else name, []).append(tier)
    for name, hands in by_name.items():
        _check_places(document, hands)
        # A third tier can be for two-handed signs, but only if the user names all three.
        if len(hands) > (3 if len(patterns) > 2 else 2) or (named and not name):
            raise InputError(
                f'{document.path}: the tiers {some(tier.name for tier in hands)} are not one '
                "signer's hands. Set each tier's participant in ELAN, or narrow --tier. If "
                'one of three is for both hands, name each of them.'
            )
    return [Signer(document, name, name in seats, hands) for name, hands in by_name.items()]


def _check_places(document: Document, hands: Sequence[Tier]) -> None:
    """Refuse to take mmslr's tiers of two people for one person's hands."""
    names = some(tier.name for tier in hands)
    if len({(t.place.box, link_of(document, t.place)) for t in hands if t.place}) > 1:
        raise InputError(
            f'{document.path}: the tiers {names} have one participant, but their types name '
            'different boxes or videos. In ELAN, give each signer a participant of their own and '
            "one signer's hands the same type, or narrow --tier."
        )
    if sum(t.role == GLOSS and t.is_by_mmslr and not (t.signer or t.place) for t in hands) > 1:
        raise InputError(
            f'{document.path}: mmslr wrote the tiers {names} with no participant, so they may be '
            "two signers or one signer's hands. Set each tier's participant in ELAN, or write "
            'them again, which also keeps their boxes.'
        )


def merge_hands(hands: Sequence[Sequence[Annotation]]) -> list[Annotation]:
    """The signs of all hands, by onset.

    The same gloss on several tiers is one sign if they overlap by at least half of the shorter.
    """
    signs: list[Annotation] = []
    # By gloss: the place of its latest sign, and the tiers that this sign was found on.
    latest: dict[str, tuple[int, set[int]]] = {}
    onsets = sorted((sign.start, hand, sign) for hand, tier in enumerate(hands) for sign in tier)
    for _, hand, sign in onsets:
        place, found_on = latest.get(sign.text, (0, {hand}))
        if hand not in found_on and are_simultaneous(signs[place], sign):
            signs[place] = signs[place]._replace(end=max(signs[place].end, sign.end))
            found_on.add(hand)
        else:
            latest[sign.text] = len(signs), {hand}
            signs.append(sign)
    return signs
