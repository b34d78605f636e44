"""Telling whether an ELAN file holds a person's work, wherever the file has been."""

from typing import NamedTuple
from xml.etree.ElementTree import Element

from mmslr.media.elan.documents import ANNOTATOR, read_property
from mmslr.safety.checksums import text_digest

# A property of the header, which ELAN keeps: the digest of the annotations as mmslr wrote them.
SEAL = 'mmslr-annotations-sha256'
# In a copy whose tiers mix a person's work with mmslr's: the digest of its original.
SOURCE = 'mmslr-source-sha256'


class Original(NamedTuple):
    """What a new file or a copy holds before mmslr adds to it."""

    digest: str
    manual_annotations: set[tuple[str | None, ...]]

    @classmethod
    def of(cls, root: Element) -> 'Original':
        return cls(digest(root), _manual_annotations(root))


def would_lose_work(old: Element, new: Original) -> bool:
    """Whether ``old`` has work of a person's that the file which replaces it will not have."""
    if read_property(old, SEAL) not in (None, digest(old)):
        return True
    if source := read_property(old, SOURCE):
        return source != new.digest
    return not _manual_annotations(old) <= new.manual_annotations


def mixes_work(original: Element, fill: bool) -> bool:
    """Whether a tier's annotator will no longer tell, in a copy, who wrote its annotations."""
    if read_property(original, SOURCE) or (fill and _manual_annotations(original)):
        return True
    has_own_tiers = any(tier.get('ANNOTATOR') == ANNOTATOR for tier in original.findall('TIER'))
    return has_own_tiers and not is_as_written(original)


def is_as_written(root: Element) -> bool:
    """Whether no annotation has changed since mmslr wrote the file."""
    return read_property(root, SEAL) == digest(root)


def is_copy_of(copy: Element, original: Element) -> bool:
    """Whether mmslr is known to have made ``copy`` from ``original``, as that is now."""
    source = read_property(copy, SOURCE)
    return source not in (None, read_property(original, SOURCE)) and source == digest(original)


def digest(root: Element) -> str:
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
        if tier.get('ANNOTATOR') != ANNOTATOR
        for annotation in tier.findall('ANNOTATION/*')
    }
