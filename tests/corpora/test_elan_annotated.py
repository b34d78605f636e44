"""mmslr's tiers after a trip through ELAN: whose they are, and what the person deleted."""

import shutil
from pathlib import Path

import pytest

from mmslr.corpora.elan_annotated import read_annotated
from mmslr.media.elan.writing import SignerTiers
from mmslr.safety import InputError
from mmslr.structures.glosses import Proposal
from tests.corpora.test_elan import write_eaf
from tests.media.elan import LEFT, RIGHT, SIGNS, TWO, editing, fill, write

STORED = Path(__file__).parent / 'stored' / 'suggested_1.eaf'


def rejected(path, *tiers):
    return [
        gloss[:3]
        for found in read_annotated([path], tiers or ['mmslr'])
        for gloss in found.rejected
    ]


def rows(clips):
    return [(c.signer, c.box, c.video.name, c.gloss) for c in clips.values()]


EDITS = {
    'nothing': ([], []),
    'cleared': ([('type', 1000, '')], [('A', 1, 2)]),
    'replaced': ([('type', 1000, 'B')], [('A', 1, 2)]),
    'deleted with its gloss': ([('delete', 4000)], [('G', 4, 5)]),
    'deleted': ([('delete', 2000)], [('D', 2, 3)]),
    'deleted, and a neighbour nudged': (
        [('delete', 2000), ('move', 1000, 1000, 2100)],
        [('D', 2, 3)],
    ),
    'dismissed': ([('dismiss', 'B', 'I', 'J')], [('B', 1, 2), ('I', 5, 6), ('J', 5, 6)]),
    'chosen': ([('type', 5000, 'J'), ('dismiss', 'I', 'J')], [('I', 5, 6)]),
    'typed': ([('type', 5000, 'X')], []),
    'moved and dismissed': ([('move', 5000, 5200, 6100), ('dismiss', 'J')], [('J', 5.2, 6.1)]),
    'moved and cleared': ([('type', 1000, ''), ('move', 1000, 800, 1900)], [('A', 0.8, 1.9)]),
    'moved': ([('move', 1000, 700, 1600), ('move', 5000, 5900, 6500)], []),
    'dragged away': ([('move', 4000, 30000, 31000), ('move', 2000, 3100, 3800)], []),
    'split': ([('move', 1000, 1000, 1700), ('draw', 1700, 2000)], []),
    'split anew': ([('delete', 2000), ('draw', 2000, 2500), ('draw', 2500, 3000)], []),
    'merged': ([('delete', 5000), ('move', 4000, 4000, 6000)], []),
    'merged into the other': ([('delete', 4000), ('move', 5000, 4000, 6000)], []),
    'redrawn empty': ([('delete', 4000), ('draw', 3900, 4950)], []),
    'redrawn with its gloss': ([('delete', 4000), ('draw', 3900, 4950, 'G')], []),
    'redrawn with another': ([('delete', 4000), ('draw', 3900, 4950, 'X')], [('G', 4, 5)]),
    'given to the other hand': ([('delete', 4000), ('draw', 4000, 5000, 'G', 'LH')], []),
    'suggestions removed': ([('remove_tier', 'mmslr-suggestions')], []),
    'suggestions emptied': ([('dismiss', *'ABCDEFGHIJ')], []),
    'emptied': ([('delete', start) for start in (1000, 2000, 4000, 5000)], []),
}


@pytest.mark.parametrize('renamed', [False, True])
@pytest.mark.parametrize(('steps', 'expected'), EDITS.values(), ids=EDITS)
def test_only_a_deleted_suggestion_is_rejected(tmp_path, steps, expected, renamed):
    path = write(tmp_path / 'a.eaf', [SignerTiers(LEFT, SIGNS)])
    with editing(path) as person:
        person.add_tier('LH', part='signer1')
        person.draw(9000, 9500, 'LAST', 'LH')
        for action, *arguments in steps:
            getattr(person, action)(*arguments)
        if renamed:
            person.rename('mmslr', 'RH')
            for tier in ('RH', 'LH'):
                person.describe(tier, PARTICIPANT='Ana', ANNOTATOR='Eva')
    assert rejected(path, 'RH' if renamed else 'mmslr', 'LH') == expected


def test_a_removed_tier_passes_its_record_to_no_other(tmp_path):
    path = write(tmp_path / 'a.eaf', [SignerTiers(LEFT, SIGNS)])
    other = [Proposal(start, end, 'X') for start, end, *_ in SIGNS]
    path = write(tmp_path / 'b.eaf', [SignerTiers(LEFT, other)], tier='other', into=path)
    with editing(path) as person:
        person.add_tier('LH', person.tiers['mmslr'][2]['LINGUISTIC_TYPE_REF'])
        person.draw(1000, 2000, 'Y', 'LH')
        person.remove_tiers(['mmslr', 'mmslr-suggestions'])
    assert rejected(path, 'other') == rejected(path, 'LH') == []


@pytest.mark.parametrize('command', ['shift', 'clear'])
def test_a_command_on_the_whole_tier_rejects_nothing(tmp_path, command):
    signs = [Proposal(2 * n, 2 * n + 1, f'G{n}') for n in range(20)]
    path = write(tmp_path / 'a.eaf', [SignerTiers(None, signs)])
    with editing(path) as person:
        if command == 'shift':
            person.timeslots = {name: time + 4040 for name, time in person.timeslots.items()}
        for n in range(20) if command == 'clear' else ():
            person.type(2000 * n, '')
    assert rejected(path) == []


def test_each_filled_hand_keeps_its_own_record_when_renamed(tmp_path):
    tiers = {'RH': [(0, 500, ''), (600, 900, '')], 'LH': [(2000, 2500, '')]}
    path = write_eaf(tmp_path / 'lab.eaf', tiers, {'talk.mp4': 1000})
    path = fill(path, tmp_path / 'a.eaf', '?H', lambda start: (f'G{start:g}', ()))
    with editing(path) as person:
        person.type(600, 'MINE', 'RH')
        person.rename('RH', 'right')
        person.rename('LH', 'left')
    assert rejected(path, 'right', 'left') == [('G1.6', 1.6, 1.9)]


def test_the_stored_example_is_still_read(tmp_path):
    (tmp_path / 'talk.mp4').touch()
    ana, other = read_annotated([shutil.copy(STORED, tmp_path)], ['mmslr'])
    assert [(r.id, r.signer, r.box) for r in (ana.recording, other.recording)] == [
        ('suggested_1.eaf@Ana', 'Ana', LEFT),
        ('suggested_1.eaf@signer2', 'signer2', RIGHT),
    ]
    assert [sign[:3] for sign in ana.signs] == [('B', 1, 2), ('', 2, 3), ('', 5, 6)]
    assert [sign[:3] for sign in ana.rejected] == [
        ('A', 1, 2),
        ('E', 2, 3),
        ('G', 4, 5),
        ('Y', 5, 6),
    ]
    assert (other.signs, other.rejected) == ([('Z', 1, 2, 1)], [])


@pytest.mark.parametrize(
    ('old', 'new', 'message'),
    [
        ('"version":1', '"version":2', 'a later version of mmslr'),
        ('"version":1', '"version":"1"', 'is damaged'),
        ('"tiers":[', '"tiers":', 'is damaged'),
        ('[1000,2000,"Z"', '[3000,2000,"Z"', 'is damaged'),
        ('[1000,2000,"Z"', '[1000,2000,7', 'is damaged'),
        ('talk.mp4"', 'gone.mp4"', 'its video gone.mp4 is missing. Put it beside'),
        ('MEDIA_DESCRIPTOR', 'OTHER', 'links no video'),
        ('TIER_ID="mmslr@', 'TIER_ID="RH@', 'no tier is named "mmslr". Its tiers are: RH@signer1'),
    ],
)
def test_a_file_that_cannot_be_learned_from_says_why(tmp_path, old, new, message):
    (tmp_path / 'talk.mp4').touch()
    (tmp_path / 'a.eaf').write_text(STORED.read_text('utf-8').replace(old, new), 'utf-8')
    with pytest.raises(InputError, match=message):
        read_annotated([tmp_path], ['mmslr'])


def test_files_and_folders_give_each_signer_once(tmp_path):
    tiers = {'RH': [(0, 400, 'ICE CREAM'), (400, 800, '')], 'LH': [(50, 450, 'ICE CREAM')]}
    for day in ('mon', 'tue'):
        write_eaf(tmp_path / day / 'a.eaf', tiers, {'a.mp4': 250})
        (tmp_path / day / 'a.mp4').touch()
    found = read_annotated([tmp_path / 'mon', tmp_path / 'mon/a.eaf', tmp_path / 'tue'], ['?H'])
    assert [one.recording.id for one in found] == ['a.eaf@Ana', 'a-2.eaf@Ana']
    assert found[1].signs == [('ICE CREAM', 0.25, 0.7, 1), ('', 0.65, 1.05, 1)]
    with pytest.raises(InputError, match='Its tiers are: LH, RH'):
        read_annotated([tmp_path], [])


def test_only_the_latest_round_of_a_recording_is_read(tmp_path):
    path = write(tmp_path / '0.eaf', TWO)
    for number in (1, 2):
        with editing(path) as person:
            person.type(1000, f'Z{number}', 'mmslr@signer2')
        path = fill(path, tmp_path / f'{number}.eaf', 'mmslr', lambda start: ('', ('X',)))
    shutil.copy(path, tmp_path / 'twin.eaf')
    found = read_annotated([tmp_path], ['mmslr'])
    assert [one.signs[0].gloss for one in found] == ['', 'Z2']
    with editing(tmp_path / '1.eaf') as person:
        person.type(1000, 'LATER', 'mmslr@signer2')
    with pytest.raises(InputError, match='1.eaf and .*2.eaf annotate the same signs'):
        read_annotated([tmp_path], ['mmslr'])


@pytest.mark.parametrize('pattern', ['mmslr', 'mmslr*', 'mmslr@*', '*'])
def test_two_signers_become_rows_with_their_boxes(prepare, tmp_path, pattern):
    clips = prepare('elan', write(tmp_path / 'a.eaf', TWO), '--tier', pattern, '--pause', 3)
    assert rows(clips) == [
        ('signer1', LEFT, 'talk.mp4', 'A G'),
        ('signer2', RIGHT, 'talk.mp4', 'Z'),
    ]
    assert 'Warning' not in prepare.output


def test_the_signing_tier_can_cut_the_sentences(prepare, tmp_path):
    path = write(tmp_path / 'a.eaf', TWO)
    with editing(path) as person:
        person.describe('mmslr@signer1', PARTICIPANT='Ana')
    clips = prepare('elan', path, '--tier', 'mmslr', '--sentence-tier', 'mmslr-signing')
    assert [(c.signer, c.start, c.end) for c in clips.values()] == [
        ('Ana', 1, 6),
        ('signer2', 1, 2),
    ]


@pytest.mark.parametrize('names', [('Ana', 'Bo'), ('', '')])
def test_two_runs_are_two_signers_whatever_is_renamed(prepare, tmp_path, names):
    path = write(tmp_path / 'a.eaf', [SignerTiers(LEFT, [Proposal(1, 2, 'A')])])
    signers = [SignerTiers(RIGHT, [Proposal(1, 2, 'Z')])]
    path = write(tmp_path / 'b.eaf', signers, tier='other', into=path)
    with editing(path) as person:
        for tier, new, name in zip(('mmslr', 'other'), ('one', 'two'), names, strict=True):
            person.rename(tier, new)
            person.describe(new, PARTICIPANT=name, ANNOTATOR='Eva')
    assert rows(prepare('elan', path, '--tier', 'one', 'two')) == [
        (names[0] or 'signer1', LEFT, 'talk.mp4', 'A'),
        (names[1] or 'signer2', RIGHT, 'talk.mp4', 'Z'),
    ]
    with editing(path) as person:
        for tier in ('one', 'two'):
            person.describe(tier, PARTICIPANT='Ana')
    prepare('elan', path, '--tier', 'one', 'two', status=2)
    assert 'different boxes' in prepare.output


def test_a_persons_tier_takes_the_box_of_its_participant(prepare, tmp_path):
    path = write(tmp_path / 'a.eaf', TWO)
    with editing(path) as person:
        for tier, participant in (('LH', 'signer2'), ('nobody', None), ('guest', 'Cy')):
            person.add_tier(tier, part=participant)
            person.draw(2000, 2500, 'Y', tier)
    assert rows(prepare('elan', path, '--tier', 'mmslr', 'LH'))[-1][1:] == (
        RIGHT,
        'talk.mp4',
        'Z Y',
    )
    assert rows(prepare('elan', path, '--tier', 'LH')) == [('signer2', RIGHT, 'talk.mp4', 'Y')]
    for tiers in (['nobody'], ['guest'], ['mmslr@signer1', 'nobody']):
        prepare('elan', path, '--tier', *tiers, status=2)
        assert f'it is not clear whose {tiers[-1]} is' in prepare.output


def test_tiers_that_were_filled_in_two_boxes_are_two_signers(prepare, tmp_path):
    tiers = {'near': [(0, 500, '')], 'far': [(0, 500, '')]}
    path = write_eaf(tmp_path / 'talk.eaf', tiers, signer=None)
    for tier, box in (('near', LEFT), ('far', RIGHT)):
        path = fill(path, tmp_path / f'{tier}.eaf', tier, lambda start: ('A', ()), box=box)
    assert [row[:2] for row in rows(prepare('elan', path, '--tier', '*'))] == [
        ('signer1', LEFT),
        ('signer2', RIGHT),
    ]


def test_a_box_belongs_to_the_video_it_was_found_in(prepare, tmp_path):
    links = {'left/cam.mp4': 0, 'wide/cam.mp4': 500}
    lab = write_eaf(tmp_path / 'lab.eaf', {'RH': [(0, 100, 'X')]}, links)
    (tmp_path / 'left').mkdir()
    (tmp_path / 'left/cam.mp4').touch()
    path = write(tmp_path / 'a.eaf', TWO, 'wide/cam.mp4', into=lab)

    def cameras(*flags):
        clips = prepare('elan', path, '--tier', *flags).values()
        return [(clip.video.parent.name, clip.box, clip.start) for clip in clips]

    views = '--view', 'Front=wide/*', 'L45=left/*'
    assert cameras('mmslr@signer2') == [('wide', RIGHT, 1)]
    assert cameras('mmslr@signer2', *views) == [('wide', RIGHT, 1), ('left', None, 0.5)]
    assert cameras('RH', '--view', 'Front=left/*') == [('left', None, 0)]


def test_a_box_links_the_very_file_it_is_in_and_follows_a_renamed_one(tmp_path):
    lab = write_eaf(tmp_path / 'lab.eaf', {}, {'talk.mpg': 500})
    two = [SignerTiers(box, [Proposal(1, 2, 'Z')]) for box in (LEFT, RIGHT)]
    [found, _] = read_annotated([write(tmp_path / 'a.eaf', two, into=lab)], ['mmslr'])
    assert (found.recording.video.name, found.signs[0].start) == ('talk.mp4', 1)

    path = write(tmp_path / 'b.eaf', two)
    (tmp_path / 'new.mp4').touch()
    with editing(path) as person:
        person.media_descriptors[0].update(MEDIA_URL='new.mp4', RELATIVE_MEDIA_URL='./new.mp4')
    assert [one.recording.box for one in read_annotated([path], ['mmslr'])] == [LEFT, RIGHT]
    with editing(path) as person:
        person.add_linked_file('side.mp4', mimetype='video/mp4')
    with pytest.raises(InputError, match='lies in talk.mp4, and the file links new.mp4, side.mp4'):
        read_annotated([path], ['mmslr'])


def test_each_camera_of_a_dialogue_has_its_own_seat(prepare, tmp_path):
    path = write_eaf(tmp_path / 'lab.eaf', {}, {'a.mp4': 0, 'b.mp4': 0})
    for name in 'ab':
        signers = [SignerTiers(None, [Proposal(1, 2, name)])]
        path = write(tmp_path / f'{name}.eaf', signers, f'{name}.mp4', tier=name, into=path)
    clips = prepare('elan', path, '--tier', 'a', 'b')
    assert rows(clips) == [('signer1', None, 'a.mp4', 'a'), ('signer2', None, 'b.mp4', 'b')]


def test_a_lone_seat_is_the_labs_own_participant(prepare, tmp_path):
    tiers = {'LH': [(2000, 3000, 'X')], 'Text': [(0, 9000, 'Hello.')]}
    lab = write_eaf(tmp_path / 'talk.eaf', tiers)
    path = write(tmp_path / 'a.eaf', [SignerTiers(None, SIGNS)], into=lab)
    for tiers, row in ((['mmslr'], ('signer1', 'A G')), (['mmslr', 'LH'], ('Ana', 'A X G'))):
        [clip] = prepare('elan', path, '--tier', *tiers, '--sentence-tier', 'Text').values()
        assert (clip.signer, clip.gloss) == row


def test_two_tiers_of_an_earlier_version_name_no_signer(prepare, tmp_path):
    path = write_eaf(tmp_path / 'a.eaf', {}, signer=None)
    with editing(path) as person:
        person.add_linguistic_type('mmslr-gloss')
        for tier in ('mmslr', 'mmslr2'):
            person.add_tier(tier, 'mmslr-gloss', ann='mmslr')
            person.draw(0, 500, 'A', tier)
    assert rows(prepare('elan', path, '--tier', 'mmslr')) == [('', None, 'a.mp4', 'A')]
    prepare('elan', path, '--tier', 'mmslr*', status=2)
    assert 'mmslr, mmslr2 with no participant' in prepare.output


def test_seats_are_not_people(prepare, tmp_path):
    three = [*TWO, SignerTiers((640, 0, 9, 9), SIGNS)]
    for name in 'abc':
        write(tmp_path / f'seats/{name}.eaf', three, f'{name}.mp4')
    prepare('elan', tmp_path / 'seats', '--tier', 'mmslr')
    assert 'Split by recording' in prepare.output
    prepare('elan', tmp_path / 'seats', '--tier', 'mmslr', '--split-by', 'signer', status=2)
    assert 'made up the name signer1' in prepare.output

    for n in (1, 2, 3):
        write_eaf(tmp_path / f'lab/{n}.eaf', {'RH': [(0, 100, 'A')]}, signer=f'signer{n}')
    prepare('elan', tmp_path / 'lab', '--tier', 'RH')
    assert 'Split by signer' in prepare.output


def test_an_unfinished_file_teaches_only_where_it_was_corrected(tmp_path):
    guesses = [Proposal(second, second + 1, 'A', ('A', 'B')) for second in range(0, 60, 6)]
    path = write(tmp_path / 'a.eaf', [SignerTiers(LEFT, guesses), SignerTiers(RIGHT, guesses)])

    def glosses():
        found = read_annotated([path], ['mmslr'])
        return [''.join(sign.gloss or '.' for sign in one.signs) for one in found], found[
            0
        ].rejected

    assert glosses() == (['.' * 10, '.' * 10], [])
    with editing(path) as person:
        annotations = person.tiers['mmslr@signer1'][0]
        first, *others = annotations
        annotations[first] = (*annotations[first][:2], 'B', None)
        for name in others[-4:]:
            del annotations[name]
        suggestions = person.tiers['mmslr-suggestions@signer1'][1]
        for name in [name for name, cells in suggestions.items() if cells[0] in others[-4:]]:
            del suggestions[name]
    texts, rejected = glosses()
    assert texts == ['BA....', '.' * 10]
    assert [(sign.gloss, sign.start) for sign in rejected] == [('A', 0)]
