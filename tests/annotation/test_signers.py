"""The people of a recording, and a tier for each one who signs."""

import csv
import json
from functools import cache

import numpy as np
import pytest
from pympi.Elan import Eaf

from benchmarks._known_motion import signing
from mmslr.annotation.tracks import recording_at
from mmslr.apis import enroll_signs
from mmslr.cli.main import main
from mmslr.corpora.elan_annotated import read_annotated
from mmslr.media import ArrayFrames, open_frames, write_video
from mmslr.media.footage import Footage
from mmslr.pose import people
from mmslr.pose.model_files import model_folder
from mmslr.recognition import signers, spotting
from mmslr.recognition.signers import prepare_signers, signers_in
from mmslr.recognition.streams import EstimatedKeypoints
from mmslr.structures import Clip
from tests.tiny import write_rows

WIDTH, HEIGHT, SECONDS = 1280, 720, 120
ALWAYS, EARLY, LATE = (0, SECONDS), (0, 90), (90, SECONDS)

# Each is a nose's x and y, the shoulders' width, and the seconds in which they are seen.
GROUPS = {
    'two': [(320, 200, 200, ALWAYS), (960, 200, 200, ALWAYS)],
    'three': [(200, 250, 160, ALWAYS), (640, 250, 160, ALWAYS), (1080, 250, 160, ALWAYS)],
    'inset': [(560, 220, 330, ALWAYS), (1160, 540, 70, ALWAYS)],
    'above': [(630, 100, 130, ALWAYS), (650, 460, 130, ALWAYS)],
    'latecomer': [(320, 200, 200, ALWAYS), (960, 200, 200, LATE)],
    'two guests': [(200, 250, 160, EARLY), (640, 250, 160, ALWAYS), (1080, 250, 160, LATE)],
}
ALONE = {
    'nobody': [],
    'one': [(640, 200, 200, ALWAYS)],
    'two shots': [(320, 200, 200, EARLY), (960, 200, 200, LATE)],
    'a passer-by': [(320, 200, 200, ALWAYS), (960, 200, 200, (50, 53))],
    'a printed shirt': [(640, 200, 300, ALWAYS), (650, 480, 120, ALWAYS)],
}


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv('MMSLR_MODELS', str(model_folder()))
    monkeypatch.setenv('XDG_CACHE_HOME', str(tmp_path / 'cache'))


def boxes_of(cast, monkeypatch):
    """A picture's level is its second, and the networks see whoever is there then."""

    def bodies_in(_, picture, closely):
        bodies = []
        for x, y, width, (start, end) in cast:
            body = np.tile([x, y, 0.0], (33, 1))
            body[11:13, :2] += np.array([(0.5, 0.5), (-0.5, 0.5)]) * width
            bodies += [body] * int(start <= picture[0, 0, 0] < end)
        return bodies

    monkeypatch.setattr(people, 'bodies_in', bodies_in)
    levels = np.arange(SECONDS, dtype=np.uint8).reshape(-1, 1, 1, 1)
    film = ArrayFrames(np.broadcast_to(levels, (SECONDS, HEIGHT, WIDTH, 3)), fps=1)
    return people.boxes_of_people(None, Footage(film))


def holds(box, x, y):
    return box[0] <= x <= box[0] + box[2] and box[1] <= y <= box[1] + box[3]


@pytest.mark.parametrize('name', GROUPS)
def test_a_box_holds_a_signing_space_and_no_other_face(name, monkeypatch):
    boxes = boxes_of(GROUPS[name], monkeypatch)
    for box, person in zip(boxes, GROUPS[name], strict=True):
        x, y, width, _ = person
        assert holds(box, x - width, y - 0.6 * width)
        assert holds(box, x + width, min(y + 1.5 * width, HEIGHT))
        for x, y, width, _ in set(GROUPS[name]) - {person}:
            assert not any(holds(box, x + side * width / 4, y) for side in (-1, 0, 1))


@pytest.mark.parametrize('name', ALONE)
def test_only_people_who_are_seen_together_get_boxes(name, monkeypatch):
    assert boxes_of(ALONE[name], monkeypatch) == []


def test_one_who_makes_room_for_a_guest_keeps_both_places(monkeypatch):
    cast = [(640, 200, 200, EARLY), (320, 200, 200, LATE), (1000, 200, 200, LATE)]
    host, guest = boxes_of(cast, monkeypatch)
    assert holds(host, 120, 400) and holds(host, 840, 400) and not holds(host, 950, 200)
    assert holds(guest, 800, 400) and not holds(guest, 690, 200)


@cache
def performance(seed):
    """Twelve pictures of one sign, 400 pixels a side."""
    film = signing(seed, signs=1)
    return film.read(np.linspace(4, len(film.timeline) - 5, 12).astype(int))


@cache
def resting():
    return signing(51, signs=1).read([0] * 12)


def side_by_side(path, *films, fps=12):
    write_video(path, np.concatenate(films, axis=2), fps)
    return path


@pytest.fixture(scope='module')
def enrolled(tmp_path_factory):
    folder = tmp_path_factory.mktemp('signs')
    clips = [
        Clip(gloss, gloss, video=side_by_side(folder / f'{gloss}.mp4', performance(seed)))
        for gloss, seed in (('LEFT', 50), ('RIGHT', 52))
    ]
    enroll_signs(clips, folder / 'signs.pth')
    return folder / 'signs.pth'


def recognize(capsys, *arguments):
    assert main(['recognize', *map(str, arguments)]) == 0
    printed = capsys.readouterr()
    return [line.split('\t') for line in printed.out.splitlines()], printed.err


def read_back(path):
    """Each signer's name, box and glosses."""
    found = read_annotated([path], ['mmslr'])
    return [
        (one.recording.signer, one.recording.box, [s.gloss for s in one.signs]) for one in found
    ]


def test_people_are_looked_for_once_whatever_the_span(tmp_path, monkeypatch):
    video = side_by_side(tmp_path / 'a.mp4', performance(50), resting())
    left, right = signers_in(recording_at(video, end=0.1))
    assert holds(left.box, 200, 100) and holds(right.box, 600, 100) and left.end == 0.1
    assert not holds(left.box, 560, 100) and not holds(right.box, 240, 100)
    monkeypatch.setattr(signers, 'boxes_of_people', None)
    again = signers_in(recording_at(video.rename(tmp_path / 'b.mp4'), start=0.5))
    assert [clip.box for clip in again] == [left.box, right.box]
    assert signers_in(again[0]) == [again[0]]
    assert signers_in(keypoints := Clip('a', pose=tmp_path / 'a.npy')) == [keypoints]


def test_many_videos_are_looked_through_by_workers(tmp_path, monkeypatch):
    one = recording_at(side_by_side(tmp_path / 'one.mp4', performance(50)[:2]), start=0.1)
    two = recording_at(side_by_side(tmp_path / 'two.mp4', performance(50)[:2], resting()[:2]))
    monkeypatch.setattr(signers, '_CLIPS_WORTH_WORKERS', 2)
    prepare_signers([one, two])
    monkeypatch.setattr(signers, 'boxes_of_people', None)
    assert signers_in(one) == [one] and len(signers_in(two)) == 2


def test_two_signers_get_tiers_of_their_own(enrolled, tmp_path, capsys):
    video = side_by_side(tmp_path / 'a.mp4', performance(50), resting(), performance(52))
    outs = [f'--out={tmp_path}/a.{suffix}' for suffix in ('eaf', 'json', 'csv', 'srt')]
    lines, _ = recognize(capsys, enrolled, video, '--top-k=1', *outs)
    assert [line[:2] for line in lines] == [['signer1', 'LEFT'], ['signer2', 'RIGHT']]

    left, right = read_back(tmp_path / 'a.eaf')
    assert (left[::2], right[::2]) == (('signer1', ['LEFT']), ('signer2', ['RIGHT']))
    assert holds(left[1], 200, 100) and holds(right[1], 1000, 100)
    records = json.loads((tmp_path / 'a.json').read_text())
    assert [(one['signer'], tuple(one['box'])) for one in records] == [left[:2], right[:2]]
    with (tmp_path / 'a.csv').open(encoding='utf-8-sig') as file:
        rows = [(row['signer'], row['box'], row['gloss']) for row in csv.DictReader(file)]
    assert rows[1] == ('signer2', ' '.join(map(str, right[1])), 'RIGHT') and len(rows) == 2
    assert (tmp_path / 'a.srt').read_text().count('-->') == 1


def test_one_who_never_signs_gets_no_tier(enrolled, tmp_path, capsys):
    video = side_by_side(tmp_path / 'a.mp4', resting(), performance(52))
    lines, _ = recognize(capsys, enrolled, video, '--out', tmp_path / 'a.eaf')
    [(_, box, glosses)] = read_back(tmp_path / 'a.eaf')
    assert lines[0][0] == 'RIGHT' and glosses == ['RIGHT'] and not holds(box, 200, 100)


def test_if_nobody_signs_the_tier_is_empty(enrolled, tmp_path, capsys):
    video = side_by_side(tmp_path / 'a.mp4', resting()[:3], resting()[:3])
    lines, told = recognize(capsys, enrolled, video, '--out', tmp_path / 'a.eaf')
    document = Eaf(str(tmp_path / 'a.eaf'))
    assert list(document.tiers) == ['mmslr'] and not document.get_annotation_data_for_tier('mmslr')
    assert lines == [['(none of these)', '1.00']] and 'no raised hand' in told


def test_a_given_box_and_signer_go_into_the_tier(enrolled, tmp_path, capsys):
    video = side_by_side(tmp_path / 'a.mp4', performance(50), performance(52))
    recognize(capsys, enrolled, video, '--box', 0, 0, 400, 400, '--out', tmp_path / 'a.eaf')
    assert read_back(tmp_path / 'a.eaf')[0][1:] == ((0, 0, 400, 400), ['LEFT'])
    row = ['b', video, 'RIGHT', 'Ana', '400 0 400 400']
    manifest = write_rows(tmp_path / 'rows.csv', 'id video gloss signer box', [row])
    recognize(capsys, enrolled, manifest, '--out', tmp_path / 'b.eaf')
    assert read_back(tmp_path / 'b.eaf') == [('Ana', (400, 0, 400, 400), ['RIGHT'])]


@pytest.mark.parametrize(('fps', 'is_told'), [(12, False), (1, True)])
def test_without_elan_a_long_video_says_who_was_left_out(fps, is_told, enrolled, tmp_path, capsys):
    video = side_by_side(tmp_path / 'a.mp4', performance(50), performance(52), fps=fps)
    _, told = recognize(capsys, enrolled, video, '--out', tmp_path / 'a.json')
    [record] = json.loads((tmp_path / 'a.json').read_text())
    assert 'signer' not in record and 'box' not in record
    assert ('2 people are seen, and only one was read' in told) == is_told
    assert told.count('--box') == 2 * is_told


def test_spotting_finds_just_the_stretches_that_it_reads(enrolled, tmp_path, capsys, monkeypatch):
    write_video(tmp_path / 'a.mp4', [*performance(50)] * 7, 12)
    monkeypatch.setattr(spotting, 'STRETCH', 6.0)
    prepare = EstimatedKeypoints.prepare_spans

    def prepare_and_stop(stream, clips):
        prepare(stream, clips)
        monkeypatch.setattr(EstimatedKeypoints, '_estimate', None)

    monkeypatch.setattr(EstimatedKeypoints, 'prepare_spans', prepare_and_stop)
    lines, _ = recognize(capsys, enrolled, tmp_path / 'a.mp4', '--spot', '--sensitivity=0.9')
    assert {line[0] for line in lines} == {'LEFT'}
    assert len(list((tmp_path / 'cache' / 'mmslr' / 'keypoints').iterdir())) == 2


def test_real_people_side_by_side_and_one_after_the_other(sample_data, tmp_path):
    names = ('APPLE/03002.mp4', 'EAT/69307.mp4')
    films = [open_frames(sample_data / 'wlasl_videos' / name).read(range(30)) for name in names]
    left, right = signers_in(recording_at(side_by_side(tmp_path / 'a.mp4', *films)))
    assert holds(left.box, 170, 300) and holds(left.box, 470, 300) and not holds(left.box, 900, 90)
    assert holds(right.box, 810, 300) and holds(right.box, 1110, 300)
    films[0][15:] = films[1][:15] = 0
    shots = recording_at(side_by_side(tmp_path / 'b.mp4', *films))
    assert signers_in(shots) == [shots]
