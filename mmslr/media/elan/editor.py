"""Adding to an ELAN file as XML, which keeps all else in it, such as links to a lexicon."""

import itertools
import re
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from mmslr.media.elan.documents import ANNOTATOR, read_property
from mmslr.safety import InputError

# The order that the schema asks for. Vocabularies and the rest follow.
_ORDER = (
    *('LICENSE', 'HEADER', 'TIME_ORDER', 'TIER', 'LINGUISTIC_TYPE'),
    *('LOCALE', 'LANGUAGE', 'CONSTRAINT'),
)
# ELAN numbers its next annotation from this.
_LAST_ID = 'lastUsedAnnotationId'
_SUBDIVISION = 'Symbolic_Subdivision'
_STEREOTYPES = ('Time_Subdivision', _SUBDIVISION, 'Symbolic_Association', 'Included_In')
_NOT_XML = re.compile('[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]')


def new_eaf() -> Element:
    attributes = {
        'AUTHOR': ANNOTATOR,
        'DATE': datetime.now().astimezone().isoformat(timespec='seconds'),
        'VERSION': '2.8',
        'FORMAT': '2.8',
        'xmlns:xsi': 'http://www.w3.org/2001/XMLSchema-instance',
        'xsi:noNamespaceSchemaLocation': 'http://www.mpi.nl/tools/elan/EAFv2.8.xsd',
    }
    root = Element('ANNOTATION_DOCUMENT', attributes)
    SubElement(root, 'HEADER', TIME_UNITS='milliseconds')
    SubElement(root, 'TIME_ORDER')
    # For the tiers that a person adds, which would otherwise have to take some signer's box.
    SubElement(root, 'LINGUISTIC_TYPE', LINGUISTIC_TYPE_ID='default-lt', TIME_ALIGNABLE='true')
    root.extend(map(_constraint, _STEREOTYPES))
    return root


def check_text(text: str, path: Path) -> None:
    if found := _NOT_XML.search(text):
        around = text[max(found.start() - 20, 0) : found.end() + 20]
        raise InputError(
            f'{path}: an ELAN file cannot hold the character U+{ord(found[0]):04X} of {around!r}. '
            'Retype that name.'
        )


class Editor:
    """Adds to ``root`` in the schema's order, with ids that are free. ``path`` is for messages."""

    def __init__(self, root: Element, path: Path) -> None:
        self.root, self._path = root, path
        self.header, self._slots = self._part('HEADER'), self._part('TIME_ORDER')
        counter = f'a{(read_property(root, _LAST_ID) or "").strip()}'
        self._last_id = _highest('a', [counter, *self._values('ANNOTATION_ID')])
        self._slot_numbers = itertools.count(_highest('ts', self._values('TIME_SLOT_ID')) + 1)

    def add_tier(
        self, name: str, kind: str, participant: str, parent: Element | None = None
    ) -> Element:
        """``kind`` names its type. With a ``parent``, it subdivides that tier's annotations."""
        tier = Element('TIER', TIER_ID=name, LINGUISTIC_TYPE_REF=kind, ANNOTATOR=ANNOTATOR)
        if participant:
            tier.set('PARTICIPANT', participant)
        rules = {'TIME_ALIGNABLE': 'true', 'GRAPHIC_REFERENCES': 'false'}
        if parent is not None:
            tier.set('PARENT_REF', parent.get('TIER_ID', ''))
            rules |= {'TIME_ALIGNABLE': 'false', 'CONSTRAINTS': _SUBDIVISION}
            if _SUBDIVISION not in self._values('STEREOTYPE', 'CONSTRAINT'):
                self._insert(_constraint(_SUBDIVISION))
        if kind not in self._values('LINGUISTIC_TYPE_ID', 'LINGUISTIC_TYPE'):
            self._insert(Element('LINGUISTIC_TYPE', {'LINGUISTIC_TYPE_ID': kind, **rules}))
        self._insert(tier)
        return tier

    def annotate(self, tier: Element, start: int, end: int, text: str) -> str:
        """Times are in milliseconds. Returns the annotation's id."""
        slots = {'TIME_SLOT_REF1': self._add_slot(start), 'TIME_SLOT_REF2': self._add_slot(end)}
        return self._add_annotation(tier, 'ALIGNABLE_ANNOTATION', slots, text)

    def subdivide(self, tier: Element, parent_id: str, texts: Iterable[str]) -> None:
        links = {'ANNOTATION_REF': parent_id}
        for text in texts:
            links['PREVIOUS_ANNOTATION'] = self._add_annotation(tier, 'REF_ANNOTATION', links, text)

    def set_property(self, name: str, text: str) -> None:
        element = self.header.find(f"PROPERTY[@NAME='{name}']")
        if element is None:
            element = SubElement(self.header, 'PROPERTY', NAME=name)
        element.text = text

    def as_text(self) -> str:
        self.set_property(_LAST_ID, str(self._last_id))
        self._sort_slots()
        ElementTree.indent(self.root, '    ')
        text = ElementTree.tostring(self.root, 'unicode')
        check_text(text, self._path)
        return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'

    def _part(self, tag: str) -> Element:
        part = self.root.find(tag)
        if part is None:
            raise InputError(f'{self._path}: not an ELAN file, as it has no {tag}. Check the path.')
        return part

    def _values(self, attribute: str, path: str = './/*') -> list[str]:
        return [element.get(attribute, '') for element in self.root.iterfind(path)]

    def _insert(self, element: Element) -> None:
        earlier = _ORDER[: _ORDER.index(element.tag) + 1]
        last = max(place for place, part in enumerate(self.root) if part.tag in earlier)
        self.root.insert(last + 1, element)

    def _add_slot(self, time: int) -> str:
        name = f'ts{next(self._slot_numbers)}'
        SubElement(self._slots, 'TIME_SLOT', TIME_SLOT_ID=name, TIME_VALUE=str(time))
        return name

    def _add_annotation(self, tier: Element, tag: str, links: dict[str, str], text: str) -> str:
        self._last_id += 1
        name = f'a{self._last_id}'
        element = SubElement(SubElement(tier, 'ANNOTATION'), tag, {'ANNOTATION_ID': name, **links})
        SubElement(element, 'ANNOTATION_VALUE').text = text
        return name

    def _sort_slots(self) -> None:
        """By time, as ELAN writes them. A slot with no time stays behind the one before it."""
        times, time = {}, 0
        for slot in self._slots:
            if re.fullmatch(r'\d{1,18}', value := slot.get('TIME_VALUE', '')):
                time = int(value)
            times[slot] = time
        self._slots[:] = sorted(times, key=times.__getitem__)


def _constraint(stereotype: str) -> Element:
    # The schema does not ask for a description, but pympi-ling cannot read a file without one.
    return Element('CONSTRAINT', STEREOTYPE=stereotype, DESCRIPTION=stereotype.replace('_', ' '))


def _highest(prefix: str, names: Iterable[str]) -> int:
    pattern = re.compile(rf'{prefix}(\d{{1,18}})')
    return max((int(found[1]) for name in names if (found := pattern.fullmatch(name))), default=0)
