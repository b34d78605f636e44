"""Reading one ``.eaf`` file: its tiers, with a time for every annotation, and its linked videos.

Only these parts are read, so an oddity in a vocabulary or in an unused tier does no harm.
"""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from mmslr.safety import InputError
from mmslr.safety.errors import MAX_TEXT_BYTES, check_limit
from mmslr.structures.framing import Box
from mmslr.structures.text import normal_text

ANNOTATOR = 'mmslr'
# The roles of the tiers that mmslr writes.
GLOSS, SUGGESTIONS, SIGNING = 'gloss', 'suggestions', 'signing'

_OWN_TYPE = re.compile(
    rf'mmslr-(?P<role>{GLOSS}|{SUGGESTIONS}|{SIGNING})'
    r'(?: box (?P<box>(?:-?\d{1,9} ){2}[1-9]\d{0,8} [1-9]\d{0,8}))?(?: in (?P<video>.+))?'
)
_MILLISECONDS = re.compile(r'\s*[+-]?\d{1,15}(\.\d*)?\s*')
# Tiers are a few levels deep. Past this, annotations refer to each other in a circle.
_MAX_DEPTH = 50


class Annotation(NamedTuple):
    """Times are in milliseconds, as in ELAN."""

    start: int
    end: int
    text: str


class Place(NamedTuple):
    """Where mmslr saw a signer: a box or the whole picture, and the end of that video's path.

    It is kept in the name of the tier's type, which stays when a person renames the tier or its
    participant, such as ``mmslr-gloss box 0 0 320 360 in talk.mp4``.
    """

    box: Box | None
    video: str

    def type_name(self, role: str) -> str:
        box = f' box {" ".join(map(str, self.box))}' if self.box else ''
        return f'mmslr-{role}{box}' + (f' in {self.video}' if self.video else '')


@dataclass(frozen=True)
class Tier:
    """``untimed`` holds the text of each annotation whose time the file does not give.

    ``role`` and ``place`` are what its type says, if that is one of mmslr's.
    """

    name: str
    signer: str
    annotations: list[Annotation]
    untimed: Sequence[str]
    role: str
    place: Place | None
    xml: Element = field(compare=False)
    elements: dict[Annotation, Element] = field(compare=False)

    @property
    def is_by_mmslr(self) -> bool:
        return self.xml.get('ANNOTATOR') == ANNOTATOR

    @property
    def holds_glosses(self) -> bool:
        return self.role not in (SUGGESTIONS, SIGNING)

    def depends_on(self, other: 'Tier') -> bool:
        return self.xml.get('PARENT_REF', '') == other.xml.get('TIER_ID')


class Link(NamedTuple):
    """A linked video. The annotations' time 0 lies ``origin`` milliseconds into it, if known."""

    url: str
    relative_url: str
    origin: int
    has_origin: bool = True


@dataclass(frozen=True)
class Document:
    """``places`` are those of the file's types, whether or not a tier still has that type."""

    path: Path
    tiers: list[Tier]
    videos: list[Link]
    places: list[Place]
    xml: Element = field(compare=False)

    def origin_of(self, link: Link) -> int:
        if not link.has_origin:
            raise InputError(
                f'{self.path}: the offset of {video_name(link)} is no number. Set it in ELAN.'
            )
        return link.origin


def read_eaf(path: Path) -> Element:
    check_limit(path.stat().st_size if path.is_file() else 0, MAX_TEXT_BYTES, 'bytes', path)
    try:
        root = ElementTree.parse(path).getroot()
    except OSError as error:
        raise InputError(f'{path}: cannot read the file ({error.strerror}).') from error
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(
            f'{path}: not an ELAN file, or a damaged one ({error}). Open it in ELAN and save it '
            'again.'
        ) from error
    if root.tag != 'ANNOTATION_DOCUMENT':
        raise InputError(f'{path}: not an ELAN file, as it holds <{root.tag}>. Check the path.')
    return root


def read_document(path: Path) -> Document:
    return as_document(read_eaf(path), path)


def as_document(root: Element, path: Path) -> Document:
    for header in root.findall('HEADER'):
        if (units := header.get('TIME_UNITS', 'milliseconds')) != 'milliseconds':
            raise InputError(f'{path}: its times are in {units}. Convert them to milliseconds.')
    types = (kind.get('LINGUISTIC_TYPE_ID', '') for kind in root.findall('LINGUISTIC_TYPE'))
    places = dict.fromkeys(place for _, place in map(_read_type, types) if place)
    return Document(path, list(_tiers(root)), linked_videos(root), list(places), root)


def linked_videos(root: Element) -> list[Link]:
    links = []
    for media in root.findall('HEADER/MEDIA_DESCRIPTOR'):
        url, relative = media.get('MEDIA_URL', ''), media.get('RELATIVE_MEDIA_URL', '')
        if not media.get('MIME_TYPE', '').startswith('audio'):
            origin = _milliseconds(media.get('TIME_ORIGIN') or '0')
            links.append(Link(url or relative, relative, origin or 0, origin is not None))
    return links


def read_property(root: Element, name: str) -> str | None:
    return root.findtext(f"HEADER/PROPERTY[@NAME='{name}']")


def text_of(annotation: Element) -> str:
    return normal_text(''.join(annotation.itertext()))


def _tiers(root: Element) -> Iterator[Tier]:
    clock = _Clock(root)
    for tier in root.findall('TIER'):
        timed, untimed = [], []
        for element in tier.findall('ANNOTATION/*'):
            if span := clock.span(element):
                timed.append((Annotation(*span, text_of(element)), element))
            else:
                untimed.append(text_of(element))
        name, signer = (normal_text(tier.get(key, '')) for key in ('TIER_ID', 'PARTICIPANT'))
        role, place = _read_type(tier.get('LINGUISTIC_TYPE_REF', ''))
        annotations = sorted(annotation for annotation, _ in timed)
        yield Tier(name, signer, annotations, untimed, role, place, tier, dict(timed))


def _read_type(name: str) -> tuple[str, Place | None]:
    if not (found := _OWN_TYPE.match(name)):
        return '', None
    box = None
    if found['box']:
        x, y, width, height = map(int, found['box'].split())
        box = x, y, width, height
    return found['role'], Place(box, found['video'] or '') if box or found['video'] else None


class _Clock:
    """The times of annotations. The parts of a subdivided one share its span evenly."""

    def __init__(self, root: Element) -> None:
        slots = _by_id(root.findall('TIME_ORDER/TIME_SLOT'), 'TIME_SLOT_ID')
        self._times = {
            name: time
            for name, slot in slots.items()
            if (time := _milliseconds(slot.get('TIME_VALUE', ''))) is not None
        }
        self._unaligned = {name for name, slot in slots.items() if 'TIME_VALUE' not in slot.attrib}
        self._annotations = _by_id(root.findall('TIER/ANNOTATION/*'), 'ANNOTATION_ID')
        self._places: dict[Element, tuple[int, int]] = {}
        for tier in _parents_first(root.findall('TIER')):
            self._fill_slots(tier.findall('ANNOTATION/ALIGNABLE_ANNOTATION'))
            self._places |= _places_in_parent(tier.findall('ANNOTATION/REF_ANNOTATION'))

    def span(self, annotation: Element | None, depth: int = 0) -> tuple[int, int] | None:
        if annotation is None or depth > _MAX_DEPTH:
            return None
        if annotation not in self._places:
            start, end = map(self._times.get, _slots(annotation))
            return None if start is None or end is None else (start, end)
        parent = self._annotations.get(annotation.get('ANNOTATION_REF', ''))
        if not (whole := self.span(parent, depth + 1)):
            return None
        (start, end), (place, count) = whole, self._places[annotation]
        return start + (end - start) * place // count, start + (end - start) * (place + 1) // count

    def _fill_slots(self, annotations: list[Element]) -> None:
        times, following = self._times, dict(map(_slots, annotations))
        for first in [slot for slot in following if slot in times]:
            chain = [following[first]]
            while chain[-1] in self._unaligned and chain[-1] not in times:
                chain.append(following.pop(chain[-1], ''))
            if chain[-1] in times:
                start, end = times[first], times[chain[-1]]
                for place, slot in enumerate(chain, 1):
                    times[slot] = start + (end - start) * place // len(chain)


def _milliseconds(text: str) -> int | None:
    return round(float(text)) if _MILLISECONDS.fullmatch(text) else None


def _slots(annotation: Element) -> tuple[str, str]:
    return annotation.get('TIME_SLOT_REF1', ''), annotation.get('TIME_SLOT_REF2', '')


def _by_id(elements: list[Element], key: str) -> dict[str, Element]:
    """Elements by their id. An id that different elements share is left out."""
    distinct = {(e.get(key, ''), *sorted(e.attrib.items())): e for e in elements}.values()
    counts = Counter(element.get(key) for element in distinct)
    return {name: e for e in distinct if (name := e.get(key)) and counts[name] == 1}


def _parents_first(tiers: list[Element]) -> list[Element]:
    parents = {tier.get('TIER_ID'): tier.get('PARENT_REF') for tier in tiers}

    def depth(tier: Element) -> int:
        name, levels = tier.get('PARENT_REF'), 0
        while name and levels < _MAX_DEPTH:
            name, levels = parents.get(name), levels + 1
        return levels

    return sorted(tiers, key=depth)


def _places_in_parent(annotations: list[Element]) -> dict[Element, tuple[int, int]]:
    """Each annotation's place among its parent's parts, and their number."""
    following = {annotation.get('PREVIOUS_ANNOTATION'): annotation for annotation in annotations}
    places: dict[Element, tuple[int, int]] = {}
    for annotation in annotations:
        if not annotation.get('PREVIOUS_ANNOTATION'):
            chain = [annotation]
            while (name := chain[-1].get('ANNOTATION_ID')) and name in following:
                chain.append(following.pop(name))
            places |= {part: (place, len(chain)) for place, part in enumerate(chain)}
    return places


# Comparing the names of tiers and of videos.


def matches(name: str, pattern: str) -> bool:
    """Match as a shell pattern or literally, since a name may hold brackets. Case is ignored."""
    name, pattern = folded(name), folded(pattern)
    return name == pattern or fnmatchcase(name, pattern)


def video_path(link: Link) -> str:
    return unquote(link.url).replace('\\', '/')


def video_name(link: Link) -> str:
    return video_path(link).rpartition('/')[2]


def closest_links(links: Sequence[Link], path: str) -> list[Link]:
    """The links whose path ends most as this one does. A converted copy has another suffix."""

    def likeness(link: Link) -> tuple[int, int]:
        stems = (os.path.splitext(text)[0] for text in (video_path(link), path))
        return shared_ending(*stems), shared_ending(video_path(link), path)

    best = max(map(likeness, links), default=(0, 0))
    return [link for link in dict.fromkeys(links) if any(best) and likeness(link) == best]


def shared_ending(first: str, second: str) -> int:
    """How many trailing parts two paths share."""
    return len(os.path.commonprefix([folded(path).split('/')[::-1] for path in (first, second)]))


def folded(text: str) -> str:
    return unicodedata.normalize('NFC', text).lower()
