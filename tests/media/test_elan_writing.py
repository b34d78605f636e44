"""New tiers for each signer, and filling those that a person drew."""

from xml.etree import ElementTree

import pytest
from pympi.Elan import Eaf

from mmslr.corpora.elan_annotated import read_annotated
from mmslr.media.elan.writing import ElanFile, SignerTiers
from mmslr.safety import InputError
from mmslr.structures.glosses import Proposal
from tests.media.elan import (
    LEFT,
    RIGHT,
    SIGNS,
    TWO,
    editing,
    fill,
    glosses,
    suggestions,
    write,
)

LAB = """<?xml version="1.0" encoding="UTF-8"?>
<ANNOTATION_DOCUMENT AUTHOR="" DATE="2020-01-01T00:00:00+00:00" FORMAT="3.0" VERSION="3.0"
    xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
    xsi:noNamespaceSchemaLocation="http://www.mpi.nl/tools/elan/EAFv3.0.xsd">
<HEADER TIME_UNITS="milliseconds">
  <MEDIA_DESCRIPTOR MEDIA_URL="file:///C:/lab/side.mp4" MIME_TYPE="video/mp4"/>
  <MEDIA_DESCRIPTOR MEDIA_URL="file:///C:/lab/talk.mp4" MIME_TYPE="video/mp4" TIME_ORIGIN="500"/>
  <PROPERTY NAME="lastUsedAnnotationId">20</PROPERTY>
</HEADER>
<TIME_ORDER>
  <TIME_SLOT TIME_SLOT_ID="ts1" TIME_VALUE="500"/><TIME_SLOT TIME_SLOT_ID="ts2" TIME_VALUE="1500"/>
  <TIME_SLOT TIME_SLOT_ID="ts3" TIME_VALUE="2500"/><TIME_SLOT TIME_SLOT_ID="ts4" TIME_VALUE="3500"/>
</TIME_ORDER>
<TIER LINGUISTIC_TYPE_REF="gloss" PARTICIPANT="Ana" TIER_ID="RH">
  <ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="a1" CVE_REF="e1" TIME_SLOT_REF1="ts1"
    TIME_SLOT_REF2="ts2"><ANNOTATION_VALUE> GRÜN </ANNOTATION_VALUE></ALIGNABLE_ANNOTATION>
  </ANNOTATION>
  <ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="a2" TIME_SLOT_REF1="ts2" TIME_SLOT_REF2="ts3">
    <ANNOTATION_VALUE/></ALIGNABLE_ANNOTATION></ANNOTATION>
  <ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="a3" TIME_SLOT_REF1="ts3" TIME_SLOT_REF2="ts4">
    <ANNOTATION_VALUE/></ALIGNABLE_ANNOTATION></ANNOTATION>
</TIER>
<TIER LINGUISTIC_TYPE_REF="note" PARENT_REF="RH" TIER_ID="English">
  <ANNOTATION><REF_ANNOTATION ANNOTATION_ID="a4" ANNOTATION_REF="a2"><ANNOTATION_VALUE/>
  </REF_ANNOTATION></ANNOTATION>
</TIER>
<LINGUISTIC_TYPE CONTROLLED_VOCABULARY_REF="signs" LINGUISTIC_TYPE_ID="gloss"/>
<LINGUISTIC_TYPE CONSTRAINTS="Symbolic_Association" LINGUISTIC_TYPE_ID="note"/>
<LANGUAGE LANG_ID="und"/>
<CONSTRAINT DESCRIPTION="" STEREOTYPE="Symbolic_Association"/>
<CONTROLLED_VOCABULARY CV_ID="signs">
  <CV_ENTRY_ML CVE_ID="e2"><CVE_VALUE LANG_REF="und">ROT</CVE_VALUE></CV_ENTRY_ML>
</CONTROLLED_VOCABULARY>
<REF_LINK_SET LINK_SET_ID="links"/>
</ANNOTATION_DOCUMENT>
"""


@pytest.fixture
def lab(tmp_path):
    (tmp_path / 'lab.eaf').write_text(LAB, 'utf-8')
    return tmp_path / 'lab.eaf'


def participants(path):
    return {name: tier[2].get('PARTICIPANT') for name, tier in Eaf(str(path)).tiers.items()}


def parts(path):
    """Every element, as it matters to ELAN."""
    return {
        (part.tag, *sorted(part.attrib.items()), part.findtext('ANNOTATION_VALUE'))
        for part in ElementTree.parse(path).iter()
    }


def test_one_signer_has_glosses_suggestions_and_signing(tmp_path):
    path = write(tmp_path / 'a.eaf', [SignerTiers(None, SIGNS, [(0.5, 3), (4, 6)])])
    assert participants(path) == dict.fromkeys(
        ['mmslr', 'mmslr-suggestions', 'mmslr-signing'], 'signer1'
    )
    assert glosses(path) == [
        (1000, 2000, 'A'),
        (2000, 3000, ''),
        (4000, 5000, 'G'),
        (5000, 6000, ''),
    ]
    assert suggestions(path) == {1000: 'A B C', 2000: 'D E F', 4000: 'G H', 5000: 'I J'}
    assert glosses(path, 'mmslr-signing') == [(500, 3000, 'signing'), (4000, 6000, 'signing')]


def test_a_later_run_finds_its_signers_by_their_boxes(tmp_path):
    path = write(tmp_path / 'a.eaf', TWO)
    assert list(participants(path)) == [
        *('mmslr@signer1', 'mmslr-suggestions@signer1', 'mmslr-signing@signer1'),
        *('mmslr@signer2', 'mmslr-signing@signer2'),
    ]
    with pytest.raises(InputError, match='is taken'):
        write(tmp_path / 'b.eaf', TWO, into=path)
    with editing(path) as person:
        person.describe('mmslr@signer2', PARTICIPANT='Bo')
    boxes = [(640, 0, 9, 9), RIGHT, LEFT]
    signers = [*(SignerTiers(box, []) for box in boxes), SignerTiers(None, [], participant='Cy')]
    copy = write(tmp_path / 'b.eaf', signers, tier='new', into=path)
    assert list(participants(copy))[5:] == ['new@signer3', 'new@Bo', 'new@signer1', 'new@Cy']


def test_annotations_never_overlap(tmp_path):
    spans = [(3, 4, 'D'), (-1, 1.2, 'A'), (1, 3, 'C'), (1, 2, 'B'), (3, 4, 'E'), (5, 5.0001, 'F')]
    path = write(tmp_path / 'a.eaf', [SignerTiers(None, [Proposal(*span) for span in spans])])
    assert glosses(path) == [
        (0, 1000, 'A'),
        (1000, 2000, 'B'),
        (2000, 3000, 'C'),
        (3000, 4000, 'D'),
    ]


def test_text_stays_text_or_is_refused(tmp_path):
    odd = '<a href="x">&amp; \'手\']]>'
    signers = [
        SignerTiers(LEFT, [Proposal(0, 1, odd), Proposal(1, 2, '', (odd,))], participant=odd)
    ]
    path = write(tmp_path / 'a.eaf', signers, 'a in b&c.mp4', tier=odd)
    assert suggestions(path, f'{odd}-suggestions') == {1000: odd}
    [found] = read_annotated([path], [odd])
    assert (found.signs[0].gloss, found.recording.signer, found.recording.box) == (odd, odd, LEFT)
    with pytest.raises(InputError, match=r'U\+0007'):
        write(tmp_path / 'b.eaf', [SignerTiers(None, [Proposal(0, 1, 'A\a')])])
    assert not (tmp_path / 'b.eaf').exists()


def test_filling_keeps_a_persons_work_and_follows_their_vocabulary(lab, tmp_path, capsys):
    proposals = {2: ('ROT', ('ROT', 'GELB')), 3: ('BLAU', ('BLAU',))}
    copy = fill(lab, tmp_path / 'b.eaf', 'RH', proposals.get)
    assert glosses(copy, 'RH') == [(500, 1500, ' GRÜN '), (1500, 2500, 'ROT'), (2500, 3500, '')]
    assert suggestions(copy, 'RH-suggestions') == {1500: 'ROT GELB', 2500: 'BLAU'}
    assert 'BLAU not filled in' in capsys.readouterr().err
    [changed] = parts(lab) - parts(copy)
    assert (*changed[:2], ('CVE_REF', 'e2'), *changed[2:-1], 'ROT') in parts(copy)
    assert participants(copy)['RH-suggestions'] == 'Ana' and lab.read_text('utf-8') == LAB
    # Ids that ELAN has given out and deleted are not used again.
    assert list(Eaf(str(copy)).tiers['RH-suggestions'][1]) == ['a21', 'a22', 'a23']


def test_an_entry_of_an_external_vocabulary_is_known_from_its_use(lab, tmp_path):
    copy = fill(lab, tmp_path / 'b.eaf', 'RH', lambda start: ('GRÜN', ()))
    links = [a.get('CVE_REF') for a in ElementTree.parse(copy).iter('ALIGNABLE_ANNOTATION')]
    assert links == ['e1'] * 3


def test_a_dependent_tier_can_be_filled_and_keeps_its_box(lab, tmp_path):
    copy = fill(lab, tmp_path / 'b.eaf', 'English', {2: ('red', ('red', 'tan'))}.get, box=RIGHT)
    assert glosses(copy, 'English') == [(1500, 2500, 'red')]
    assert suggestions(copy, 'English-suggestions') == {1500: 'red tan'}
    [(recording, signs, _)] = read_annotated([copy], ['English'])
    assert (recording.video.name, recording.box, signs) == ('talk.mp4', RIGHT, [('', 2, 3, 1)])


def test_each_blank_has_its_signers_box(tmp_path):
    path = write(tmp_path / 'a.eaf', TWO)
    elan = ElanFile(tmp_path / 'b.eaf', tmp_path / 'talk.mp4', 'mmslr*', path, fill=True)
    assert [blank[:2] for blank in elan.blank_spans()] == [(LEFT, [(2, 3), (5, 6)]), (RIGHT, [])]
    with pytest.raises(InputError, match='belong to several signers'):
        elan.blank_spans(LEFT)


@pytest.mark.parametrize(
    ('tier', 'video', 'message'),
    [
        ('RH', 'talk.mp4', 'no tier is named "RH". Its tiers are: mmslr-signing@signer1'),
        ('mmslr-suggestions', 'talk.mp4', 'is no gloss tier'),
        ('mmslr', 'side.mp4', 'its spans are of talk.mp4'),
        ('mmslr', 'talk.mov', 'mmslr@signer1 is about talk.mp4'),
    ],
)
def test_what_cannot_be_filled_is_refused_at_once(tmp_path, tier, video, message):
    path = write(tmp_path / 'a.eaf', TWO)
    with pytest.raises(InputError, match=message):
        ElanFile(tmp_path / 'b.eaf', tmp_path / video, tier, path, fill=True)


def test_later_rounds_refresh_only_what_nobody_touched(tmp_path):
    signs = [*SIGNS, Proposal(7, 8, '', ('K', 'L')), Proposal(8, 9, '', ('M',))]
    path = write(tmp_path / '0.eaf', [SignerTiers(None, signs)])
    with editing(path) as person:
        person.type(1000, '')
        person.dismiss('E')
        person.move(5000, 5100, 6200)
        own = person.tiers['mmslr-suggestions'][1]
        ids = {text: name for name, (_, text, *_) in own.items()}
        own[ids['L']] = (own[ids['L']][0], 'MINE', ids['K'], None)
        person.add_linguistic_type('note', 'Symbolic_Association', False)
        person.add_tier('note', 'note', 'mmslr-suggestions')
        person.tiers['note'][1]['a999'] = (ids['M'], 'close', None, None)

    for number in (1, 2):
        sure = {1: 'A', 2: 'E'}
        path = fill(
            path,
            tmp_path / f'{number}.eaf',
            'mmslr',
            lambda start, sure=sure, number=number: (sure.get(start, ''), ('A', f'N{number}')),
        )
        assert [text for *_, text in glosses(path)] == ['', '', 'G', '', '', '']
        assert suggestions(path) == {
            **{1000: 'A B C', 2000: 'D F', 4000: 'G H'},
            **{5100: f'A N{number}', 7000: 'K MINE', 8000: 'M'},
        }
        [found] = read_annotated([path], ['mmslr'])
        assert [gloss[:2] for gloss in found.rejected] == [('A', 1), ('E', 2), ('L', 7)]

    with editing(path) as person:
        person.dismiss('N2')
        person.type(2000, 'E')
    [found] = read_annotated([path], ['mmslr'])
    assert [gloss[:2] for gloss in found.rejected] == [('A', 1), ('N2', 5.1), ('L', 7)]


def test_a_copy_that_holds_corrections_is_replaced_only_from_the_same_original(tmp_path):
    first, second, third = (tmp_path / f'{name}.eaf' for name in 'abc')
    write(first, [SignerTiers(None, SIGNS)])
    with editing(first) as person:
        person.type(2000, 'MINE')
    for _ in range(2):
        fill(first, second, 'mmslr', lambda start: ('X', ()))
        write(third, TWO, tier='more', into=second)
    for path in (first, second, third):
        with pytest.raises(InputError, match='would be lost'):
            write(path, TWO)
    with editing(second) as person:
        person.dismiss('J')
    with pytest.raises(InputError, match='would be lost'):
        fill(first, second, 'mmslr', lambda start: ('X', ()))


def test_a_labs_file_can_be_filled_again_but_not_in_place(lab, tmp_path):
    for gloss in ('ROT', 'GRÜN'):
        copy = fill(lab, tmp_path / 'b.eaf', 'RH', lambda start, gloss=gloss: (gloss, ()))
    assert glosses(copy, 'RH')[-1][-1] == 'GRÜN'
    with pytest.raises(InputError, match='is an input'):
        fill(lab, lab, 'RH', lambda start: ('ROT', ()))


@pytest.mark.parametrize('edited', ['earlier result', 'new file'])
def test_work_that_was_saved_during_the_run_is_not_replaced(tmp_path, edited):
    path = tmp_path / 'a.eaf'
    if edited == 'earlier result':
        write(path, TWO)
    elan = ElanFile(path, tmp_path / 'talk.mp4')
    with editing(write(path, TWO)) as person:
        person.type(1000, 'MINE', 'mmslr@signer2')
    with pytest.raises(InputError, match='would be lost'):
        elan.write([])
