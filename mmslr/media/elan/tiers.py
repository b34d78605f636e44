"""Which tiers of an ELAN file a name means, whose they are, and where that signer is seen."""

import itertools
import re
from collections.abc import Container, Iterable, Iterator, Sequence
from pathlib import Path

from mmslr.media.elan.documents import (
    GLOSS,
    SUGGESTIONS,
    Document,
    Link,
    Place,
    Tier,
    closest_links,
    folded,
    matches,
    video_name,
)
from mmslr.safety import InputError
from mmslr.safety.notices import some
from mmslr.structures.framing import Box

_SEAT = re.compile(r'signer[1-9]\d*')


def choose_tiers(document: Document, patterns: Sequence[str]) -> list[Tier]:
    """The tiers that these patterns mean, in their order."""
    chosen = (tier for pattern in patterns for tier in _tiers_named(document, pattern))
    return list({id(tier): tier for tier in chosen}.values())


def _tiers_named(document: Document, pattern: str) -> list[Tier]:
    # Suggestions and stretches of signing are no glosses, so * does not bring them in.
    tiers = [
        tier
        for tier in document.tiers
        if tier.holds_glosses or tier.role in folded(pattern) or tier.name == pattern
    ]
    has_namesake = any(matches(tier.name, pattern) for tier in tiers)

    def is_one_signers(tier: Tier) -> bool:
        may_be_meant = tier.role or tier.is_by_mmslr or not has_namesake
        return bool(may_be_meant) and matches(tier.name.rpartition('@')[0], pattern)

    return [tier for tier in tiers if matches(tier.name, pattern) or is_one_signers(tier)]


def check_patterns(
    where: Path | str, documents: Sequence[Document], patterns: Sequence[str]
) -> None:
    """Refuse no pattern at all, and one that means no tier of any file. Both list the tiers."""
    names = sorted({tier.name for document in documents for tier in document.tiers})
    found = f'Its tiers are: {some(names, 40) or "none"}.'
    if not patterns:
        raise InputError(f'{where}: name the gloss tiers with --tier. {found}')
    for pattern in patterns:
        if not any(_tiers_named(document, pattern) for document in documents):
            raise InputError(f'{where}: no tier is named "{pattern}". {found}')


# A seat is a participant that mmslr made up, such as signer1. It is another person in each file.


def seats_of(document: Document) -> set[str]:
    # A suggestions tier only repeats its parent's participant, which may be a lab's own signer1.
    own = (t for t in document.tiers if (t.role or t.is_by_mmslr) and t.role != SUGGESTIONS)
    return {tier.signer for tier in own if _SEAT.fullmatch(tier.signer)}


def free_seat(taken: Container[str]) -> str:
    return next(name for n in itertools.count(1) if (name := f'signer{n}') not in taken)


def shared_participant(document: Document, tiers: Iterable[Tier]) -> str:
    """The one participant of these tiers, if any. A name given to one of them outranks a seat."""
    names = {tier.signer for tier in tiers} - {''}
    names = names - seats_of(document) or names
    return names.pop() if len(names) == 1 else ''


def participant_of(document: Document, tier: Tier) -> str:
    """A tier's participant. A seat gives way to a name that another tier of its place was given."""
    if tier.signer and tier.signer not in seats_of(document):
        return tier.signer
    if len(places := set(places_of(document, tier))) != 1:
        return tier.signer
    neighbours = (other for other in document.tiers if other.place in places)
    return shared_participant(document, neighbours) or tier.signer


# Places.


def link_of(document: Document, place: Place) -> Link | None:
    """The video of a place. A file's only video is that one, even if it was renamed."""
    links = closest_links(document.videos, place.video) or document.videos
    return links[0] if len(links) == 1 else None


def places_of(document: Document, tier: Tier) -> list[Place]:
    """Where a tier's signer was seen, the surest first."""
    return [place for places in _places_by_kinship(document, tier) for place in places]


def box_in(document: Document, tier: Tier, link: Link | None) -> Box | None:
    """The box of a tier's signer in one linked video, or ``None`` for the whole picture."""

    def boxed(places: Iterable[Place]) -> dict[Box, Place]:
        return {p.box: p for p in places if p.box and link_of(document, p) == link}

    for places in _places_by_kinship(document, tier):
        if lost := [p for p in places if link and p.box and not link_of(document, p)]:
            raise InputError(
                f'{document.path}: the box of {tier.name} lies in {lost[0].video}, and the file '
                f'links {some(map(video_name, document.videos))}. Link that video in ELAN, or '
                f'correct its name in the tier type "{lost[0].type_name(tier.role or GLOSS)}".'
            )
        if len(boxes := boxed(places)) == 1:
            return next(iter(boxes))
    is_whole_picture = tier.place and link_of(document, tier.place) == link
    if len(boxes := boxed(document.places)) > 1 and not is_whole_picture:
        raise InputError(
            f'{document.path}: its video shows {len(boxes)} signers, and it is not clear whose '
            f'{tier.name} is. In ELAN, give it the same participant as a tier that mmslr made for '
            f'that signer, or their tier type: {some(p.type_name(GLOSS) for p in boxes.values())}.'
        )
    # A person may have given mmslr's tier a type of their own, for its vocabulary.
    return next(iter(boxes), None) if tier.is_by_mmslr and not tier.role else None


def _places_by_kinship(document: Document, tier: Tier) -> Iterator[list[Place]]:
    """The tier's own, those of its parent and its dependents, and those of its participant."""
    family = [other for other in document.tiers if tier.depends_on(other) or other.depends_on(tier)]
    namesakes = [other for other in document.tiers if tier.signer and other.signer == tier.signer]
    for tiers in ([tier], family, namesakes):
        yield [other.place for other in tiers if other.place]
