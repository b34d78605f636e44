"""One ``.eaf`` file: its tiers, with a time for every annotation, and finding its linked videos.

Only these parts are read, so an oddity in a vocabulary or in an unused tier does no harm.
"""

import glob
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote
from xml.etree.ElementTree import Element

from mmslr.media.annotations import read_eaf
from mmslr.safety import InputError
from mmslr.safety.notices import some
from mmslr.structures.manifest import absolute_path
from mmslr.structures.text import normal_text

_MILLISECONDS = re.compile(r'\s*[+-]?\d{1,15}(\.\d*)?\s*')
# Tiers are a few levels deep. Past this, annotations refer to each other in a circle.
_MAX_DEPTH = 50


class Annotation(NamedTuple):
    """Times are in milliseconds, as in ELAN."""

    start: int
    end: int
    text: str


class Tier(NamedTuple):
    """``untimed`` holds the text of each annotation whose time the file does not give."""

    name: str
    signer: str
    annotations: list[Annotation]
    untimed: Sequence[str] = ()


class Link(NamedTuple):
    """A linked video. The annotations' time 0 lies ``origin`` milliseconds into it, if known."""

    url: str
    relative_url: str
    origin: int
    has_origin: bool = True


@dataclass(frozen=True)
class Document:
    path: Path
    tiers: list[Tier]
    videos: list[Link]


def read_document(path: Path) -> Document:
    root = read_eaf(path)
    for header in root.findall('HEADER'):
        if (units := header.get('TIME_UNITS', 'milliseconds')) != 'milliseconds':
            raise InputError(f'{path}: its times are in {units}. Convert them to milliseconds.')
    return Document(path, list(_tiers(root)), list(_videos(root)))


def _videos(root: Element) -> Iterator[Link]:
    for media in root.findall('HEADER/MEDIA_DESCRIPTOR'):
        url, relative = media.get('MEDIA_URL', ''), media.get('RELATIVE_MEDIA_URL', '')
        if not media.get('MIME_TYPE', '').startswith('audio'):
            origin = _milliseconds(media.get('TIME_ORIGIN') or '0')
            yield Link(url or relative, relative, origin or 0, origin is not None)


def _tiers(root: Element) -> Iterator[Tier]:
    clock = _Clock(root)
    for tier in root.findall('TIER'):
        annotations, untimed = [], []
        for element in tier.findall('ANNOTATION/*'):
            text = normal_text(''.join(element.itertext()))
            if span := clock.span(element):
                annotations.append(Annotation(*span, text))
            else:
                untimed.append(text)
        name, signer = (normal_text(tier.get(key, '')) for key in ('TIER_ID', 'PARTICIPANT'))
        yield Tier(name, signer, sorted(annotations), untimed)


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


# Which linked video is which view, and where its file is now.


def matches(name: str, pattern: str) -> bool:
    """Match as a shell pattern or literally, since a name may hold brackets. Case is ignored."""
    name, pattern = _folded(name), _folded(pattern)
    return name == pattern or fnmatchcase(name, pattern)


def choose_link(document: Document, view: str, pattern: str, signer: str) -> Link | None:
    """The pattern is for the end of the video's path: its name, with any folders before it."""
    pattern = pattern.replace('\\', '/').replace('{signer}', glob.escape(signer))
    depth = pattern.count('/') + 1
    found = [
        link
        for link in document.videos
        if any(
            matches('/'.join(spelling.split('/')[-depth:]), pattern)
            for spelling in _spellings(link)
        )
    ]
    if len(found) > 1:
        raise InputError(
            f'{document.path}: --view {view}={pattern} matches {some(map(video_name, found))}. '
            'Make it match one, with {signer} in it if each signer has a camera.'
        )
    return found[0] if found else None


def video_name(link: Link) -> str:
    return unquote(link.url).replace('\\', '/').rpartition('/')[2]


class VideoFinder:
    """ELAN stores the paths of the computer that annotated, and files move after that."""

    def __init__(self, files: Iterable[Path]) -> None:
        self._by_name: dict[str, list[Path]] = {}
        for path in files:
            self._by_name.setdefault(_folded(path.name), []).append(path)

    def locate(self, document: Document, link: Link) -> Path:
        folder, spellings = document.path.parent, _spellings(link)
        for spelling in spellings:
            if os.path.isfile(folder / spelling):
                # Without "..", two links to one file compare equal.
                return absolute_path(folder / spelling)
        namesakes = self._by_name.get(_folded(video_name(link)), [])
        # Cameras often give their files one name, so the folders around the file decide.
        scores = [
            (folder in path.parents, _shared_ending(path, spellings[-1])) for path in namesakes
        ]
        top = max(scores, default=None)
        best = [path for path, score in zip(namesakes, scores, strict=True) if score == top]
        if len(best) > 1:
            raise InputError(
                f'{document.path}: its video could be {best[0]} or {best[1]}. Link the right one '
                'in ELAN, or put it beside the ELAN file.'
            )
        return best[0] if best else folder / video_name(link)


def _spellings(link: Link) -> list[str]:
    """ELAN's URLs are sometimes percent-encoded and sometimes not."""
    urls = (url.removeprefix('file:').replace('\\', '/') for url in (link.relative_url, link.url))
    paths = ('/' + url.lstrip('/') if url.startswith('/') else url for url in urls if url)
    return [spelling for path in paths for spelling in (path, unquote(path))] or ['']


def _shared_ending(path: Path, spelling: str) -> int:
    endings = [_folded(text).split('/')[::-1] for text in (path.as_posix(), spelling)]
    return len(os.path.commonprefix(endings))


def _folded(text: str) -> str:
    return unicodedata.normalize('NFC', text).lower()
