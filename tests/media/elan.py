"""ELAN files for tests: writing them, editing them as a person would, and checking their form."""

import os
from contextlib import contextmanager
from itertools import pairwise
from xml.etree import ElementTree

from pympi.Elan import Eaf

from mmslr.media.elan.writing import ElanFile, SignerTiers
from mmslr.structures.glosses import Proposal

LEFT, RIGHT = (0, 0, 320, 360), (320, 0, 320, 360)
SIGNS = [
    Proposal(1, 2, 'A', ('A', 'B', 'C')),
    Proposal(2, 3, '', ('D', 'E', 'F')),
    Proposal(4, 5, 'G', ('G', 'H')),
    Proposal(5, 6, '', ('I', 'J')),
]
TWO = [SignerTiers(LEFT, SIGNS, [(1, 6)]), SignerTiers(RIGHT, [Proposal(1, 2, 'Z')], [(1, 2)])]
_ORDER = (
    'LICENSE HEADER TIME_ORDER TIER LINGUISTIC_TYPE LOCALE LANGUAGE CONSTRAINT '
    'CONTROLLED_VOCABULARY LEXICON_REF REF_LINK_SET EXTERNAL_REF'
)


def write(path, signers, video='talk.mp4', **options):
    elan = ElanFile(path, _video(path, video), **options)
    elan.add_signers(signers)
    elan.save()
    return checked(path)


def fill(source, path, tier, propose, video='talk.mp4', box=None):
    """``propose`` gives the gloss and the suggestions for a start time."""
    elan = ElanFile(path, _video(path, video), tier, source, fill=True)
    for blank in elan.blank_spans(box):
        elan.fill(blank, [Proposal(start, end, *propose(start)) for start, end in blank.spans])
    elan.save()
    return checked(path)


def _video(path, name):
    (video := path.parent / name).parent.mkdir(parents=True, exist_ok=True)
    video.touch()
    return video


def checked(path):
    """The rules of the format. MMSLR_EAF_SCHEMAS may name a folder with ELAN's EAFv*.xsd."""
    root = ElementTree.parse(path).getroot()
    places = [_ORDER.split().index(part.tag) for part in root]
    assert places == sorted(places)
    assert [part.tag for part in root[0]] == sorted(
        (part.tag for part in root[0]), key=lambda tag: (tag == 'PROPERTY', tag[0] == 'L')
    )

    def unique(path, key):
        names = [part.attrib[key] for part in root.iterfind(path)]
        assert len(names) == len(set(names))
        return dict(zip(names, root.iterfind(path), strict=True))

    unique('TIER/ANNOTATION/*', 'ANNOTATION_ID')
    slots, tiers = unique('*/TIME_SLOT', 'TIME_SLOT_ID'), unique('TIER', 'TIER_ID')
    types = unique('LINGUISTIC_TYPE', 'LINGUISTIC_TYPE_ID')
    constraints = unique('CONSTRAINT', 'STEREOTYPE')
    times = {name: int(slot.get('TIME_VALUE')) for name, slot in slots.items()}
    assert list(times.values()) == sorted(times.values()) and min(times.values(), default=0) >= 0
    for tier in tiers.values():
        rule = types[tier.get('LINGUISTIC_TYPE_REF')].get('CONSTRAINTS')
        assert rule in constraints if 'PARENT_REF' in tier.attrib else rule is None
        spans = sorted(
            (times[part.get('TIME_SLOT_REF1')], times[part.get('TIME_SLOT_REF2')])
            for part in tier.iter('ALIGNABLE_ANNOTATION')
        )
        assert all(start < end for start, end in spans)
        assert all(first[1] <= second[0] for first, second in pairwise(spans))
        if parts := list(tier.iter('REF_ANNOTATION')):
            parents = {a.get('ANNOTATION_ID') for a in tiers[tier.get('PARENT_REF')].iter()}
            last = {}
            for part in parts:
                assert (parent := part.get('ANNOTATION_REF')) in parents
                assert part.get('PREVIOUS_ANNOTATION') == last.get(parent)
                last[parent] = part.get('ANNOTATION_ID')
    if folder := os.environ.get('MMSLR_EAF_SCHEMAS'):
        from lxml import etree

        for version in {root.get('VERSION'), '3.0'}:
            etree.XMLSchema(file=f'{folder}/EAFv{version}.xsd').assertValid(etree.parse(path))
    return path


def glosses(path, tier='mmslr'):
    return sorted(row[:3] for row in Eaf(str(path)).get_annotation_data_for_tier(tier))


def suggestions(path, tier='mmslr-suggestions'):
    """By the start of their span."""
    found = {}
    for start, _, text, *_ in Eaf(str(path)).get_annotation_data_for_tier(tier):
        found.setdefault(start, []).append(text)
    return {start: ' '.join(texts) for start, texts in found.items()}


class Person(Eaf):
    """Edits that name an annotation by its start. Deleting one takes its dependents along."""

    def find(self, start, tier='mmslr'):
        [name] = [n for n, a in self.tiers[tier][0].items() if self.timeslots[a[0]] == start]
        return name

    def type(self, start, text, tier='mmslr'):
        first, last, _, svg = self.tiers[tier][0][name := self.find(start, tier)]
        self.tiers[tier][0][name] = first, last, text, svg

    def move(self, start, new_start, new_end, tier='mmslr'):
        first, last, *_ = self.tiers[tier][0][self.find(start, tier)]
        self.timeslots.update({first: new_start, last: new_end})

    def draw(self, start, end, text='', tier='mmslr'):
        self.add_annotation(tier, start, end, text)

    def delete(self, start, tier='mmslr'):
        del self.tiers[tier][0][name := self.find(start, tier)]
        for _, parts, *_ in self.tiers.values():
            for part in [part for part, (parent, *_) in parts.items() if parent == name]:
                del parts[part]

    def dismiss(self, *texts, tier='mmslr-suggestions'):
        parts, last = self.tiers[tier][1], {}
        for name, (parent, text, _, svg) in list(parts.items()):
            if text in texts:
                del parts[name]
            else:
                parts[name], last[parent] = (parent, text, last.get(parent), svg), name

    def describe(self, tier, **attributes):
        self.tiers[tier][2].update(attributes)

    def rename(self, tier, name):
        self.tiers[name] = self.tiers.pop(tier)
        self.describe(name, TIER_ID=name)
        for _, _, attributes, _ in self.tiers.values():
            if attributes.get('PARENT_REF') == tier:
                attributes['PARENT_REF'] = name


@contextmanager
def editing(path):
    """Saves with other ids for every annotation and time slot."""
    person = Person(str(path))
    person.maxaid = 10**6
    yield person
    path.unlink()
    person.to_file(str(path))
    tree, numbers = ElementTree.parse(path), {}
    keys = 'ANNOTATION_ID ANNOTATION_REF PREVIOUS_ANNOTATION TIME_SLOT_ID TIME_SLOT_REF1'
    for part in reversed(list(tree.iter())):
        for key in {*keys.split(), 'TIME_SLOT_REF2'} & part.attrib.keys():
            number = numbers.setdefault(part.get(key), len(numbers) + 1)
            part.set(key, f'{"ts" if "SLOT" in key else "a"}{number}')
    tree.write(path, 'UTF-8')
