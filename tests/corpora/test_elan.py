import os

import numpy as np
import pytest

from mmslr.cli.main import main
from mmslr.corpora.elan_signers import merge_hands
from mmslr.corpora.elan_splits import assign_splits
from mmslr.media import open_frames
from mmslr.media.elan.documents import Annotation, read_document
from tests.corpora.trees import put
from tests.media.numbered import numbers, picture, write_numbered

pympi = pytest.importorskip('pympi')

HANDS = ('--tier', 'RH*', 'LH*')


def write_eaf(path, tiers, videos=None, signer='Ana'):
    """A tier's name may end in @ and its signer. ``videos`` maps each URL to its time origin."""
    eaf = pympi.Elan.Eaf()
    for name, annotations in tiers.items():
        eaf.add_tier(name, part=name.partition('@')[2] or signer)
        for annotation in annotations:
            eaf.add_annotation(name, *annotation)
    if videos is None:
        videos = {put(path.with_suffix('.mp4')).name: 0}
    for url, origin in videos.items():
        eaf.add_linked_file(url, mimetype='video/mp4', time_origin=origin)
    path.parent.mkdir(parents=True, exist_ok=True)
    eaf.to_file(path)
    return path


def sentences(clips):
    return [(clip.start, clip.end, clip.gloss) for clip in clips.values()]


def test_three_cameras_with_offsets_show_the_same_moments(prepare, tmp_path):
    """A frame's number is the moment that it shows, in hundredths of a second, plus 200."""
    origins = {'front.mp4': 0, 'left.mpg': 370, 'right.mov': 1500}
    for name, origin in origins.items():
        write_numbered(
            tmp_path / 'lab/media' / name,
            400,
            'mpeg2video' if name.endswith('mpg') else 'libx264',
            {'bf': '2'},
            rate=50,
            draw=lambda frame, origin=origin: picture(200 + 2 * frame - origin // 10),
        )
    tiers = {'RH': [(1000, 1500, 'A'), (1600, 2200, 'B'), (4510, 5330, 'C')], 'LH': []}
    links = {f'file:///C:/Users/lab/{name}': origin for name, origin in origins.items()}
    write_eaf(tmp_path / 'lab/story.eaf', tiers, links)
    views = ['--view', 'front=front*', '--view', 'L45=*.MPG', 'R45=right.*']

    for flags in ([], ['--pack', '--workers', 1]):
        clips = prepare('elan', tmp_path / 'lab', *HANDS, *views, *flags)
        assert [clip.view for clip in clips.values()] == ['Front', 'L45', 'R45'] * 2
        for clip in clips.values():
            source = open_frames(clip.video)
            moments = numbers(source.read(source.timeline.select(clip.start, clip.end, 50)))
            start, end = {'A B': (100, 220), 'C': (451, 533)}[clip.gloss]
            assert clip.source == f'story_Ana_{start * 10:08d}'
            # Half a frame is the most that the nearest frame can be off.
            assert np.abs(np.array(moments) - 200 - np.arange(start, end, 2)).max() <= 1
    assert main(['check', str(tmp_path / 'out/manifest.csv'), '--workers', '1']) == 0


@pytest.mark.parametrize(
    ('right', 'left', 'merged'),
    [
        ([(0, 400, 'A')], [(30, 450, 'A')], [(0, 450, 'A')]),
        ([(100, 400, 'A')], [(0, 900, 'B')], [(0, 900, 'B'), (100, 400, 'A')]),
        ([(0, 400, 'A'), (400, 800, 'A')], [], [(0, 400, 'A'), (400, 800, 'A')]),
        ([(0, 400, 'A')], [(380, 800, 'A')], [(0, 400, 'A'), (380, 800, 'A')]),
        ([(0, 400, 'A'), (500, 900, 'A')], [(0, 900, 'A')], [(0, 900, 'A'), (500, 900, 'A')]),
        ([(0, 400, 'Z')], [(0, 300, 'A')], [(0, 400, 'Z'), (0, 300, 'A')]),
    ],
)
def test_hands_merge_by_onset_and_a_two_handed_sign_counts_once(right, left, merged):
    assert merge_hands([[Annotation(*sign) for sign in hand] for hand in (right, left)]) == merged


def test_a_sentence_tier_cuts_and_odd_glosses_are_reported(prepare, tmp_path):
    tiers = {
        'RH': [
            (100, 400, 'ICE  CREAM'),
            (900, 1400, 'LATE'),
            (1500, 1900, 'GO'),
            (5000, 5100, 'X'),
        ],
        'LH': [(1500, 1900, 'GO'), (2000, 2100, ' ')],
        'Text': [(0, 1000, 'Ice cream.'), (1000, 2200, 'Go late.'), (3000, 4000, 'Not glossed.')],
    }
    clips = prepare('elan', write_eaf(tmp_path / 'a.eaf', tiers), *HANDS, '--sentence-tier', 'text')
    assert sentences(clips) == [(0, 1, 'ICE_CREAM'), (1, 2.2, 'LATE GO')]
    assert [clip.extra['sentence'] for clip in clips.values()] == ['Ice cream.', 'Go late.']
    for note in (
        '"ICE CREAM" at 0.100 s: the gloss has spaces',
        '"LATE" at 0.900 s: it straddles the cut at 1.000 s',
        '"X" at 5.000 s: left out',
        '1 sentences with no gloss',
    ):
        assert note in prepare.output


def test_a_held_sign_is_no_pause_and_nor_is_a_removed_one(prepare, tmp_path):
    right = [
        (0, 200, 'A'),
        (1500, 1700, 'B'),
        (3000, 3200, 'C'),
        (3200, 4000, 'UM'),
        (4000, 4100, 'D'),
    ]
    path = write_eaf(tmp_path / 'a.eaf', {'RH': right, 'LH': [(100, 1400, 'BUOY')]})
    table = put(tmp_path / 'map.csv', 'gloss,replacement\nUM,\n')
    clips = prepare('elan', path, *HANDS, '--gloss-map', table)
    assert sentences(clips) == [(0, 1.7, 'A BUOY B'), (3, 4.1, 'C D')]
    assert sentences(prepare('elan', path, *HANDS, '--pause', 2)) == [(0, 4.1, 'A BUOY B C UM D')]


def test_each_signer_of_a_dialogue_has_their_own_cameras_and_split(prepare, tmp_path):
    tiers = {f'{hand}@{signer}': [(0, 400, signer)] for hand in ('RH', 'LH') for signer in 'AB'}
    links = {put(tmp_path / f'talk_{s}_{c}.mp4').name: 0 for s in 'AB' for c in ('front', 'side')}
    path = write_eaf(tmp_path / 'talk.eaf', tiers, links)
    views = ['--view', 'Front=*_{signer}_front.mp4', 'R90=*_{signer}_side.mp4']
    clips = prepare('elan', path, *HANDS, *views, '--split-by', 'signer', '--test', 'B')
    assert [(clip.gloss, clip.video.stem, clip.split) for clip in clips.values()] == [
        ('A', 'talk_A_front', 'train'),
        ('A', 'talk_A_side', 'train'),
        ('B', 'talk_B_front', 'test'),
        ('B', 'talk_B_side', 'test'),
    ]
    prepare('elan', path, *HANDS, '--view', 'Front=*front*', status=2)
    assert '{signer}' in prepare.output


def test_mapped_and_rare_glosses(prepare, tmp_path):
    signs = [(0, 100, 'HOUSE-1'), (100, 200, 'HOUSE-2'), (200, 300, 'ODD')]
    for name in 'ab':
        write_eaf(tmp_path / f'lab/{name}.eaf', {'RH': signs, 'LH': []})
    table = put(tmp_path / 'map.csv', 'Gloss;Replacement\r\nHOUSE-1;HOUSE\r\nHOUSE-2;HOUSE\r\n')
    flags = ['--gloss-map', table, '--min-count', 2, '--dev', 'b']
    clips = prepare('elan', tmp_path / 'lab', *HANDS, *flags)
    assert [(c.split, c.gloss) for c in clips.values()] == [
        ('train', 'HOUSE HOUSE'),
        ('dev', 'HOUSE HOUSE ODD'),
    ]


@pytest.mark.parametrize(
    ('units', 'sizes'), [(1, [1, 0, 0]), (2, [1, 1, 0]), (3, [1, 1, 1]), (40, [32, 4, 4])]
)
def test_dev_and_test_each_get_a_tenth(units, sizes):
    splits = list(assign_splits({f's{n}': 50 for n in range(units)}, {}).values())
    assert [splits.count(split) for split in ('train', 'dev', 'test')] == sizes


def test_videos_with_one_name_are_told_apart_by_their_folders(prepare, tmp_path):
    for day in ('mon', 'tue'):
        put(tmp_path / f'lab/video/{day}/cam ü.mp4')
        link = {f'file:///D:/old/{day}/cam%20u%CC%88.mp4': 0}
        write_eaf(tmp_path / f'lab/eaf/{day}.eaf', {'RH': [(0, 100, 'A')]}, link)
    clips = prepare('elan', tmp_path / 'lab', '--tier', 'RH')
    assert [clip.video.parent.name for clip in clips.values()] == ['mon', 'tue']


def test_subdivisions_share_their_parents_span(tmp_path):
    eaf = pympi.Elan.Eaf()
    eaf.add_linguistic_type('parts', 'Symbolic_Subdivision', timealignable=False)
    eaf.add_tier('Text')
    eaf.add_annotation('Text', 1000, 1900, 'sentence')
    eaf.add_tier('Symbolic', 'parts', 'Text')
    [parent] = eaf.tiers['Text'][0]
    eaf.tiers['Symbolic'][1].update(a92=(parent, 'B', 'a91', None), a91=(parent, 'A', None, None))
    eaf.add_tier('Timed', parent='Text')
    first, last, *_ = eaf.tiers['Text'][0][parent]
    eaf.timeslots['ts99'] = None
    eaf.tiers['Timed'][0].update(a93=(first, 'ts99', 'A', None), a94=('ts99', last, 'B', None))
    eaf.to_file(tmp_path / 'a.eaf')
    tiers = {tier.name: tier.annotations for tier in read_document(tmp_path / 'a.eaf').tiers}
    assert tiers['Symbolic'] == tiers['Timed'] == [(1000, 1450, 'A'), (1450, 1900, 'B')]


@pytest.mark.parametrize(
    ('flags', 'message'),
    [
        ([], 'Its tiers are: LH, Mouth, RH'),
        (['--tier', 'Right'], 'no tier is named "Right"'),
        (['--tier', '*'], "not one signer's hands"),
        ([*HANDS, '--view', 'Front=*.mov'], 'matches none of: a.mp4'),
        ([*HANDS, '--dev', 'Bo'], '--dev Bo matches none'),
        ([*HANDS, '--split-by', 'signer'], 'name no signer'),
    ],
)
def test_mistakes_name_their_remedy(prepare, tmp_path, flags, message):
    tiers = {name: [(0, 100, 'A')] for name in ('RH', 'LH', 'Mouth')}
    prepare('elan', write_eaf(tmp_path / 'a.eaf', tiers, signer=None), *flags, status=2)
    assert message in prepare.output


def test_a_broken_file_is_named(prepare, tmp_path):
    prepare('elan', put(tmp_path / 'a.eaf', '<ANNOTATION_DOC'), *HANDS, status=2)
    assert 'a.eaf: not an ELAN file' in prepare.output


def test_two_signers_on_one_camera_are_reported(prepare, tmp_path):
    tiers = {f'RH@{signer}': [(0, 400, signer)] for signer in 'AB'}
    links = {put(tmp_path / name).name: 0 for name in ('a.mp4', 'b.mp4')}
    path = write_eaf(tmp_path / 'talk.eaf', tiers, links)
    prepare('elan', path, '--tier', 'RH*')
    assert 'a.mp4 gets the glosses of A in talk, B in talk' in prepare.output
    assert prepare.output.count('only its first video') == 1
    prepare('elan', path, '--tier', 'RH*', '--view', 'Front={signer}.mp4')
    assert 'Warning' not in prepare.output


def test_a_lost_video_does_not_become_its_namesake_in_silence(prepare, tmp_path):
    put(tmp_path / 'lab/mon/front.mp4')
    for day in ('mon', 'tue'):
        write_eaf(
            tmp_path / f'lab/{day}/a.eaf', {'RH': [(0, 100, 'A')]}, {f'../{day}/front.mp4': 0}
        )
    prepare('elan', tmp_path / 'lab', '--tier', 'RH')
    assert 'mon/front.mp4 gets the glosses of Ana in mon-a, Ana in tue-a' in prepare.output


def test_a_missing_recording_is_listed_once(prepare, tmp_path):
    signs = [(second * 1000, second * 1000 + 100, 'A') for second in range(3)]
    path = write_eaf(tmp_path / 'a.eaf', {'RH': signs}, {'gone.mp4': 0})
    prepare('elan', path, '--tier', 'RH', '--allow-missing')
    assert prepare.output.count('Missing:') == 1 and 'and 2 more' in prepare.output


def test_signs_not_yet_glossed_are_reported(prepare, tmp_path):
    signs = [(0, 100, 'A'), (100, 200, ''), (200, 300, ''), (300, 400, 'B')]
    prepare('elan', write_eaf(tmp_path / 'a.eaf', {'RH': signs}), '--tier', 'RH')
    assert '2 annotations of RH have no gloss and are left out, the first at 0.1' in prepare.output


def test_a_sentence_inside_another_does_not_hide_it(prepare, tmp_path):
    tiers = {'RH': [(5000, 5100, 'A')], 'Text': [(0, 9000, 'long'), (100, 200, 'short')]}
    path = write_eaf(tmp_path / 'a.eaf', tiers)
    clips = prepare('elan', path, '--tier', 'RH', '--sentence-tier', 'Text')
    assert sentences(clips) == [(0, 9, 'A')]


def test_the_map_may_spell_a_gloss_as_the_manifest_does(prepare, tmp_path):
    path = write_eaf(tmp_path / 'a.eaf', {'RH': [(0, 100, 'ICE CREAM')]})
    table = put(tmp_path / 'map.csv', 'gloss,replacement\nICE_CREAM,ICE\n')
    [clip] = prepare('elan', path, '--tier', 'RH', '--gloss-map', table).values()
    assert clip.gloss == 'ICE'


@pytest.mark.parametrize(
    ('old', 'new'),
    [('<HEADER', '<LICENSE>CC BY</LICENSE><HEADER'), (' xsi:noNamespaceSchemaLocation', ' OTHER')],
)
def test_the_optional_parts_of_the_format_are_optional(tmp_path, old, new):
    path = write_eaf(tmp_path / 'a.eaf', {'RH': [(0, 100, 'É')]})
    whole, text = read_document(path), path.read_text('utf-8')
    assert old in text
    assert read_document(put(path, text.replace(old, new))) == whole


def test_a_dead_link_and_a_name_that_is_not_utf8_are_named(prepare, tmp_path):
    path = write_eaf(tmp_path / 'lab/a.eaf', {'RH': [(0, 100, 'A')]})
    renamed = path.rename(path.with_name(os.fsdecode(b'Geb\xe4rde.eaf')))
    prepare('elan', renamed, '--tier', 'RH', status=2)
    assert 'Geb' in prepare.output and 'Rename' in prepare.output
    path.symlink_to('gone.eaf')
    prepare('elan', path.parent, '--tier', 'RH', status=2)
    assert 'a.eaf: cannot read the file' in prepare.output


def test_two_handed_signs_may_have_a_tier_of_their_own(prepare, tmp_path):
    tiers = {
        'both': [(0, 400, 'SNOW'), (1500, 1900, 'COLD')],
        'right': [(500, 900, 'TOMORROW'), (1500, 1900, 'COLD')],
        'left': [(1000, 1400, 'THERE'), (1520, 1950, 'COLD')],
    }
    clips = prepare('elan', write_eaf(tmp_path / 'a.eaf', tiers), '--tier', *tiers)
    assert sentences(clips) == [(0, 1.95, 'SNOW TOMORROW THERE COLD')]


def _tier(name, annotation, attributes):
    value = '<ANNOTATION_VALUE>C</ANNOTATION_VALUE>'
    element = f'<{annotation} ANNOTATION_ID="odd" {attributes}>{value}</{annotation}>'
    return f'<TIER TIER_ID="{name}"><ANNOTATION>{element}</ANNOTATION></TIER>'


SLOTS = 'ALIGNABLE_ANNOTATION', 'TIME_SLOT_REF1="x" TIME_SLOT_REF2="y"'


@pytest.mark.parametrize(
    ('slots', 'addition', 'gloss'),
    [
        ('', '<CONTROLLED_VOCABULARY><DESCRIPTION/></CONTROLLED_VOCABULARY><LOCALE/>', 'A B'),
        ('', _tier('Notes', *SLOTS), 'A B'),
        ('x y', _tier('RH2', *SLOTS), 'A B'),
        ('x=200 y=soon', _tier('RH2', *SLOTS), 'A B'),
        ('x=200 x=250 y=300', _tier('RH2', *SLOTS), 'A B'),
        ('', _tier('RH2', 'REF_ANNOTATION', 'ANNOTATION_REF="gone"'), 'A B'),
        ('', _tier('RH2', 'REF_ANNOTATION', 'ANNOTATION_REF="odd"'), 'A B'),
        ('x=200.0 y=300.4', _tier('RH2', *SLOTS), 'A B C'),
        ('x=200 y=300', _tier('RH', *SLOTS), 'A B C'),
    ],
)
def test_one_oddity_does_not_block_the_rest(prepare, tmp_path, slots, addition, gloss):
    path = write_eaf(tmp_path / 'a.eaf', {'RH': [(0, 100, 'A'), (100, 200, 'B')]})
    slots = ''.join(
        f'<TIME_SLOT TIME_SLOT_ID="{name}"' + f' TIME_VALUE="{time}"' * bool(time) + '/>'
        for name, _, time in (slot.partition('=') for slot in slots.split())
    )
    put(path, path.read_text().replace('</TIME_ORDER>', f'{slots}</TIME_ORDER>{addition}'))
    [clip] = prepare('elan', path, '--tier', 'RH*').values()
    assert clip.gloss == gloss
    is_lost = 'RH2' in addition and 'C' not in gloss
    assert ('left out of RH2, with no time: "C"' in prepare.output) == is_lost


def test_sentences_may_start_together_or_have_no_length(prepare, tmp_path):
    tiers = {
        'RH': [(0, 100, 'A'), (500, 900, 'B'), (2000, 2200, 'C')],
        'Text': [(0, 100, 'short'), (0, 900, 'long'), (2100, 2101, 'none')],
    }
    path = write_eaf(tmp_path / 'a.eaf', tiers)
    put(path, path.read_text().replace('"2101"', '"2100"'))
    clips = prepare('elan', path, '--tier', 'RH', '--sentence-tier', 'Text')
    assert sentences(clips) == [(0, 0.1, 'A'), (0, 0.9, 'B')]
    assert '"C" at 2.000 s: left out' in prepare.output


@pytest.mark.parametrize(
    ('entries', 'status', 'message'),
    [
        ('A,X\nZOO,Y', 0, 'no annotation matches ZOO'),
        ('A,X\nice_cream,Y', 2, 'Did you mean "ICE CREAM"'),
        ('ZOO,Y', 2, 'none of its glosses'),
    ],
)
def test_an_entry_of_the_map_that_matches_nothing(prepare, tmp_path, entries, status, message):
    path = write_eaf(tmp_path / 'a.eaf', {'RH': [(0, 100, 'A'), (100, 200, 'ICE CREAM')]})
    table = put(tmp_path / 'map.csv', f'gloss,replacement\n{entries}\n')
    prepare('elan', path, '--tier', 'RH', '--gloss-map', table, status=status)
    assert message in prepare.output
