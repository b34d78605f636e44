"""Reading ELAN files, and writing timed glosses as an ELAN tier or as subtitles."""

import html
import mimetypes
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from urllib.parse import unquote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from mmslr.safety import (
    InputError,
    atomic_path,
    check_outputs,
    replacing,
    require_extra,
    write_text,
)
from mmslr.safety.checksums import text_digest
from mmslr.safety.errors import MAX_TEXT_BYTES, check_limit
from mmslr.structures.glosses import TimedGloss
from mmslr.structures.text import normal_text

DEFAULT_TIER = 'mmslr'
_ANNOTATOR, _TYPE = 'mmslr', 'mmslr-gloss'
# A digest of the annotations as written. ELAN keeps it, so edits show wherever the file has been.
_SEAL = 'mmslr-annotations-sha256'

# SRT has no escapes, so an invisible word joiner keeps a gloss from being read as markup.
_WORD_JOINER = '\u2060'


def read_eaf(path: Path) -> ElementTree.Element:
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


class ElanFile:
    """A new file, or a copy of ``into``, that is ready for one more tier.

    Every check is made here, before a long recognition and not after it. The copy is edited as
    XML, because pympi-ling would drop what it does not know, such as links to a lexicon.
    """

    def __init__(
        self, path: Path, video: Path | None, tier: str = DEFAULT_TIER, into: Path | None = None
    ) -> None:
        self.path, self.tier = path, tier
        self._elan = require_extra('pympi.Elan', 'annotation')
        self._root = read_eaf(into) if into else self._elan.to_adocument(self._blank())
        self._header, self._slots = (self._part(tag, into) for tag in ('HEADER', 'TIME_ORDER'))
        if not tier.strip() or any(old.get('TIER_ID') == tier for old in self._root.iter('TIER')):
            raise InputError(
                f'{into or path}: the tier "{tier}" is taken. Name another with --tier.'
            )
        if path.is_file() and _would_lose_work(read_eaf(path), self._root):
            raise InputError(
                f'{path} holds annotations that would be lost. Name another file, and add to a '
                'copy of this one with --into.'
            )
        check_outputs([path], [into])
        if into:
            self._move_links(into)
        self._origin = self._link(video, into) if video else 0

    def write(self, glosses: Iterable[TimedGloss]) -> None:
        addition = self._blank()
        addition.maxts = self._highest('TIME_SLOT_ID')
        addition.maxaid = self._highest('ANNOTATION_ID')
        addition.add_linguistic_type(_TYPE)
        addition.add_tier(self.tier, _TYPE, ann=_ANNOTATOR)
        for gloss in glosses:
            start, end = (time - self._origin for time in gloss.milliseconds)
            if end > max(start, 0):
                addition.add_annotation(self.tier, max(start, 0), end, gloss.gloss)
        self._insert_tier(self._elan.to_adocument(addition))
        # ELAN numbers its next annotation from this.
        for counter in self._header.findall("PROPERTY[@NAME='lastUsedAnnotationId']"):
            counter.text = str(addition.maxaid)
        self._seal()
        ElementTree.indent(self._root, '    ')
        with replacing(self.path), atomic_path(self.path) as partial:
            ElementTree.ElementTree(self._root).write(partial, 'UTF-8', xml_declaration=True)

    def _seal(self) -> None:
        seal = self._header.find(f"PROPERTY[@NAME='{_SEAL}']")
        if seal is None:
            seal = ElementTree.SubElement(self._header, 'PROPERTY', NAME=_SEAL)
        seal.text = _digest(self._root)

    def _blank(self) -> Any:
        document = self._elan.Eaf(author=_ANNOTATOR)
        document.remove_tier('default')
        document.remove_linguistic_type('default-lt')
        document.header['TIME_UNITS'] = 'milliseconds'
        document.properties = [('lastUsedAnnotationId', 0)]
        return document

    def _part(self, tag: str, into: Path | None) -> Element:
        part = self._root.find(tag)
        if part is None:
            raise InputError(f'{into}: not an ELAN file, as it has no {tag}. Check the path.')
        return part

    def _highest(self, attribute: str) -> int:
        """At least 1, since pympi-ling takes 0 for unknown."""
        names = ' '.join(element.get(attribute, '') for element in self._root.iter())
        return max([1, *map(int, re.findall(r'\d{1,18}', names))])

    def _insert_tier(self, addition: Element) -> None:
        """The schema wants the time slots, then the tiers, then their types."""
        self._slots.extend(addition.iter('TIME_SLOT'))
        place = list(self._root).index([self._slots, *self._root.findall('TIER')][-1]) + 1
        parts = addition.findall('TIER')
        if self._root.find(f"LINGUISTIC_TYPE[@LINGUISTIC_TYPE_ID='{_TYPE}']") is None:
            parts += addition.findall('LINGUISTIC_TYPE')
        self._root[place:place] = parts

    def _move_links(self, into: Path) -> None:
        """Keep relative links right when the copy is in another folder."""
        if into.absolute().parent == self.path.absolute().parent:
            return
        for link in self._header:
            for key in ('RELATIVE_MEDIA_URL', 'RELATIVE_LINK_URL'):
                if (url := link.get(key, '').removeprefix('file:')).startswith('.'):
                    link.set(key, self._relative_url(into.parent / url))

    def _link(self, video: Path, into: Path | None) -> int:
        """Link the video if none is linked. Returns its offset from the annotations, in ms."""
        links = self._header.findall('MEDIA_DESCRIPTOR')
        videos = [link for link in links if not link.get('MIME_TYPE', '').startswith('audio')]
        if not videos and video.is_file():
            attributes = {
                'MEDIA_URL': video.absolute().as_uri(),
                'RELATIVE_MEDIA_URL': self._relative_url(video),
                'MIME_TYPE': mimetypes.guess_type(video.name)[0] or 'video/*',
            }
            self._header.insert(len(links), Element('MEDIA_DESCRIPTOR', attributes))
        likeness = [_shared_ending(link.get('MEDIA_URL', ''), video) for link in videos]
        origins = {
            link.get('TIME_ORIGIN', '0')
            for link, score in zip(videos, likeness, strict=True)
            if score == max(likeness)
        }
        if len(origins) > 1 or not all(re.fullmatch(r'-?\d{1,18}', text) for text in origins):
            raise InputError(
                f'{into}: its videos have the offsets {", ".join(sorted(origins))}, and it is not '
                f'clear which is that of {video.name}. Link that video in ELAN.'
            )
        return int(origins.pop()) if origins else 0

    def _relative_url(self, target: Path) -> str:
        url = Path(os.path.relpath(target, self.path.parent)).as_posix()
        return url if url.startswith('../') else f'./{url}'


def _would_lose_work(old: Element, new: Element) -> bool:
    seal = old.findtext(f"HEADER/PROPERTY[@NAME='{_SEAL}']")
    return seal not in (None, _digest(old)) or not _manual_annotations(old) <= _manual_annotations(
        new
    )


def _digest(root: Element) -> str:
    """Digest of each annotation's tier, times and text.

    Ids and order are left out, since ELAN changes them on saving.
    """
    times = {slot.get('TIME_SLOT_ID'): slot.get('TIME_VALUE') for slot in root.iter('TIME_SLOT')}
    lines = []
    for tier in root.iter('TIER'):
        for annotation in tier.findall('ANNOTATION/*'):
            start, end = (times.get(annotation.get(f'TIME_SLOT_REF{n}')) for n in (1, 2))
            text = ' '.join(annotation.findtext('*', '').split())
            lines.append(f'{tier.get("TIER_ID")}\t{start}\t{end}\t{text}\n')
    return text_digest(''.join(sorted(lines)))


def _manual_annotations(root: Element) -> set[tuple[str | None, ...]]:
    """The annotations that mmslr did not write."""
    return {
        (tier.get('TIER_ID'), annotation.get('ANNOTATION_ID'), annotation.findtext('*'))
        for tier in root.iter('TIER')
        if tier.get('ANNOTATOR') != _ANNOTATOR
        for annotation in tier.findall('ANNOTATION/*')
    }


def _shared_ending(url: str, video: Path) -> int:
    """How many trailing parts two paths share. Suffixes are ignored, to match a converted copy."""
    paths = (Path(unquote(url).replace('\\', '/')), video.absolute())
    ends = [
        [normal_text(p).lower() for p in (*path.parent.parts, path.stem)][::-1] for path in paths
    ]
    return len(os.path.commonprefix(ends))


def write_subtitles(path: Path, glosses: Iterable[TimedGloss]) -> None:
    """Write SRT or WebVTT, by the path's suffix."""
    pysubs2 = require_extra('pysubs2', 'annotation')
    kind, subtitles = path.suffix[1:].lower(), pysubs2.SSAFile()
    for gloss in glosses:
        start, end = gloss.milliseconds
        subtitles.append(pysubs2.SSAEvent(start=start, end=end, text=_as_text(gloss.gloss, kind)))
    with replacing(path):
        write_text(path, subtitles.to_string(kind, keep_ssa_tags=True))


def _as_text(gloss: str, kind: str) -> str:
    if kind == 'vtt':
        gloss = html.escape(gloss, quote=False)
    return re.sub(r'[<\\]|--(?=>)', rf'\g<0>{_WORD_JOINER}', gloss)
